"""An entry that holds a whole conversation: the order of its messages, and any words that stand beside them."""

from collections import Counter
from typing import Any

from ...errors import InputError
from ..columns import IGNORE, Basis, Column
from ..conversations import Turns, read_conversation
from ..mapping import LEAVE_OUT
from ..message_reader import DOCTOR, PATIENT
from ..notes import Notes
from .entries import Entry
from .grouping import REORDERED
from .looks import ACTS, has_words, is_about, is_prose, side_of, words_in
from .ordering import Direction, direction_of, order_by_time, read_moments
from .proposal import Proposal, is_given
from .roles import ROLES, SYSTEM_PROMPT, TIME, TURN
from .speakers import IN_MESSAGES

_ORDER_KEYS = (*ROLES[TURN].names, *ROLES[TIME].names, "createdAt")
_SAID_WORDS = {*ACTS, "final", "last", "generated", "generation", "prediction"}
_ORDER_CHOICES = {TIME: ROLES[TIME].title, IGNORE: LEAVE_OUT.title}


def in_order(proposal: Proposal, place: str, messages: Any, notes: Notes) -> Any:
    """A list is in order, unless its messages' own times say otherwise. Newest first is sure; a jumble is asked."""
    if not isinstance(messages, list) or len(messages) < 2 or not all(isinstance(each, dict) for each in messages):
        return messages
    key = next((key for key in _ORDER_KEYS if key in messages[-1]), "")
    times = ["" if each.get(key) is None else str(each[key]) for each in messages] if key else []
    if not (readings := read_moments(times)):
        return messages
    direction = direction_of([readings[0]])
    if direction in (Direction.NONE, Direction.FORWARD):
        return messages
    column = Column(IN_MESSAGES + key, times[:5], _ORDER_CHOICES, kind="field")
    if stated := proposal.mapper.stated(column.name, lambda ours: ours in (TIME, TURN, IGNORE)):
        column = column.taken_as(IGNORE if stated == IGNORE else TIME, basis=Basis.STATED)
    elif direction == Direction.BACKWARD:
        column = column.taken_as(TIME)
    else:
        proposal.inner[column.name] = column = column.opened("The messages are not listed in its order.")
    proposal.inner.setdefault(column.name, column)
    if column.role != TIME:
        return messages
    notes[REORDERED] += 1
    return [messages[each] for each in order_by_time(place, readings, [str(m.get("role", "")) for m in messages])]


class Beside:
    """A last reply or a first question that a file keeps apart from the list of messages."""

    def __init__(self, proposal: Proposal) -> None:
        self._proposal = proposal
        self.doubted = [name for name in proposal.leftovers() if self._could_be_said(name)]

    def _could_be_said(self, name: str) -> bool:
        values = self._proposal.contents[name]
        is_text = has_words(values) or name in self._proposal.entries.lists
        is_named_so = is_text and any(word.removesuffix("s") in _SAID_WORDS for word in words_in(name))
        return not is_about(name) and (is_named_so or is_prose(values) or name in self._proposal.entries.replies)

    def joined(self, place: str, messages: Any, beside: dict[str, list[Any]]) -> Any:
        """`beside` has each column's messages, in the order spoken. What only repeats the list is passed over."""
        turns = read_conversation(place, messages, Counter()).turns
        has_reply = any(self._proposal.columns[name].key == DOCTOR for name in beside)
        for name, more in beside.items():
            new = read_conversation(place, more, Counter()).turns
            side = self._proposal.columns[name].key
            if side == PATIENT and _is_copy(new, turns[-1:] if has_reply and _ends_open(turns) else []):
                continue
            if side == PATIENT and not has_reply and _is_copy(new, turns):
                continue
            if side == PATIENT and not has_reply and turns[:1] and turns[0][0] == DOCTOR:
                messages, turns = more + messages, new + turns
            elif side == PATIENT or _ends_open(turns):
                messages, turns = messages + more, turns + new
            elif not _is_copy(new, turns[-1:]):
                messages, turns = self._after_the_doctor(name, messages, more), turns + new
        return messages

    def _after_the_doctor(self, name: str, messages: list[Any], more: list[Any]) -> list[Any]:
        if not self._proposal.is_stated(name):
            self._proposal.ask(name, "The doctor has the last word already, and this differs from it.", DOCTOR)
        return messages + more

    def doubt(self, entry: Entry, turns: Turns) -> None:
        """Asks about a spare column whose words could complete these turns."""
        said = {text.strip() for _, text in turns}
        new = [name for name in self.doubted if _is_new(entry, name, said)]
        sides = {side_of(name) for name in new if ACTS.keys() & words_in(name)}  # `patient` may only describe her
        is_exchange = PATIENT in sides and (DOCTOR in sides or any(c.is_open for c in self._proposal.columns.values()))
        for name in new:
            if side_of(name) == PATIENT:
                if is_exchange or not turns or turns[0][0] != PATIENT:
                    self._proposal.ask(
                        name, "It may be words of the patient's that the list lacks.", PATIENT, SYSTEM_PROMPT
                    )
            elif _ends_open(turns) or (is_exchange and side_of(name) == DOCTOR):
                self._proposal.ask(name, "It may be the doctor's last reply, which the list lacks.", DOCTOR)


def _ends_open(turns: Turns) -> bool:
    return not turns or turns[-1][0] == PATIENT


def _is_copy(new: Turns, turns: Turns) -> bool:
    said = {(speaker, text.strip()) for speaker, text in turns}
    return all((speaker, text.strip()) in said for speaker, text in new)


def _is_new(entry: Entry, name: str, said: set[str]) -> bool:
    try:
        value = entry[name]
    except InputError:  # a failed formula, in a column that nobody may want
        return False
    return is_given(value) and not (isinstance(value, str) and value.strip() in said)
