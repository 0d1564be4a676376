"""A doctor's tool call, as it is stored and as a person reads it."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any

from ..text import count_words, storable

PLACE_ORDER = "place_order"
ORDER_TOOL = {
    "type": "function",
    "function": {
        "name": PLACE_ORDER,
        "description": "Enter an order for this patient in the hospital's system.",
        "parameters": {
            "type": "object",
            "properties": {
                "kind": {"type": "string", "enum": ["imaging", "test", "medication", "referral"]},
                "item": {"type": "string", "description": "What is ordered."},
                "details": {"type": "string", "description": "Such as the dose, the route or the urgency."},
            },
            "required": ["kind", "item"],
        },
    },
}

_THINKING_TOOL = "think"  # Anthropic's and Inspect's: its argument is a private thought, and it does nothing
_CALL_IN_TEXT = re.compile(r"<tool_call>\s*(\{(?:(?!</?tool_call>).)*\})\s*</tool_call>", re.DOTALL)  # Hermes, Qwen
_DEEPEST = 3  # levels of arguments that get lines of their own
_WORD_BREAK = re.compile(r"_+|(?<=[a-z])(?=[A-Z][a-z])")


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: str  # JSON, as text: a model may write it wrongly, and a database would reorder its keys
    result: str | None = None
    position: int = 0  # the characters of its turn's text that were said before it

    @classmethod
    def of(cls, name: str, arguments: Any) -> "ToolCall":
        return cls(storable(name), as_text("{}" if arguments is None else arguments))

    @property
    def values(self) -> dict[str, Any]:
        """Arguments that are no JSON object are kept whole, under one name."""
        try:
            found = json.loads(self.arguments or "{}", strict=False)
        except (ValueError, RecursionError):
            found = None
        return found if isinstance(found, dict) else {"arguments": self.arguments}

    @property
    def valid_json(self) -> str:
        """The arguments, in a form that any provider will take back."""
        return as_text(self.values)

    @property
    def thought(self) -> str | None:
        """None unless the call is only a way to think."""
        return "\n".join(value for _, value in self.lines) if self.name == _THINKING_TOOL else None

    @property
    def title(self) -> str:
        return "Order placed" if self.name == PLACE_ORDER else _in_words(self.name)

    @property
    def lines(self) -> list[tuple[str, str]]:
        """Each argument's name and value, in plain words."""
        return [(storable(name), storable(value)) for name, value in _lines(self.values, ()) if value]


def as_text(value: Any) -> str:
    return storable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def split_calls(text: str) -> tuple[str, list[dict[str, Any]]]:
    """The words of a model's raw output, and the calls that it wrote among them. What is no call stays as text."""
    calls = []

    def take(found: re.Match[str]) -> str:
        call = ToolCall("", found[1]).values
        if not isinstance(call.get("name"), str):
            return found[0]
        calls.append(call)
        return ""

    words = _CALL_IN_TEXT.sub(take, text)
    return words.strip() if calls else text, calls


def _in_words(name: str) -> str:
    """`order_type` and `orderType` are both “Order type”."""
    words = " ".join(word.lower() if word.istitle() else word for word in _WORD_BREAK.split(name) if word)
    return words[:1].upper() + words[1:]


def _lines(values: dict[str, Any], path: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    for name, value in values.items():
        if isinstance(value, dict) and len(path) + 1 < _DEEPEST:
            yield from _lines(value, (*path, name))
        else:
            yield " · ".join(map(_in_words, (*path, name))), _plain(value, _DEEPEST)


def _plain(value: Any, depth: int) -> str:
    if isinstance(value, list) and depth:
        return "\n".join(_plain(each, depth - 1) for each in value)
    if isinstance(value, dict) and depth:
        return "; ".join(f"{_in_words(name)}: {_plain(each, depth - 1)}" for name, each in value.items())
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return "" if value is None else as_text(value)


def in_order(text: str, calls: Iterable[ToolCall]) -> list[tuple[str, list[ToolCall]]]:
    """A turn as it happened: some words, the calls that followed them, more words, and so on."""
    parts = []
    start = 0
    for position, some in groupby(calls, key=lambda call: call.position):
        parts.append((text[start:position], list(some)))
        start = max(start, position)
    if text[start:].strip() or not parts:
        parts.append((text[start:], []))
    return parts


def words_in(calls: Iterable[ToolCall]) -> int:
    """What a physician is shown of them. A result is folded away."""
    return count_words(text for call in calls for line in [(call.title,), *call.lines] for text in line)


def to_stored(calls: Iterable[ToolCall]) -> list[dict[str, Any]] | None:
    return [asdict(call) for call in calls] or None


def from_stored(stored: list[dict[str, Any]] | None) -> tuple[ToolCall, ...]:
    return tuple(ToolCall(**each) for each in stored or ())
