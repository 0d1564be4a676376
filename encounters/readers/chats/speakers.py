"""Who speaks in each message, whatever the file calls the speakers and a message's fields."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from ...errors import InputError
from ...text import storable
from .. import limits
from ..columns import IGNORE, Basis, Column
from ..mapping import LEAVE_OUT
from ..message_reader import (
    BODY_KEYS,
    CONTENT_KEYS,
    DOCTOR,
    DOCTOR_KEYS,
    PATIENT,
    PATIENT_KEYS,
    ROLE_KEYS,
    SYSTEM,
    first_key,
)
from ..message_reader import ROLES as KNOWN
from ..notes import Notes
from ..tables import normal
from .dialogues import read_dialogue
from .exchanges import PATIENT_TAKEN_FIRST
from .looks import side_of
from .proposal import Proposal
from .roles import CONTENT, ROLES, SPEAKER, SYSTEM_PROMPT

IN_MESSAGES = "messages."  # starts the name of a message's field, whatever the list is called

_SPEAKERS = {PATIENT: "The patient", DOCTOR: "The doctor", SYSTEM_PROMPT: "The system prompt"}
_LEFT_OUT = {IGNORE: LEAVE_OUT.title}
_NO_SPEAKER = {CONTENT: "No speaker: the turn before goes on"}
_FIELDS = {key: ROLES[key].title for key in (SPEAKER, CONTENT, PATIENT, DOCTOR)} | _LEFT_OUT
_INNER_REPLIES = ("response", "reply", "completion")
_MOST_SPEAKERS = 200


class Speakers:
    """Rewrites messages in the words that `read_conversation` knows. What it asks about is left out meanwhile."""

    def __init__(self, proposal: Proposal, notes: Notes) -> None:
        self._proposal = proposal
        self._mapper = proposal.mapper
        self._notes = notes
        self._roles: dict[str, str] = {}  # by the speaker's name; empty while it is asked about
        self._fields: dict[str, str] = {}  # as stated, by key

    def messages_in(self, place: str, value: Any) -> Any:
        """Of a list or a written dialogue. Anything else is left for the reader of conversations to refuse."""
        if isinstance(value, list) and value and all(isinstance(each, str) for each in value):
            value = "\n".join(value)
        if isinstance(value, str):
            value = read_dialogue(place, value, self._is_speaker)
        if not isinstance(value, list):
            return value
        limits.check(place, len(value), limits.MOST_TURNS, "messages in a transcript", "")
        messages = [message for each in value if (message := self._rewritten(each)) is not None]
        return list(_with_inner_replies(messages))

    def message(self, name: Any, words: Any, more: dict[str, Any]) -> dict[str, Any] | None:
        """`more` is the rest of the message."""
        role = self.role_of(name, words)
        self._notes["messages left out with their speaker"] += role == IGNORE
        if role in ("", IGNORE, CONTENT):
            return None
        return more | {"role": role if role in (PATIENT, DOCTOR, SYSTEM) else name}

    def role_of(self, name: Any, words: Any, choices: dict[str, str] | None = None) -> str:
        name = str(name)[:60]
        if name not in self._roles:
            limits.check(self._proposal.entries.place, len(self._roles), _MOST_SPEAKERS, "different speakers", "")
            self._roles[name] = self._meet(storable(name).strip(), words, choices or {})
        return self._roles[name]

    def finish(self) -> None:
        """Call this once every message is read."""
        met = {key: column for key, column in self._proposal.inner.items() if column.kind == "speaker"}
        doctors = [key for key, column in met.items() if column.role == DOCTOR and column.basis == Basis.SURE]
        if len(doctors) > 1 and not any(column.role in (PATIENT, "") for column in met.values()):
            for key in doctors:  # such as a doctor who consults an assistant
                self._proposal.inner[key] = met[key].opened("Nobody else could be the patient.", [PATIENT, DOCTOR])

    def _meet(self, name: str, words: Any, more_choices: dict[str, str]) -> str:
        known = KNOWN.get(normal(name), "")
        if not name or known not in ("", PATIENT, DOCTOR, SYSTEM):
            return known or "unnamed"
        # A column `user` may be left out, and that must not take the speaker `user` with it.
        choices = _SPEAKERS if known else _SPEAKERS | more_choices | _LEFT_OUT
        column = Column(name, [storable(words[:200])] if isinstance(words, str) else [], choices, kind="speaker")
        if stated := self._mapper.stated(name, choices.__contains__):
            column = column.taken_as(stated, basis=Basis.STATED)
        elif known:
            column = column.taken_as(SYSTEM_PROMPT if known == SYSTEM else known)
        self._proposal.inner.setdefault(f"speaker {normal(name)}", column)
        return SYSTEM if column.role == SYSTEM_PROMPT else column.role

    def _is_speaker(self, label: str, words: str) -> bool:
        return self.role_of(label, words.partition("\n")[0], _NO_SPEAKER) != CONTENT

    def _rewritten(self, message: Any) -> Any:
        if isinstance(message, list) and len(message) == 2:  # Gradio's and LLaMA-Factory's pairs
            return self._pair(*message)
        if not isinstance(message, dict):
            return message
        message = _with_a_speaker(self._renamed(message) if self._mapper.names else message)
        speaker = first_key(message, ROLE_KEYS)
        if speaker and (body := first_key(message, BODY_KEYS)):
            name = message[speaker]
            return self.message(name.get("role") if isinstance(name, dict) else name, message[body], message)
        if not speaker and str(message.get("type")) in KNOWN:  # a call, a result or a thought
            return message
        if not speaker and (sides := _sides(message)):
            return self._exchange(message, sides)
        return None if self._ask_about_fields(message) else message

    def _pair(self, first: Any, second: Any) -> Any:
        if isinstance(first, str) and (normal(first[:60]) in KNOWN or self._mapper.stated(first[:60])):
            return self.message(first, second, {CONTENT: second})
        return {PATIENT: first, DOCTOR: second}

    def _exchange(self, message: dict[str, Any], sides: dict[str, str]) -> Any:
        if len(sides) == 1:
            [(side, key)] = sides.items()
            return None if self._ask_about_fields(message, besides=key) else {"role": side, CONTENT: message[key]}
        keys = list(message)
        if sides[PATIENT] != "prompt" and keys.index(sides[DOCTOR]) < keys.index(sides[PATIENT]):
            self._notes.name(PATIENT_TAKEN_FIRST, [self._proposal.entries.place])
        return {side: message[key] for side, key in sides.items()}

    def _renamed(self, message: dict[str, Any]) -> dict[str, Any]:
        stated = {key: role for key, value in message.items() if (role := self._stated_field(key, value))}
        kept = {key: value for key, value in message.items() if key not in stated}
        return kept | {role: message[key] for key, role in stated.items() if role != IGNORE}

    def _stated_field(self, key: str, value: Any) -> str:
        """By its full name, or by its key alone if the record has no field of that name."""
        if key not in self._fields:
            limits.check(self._proposal.entries.place, len(self._fields), limits.MOST_COLUMNS, "different fields", "")
            role = self._mapper.stated(IN_MESSAGES + key, _FIELDS.__contains__)
            if not role and key not in self._proposal.contents:
                role = self._mapper.stated(key, lambda ours: ours in _FIELDS and ours != IGNORE)
            self._fields[key] = role
            if role:
                column = _field(key, value).taken_as(role, basis=Basis.STATED)
                self._proposal.inner[column.name] = column
        return self._fields[key]

    def _ask_about_fields(self, message: dict[str, Any], besides: str = "") -> bool:
        """Whether there is any to ask about."""
        known = (*ROLE_KEYS, *CONTENT_KEYS, besides)
        unknown = [key for key, value in message.items() if isinstance(value, str | int) and key not in known]
        if len(self._proposal.inner) + len(unknown) > limits.MOST_COLUMNS:
            raise InputError(f"{self._proposal.entries.place}: a message is an object with `role` and `content`.")
        for key in unknown:
            column = _field(key, message[key]).opened("The messages do not have the usual `role` and `content`.")
            self._proposal.inner.setdefault(column.name, column)
        return bool(unknown)


def _with_inner_replies(messages: list[Any]) -> Iterator[Any]:
    """Some logs keep each reply inside the message that it answers."""
    for message, after in zip_longest(messages, messages[1:]):
        yield message
        if isinstance(message, dict) and message.get("role") == PATIENT and (key := first_key(message, _INNER_REPLIES)):
            is_listed_too = isinstance(after, dict) and after.get("role") == DOCTOR
            if message[key] and not is_listed_too:
                yield {"role": DOCTOR, CONTENT: message[key]}


def _field(key: str, value: Any) -> Column:
    return Column(IN_MESSAGES + storable(key[:60]), [storable(str(value)[:200])], _FIELDS, kind="field")


def _sides(message: dict[str, Any]) -> dict[str, str]:
    """The key of each speaker's words, in a message that is an exchange."""
    keys = {PATIENT: first_key(message, PATIENT_KEYS), DOCTOR: first_key(message, DOCTOR_KEYS)}
    for side in (PATIENT, DOCTOR):
        keys[side] = keys[side] or next((key for key in message if side_of(key) == side), None)
    return {side: key for side, key in keys.items() if key}


def _with_a_speaker(message: dict[str, Any]) -> dict[str, Any]:
    if first_key(message, ROLE_KEYS):
        return message
    if "parts" in message:  # Gemini lets the user go unnamed
        return message | {"role": "user"}
    if KNOWN.get(str(message.get("type"))) in (PATIENT, DOCTOR, SYSTEM):  # LangChain
        data = message.get("data")
        return (data if isinstance(data, dict) else message) | {"role": message["type"]}
    return message
