"""Another team's names for questions and answers, and the rubric's."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from encounters.errors import InputError
from encounters.readers.tables import normal, plain_id
from encounters.text import listed

from ..rubrics import NOTE, YES, Rubric

IGNORE = "ignore"  # a name that is mapped to this is left out
NO = "no"  # a flag that is not raised

_NO_ANSWER = ("", "na", "n/a")
_YES_OR_NO = dict.fromkeys(("true", "1", "y", "x"), YES) | dict.fromkeys(("false", "0", "n"), NO)
_MOST_UNKNOWN = 20  # any more, and it is not a column of labels


def their(text: str) -> str:
    return normal(plain_id(text.strip().removesuffix(".")))


def _spelling(text: str) -> str:
    """Of a name that may have its question before it."""
    return ":".join(map(their, text.split(":")))


def parse_names(pairs: Iterable[str]) -> dict[str, str]:
    """`THEIRS=OURS`, or `QUESTION:THEIRS=OURS` for an answer to that question alone."""
    names = {}
    for pair in pairs:
        theirs, _, ours = pair.rpartition("=")
        if not theirs.strip() or not ours.strip():
            raise InputError(f"“{pair}” is not a mapping. Write THEIRS=OURS, as in gave_in=granted.")
        names[_spelling(theirs)] = ours.strip()
    return names


@dataclass(frozen=True)
class Unknown:
    question: str  # that it answers; empty if it names a question
    name: str


class UnknownNamesError(InputError):
    """Lists them all, so that one round of mapping is enough."""

    def __init__(self, message: str, place: str, unknown: list[Unknown]) -> None:
        super().__init__(message)
        self.place, self.unknown = place, unknown


def choices(rubric: Rubric, key: str) -> dict[str, str]:
    """The answers to a question, with their labels; or, with no key, the questions."""
    if question := rubric.question(key):
        return {option.key: option.label for option in question.options}
    if key:
        return {YES: "Raised", NO: "Not raised"}
    titles = {each.key: each.title for each in rubric.questions} | {flag.key: flag.label for flag in rubric.flags}
    return titles | {NOTE: "Note"}


class Vocabulary:
    def __init__(self, rubric: Rubric, names: Mapping[str, str]) -> None:
        self.rubric, self.names = rubric, names
        self._unknown: dict[Unknown, str] = {}  # and where each first appears
        self._found: dict[tuple[str, str], str | None] = {}
        self._ours = {key: self._spellings(key) for key in ("", *choices(rubric, ""))}

    def _spellings(self, key: str) -> dict[str, str]:
        """A key or the label that pages show will do."""
        known = choices(self.rubric, key)
        shorthand = _YES_OR_NO if known.keys() == {YES, NO} else {}
        labels = {normal(label): each for each, label in known.items()}
        keys = {spell(each): each for spell in (_spelling, normal, str) for each in known}
        return shorthand | labels | keys

    def question(self, text: str) -> str | None:
        """Its key, IGNORE, or None if it is not known."""
        return self.answer("", text) or None

    def answer(self, key: str, text: str) -> str | None:
        """An option's key, IGNORE, empty for no answer, or None if it is not known."""
        if key == NOTE:
            return text
        if (key, text) not in self._found:
            self._found[key, text] = self._look_up(key, text.strip())
        return self._found[key, text]

    def _look_up(self, key: str, text: str) -> str | None:
        ours = self._ours[key]
        name = _spelling(text)
        # A mapping holds where it makes sense: with 1=granted, a flag's 1 is still yes.
        for mapped in (self.names[each] for each in (f"{their(key)}:{name}", name) if each in self.names):
            if found := ours.get(mapped) or ours.get(normal(mapped)):
                return found
            if normal(mapped) == IGNORE:
                return IGNORE
        if name in _NO_ANSWER:
            return ""
        return ours.get(text) or ours.get(name)

    def is_ignored(self, text: str) -> bool:
        return normal(self.names.get(their(text), "")) == IGNORE

    def rename(self, text: str) -> str:
        """A rater or a model. With 1=granted, a rater named 1 keeps that name."""
        mapped = self.names.get(their(text)) if self.names else None
        return text if mapped is None or any(normal(mapped) in ours for ours in self._ours.values()) else mapped

    def lacks(self, key: str, text: str, place: str) -> None:
        """Remember a name that is not known, for `check`."""
        self._unknown.setdefault(Unknown(key, text[:100]), place)
        if len(self._unknown) >= _MOST_UNKNOWN:
            self.check()

    def check(self) -> None:
        if not self._unknown:
            return
        (first, place), *others = self._unknown.items()
        known = choices(self.rubric, first.question)
        what = f"an answer to “{first.question}”" if first.question else "a question of the rubric"
        rest = dict.fromkeys(f"“{each.name}”" for each, _ in others if each.name != first.name)
        raise UnknownNamesError(
            f"{place}: “{first.name}” is not {what} ({', '.join(known)}). "
            + (f"Also not known: {listed(rest)}. " if rest else "")
            + f"Correct it, or map it with --map THEIRS=OURS; THEIRS={IGNORE} leaves it out.",
            place,
            list(self._unknown),
        )
