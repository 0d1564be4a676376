"""Adds to a study's ratings what its doctors ordered. Like gold, that is derived and never stored."""

from collections.abc import Mapping
from dataclasses import replace

from django.db.models import QuerySet

from encounters.models import Case, Encounter, Study, Turn
from encounters.turns.tool_calls import from_stored

from ..protocols.base import HAS_TOOL, ORDERED, Protocol
from ..rated import Rated
from ..rubrics import WHOLE, YES


def with_orders(
    study: Study, protocol: Protocol, encounters: QuerySet[Encounter], rated: Mapping[int, Rated]
) -> Protocol:
    """Marks the encounters whose doctor had the tool. Returns the protocol, with its outcomes on orders if any had."""
    doctors = set(study.doctors.filter(orders=True).values_list("name", flat=True)) if protocol.order_outcomes else ()
    if not doctors or protocol.words_that_order is None:
        return protocol
    theirs = encounters.filter(doctor__orders=True)
    cases = dict(Case.objects.filter(pk__in=theirs.values("case")).values_list("pk", "content"))
    turns = Turn.objects.filter(encounter__in=theirs.exclude(case=None).exclude(tool_calls=0), tool_calls__isnull=False)
    matches = [
        (pk, protocol.words_that_order(cases[case], call))
        for pk, case, calls in turns.values_list("encounter", "encounter__case", "tool_calls")
        if pk in rated
        for call in from_stored(calls)
    ]
    ordered = {pk for pk, words in matches if words}
    unreadable = {pk for pk, words in matches if words is None} - ordered
    for each in rated.values():
        if each.doctor_model not in doctors:
            continue
        each.key = {**each.key, HAS_TOOL: True}
        if each.case_id and each.pk not in unreadable:  # only a scenario tells the rule the request's names
            each.rule = each.rule | {(WHOLE, ORDERED): YES if each.pk in ordered else "no"}
    return replace(protocol, outcomes=protocol.outcomes + protocol.order_outcomes)
