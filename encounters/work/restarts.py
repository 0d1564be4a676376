"""Plays an encounter with a vendor that keeps the history, to which no turn may be sent twice.

After a call that broke off, nobody can tell whether the vendor heard the turn. The same holds for an encounter that
another worker began, and one that was paused may have been forgotten. So each begins again, as a new conversation.
"""

import uuid
from collections.abc import Callable

from ..llm.calls import ATTEMPTS, BrokenOffError, give_up, wait_before_retry
from ..models import Encounter, Turn
from .leases import Lease


def until_unbroken(lease: Lease, turns: int, converse: Callable[[str], None]) -> None:
    """`converse` plays the encounter under a conversation's id. It has ten tries for each of its turns."""
    reached: list[int] = []  # the replies that each broken conversation had
    while True:
        _start_over(lease)
        try:
            return converse(str(uuid.uuid4()))
        except BrokenOffError as broken:
            reached.append(Encounter.objects.values_list("doctor_turns", flat=True).get(pk=lease.pk))
            in_a_row = _times_in_a_row(reached)
            if in_a_row >= ATTEMPTS or len(reached) >= ATTEMPTS * turns:
                give_up(broken.caller, broken.error)
            wait_before_retry(broken.error, in_a_row)


def _start_over(lease: Lease) -> None:
    said = Turn.objects.filter(encounter=lease.pk)
    if said.exists():
        with lease.write(doctor_turns=0, words=0, tool_calls=0, truncated=False, served=""):
            said.delete()


def _times_in_a_row(reached: list[int]) -> int:
    """A vendor that is down, or that always fails on one turn, breaks every conversation at the same place."""
    return next((count for count, turn in enumerate(reversed(reached)) if turn != reached[-1]), len(reached))
