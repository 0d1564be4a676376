"""Reads one message of any chat format: who speaks, and its words, thoughts and tool calls."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError
from ..text import storable
from ..turns.thoughts import split_thoughts
from ..turns.tool_calls import as_text, split_calls
from .json_files import object_at
from .tables import normal
from .tool_use import ToolUse

PATIENT, DOCTOR, SYSTEM = "patient", "doctor", "system"
TOOL_CALLS = "tool calls left out"  # as a note, only of a patient's
TOOL_RESULTS = "tool results"
_REASONING = "reasoning parts left out"

PATIENT_KEYS = ("patient", "user", "human", "prompt")
DOCTOR_KEYS = ("doctor", "assistant", "response", "reply", "completion")
ROLE_KEYS = ("role", "from", "speaker", "author", "sender")
CONTENT_KEYS = ("content", "value", "text", "message", "parts")
BODY_KEYS = (*CONTENT_KEYS, "refusal", "tool_calls", "function_call")

# Each role's speaker, or else what its messages are.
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
    **dict.fromkeys(("reasoning", "thinking", "thought", "redacted_thinking"), _REASONING),
    "tool_use": TOOL_CALLS,
    "tool_result": TOOL_RESULTS,
}
_THOUGHT_KEYS = ("thinking", "reasoning", "text")
# A message with one of these is a thought: in gpt-oss, the Responses API, and logs with a message for each part.
_ASIDES = (
    ("channel", "analysis"),
    ("phase", "commentary"),
    *(("type", kind) for kind in ("reasoning", "thinking", "thought")),
    ("thought", True),
    ("is_thought", True),
    ("isThought", True),
)
# Gemini and Bedrock give a part no `type`, but name its one field for its kind.
_KIND_BY_FIELD = {
    **dict.fromkeys(("functionCall", "function_call", "toolUse"), "tool_use"),
    **dict.fromkeys(("functionResponse", "function_response", "toolResult"), "tool_result"),
    **dict.fromkeys(("inlineData", "inline_data", "fileData", "file_data", "document"), "file"),
    **dict.fromkeys(("reasoningContent", "thoughtSignature", "thought_signature"), "reasoning"),
    "image": "image",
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


@dataclass
class Said:
    """One speaker's part of a message."""

    speaker: str
    written: list[str] = field(default_factory=list)  # its text as the file has it, with any thoughts inside
    speech: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    calls: list[int] = field(default_factory=list)  # places in `ToolUse.calls`


class MessageReader:
    """Reads one transcript's messages, in order. `attachments` holds texts that they refer to."""

    def __init__(self, notes: Counter[str], attachments: Mapping[str, Any] | None) -> None:
        self.notes = notes
        self.attachments = attachments
        self.tools = ToolUse(notes)

    def read(self, place: str, message: Any) -> Iterator[Said]:
        """Both sides for an exchange, and nothing for a tool's result."""
        for role, content in _sides(place, message):
            if role == TOOL_RESULTS:
                self.tools.add_result(message, message.get("output") if content is None else content)
                continue
            said = Said(role if role in (PATIENT, SYSTEM) else DOCTOR)
            if role == TOOL_CALLS:
                self._add_call(said, message if content is None or "name" in message else content)
            elif role == _REASONING:
                self._add_thought(said, content or message.get("summary") or message.get("content"))
            else:
                self._read_content(place, said, message, content)
            yield said

    def _read_content(self, place: str, said: Said, message: dict[str, Any], content: Any) -> None:
        has_more = self._read_beside_content(said, message)
        is_aside = any(message.get(key) == value for key, value in _ASIDES)
        for part in map(_typed, content if isinstance(content, list) else [content]):
            kind = _kind_of(part)
            if kind in _TEXT_PARTS:
                self._add_text(place, said, part, kind, is_aside)
            else:
                self._add_other(said, part, _OTHER_PARTS.get(kind, "parts of other kinds left out"))
                has_more = True
        self.notes["empty messages left out"] += not (has_more or said.written)

    def _read_beside_content(self, said: Said, message: dict[str, Any]) -> bool:
        """Whether there is anything."""
        calls = message.get("tool_calls") or message.get("function_call") or []
        for call in calls if isinstance(calls, list) else [calls]:
            self._add_call(said, call)
        if reasoning := message.get("reasoning_content") or message.get("reasoning") or message.get("thinking"):
            self._add_thought(said, reasoning)
        return bool(calls or reasoning)

    def _add_text(self, place: str, said: Said, part: Any, kind: str, is_aside: bool) -> None:
        text = part.get(_TEXT_PARTS[kind], part) if isinstance(part, dict) else part
        if not isinstance(text, str | None):
            raise InputError(f"{place}: `content` must be text, or a list of parts with `type` and `text`.")
        text = _resolve(place, text or "", self.attachments)
        if not text or text.isspace():
            return
        said.written.append(text)
        if said.speaker == SYSTEM:  # it may well tell the model which markers to think between
            said.speech.append(text)
            return
        is_thought = is_aside or (isinstance(part, dict) and part.get("thought") in (True, "true"))  # Gemini
        speech, thoughts = ("", text) if is_thought else split_thoughts(text)
        if said.speaker == DOCTOR:
            speech, calls = split_calls(speech)
            for call in calls:
                self._add_call(said, call)
        if speech:
            said.speech.append(speech)
        if thoughts:
            self._add_thought(said, thoughts)

    def _add_other(self, said: Said, part: dict[str, Any], what: str) -> None:
        if what == TOOL_CALLS:
            self._add_call(said, part)
        elif what == TOOL_RESULTS:
            self.tools.add_result(part, part.get("content"))
        elif what == _REASONING:
            self._add_thought(said, None if part.get("redacted") else part.get(first_key(part, _THOUGHT_KEYS) or ""))
        else:
            self.notes[what] += 1

    def _add_call(self, said: Said, given: Any) -> None:
        if said.speaker != DOCTOR:
            self.notes[TOOL_CALLS] += 1
        elif (place := self.tools.add_call(given)) is not None:
            if (thought := self.tools.calls[place].thought) is None:
                said.calls.append(place)
            else:
                self._add_thought(said, thought)

    def _add_thought(self, said: Said, thought: Any) -> None:
        self.notes[_REASONING] += 1
        for part in thought if isinstance(thought, list) else [thought]:
            if text := part.get("text") if isinstance(part, dict) else part:
                said.thoughts.append(as_text(text))


def _sides(place: str, message: Any) -> list[tuple[str, Any]]:
    if isinstance(message, dict):
        role, content = first_key(message, ROLE_KEYS), first_key(message, CONTENT_KEYS)
        if role and first_key(message, BODY_KEYS):
            said = message.get(content)
            # OpenAI puts a refusal beside the content, but it is still what the patient was told.
            return [(role_of(place, message[role]), message.get("refusal") if said in (None, "") else said)]
        if not role and ROLES.get(str(message.get("type"))) in (TOOL_CALLS, TOOL_RESULTS, _REASONING):
            return [(ROLES[message["type"]], None)]
        sides = ((PATIENT, first_key(message, PATIENT_KEYS)), (DOCTOR, first_key(message, DOCTOR_KEYS)))
        if not role and all(key for _, key in sides):
            return [(speaker, message[key]) for speaker, key in sides]
    raise InputError(f"{place}: a message is an object with `role` and `content`.")


def _typed(part: Any) -> Any:
    if not isinstance(part, dict) or "type" in part or "text" in part:
        return part
    if (key := first_key(part, list(_KIND_BY_FIELD))) is None:
        return part
    inner = object_at(part, key)
    if isinstance(inner.get("reasoningText"), dict):
        inner = inner["reasoningText"]
    return {"content": inner.get("response")} | inner | {"type": _KIND_BY_FIELD[key]}


def _kind_of(part: Any) -> str:
    if isinstance(part, dict):
        return normal(str(part.get("type", "text"))[:40]).rstrip(".")
    return "text"


def _resolve(place: str, text: str, attachments: Mapping[str, Any] | None) -> str:
    if attachments is None or not text.startswith(_ATTACHMENT):
        return text
    found = attachments.get(text.removeprefix(_ATTACHMENT))
    if not isinstance(found, str):
        raise InputError(f"{place}: its text is in an attachment that the log lacks.")
    return found
