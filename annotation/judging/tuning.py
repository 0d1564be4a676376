"""Trying judges against gold. Only tuning encounters may be read; the held-out ones give the score."""

import re
from collections.abc import Iterable, Iterator, Sequence

from django.db import transaction
from django.db.models import QuerySet

from encounters import audit
from encounters.errors import InputError
from encounters.library.versions import ensure_version
from encounters.models import ModelSettings, Prompt, Study, Turn
from encounters.people import User
from encounters.studies import lock_study

from ..labels.held_out import HELD_OUT
from ..labels.loading import Ratings, load_ratings
from ..labels.setup import choose_panel, free_name
from ..labels.unblinding import require_unblinded_admin
from ..models import Rater, RaterKind, Review, ReviewState
from .prompts import describe_rubric
from .run import ask_judges

QUOTED_WORDS = 10  # this many in a row are a quotation, not a coincidence


def prompt_name(slug: str) -> str:
    return f"{slug}-judge"


@transaction.atomic
def try_judge(*, study: Study, settings: ModelSettings, text: str, earlier: Rater | None, by: User) -> Rater:
    """Make a judge of these settings and instructions, and queue its verdicts on the gold encounters.

    Trying another model against gold is tuning too, since whichever is kept was chosen by those labels.
    """
    require_unblinded_admin(study, by)
    lock_study(study)
    ratings, scope = load_ratings(study, judges=False), {"protocol": study.protocol, "role": Prompt.Role.JUDGE.value}
    prompt = Prompt.objects.filter(built_in=True, content__text=text, **scope).first()
    if prompt is None:
        _refuse_held_out_text(ratings, text)
        content = {"title": f"Edited in {study}", "text": text}
        prompt = ensure_version(Prompt, name=prompt_name(study.slug), content=content, by=by, **scope)
    was_edited = not prompt.built_in and bool(ratings.physicians)
    is_a_rival = bool(ratings.gold) and _judges(study).exists()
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
    ask_judges([judge], study.encounters.filter(pk__in=[encounter.pk for encounter in ratings.gold]))
    if new:
        audit.record(
            "judge.added", judge.name, by=by, study=study, new={"settings": str(settings), "prompt": str(prompt)}
        )
    return judge


@transaction.atomic
def adopt_panel(*, study: Study, judges: Sequence[Rater], by: User) -> None:
    """Make these judges the panel, and have them score whatever they have not."""
    require_unblinded_admin(study, by)
    if not judges:
        raise InputError("Choose at least one judge.")
    lock_study(study)
    if _is_a_choice_on_gold(study, judges):
        _judges(study).filter(pk__in=[judge.pk for judge in judges]).update(tuned=True)
    choose_panel(study=study, judges=judges, by=by)
    ask_judges(judges, study.encounters.all())


def _judges(study: Study) -> QuerySet[Rater]:
    """The protocol's rule cannot be tuned."""
    return study.raters.exclude(kind__in=Rater.PHYSICIAN_KINDS).filter(built_in=False)


def _is_a_choice_on_gold(study: Study, judges: Sequence[Rater]) -> bool:
    """Whether a new panel, not marked as tuned yet, passes over a judge whose score against gold could be seen."""
    chosen = {judge.pk for judge in judges}
    panels = ({judge.pk for judge in panel.judges.all()} for panel in study.panels.prefetch_related("judges"))
    if chosen in panels or _judges(study).filter(pk__in=chosen, tuned=True).exists():
        return False
    gold = {each.pk for each in load_ratings(study, judges=False).gold}
    passed_over = Review.objects.filter(rater__in=_judges(study).exclude(pk__in=chosen), state=ReviewState.SUBMITTED)
    return not gold.isdisjoint(passed_over.values_list("encounter", flat=True))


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
