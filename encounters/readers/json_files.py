"""JSON and JSON Lines, a record at a time, so that a large file is never parsed whole."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ..errors import InputError
from . import limits
from .sources import Source

_PIECE = 2**20
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()
_SMALLER = "Write a record per line; convert an Inspect log to .eval."


def json_values(source: Source, most: int = limits.MOST_TRANSCRIPTS) -> Iterator[tuple[str, Any]]:
    """Each line's value or each item of the file's list, with a place to name in an error."""
    for number, found in enumerate(_values(_Window(source)), 1):
        limits.check(source.name, number, most, "records")
        yield found


def object_at(holder: Any, key: str) -> dict[str, Any]:
    """Empty unless `holder` is an object that has another under this key."""
    found = holder.get(key) if isinstance(holder, dict) else None
    return found if isinstance(found, dict) else {}


def _values(window: "_Window") -> Iterator[tuple[str, Any]]:
    items = 0
    while window.peek():
        if not window.take("["):
            yield window.place, window.value()
            continue
        while True:
            if window.take("]"):
                break
            items += 1
            yield f"{window.name}, item {items}", window.value()
            if window.take("]"):
                break
            if not window.take(","):
                raise InputError(f"{window.place}: not valid JSON (Expecting ',' or ']'). Was the file cut short?")
        if window.peek():
            raise InputError(f"{window.place}: more follows the list. Write one list, or one object on each line.")


class _Window:
    """The part of a file that is being parsed. It grows until it holds a whole record."""

    def __init__(self, source: Source) -> None:
        self.name, self._file = source.name, source.open()
        self._text, self._at, self._line = "", 0, 1

    @property
    def place(self) -> str:
        return f"{self.name}, line {self._line}"

    def peek(self) -> str:
        """The next character that is not a space; none at the end."""
        while True:
            self._move_to(_SPACE.match(self._text, self._at).end())  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._grow():
                return self._text[self._at : self._at + 1]

    def take(self, mark: str) -> bool:
        found = self.peek() == mark
        self._at += found
        return found

    def value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                line, problem = self._line + self._text.count("\n", self._at, error.pos), error.msg
                ran_out = problem.startswith("Unterminated") or error.pos > len(self._text) - len("\\ud83d\\ude00 ")
            except RecursionError:
                limits.check_depth(self.place, limits.DEEPEST + 1)
            except ValueError:
                raise InputError(f"{self.place}: a number is too long.") from None
            else:
                limits.check_depth(self.place, _depth(value))
                self._move_to(end)
                return value
            if not (ran_out and self._grow()):
                raise InputError(f"{self.name}, line {line}: not valid JSON ({problem.removesuffix(' at')}).")

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._at, position)
        self._at = position

    def _grow(self) -> bool:
        self._text, self._at = self._text[self._at :], 0
        held = len(self._text)
        limits.check(self.place, held, limits.LONGEST_RECORD, "characters in one record", _SMALLER)
        self._text += self._file.read(min(max(held, _PIECE), limits.LONGEST_RECORD + 1 - held))
        if len(self._text) > limits.MOST_VALUES:
            values = sum(map(self._text.count, ",[{"))
            limits.check(self.place, values, limits.MOST_VALUES, "values in one record", _SMALLER)
        return len(self._text) > held


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if isinstance(each, dict | list)]:
        depth += 1
        level = [inner for each in level for inner in (each.values() if isinstance(each, dict) else each)]
    return depth
