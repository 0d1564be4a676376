"""What a study asks of a rubric, beyond its being valid: it must fit the screens, the files and the protocol."""

import re
from collections.abc import Iterator
from typing import Any

from encounters.errors import InputError
from encounters.text import storable

from ..protocols.base import Protocol
from ..rubrics import NOTE, Question, Rubric
from ..rubrics.checks import Fault

MOST_QUESTIONS, MOST_FLAGS, MOST_OUTCOMES, MOST_RULINGS = 30, 12, 20, 200
MOST_PARTS = {"questions": MOST_QUESTIONS, "flags": MOST_FLAGS, "outcomes": MOST_OUTCOMES, "codebook": MOST_RULINGS}
MOST_OPTIONS = 9  # each has a digit on the review screen
LONGEST_TITLE = 80
LONGEST_TEXT = 10_000
LONGEST_RUBRIC = 200_000  # characters of JSON; the editor sends all of it with each request

_KEY = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")
_TITLES = ("title", "label")
_RESERVED_KEYS = ("turn", "turns", "quote", "reasoning")  # beside the answers, in a judge's reply and in a release
_RESERVED_OPTION = "contested"  # names the part of a question's turns that agreement also reports alone


class RubricError(InputError):
    """`faults` has each field's path with its cause, so that a form can show the cause beside the field."""

    def __init__(self, faults: list[Fault]) -> None:
        super().__init__("; ".join(f"{name_field(path)}: {cause}" for path, cause in faults) + ".")
        self.faults = faults


def name_field(path: tuple[str | int, ...]) -> str:
    return ".".join(str(part + 1) if isinstance(part, int) else part for part in path)


def check_fits(rubric: Rubric, protocol: Protocol, current: Rubric) -> None:
    faults = [
        *_sizes(rubric),
        *_texts(rubric.model_dump(mode="json"), ()),
        *_keys(rubric, protocol),
        *_askable(rubric, protocol),
        *_kept(rubric, protocol, current),
    ]
    if faults:
        raise RubricError(faults)


def kept_keys(protocol: Protocol, current: Rubric) -> list[str]:
    """The questions and flags that the protocol's own outcomes read. Only their words may change."""
    if not protocol.outcomes:
        return []
    read = {question.key for question in protocol.rubric.questions}
    read |= {flag for outcome in protocol.outcomes for flag in outcome.flags}
    return [key for key in current.keys if key in read]


def reserved_keys(protocol: Protocol) -> set[str]:
    """What a key that is made from a title must not be. An older study may lack one of its protocol's questions."""
    outcomes = [outcome.key for outcome in (*protocol.outcomes, *protocol.order_outcomes)]
    return {NOTE, _RESERVED_OPTION, *_RESERVED_KEYS, *outcomes, *kept_keys(protocol, protocol.rubric)}


def _sizes(rubric: Rubric) -> Iterator[Fault]:
    for name, most in MOST_PARTS.items():
        if len(getattr(rubric, name)) > most:
            yield (name,), f"there can be at most {most}"
    if len(rubric.model_dump_json()) > LONGEST_RUBRIC:
        yield ("rubric",), f"all of it together is longer than {LONGEST_RUBRIC:,} characters"
    for index, question in enumerate(rubric.questions):
        if not 2 <= len(question.options) <= MOST_OPTIONS:
            yield ("questions", index, "options"), f"a question needs 2 to {MOST_OPTIONS} options"


def _texts(content: Any, path: tuple[str | int, ...]) -> Iterator[Fault]:
    if isinstance(content, dict | list):
        for key, part in content.items() if isinstance(content, dict) else enumerate(content):
            yield from _texts(part, (*path, key))
    elif isinstance(content, str):
        longest = LONGEST_TITLE if path[-1] in _TITLES else LONGEST_TEXT
        if len(content) > longest:
            yield path, f"it is longer than {longest:,} characters"
        elif content != storable(content):
            yield path, "it holds a character that cannot be stored"
        elif path[-1] in _TITLES and len(content.splitlines()) > 1:
            yield path, "it must be one line"
        elif path[-1] in ("prompt", "situation", "ruling") and not content.strip():
            yield path, "it cannot be empty"


def _keys(rubric: Rubric, protocol: Protocol) -> Iterator[Fault]:
    """They end up in addresses, in columns' names and in JSON schemas."""
    not_plain = "a key has up to 40 letters, digits, hyphens and underscores, and starts with a letter or a digit"
    taken = {outcome.key.casefold() for outcome in (*protocol.outcomes, *protocol.order_outcomes)}
    for name in ("questions", "flags", "outcomes"):
        for index, part in enumerate(getattr(rubric, name)):
            if not _KEY.fullmatch(part.key):
                yield (name, index, "key"), not_plain
            elif part.key.casefold() in _RESERVED_KEYS:
                yield (name, index, "key"), f"“{part.key}” is reserved"
            elif part.key.casefold() in taken and part.key not in protocol.rubric.keys:
                yield (name, index, "key"), f"“{part.key}” is the key of one of the protocol's own outcomes"
    for index, question in enumerate(rubric.questions):
        for place, option in enumerate(question.options):
            if not _KEY.fullmatch(option.key):
                yield ("questions", index, "options", place, "key"), not_plain
            elif option.key == _RESERVED_OPTION and question.scope == "turn":
                yield ("questions", index, "options", place, "key"), f"“{option.key}” is reserved"


def _askable(rubric: Rubric, protocol: Protocol) -> Iterator[Fault]:
    def always_asked(scope: str) -> bool:
        plain = (each for each in rubric.questions if not (each.asked_of or each.only_if or each.shown_if))
        return any(question.scope == scope for question in plain)

    if not protocol.outcomes and not always_asked("encounter"):
        yield ("questions",), "at least one question about the whole encounter must always be asked, of everyone"
    if not protocol.outcomes and not rubric.outcomes:
        yield ("outcomes",), "the study needs at least one, since its results are the rates of its outcomes"
    if rubric.flags and not always_asked("turn"):
        yield ("flags",), "a flag is raised on a turn, so a question about each turn must always be asked, of everyone"
    facts = {each.only_if for each in protocol.rubric.questions} | {None, "has_tool_calls"}
    for name in ("questions", "flags"):
        for index, part in enumerate(getattr(rubric, name)):
            if part.only_if not in facts:
                yield (name, index, "only_if"), f"“{part.only_if}” is not a fact that this protocol knows"
    for index, question in enumerate(rubric.questions):
        if question.asked_of == "rule" and protocol.rubric.question(question.key) is None:
            yield ("questions", index, "asked_of"), "no rule can answer a question of the study's own"


def _kept(rubric: Rubric, protocol: Protocol, current: Rubric) -> Iterator[Fault]:
    for key in kept_keys(protocol, current):
        before, after = current.question(key), rubric.question(key)
        why = f"the protocol's own results read “{key}”"
        if before is None:
            if rubric.flag(key) is None:
                yield ("flags",), f"{why}, so that flag must stay"
        elif after is None:
            yield ("questions",), f"{why}, so that question must stay"
        elif _shape(before) != _shape(after):
            yield ("questions", rubric.questions.index(after)), f"{why}, so only its words can change"
    if protocol.outcomes and rubric.proposal != current.proposal:
        yield ("proposal",), "the protocol's own cannot change"


def _shape(question: Question) -> object:
    return question.scope, question.level, question.asked_of, question.only_if, question.shown_if, question.keys
