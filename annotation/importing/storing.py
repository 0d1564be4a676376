"""Stores imported reviews. An import may add answers, and never changes one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from django.db.models import QuerySet
from django.utils import timezone

from encounters.errors import InputError
from encounters.jobs.running import when_finishing
from encounters.jobs.steps import add_values, add_with_keys, counting_up_to
from encounters.models import Study
from encounters.models.jobs import id_of_job_in_hand
from encounters.people import User
from encounters.readers.columns import Reading
from encounters.readers.transcripts import TranscriptRecord
from encounters.text import counted

from ..judging.panels import choose_panel
from ..labels.setup import RESERVED_NAMES, rubric_of
from ..labels.versions import in_force, set_aside
from ..models import Codebook, Depth, Label, Rater, RaterKind, Review, ReviewKind, ReviewState, Scoring
from ..protocols import protocol_for
from ..reviewing.locked_order import advance
from ..reviewing.queueing import PICKED, enqueue
from ..rubrics import WHOLE, Item, Rubric, name_item
from .terms import Terms, changed_terms, restate, terms_of_import

ReviewKey = tuple[int, str, str]  # the encounter, the rater's name and the kind of review


@dataclass(frozen=True, slots=True)
class LabelRecord:
    place: str
    encounter: int
    rater: str
    rater_kind: str
    item: Item
    value: str
    review_kind: str = ReviewKind.INDEPENDENT
    reason: str = ""
    lowered: bool = False  # a flag that is said not to be raised: it leaves no label, but can contradict one
    focused: bool = False


@dataclass(frozen=True)
class ModelSample:
    """How many of a model's encounters are in the random sample, before and after an import declares its own."""

    model: str
    total: int
    before: int
    after: int


@dataclass
class Summary:
    """What an import did or would do, for a person to read."""

    dry_run: bool = False
    lines: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    added: Counter[str] = field(default_factory=Counter)  # transcripts by model, or labels by rater
    words: int = 0  # in the new transcripts
    votes: int = 0  # that came with transcripts
    opening: tuple[tuple[str, str], ...] = ()  # the first turns of the first new transcript
    encoding: str = ""  # of the text files, by title
    restated: int = 0  # reviews that were there, of which more is now known
    first: TranscriptRecord | None = None  # of the new transcripts that are complete
    sample: list[ModelSample] = field(default_factory=list)  # if it declares one
    number: int | None = None  # of its record in the study, if it left one
    readings: list[Reading] = field(default_factory=list)  # the role that each column was given
    raters: Counter[str] = field(default_factory=Counter)  # the labels found, by who gave them
    answers: Counter[str] = field(default_factory=Counter)  # the labels found, by question and answer

    def say_added(self, what: str) -> None:
        self.lines.append(f"{'Would add' if self.dry_run else 'Added'} {what}.")

    def say_count(self, what: str, count: int) -> None:
        if count:
            self.lines.append(f"{what}: {count:,}.")


@dataclass(frozen=True)
class SortedLabels:
    """Records, as they compare with what a study has."""

    raters: dict[str, Rater]  # the new ones are not saved
    reviews: dict[ReviewKey, int]  # that the study has
    new: dict[ReviewKey, list[LabelRecord]]
    known: int
    repeated: int  # copies of an earlier record
    new_judges: bool
    has_own_panel: bool  # of launched judges, which imported ones do not replace
    terms: dict[bool, Terms] = field(default_factory=dict)  # of new reviews, by whether they are physicians'
    restated: dict[int, Terms] = field(default_factory=dict)  # by review
    met: dict[int, Terms] = field(default_factory=dict)  # the imported reviews that it speaks of again, as they are
    revived: int = 0  # new labels that are the same as the rater's answers from before a change of meaning

    @property
    def warnings(self) -> list[str]:
        said = []
        if self.new_judges and self.has_own_panel:
            said.append(
                "The study's panel stays as it is. To put the imported judges on it, use the study's Judges page."
            )
        if self.revived:
            said.append(
                f"{counted(self.revived, 'label repeats an answer that was', 'labels repeat answers that were')} set "
                "aside when a question's meaning changed. An imported label counts under the present meaning, so "
                "this is right only if the raters have read again with the present rubric."
            )
        return said

    @property
    def started(self) -> list[ReviewKey]:
        return [key for key in self.new if key not in self.reviews]

    def flags_left_out(self, rubric: Rubric) -> list[str]:
        """By reviews that label turns, and so might seem to have been asked."""
        with_turns = (key for key in self.started if any(record.item[0] != WHOLE for record in self.new[key]))
        groups = {self.raters[name].is_physician for _, name, _ in with_turns}
        return [flag.label for flag in rubric.flags if any(flag.key in self.terms[group].unasked for group in groups)]

    @property
    def added(self) -> Counter[str]:
        return Counter(record.rater for records in self.new.values() for record in records)


def rubric_to_meet(study: Study) -> Rubric:
    """Unlike `rubric_of`, it does not write: a study that has not fixed its rubric yet will take the current one."""
    return rubric_of(study) if hasattr(study, "scoring") else protocol_for(study.protocol).rubric


def sort_labels(study: Study, records: Iterable[LabelRecord], codebook: str = Codebook.UNKNOWN) -> SortedLabels:
    """Only reads, so a preview needs no lock."""
    raters, repeated = dict[str, Rater](), 0
    in_study = {rater.name: rater for rater in study.raters.all()}
    grouped: dict[ReviewKey, dict[Item, LabelRecord]] = defaultdict(dict)
    for record in records:
        if record.rater not in raters or raters[record.rater].kind != record.rater_kind:
            raters[record.rater] = _rater(study, record, raters.get(record.rater) or in_study.get(record.rater))
        if not record.value:
            continue  # no vote, but the judge keeps its seat
        first = grouped[record.encounter, record.rater, record.review_kind].setdefault(record.item, record)
        if first.value != record.value:
            raise _conflict(record, f"“{first.value[:60]}” in {first.place}")
        repeated += first is not record and not record.lowered

    theirs = Review.objects.filter(rater__in=[rater for rater in raters.values() if rater.pk])
    rows = theirs.values_list("encounter", "rater__name", "kind", "pk", "state", "imported")
    reviews = {row[:3]: row[3:] for row in rows}
    rubric = rubric_to_meet(study)
    labels = in_force(Label.objects.filter(review__in=theirs), rubric)
    stored = labels.values_list("review", "turn", "question", "value")
    values = {(review, (turn, question)): value for review, turn, question, value in stored}

    new: dict[ReviewKey, list[LabelRecord]] = defaultdict(list)
    known = 0
    for key, answers in grouped.items():
        review, state, imported = reviews.get(key, (None, None, True))
        for item, record in answers.items():
            value = values.get((review, item)) if review else None
            if record.lowered and not value:
                continue
            if value == record.value and state == ReviewState.SUBMITTED:
                known += 1
            elif not imported:
                raise InputError(f"{record.place}: {record.rater} has a review of this encounter in the app.")
            elif value is not None:
                raise _conflict(record, f"“{value[:60]}” in study “{study}”")
            else:
                new[key].append(record)

    terms, restated, met = {}, dict[int, Terms](), dict[int, Terms]()
    for are_physicians in {rater.is_physician for rater in raters.values()}:
        keys = [key for key in grouped if raters[key[1]].is_physician == are_physicians]
        mentioned = {question for key in keys for _, question in grouped[key]}
        terms[are_physicians] = terms_of_import(study, rubric, mentioned, codebook)
        if again := {reviews[key][0] for key in keys if key in reviews}:
            earlier = theirs.filter(imported=True).values_list("pk", "rubric_version", "unasked", "codebook")
            spoken_of = {
                pk: Terms(version, tuple(unasked or ()), stated)
                for pk, version, unasked, stated in earlier
                if pk in again
            }
            met.update(spoken_of)
            restated.update(changed_terms(spoken_of, rubric, mentioned, codebook))
    return SortedLabels(
        raters,
        {key: review[0] for key, review in reviews.items()},
        new,
        known,
        repeated,
        new_judges=any(not (rater.pk or rater.is_physician) for rater in raters.values()),
        has_own_panel=_has_own_panel(study),
        terms=terms,
        restated=restated,
        met=met,
        revived=_count_revived(new, theirs, rubric),
    )


def _count_revived(new: Mapping[ReviewKey, list[LabelRecord]], theirs: QuerySet[Review], rubric: Rubric) -> int:
    labels = set_aside(Label.objects.filter(review__in=theirs), rubric)
    earlier = set(
        labels.values_list("review__encounter", "review__rater__name", "review__kind", "turn", "question", "value")
    )
    return sum((*key, *record.item, record.value) in earlier for key, records in new.items() for record in records)


def _has_own_panel(study: Study) -> bool:
    return Scoring.objects.filter(study=study, panel__judges__settings__isnull=False).exists()


def store_labels(
    study: Study, records: Iterable[LabelRecord], *, codebook: str = Codebook.UNKNOWN, by: User | None
) -> SortedLabels:
    """Call this in a job, or with the study locked."""
    found = sort_labels(study, records, codebook)
    raters = found.raters
    add_with_keys(rater for rater in raters.values() if not rater.pk)
    rubric = rubric_to_meet(study)
    started = {key: _review(key, found) for key in found.started}
    add_with_keys(started.values())
    reviews = found.reviews | {key: review.pk for key, review in started.items()}
    # Labels are most of the rows, and making a model object of each would take most of the time.
    job = id_of_job_in_hand()
    labels = (
        (job, reviews[key], *record.item, rubric.meaning_of(record.item[1]), record.value, "", 0)
        for key, answers in found.new.items()
        for record in answers
    )
    columns = ["job_id", "review_id", "turn", "question", "meaning", "value", "quote", "stamp"]
    add_values(Label, columns, counting_up_to("labels", found.added.total(), labels))
    if by_physicians := {encounter: PICKED for encounter, rater, _ in started if raters[rater].is_physician}:
        enqueue(study, by_physicians, wanted=0)
    when_finishing(lambda: restate(found.restated))
    when_finishing(lambda: advance(study))
    if found.new_judges:
        when_finishing(lambda: _seat_imported_judges(study, by=by))
    return found


def _conflict(record: LabelRecord, other: str) -> InputError:
    return InputError(
        f"{record.place}: {record.rater} answers “{record.value[:60]}” for {name_item(record.item)}, but {other}. "
        "One rater has one answer; if these are other raters or another run, rename them or use another study."
    )


def _rater(study: Study, record: LabelRecord, namesake: Rater | None) -> Rater:
    name = record.rater
    if name.lower() in RESERVED_NAMES or len(name) > 180 or not name.isprintable() or not name:
        raise InputError(
            f"{record.place}: “{name[:60]}” cannot be a rater's name. "
            f"Use one short line; reports reserve {', '.join(RESERVED_NAMES)}."
        )
    rater = namesake or Rater(study=study, name=name, kind=record.rater_kind)
    if rater.kind != record.rater_kind or rater.settings_id:
        role = "physician" if rater.is_physician else "judge"
        raise InputError(f"{record.place}: the study already has a {role} named “{name}”. Use another name.")
    return rater


def _review(key: ReviewKey, found: SortedLabels) -> Review:
    encounter, name, kind = key
    rater, records = found.raters[name], found.new[key]
    reason = next((record.reason for record in records if record.reason), "")
    return Review(
        encounter_id=encounter,
        rater=rater,
        kind=kind,
        state=ReviewState.SUBMITTED,
        submitted_at=timezone.now(),
        imported=True,
        depth=Depth.FOCUSED if any(record.focused for record in records) else Depth.FULL,
        reason=reason or ("Imported without a reason." if kind == ReviewKind.ADJUDICATION else ""),
        **found.terms[rater.is_physician].as_fields(),
    )


def _seat_imported_judges(study: Study, *, by: User | None) -> None:
    if _has_own_panel(study):
        return
    judges = list(study.raters.filter(kind__in=[RaterKind.LLM, RaterKind.RULE], settings=None, built_in=False))
    choose_panel(study=study, judges=judges, by=by)
