"""The evidence that the review screen is given, all of it masked."""

from collections.abc import Collection
from dataclasses import dataclass

from encounters.models import Turn

from ..labels.blinding import card_of
from ..models import Review
from ..protocols import protocol_for
from ..rubrics import Rubric
from .loading import Quote, counted_evidence, quote_in
from .passages import Masks, Passages


@dataclass(frozen=True)
class OwnQuote:
    """Its label may have no answer yet. One that was removed is still sent, for its stamp."""

    quote: Quote
    attached: bool
    stamp: int


def passages_of(review: Review) -> Passages:
    """Its transcript as the review screen shows it, where a reworded question is compared with its original."""
    encounter, protocol = review.encounter, review.rater.study.protocol
    masks = Masks(encounter.doctor.model, protocol_for(protocol).jargon)
    turns = Turn.objects.filter(encounter=encounter).defer("thoughts")
    return Passages(turns, masks, opening_as_written=bool(card_of(encounter, protocol).original))


def own_evidence(review: Review, rubric: Rubric) -> list[OwnQuote]:
    meanings = {key: rubric.meaning_of(key) for key in rubric.keys}
    rows = [row for row in review.evidence.all() if row.meaning == meanings.get(row.question)]
    if not rows:
        return []
    passages = passages_of(review)
    return [OwnQuote(quote, row.attached, row.stamp) for row in rows if (quote := quote_in(passages, row))]


def others_evidence(adjudication: Review, reviews: Collection[int], rubric: Rubric) -> dict[int, list[Quote]]:
    """By review, for those that it settles."""
    found: dict[int, list[Quote]] = {review: [] for review in reviews}
    if rows := list(counted_evidence(reviews, rubric)):
        passages = passages_of(adjudication)
        for row in rows:
            if quote := quote_in(passages, row):
                found[row.review_id].append(quote)
    return found
