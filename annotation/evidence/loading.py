"""Reads the words that raters gave for their labels, in a form fit for a page."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, QuerySet

from encounters.models import Encounter, Study, Turn

from ..labels.masking import mask
from ..labels.setup import rubric_of
from ..labels.versions import in_force
from ..models import Evidence, Label, Review
from ..protocols import protocol_for
from ..rubrics import Item, Rubric
from .judges import locate_parts
from .passages import Masks, Passages, Span


@dataclass(frozen=True)
class Quote:
    """It holds no position in the stored text, which would give away the length of a masked name."""

    item: Item  # the label that it is under
    words: str  # without Markdown, on one line
    turn: int = 0  # where it is: the number of a doctor's turn, which the patient's before it shares
    speaker: str = ""
    span: Span | None = None  # None for a judge's quote that is not found in the turn

    @property
    def found(self) -> bool:
        return self.span is not None


def counted_evidence(reviews: Iterable[int] | QuerySet[Review], rubric: Rubric) -> QuerySet[Evidence]:
    """What is attached to a label that has a value and is in force, in the order of the transcript."""
    same_key = {name: OuterRef(name) for name in Label.KEY}
    labels = in_force(Label.objects.filter(**same_key), rubric).exclude(value="")
    rows = Evidence.objects.filter(Exists(labels), review__in=reviews, attached=True)
    return rows.order_by("review", "message", "start", "end", "turn", "question")


def quotes_of(
    study: Study, reviews: Iterable[Review], *, blind: bool = True, rubric: Rubric | None = None
) -> dict[int, list[Quote]]:
    """By review, physicians' evidence and judges' quotes under the labels in force. A review with none has [].

    Unless `blind` is turned off, models' names and the patient's jargon are masked, as on the review screen. Which
    reviews someone may see is the caller's to decide. It takes four queries for up to a few hundred reviews.
    """
    encounter_of = {review.pk: review.encounter_id for review in reviews}
    rubric = rubric or rubric_of(study)  # an earlier version brings back what has been set aside since
    attached = list(counted_evidence(list(encounter_of), rubric))
    quoted = list(
        in_force(Label.objects.filter(review__in=list(encounter_of)), rubric).exclude(quote="").order_by("pk")
    )
    needed = {encounter_of[each.review_id] for each in attached} | {encounter_of[each.review_id] for each in quoted}
    found: dict[int, list[Quote]] = {review: [] for review in encounter_of}
    texts = _passages(study, needed, blind) if needed else {}
    for row in attached:
        passages, _ = texts[encounter_of[row.review_id]]
        if quote := quote_in(passages, row):
            found[row.review_id].append(quote)
    for label in quoted:
        found[label.review_id].extend(_judges_quotes(label, *texts[encounter_of[label.review_id]], blind))
    return found


def quote_in(passages: Passages, row: Evidence) -> Quote | None:
    return _quote_at(passages, (row.turn, row.question), row.message, row.start, row.end)


def _quote_at(passages: Passages, item: Item, message: int, start: int, end: int) -> Quote | None:
    """Cut from the whole turn as it is shown, since part of a name would slip past the mask."""
    span = passages[message].shown(start, end) if message in passages.turns else None
    if span is None:
        return None
    return Quote(item, passages[message].words(span), *passages.places[message], span)


def _judges_quotes(label: Label, passages: Passages, model: str, blind: bool) -> Iterator[Quote]:
    item = label.turn, label.question
    for words, place in locate_parts(label.quote, label.turn, list(passages.turns.values()), model):
        found = _quote_at(passages, item, *place) if place else None
        yield found or Quote(item, mask(words, model) if blind else words)


def _passages(study: Study, encounters: set[int], blind: bool) -> dict[int, tuple[Passages, str]]:
    """By encounter, with its model."""
    turns = defaultdict(list)
    for turn in Turn.objects.filter(encounter__in=encounters).defer("thoughts"):
        turns[turn.encounter_id].append(turn)
    jargon = protocol_for(study.protocol).jargon
    found = {}
    for each in Encounter.objects.filter(pk__in=encounters).select_related("doctor__settings").defer("system_prompt"):
        model = each.doctor.model
        found[each.pk] = Passages(turns[each.pk], Masks(model, jargon) if blind else None), model
    return found
