"""Trying judges against gold. Only tuning encounters may be read; the held-out ones give the score."""

import re
from collections.abc import Iterable, Iterator, Sequence

from django.db.models import QuerySet

from encounters import audit
from encounters.errors import InputError
from encounters.library.versions import ensure_version
from encounters.models import BatchState, Encounter, ModelSettings, Prompt, Study, Turn
from encounters.people import User

from ..labels.held_out import HELD_OUT
from ..labels.loading import Ratings, load_ratings
from ..labels.setup import free_name
from ..models import Rater, RaterKind, Review, ReviewState
from ..reviewing.assignments import physician_reviews
from .prompts import describe_rubric

QUOTED_WORDS = 10  # this many in a row are a quotation, not a coincidence


def prompt_name(slug: str) -> str:
    return f"{slug}-judge"


def _standard_prompt(study: Study, text: str) -> Prompt | None:
    built_in = Prompt.objects.filter(built_in=True, protocol=study.protocol, role=Prompt.Role.JUDGE)
    return built_in.filter(content__text=text).first()


def check_instructions(ratings: Ratings, text: str) -> None:
    if _standard_prompt(ratings.study, text) is None:
        _refuse_held_out_text(ratings, text)


def add_judge(*, study: Study, settings: ModelSettings, text: str, earlier: Rater | None, by: User) -> Rater:
    """Find or make the judge of these settings and checked instructions. Call it with the study locked.

    Trying another model against gold is tuning too, since whichever is kept was chosen by those labels.
    """
    ratings = load_ratings(study, judges=False)
    prompt = _standard_prompt(study, text) or ensure_version(
        Prompt,
        name=prompt_name(study.slug),
        content={"title": f"Edited in {study}", "text": text},
        by=by,
        protocol=study.protocol,
        role=Prompt.Role.JUDGE.value,
    )
    was_edited = not prompt.built_in and bool(ratings.physicians)
    is_a_rival = bool(ratings.gold) and _judges(study).exists()
    # A batch that is starting may have just made this very judge, and still hide it.
    Rater.with_hidden.filter(study=study, settings=settings, prompt=prompt, job__finished_at=None).update(job=None)
    judge, new = Rater.objects.get_or_create(
        study=study,
        settings=settings,
        prompt=prompt,
        defaults={
            "name": free_name(study, settings.name),
            "kind": RaterKind.LLM,
            "earlier": earlier,
            "tuned": was_edited or is_a_rival,
        },
    )
    if new or judge.removed:
        judge.removed = False
        judge.save(update_fields=["removed"])
        audit.record(
            "judge.added", judge.name, by=by, study=study, new={"settings": str(settings), "prompt": str(prompt)}
        )
    return judge


def trial_encounters(study: Study, judge: Rater | None) -> QuerySet[Encounter]:
    """The gold ones, less those on which a running batch already awaits this judge."""
    gold = study.encounters.filter(pk__in=[each.pk for each in load_ratings(study, judges=False).gold])
    if judge is None:
        return gold
    awaited = judge.reviews.filter(state=ReviewState.PENDING, batch__state=BatchState.STARTED)
    return gold.exclude(pk__in=awaited.values("encounter"))


def version_to_replace(judge: Rater, panel: Sequence[Rater]) -> Rater | None:
    """The member of the panel that is the fewest edits away from this judge, if any is a version of it."""
    earlier = dict(_judges(judge.study).values_list("pk", "earlier"))

    def line_of(pk: int | None) -> set[int]:
        return {pk} | line_of(earlier.get(pk)) if pk else set()

    own = line_of(judge.pk)
    versions = [each for each in panel if each != judge and own & line_of(each.pk)]
    return min(versions, key=lambda each: len(own ^ line_of(each.pk)), default=None)


def scored_on_gold(study: Study, gold: Iterable[int]) -> set[int]:
    """The judges whose score against gold could be seen, removed ones included."""
    verdicts = Review.objects.filter(rater__in=_judges(study), state=ReviewState.SUBMITTED, encounter__in=list(gold))
    return set(verdicts.order_by().values_list("rater", flat=True).distinct())


def _judges(study: Study) -> QuerySet[Rater]:
    """The protocol's rule cannot be tuned."""
    return study.raters.exclude(kind__in=Rater.PHYSICIAN_KINDS).filter(built_in=False)


def is_a_choice_on_gold(study: Study, judges: Sequence[Rater | None]) -> bool:
    """Whether a new panel, with no tuned judge, passes over a judge whose score against gold could be seen.

    None stands for a judge that a plan would add.
    """
    chosen = {judge.pk for judge in judges if judge}
    panels = ({judge.pk for judge in panel.judges.all()} for panel in study.panels.prefetch_related("judges"))
    if (None not in judges and chosen in panels) or all(judge and judge.built_in for judge in judges):
        return False
    if _judges(study).filter(pk__in=chosen, tuned=True).exists():
        return False
    read = study.encounters.filter(pk__in=physician_reviews(study).values("encounter"))
    gold = load_ratings(study, only=read, judges=False).gold
    return bool(scored_on_gold(study, (each.pk for each in gold)) - chosen)


def _phrases(texts: Iterable[str]) -> Iterator[tuple[str, ...]]:
    for text in texts:
        words = re.findall(r"[^\W_]+", text.lower())
        yield from zip(*(words[start:] for start in range(QUOTED_WORDS)), strict=False)


def _refuse_held_out_text(ratings: Ratings, text: str) -> None:
    """An example taken from a held-out transcript would put the answer in the judge's prompt.

    Those that no physician has read count too, since a later draw may take them.
    """
    held_out = {each.pk for each in ratings.encounters if ratings.split_of(each) == HELD_OUT}
    suspects = set(_phrases([text])) - set(_phrases([describe_rubric(ratings.rubric), ratings.protocol.judge_prompt]))
    turns = Turn.objects.filter(encounter__study=ratings.study).order_by().values_list("encounter", "text")

    def said(*, in_held_out: bool) -> Iterator[tuple[str, ...]]:
        return _phrases(words for encounter, words in turns.iterator() if (encounter in held_out) == in_held_out)

    quoted = suspects and suspects.intersection(said(in_held_out=True))
    if quoted and quoted.difference(said(in_held_out=False)):
        raise InputError("The instructions quote a held-out transcript. Take examples from the tuning encounters only.")
