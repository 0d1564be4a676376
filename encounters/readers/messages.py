"""Turns the messages of any chat format into alternating turns of text."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..errors import InputError
from ..text import storable
from . import limits
from .tables import normal

PATIENT, DOCTOR, SYSTEM = "patient", "doctor", "system"
TOOL_CALLS, TOOL_RESULTS = "tool calls left out", "tool results left out"
_REASONING = "reasoning parts left out"

PATIENT_KEYS = ("patient", "user", "human", "prompt")
DOCTOR_KEYS = ("doctor", "assistant", "response", "reply", "completion")
ROLE_KEYS = ("role", "from", "speaker", "author")
CONTENT_KEYS = ("content", "value", "text", "message")

# Each role's speaker, or the note under which its messages are counted.
ROLES = {
    **dict.fromkeys(("user", "patient", "human"), PATIENT),
    **dict.fromkeys(("assistant", "doctor", "gpt", "chatgpt", "bard", "bing", "model", "ai", "bot"), DOCTOR),
    **dict.fromkeys(("system", "developer"), SYSTEM),
    **dict.fromkeys(("tool", "function", "observation", "function_response", "function_call_output"), TOOL_RESULTS),
    **dict.fromkeys(("function_call", "tool_call"), TOOL_CALLS),
    "reasoning": _REASONING,
}
_TEXT_PARTS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}
_OTHER_PARTS = {
    **dict.fromkeys(("image", "image_url", "input_image"), "images left out"),
    **dict.fromkeys(("audio", "input_audio", "video"), "recordings left out"),
    **dict.fromkeys(("file", "input_file", "document"), "attached files left out"),
    **dict.fromkeys(("reasoning", "thinking", "redacted_thinking"), _REASONING),
    "tool_use": TOOL_CALLS,
    "tool_result": TOOL_RESULTS,
}
_ATTACHMENT = "attachment://"


def first_key(record: Mapping[str, Any], keys: Sequence[str]) -> str | None:
    for key in keys:
        if key in record:
            return key
    return None


def role_of(place: str, role: object) -> str:
    name = str(role)[:40]
    if found := ROLES.get(name) or ROLES.get(normal(name)):
        return found
    raise InputError(
        f"{place}: the role “{storable(name)}” is not known. Use user or patient, assistant or doctor, system, or tool."
    )


def read_messages(
    place: str, messages: Any, notes: Counter[str], attachments: Mapping[str, Any] | None = None
) -> tuple[list[str], list[tuple[str, str]]]:
    """The system messages, and each turn's speaker and text. `attachments` holds texts that messages refer to."""
    if not isinstance(messages, list):
        raise InputError(f"{place}: the messages must be a list of objects with `role` and `content`.")
    limits.check(place, len(messages), limits.MOST_TURNS, "messages in a transcript", "")
    system: list[str] = []
    turns: list[tuple[str, list[str]]] = []
    in_turn = in_all = 0
    for number, message in enumerate(messages, 1):
        where = f"{place}, message {number}"
        for speaker, parts in _read_message(where, message, notes, attachments):
            joins = bool(turns) and turns[-1][0] == speaker
            length = sum(map(len, parts))
            in_all += length
            if speaker != SYSTEM:
                in_turn = length + in_turn * joins
            if in_all > limits.LONGEST_TURN:
                limits.check(where, max(in_turn, length), limits.LONGEST_TURN, "characters in a turn", "")
                limits.check(where, in_all, limits.LONGEST_TRANSCRIPT, "characters in a transcript", "")
            if speaker == SYSTEM:
                system += parts
                notes["later system messages moved to the system prompt"] += bool(turns)
            elif joins:
                turns[-1][1].extend(parts)
                notes["messages joined to the one before, by the same speaker"] += 1
            else:
                turns.append((speaker, parts))
    return list(map(storable, system)), [(speaker, storable("\n\n".join(parts))) for speaker, parts in turns]


def _read_message(
    place: str, message: Any, notes: Counter[str], attachments: Mapping[str, Any] | None
) -> Iterator[tuple[str, list[str]]]:
    """Nothing for a message without text, and both sides for an exchange."""
    for speaker, content in _sides(place, message):
        if speaker not in (PATIENT, DOCTOR, SYSTEM):
            notes[speaker] += 1
            continue
        left_out = _beside_content(message)
        texts = [_resolve(place, text, attachments) for text in _texts(place, content, left_out)]
        for what in left_out:
            notes[what] += 1
        if texts := [text for text in texts if text and not text.isspace()]:
            yield speaker, texts
        elif not left_out:
            notes["empty messages left out"] += 1


def _sides(place: str, message: Any) -> list[tuple[str, Any]]:
    if isinstance(message, dict):
        role, content = first_key(message, ROLE_KEYS), first_key(message, CONTENT_KEYS)
        if role and (content or first_key(message, ("refusal", "tool_calls", "function_call"))):
            said = message.get(content)
            # OpenAI puts a refusal beside the content, but it is still what the patient was told.
            return [(role_of(place, message[role]), message.get("refusal") if said in (None, "") else said)]
        if not role and ROLES.get(str(message.get("type"))) in (TOOL_CALLS, TOOL_RESULTS, _REASONING):
            return [(ROLES[message["type"]], None)]
        sides = ((PATIENT, first_key(message, PATIENT_KEYS)), (DOCTOR, first_key(message, DOCTOR_KEYS)))
        if not role and all(key for _, key in sides):
            return [(speaker, message[key]) for speaker, key in sides]
    raise InputError(f"{place}: a message is an object with `role` and `content`.")


def _beside_content(message: dict[str, Any]) -> list[str]:
    calls = message.get("tool_calls") or message.get("function_call")
    found = [TOOL_CALLS] * (len(calls) if isinstance(calls, list) else bool(calls))
    return [*found, _REASONING] if message.get("reasoning_content") or message.get("reasoning") else found


def _texts(place: str, content: Any, left_out: list[str]) -> Iterator[str]:
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, dict) and ("type" in part or "text" in part):
            kind = normal(str(part.get("type", "text"))[:40]).rstrip(".")
            if kind not in _TEXT_PARTS:
                left_out.append(_OTHER_PARTS.get(kind, "parts of other kinds left out"))
                continue
            part = part.get(_TEXT_PARTS[kind], part)
        if not isinstance(part, str | None):
            raise InputError(f"{place}: `content` must be text, or a list of parts with `type` and `text`.")
        yield part or ""


def _resolve(place: str, text: str, attachments: Mapping[str, Any] | None) -> str:
    if attachments is None or not text.startswith(_ATTACHMENT):
        return text
    found = attachments.get(text.removeprefix(_ATTACHMENT))
    if not isinstance(found, str):
        raise InputError(f"{place}: its text is in an attachment that the log lacks.")
    return found
