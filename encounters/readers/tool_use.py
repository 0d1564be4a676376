"""Finds the tool calls in a chat's messages, in any vendor's form, and gives each its result."""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..turns.tool_calls import ToolCall, as_text
from . import limits

AFTER_THE_WORDS = -1  # a call's position, until its turn is put together
_ARGUMENT_KEYS = ("arguments", "input", "args", "parameters")
_RESULT_ID_KEYS = ("tool_call_id", "tool_use_id", "call_id")


class ToolUse:
    """Takes one transcript's calls and results, in order."""

    def __init__(self, notes: Counter[str]) -> None:
        self._notes = notes
        self.calls: list[ToolCall] = []
        self._waiting: dict[int, Any] = {}  # the id of each call that has no result yet, by its place in `calls`
        self._round_is_answered = False

    def add_call(self, given: Any) -> int | None:
        """Returns its place in `calls`, unless it is no call."""
        fields = _fields_of(given)
        name = fields.get("name")
        if not isinstance(name, str) or not name.strip():
            self._notes["tool calls without a name left out"] += 1
            return None
        if self._round_is_answered:  # a call that was never answered must not take a later one's result
            self._waiting = {place: id for place, id in self._waiting.items() if id}
            self._round_is_answered = False
        arguments = next((fields[key] for key in _ARGUMENT_KEYS if key in fields), None)
        place = len(self.calls)
        position = fields.get("position")
        if not isinstance(position, int) or position < 0:
            position = AFTER_THE_WORDS
        self.calls.append(replace(ToolCall.of(name.strip()[: limits.LONGEST_NAME], arguments), position=position))
        if fields.get("result") is None:
            self._waiting[place] = fields.get("call_id") or fields.get("id")
        else:
            self._answer(place, fields["result"])
        return place

    def add_result(self, holder: dict[str, Any], content: Any) -> None:
        """It belongs to the call with its id. Where either has none, results follow in the order of the calls."""
        wanted = next((holder[key] for key in _RESULT_ID_KEYS if holder.get(key)), None)
        places = [place for place, id in self._waiting.items() if id == wanted and wanted]
        places = places or [place for place, id in self._waiting.items() if not (id and wanted)]
        if not places:
            self._notes["tool results without a call left out"] += 1
            return
        del self._waiting[places[0]]
        self._answer(places[0], content)
        self._round_is_answered = True

    def _answer(self, place: int, content: Any) -> None:
        text = _text_of(content)
        self._notes["very long tool results cut short"] += len(text) > limits.LONGEST_TURN
        self.calls[place] = replace(self.calls[place], result=text[: limits.LONGEST_TURN])


def _fields_of(given: Any) -> dict[str, Any]:
    if isinstance(given, str):  # ShareGPT
        with suppress(ValueError, RecursionError):
            given = json.loads(given)
    if not isinstance(given, dict):
        return {}
    function = given.get("function")
    if isinstance(function, dict):  # OpenAI
        return given | function
    return {"name": function} | given  # Inspect gives the name as `function`


def _text_of(content: Any) -> str:
    if isinstance(content, list) and content and all(isinstance(each, dict) and "text" in each for each in content):
        return "\n\n".join(as_text(each["text"]) for each in content)
    return "" if content is None else as_text(content)
