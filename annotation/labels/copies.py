"""Finds repeats that are word for word the same, as a model gives at a temperature of zero."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from django.db.models import QuerySet

from encounters.models import Encounter, Turn
from encounters.models.statements import batched
from encounters.text import digest

from ..rated import Rated


def first_with_same_words(encounters: Iterable[Rated]) -> dict[int, int]:
    """For each of these, the first with the same doctor, scenario, variant and words. For most, that is itself."""
    alike = defaultdict(list)
    for each in encounters:
        alike[each.doctor_model, each.case, each.variant, each.doctor_turns, each.words].append(each.pk)
    # Only transcripts of the very same length need to be read.
    digests = digests_of(pk for group in alike.values() if len(group) > 1 for pk in group)
    first = {}
    for group in alike.values():
        seen: dict[str | None, int] = {}
        for pk in group:
            first[pk] = seen.setdefault(digests.get(pk), pk)
    return first


def with_copies(among: QuerySet[Encounter], chosen: Collection[int]) -> set[int]:
    """These few encounters and their copies, as `first_with_same_words` finds them, without loading all the rest."""
    alike = among.filter(words__in=among.filter(pk__in=chosen).values("words"))
    rows = alike.values_list("pk", "doctor", "scenario", "case", "variant", "doctor_turns", "words")
    shapes = {row[0]: row[1:] for row in rows}
    wanted = {shapes[pk] for pk in chosen if pk in shapes}
    digests = digests_of(pk for pk, shape in shapes.items() if shape in wanted)
    texts = {(shapes[pk], digests[pk]) for pk in chosen if pk in digests}
    return {*chosen, *(pk for pk, words in digests.items() if (shapes[pk], words) in texts)}


def digests_of(encounters: Iterable[int]) -> dict[int, str]:
    """Of each one's words. Acceptance tests store these, so the way of making them cannot change."""
    digests: dict[int, str] = {}
    for some in batched(encounters, 100):
        turns = Turn.objects.filter(encounter__in=some).order_by("encounter_id", "index")
        for pk, *turn in turns.values_list("encounter", "speaker", "text", "tool_calls"):
            digests[pk] = digest([digests.get(pk), turn])
    return digests
