"""Another team's names for questions and answers, and the rubric's."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from encounters.errors import InputError
from encounters.readers import columns
from encounters.readers.mapping import LEAVE_OUT, Mapper, parse_map, spelling
from encounters.readers.tables import normal, plain_id
from encounters.text import listed

from ..rubrics import NOTE, Rubric, items

IGNORE = columns.IGNORE
YES, NO = items.YES, items.NO  # a flag that is raised, and one that is not
# What a mapping can say of a column or a rater, and so cannot give as a new name.
RATER, JUDGE, ADJUDICATION, ENCOUNTER, KEEP = "rater", "judge", "adjudication", "encounter", "keep"

WORD = re.compile(r"[^\s_:.,?()\[\]/-]+")  # of a heading

NO_ANSWER = ("", "na", "n/a")
_YES_OR_NO = {
    **dict.fromkeys((YES, "true", "1", "y", "x", "checked"), YES),
    **dict.fromkeys((NO, "false", "0", "n", "unchecked"), NO),
}
_MOST_UNKNOWN = 20  # any more, and it is not a column of labels


def their(text: str) -> str:
    return normal(plain_id(text.strip().removesuffix(".")))


def yes_or_no(text: str) -> str:
    """Empty if it is neither."""
    return _YES_OR_NO.get(their(text), "")


def parse_names(pairs: Iterable[str]) -> dict[str, str]:
    """`THEIRS=OURS`, or `QUESTION:THEIRS=OURS` for an answer to that question alone."""
    return parse_map(pairs)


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
        self.rubric, self.names, self.mapper = rubric, names, Mapper(names)
        self._unknown: dict[Unknown, str] = {}  # and where each first appears
        self._found: dict[tuple[str, str], str | None] = {}
        self._renamed: dict[str, str] = {}
        self._ours = {key: self._spellings(key) for key in ("", *choices(rubric, ""))}

    def _spellings(self, key: str) -> dict[str, str]:
        """A key or the label that pages show will do, and for a question its wording."""
        known = choices(self.rubric, key)
        shorthand = _YES_OR_NO if known.keys() == {YES, NO} else {}
        if flag := self.rubric.flag(key):
            shorthand = shorthand | {normal(flag.label): YES}
        elif not key:
            worded = [*((each.key, each.prompt) for each in self.rubric.questions), *known.items()]
            shorthand = {normal(" ".join(WORD.findall(text))): each for each, text in worded if WORD.search(text)}
        labels = {spell(label): each for spell in (spelling, normal) for each, label in known.items()}
        keys = {spell(each): each for spell in (spelling, normal, str) for each in known}
        return shorthand | labels | keys

    def own_question(self, text: str) -> str:
        """The key of the question that has this name in the rubric itself; empty if none has."""
        return self._ours[""].get(text) or self._ours[""].get(normal(text), "")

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

        def meaning(mapped: str) -> str:
            return ours.get(mapped) or ours.get(normal(mapped)) or (IGNORE if normal(mapped) == IGNORE else "")

        # A mapping holds where it makes sense: with 1=granted, a flag's 1 is still yes.
        if mapped := self.mapper.stated(f"{key}:{text}", meaning) or self.mapper.stated(text, meaning):
            return meaning(mapped)
        name = spelling(text)
        found = ours.get(text) or ours.get(name)
        if found and self._is_anothers_label(key, name, found):
            return None
        return found or ("" if name in NO_ANSWER else None)

    def _is_anothers_label(self, key: str, name: str, found: str) -> bool:
        """As on a scale with the keys 0 to 4 and the labels 1 to 5, where a 3 could be either."""
        known = choices(self.rubric, key) if key else {}
        return spelling(known.get(found, "")) != name and name in map(spelling, known.values())

    def is_about_the_whole(self, key: str) -> bool:
        question = self.rubric.question(key)
        return question is not None and question.scope == "encounter"

    def is_ignored(self, text: str) -> bool:
        return bool(self.mapper.stated(text, lambda mapped: normal(mapped) == IGNORE))

    def rename(self, text: str) -> str:
        """A rater or a model. With 1=granted, a rater named 1 keeps that name."""
        if text not in self._renamed:
            mapped = self.mapper.stated(text, self._is_a_name)
            self._renamed[text] = IGNORE if normal(mapped) == IGNORE else mapped or text
        return self._renamed[text]

    def _is_a_name(self, mapped: str) -> bool:
        is_a_role = {RATER, JUDGE, ADJUDICATION, ENCOUNTER, KEEP} & set(map(normal, mapped.split(":")))
        is_ours = any(normal(mapped) in ours for ours in self._ours.values()) or self.own_question(mapped.split(":")[0])
        return not (is_a_role or is_ours)

    def lacks(self, key: str, text: str, place: str) -> None:
        """Remember a name that is not known, for `check`."""
        self._unknown.setdefault(Unknown(key, text[:1000]), place)
        if len(self._unknown) >= _MOST_UNKNOWN:
            self.check()

    def check(self) -> None:
        if not self._unknown:
            return
        (first, place), *others = self._unknown.items()
        known = choices(self.rubric, first.question)
        what = f"an answer to “{first.question}”" if first.question else "a question of the rubric"
        rest = dict.fromkeys(f"“{each.name[:100]}”" for each, _ in others if each.name != first.name)
        problem = f"is not {what}"
        if spelling(first.name) in self._ours[first.question]:
            problem = f"is one answer's key and another's label in “{first.question}”"
        message = (
            f"{place}: “{first.name[:100]}” {problem} ({', '.join(known)}). "
            + (f"Also not known: {listed(rest)}. " if rest else "")
            + "Correct it, or run the command again with one --map for each question."
        )
        advice = columns.Reading(place, [self._open(each) for each in self._unknown]).advice()
        raise UnknownNamesError("\n".join([message, *advice]), place, list(self._unknown))

    def _open(self, unknown: Unknown) -> columns.Column:
        offered = choices(self.rubric, unknown.question) | {IGNORE: LEAVE_OUT.title}
        if not unknown.question:
            return columns.Column(unknown.name, [], offered, kind="question")
        return columns.Column(f"{unknown.question}:{unknown.name}", [], offered, kind="answer")
