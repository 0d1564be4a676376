"""What imported reviews were asked, and under which codebook. A file's silence on a flag is not a "no"."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from encounters.models import Study
from encounters.models.statements import batched

from ..models import Codebook, Review
from ..protocols import protocol_for
from ..rubrics import Rubric


@dataclass(frozen=True)
class Terms:
    """A review's fields of these names."""

    rubric_version: int
    unasked: tuple[str, ...]
    codebook: str

    def as_fields(self) -> dict[str, object]:
        return {"rubric_version": self.rubric_version, "unasked": list(self.unasked) or None, "codebook": self.codebook}


def terms_of_import(study: Study, rubric: Rubric, mentioned: Collection[str], codebook: str) -> Terms:
    """`mentioned` are the questions and flags on which any of its raters says anything.

    A question of the protocol's that the files leave out is merely unanswered, so gold still waits for it.
    """
    built_in = protocol_for(study.protocol).rubric
    own = [each.key for each in rubric.questions if not (each.shown_if or built_in.question(each.key))]
    optional = [*own, *(flag.key for flag in rubric.flags)]
    return Terms(rubric.version, tuple(key for key in optional if key not in mentioned), codebook)


def changed_terms(
    reviews: Mapping[int, Terms], rubric: Rubric, mentioned: Collection[str], codebook: str
) -> Iterator[tuple[int, Terms]]:
    """For reviews that an earlier import made, given by their key and terms, and that this one speaks of again."""
    for pk, terms in reviews.items():
        before = {*terms.unasked, *rubric.new_since(terms.rubric_version)}
        if before.intersection(mentioned) or codebook not in (Codebook.UNKNOWN, terms.codebook):
            still = tuple(key for key in rubric.keys if key in before and key not in mentioned)
            yield pk, Terms(rubric.version, still, codebook or terms.codebook)


def restate(changed: Mapping[int, Terms]) -> None:
    reviews = defaultdict(list)
    for pk, terms in changed.items():
        reviews[terms].append(pk)
    for terms, pks in reviews.items():
        for some in batched(pks):
            Review.objects.filter(pk__in=some).update(**terms.as_fields())
