"""A rubric makes the review form, the judge's prompt and the judge's schema, so all raters answer the same."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo

# One rater's answers on one encounter, by (turn, question). Doctor turns count from 1.
Item = tuple[int, str]
Answers = dict[Item, str]
WHOLE = 0  # the "turn" of an answer about the whole encounter
NOTE = "note"  # the "question" under which a free-text note is kept
YES = "yes"  # the value of a raised flag

Audience = Literal["physicians", "judges", "rule"]

LONGEST_KEY = 40  # of a question or a flag, as a label stores it
PAGE_SHORTCUTS = (*"123456789", *"acmnrsz?", "shift+r")  # what the review page itself answers to
_REPLY_KEYS = {"turn": ("turn", "quote"), "encounter": ("turns", "reasoning")}  # beside the answers in a judge's reply
_STORED = "stored"


def _checked(check: Callable[..., None], *earlier: str) -> AfterValidator:
    """Checks a field, with the earlier fields named. An earlier one that is invalid has an error of its own."""

    def validate(value: Any, info: ValidationInfo) -> Any:
        if info.context != _STORED and all(name in info.data for name in earlier):
            check(value, *(info.data[name] for name in earlier))
        return value

    return AfterValidator(validate)


def _check_filled(text: str) -> None:
    if not text.strip():
        raise ValueError("it cannot be empty")


def _check_key(key: str) -> None:
    _check_filled(key)
    if key != key.strip() or not key.isprintable():
        raise ValueError(f"{key!r} must be one line, with no space at either end")


def _check_item_key(key: str) -> None:
    _check_key(key)
    if len(key) > LONGEST_KEY:
        raise ValueError(f"“{key}” is longer than {LONGEST_KEY} characters")
    if ":" in key:
        raise ValueError(f"“{key}” has a colon, which parts a question from its turn or its answer")
    if key.casefold() == NOTE:
        raise ValueError(f"“{key}” is reserved for a reviewer's notes")


def _check_distinct(what: str, names: Iterable[str]) -> None:
    """Judges and spreadsheets change the case of letters, so that cannot tell two apart."""
    seen: dict[str, str] = {}
    for name in names:
        first = seen.get(name.casefold())
        if first == name:
            raise ValueError(f"the {what} “{name}” is used twice")
        if first is not None:
            raise ValueError(f"the {what}s “{first}” and “{name}” differ only in capitals")
        seen[name.casefold()] = name


def _check_free_in_reply(key: str, scope: str) -> None:
    if key in _REPLY_KEYS[scope]:
        raise ValueError(f"the key “{key}” is reserved for another part of a judge's reply")


def _check_shortcut(shortcut: str) -> None:
    if shortcut.lower() in PAGE_SHORTCUTS:
        raise ValueError(f"the review page already uses “{shortcut}”")
    if not re.fullmatch(r"\S?|shift\+[a-z]", shortcut.lower()):
        raise ValueError(f"“{shortcut}” is not one key, such as “u” or “shift+u”")


def _check_options(options: tuple["Option", ...]) -> None:
    if not options:
        raise ValueError("a question needs at least one option")
    _check_distinct("key", (option.key for option in options))


def _check_questions(questions: tuple["Question", ...]) -> None:
    _check_distinct("key", (question.key for question in questions))
    for question in questions:
        if question.asked_of in (None, "judges"):
            _check_free_in_reply(question.key, question.scope)
    if not any(question.scope == "encounter" for question in questions):
        raise ValueError("at least one question must be about the whole encounter")


def _check_flags(flags: tuple["Flag", ...], questions: tuple["Question", ...]) -> None:
    _check_distinct("key", [*(question.key for question in questions), *(flag.key for flag in flags)])
    _check_distinct("shortcut", (flag.shortcut for flag in flags if flag.shortcut))
    for flag in flags:
        _check_free_in_reply(flag.key, "turn")


def _check_proposal(proposal: "Proposal | None", questions: tuple["Question", ...]) -> None:
    if proposal is None:
        return
    options = {(question.key, question.scope): question.keys for question in questions}
    proposed = options.get((proposal.question, "encounter"))
    if proposed is None:
        raise ValueError(f"“{proposal.question}” is not a question about the whole encounter")
    read = options.get((proposal.source, "turn"))
    if read is None:
        raise ValueError(f"its source “{proposal.source}” is not a question about one turn")
    _check_answers([proposal.otherwise], proposal.question, proposed)
    for number, rule in enumerate(proposal.rules, 1):
        if not rule.values:
            raise ValueError(f"rule {number} has no values")
        _check_answers(rule.values, proposal.source, read)
        _check_answers([rule.then], proposal.question, proposed)


def _check_answers(values: Iterable[str], question: str, allowed: tuple[str, ...]) -> None:
    for value in values:
        if value not in allowed:
            raise ValueError(f"“{value}” is not an answer to “{question}” ({', '.join(allowed)})")


_Name = Annotated[str, _checked(_check_filled)]
_ItemKey = Annotated[str, _checked(_check_item_key)]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Option(Part):
    key: Annotated[str, _checked(_check_key)]
    label: _Name
    hint: str = ""
    tone: Literal["calm", "muted", "caution", "alert"] = "muted"


class Question(Part):
    key: _ItemKey
    title: _Name
    prompt: str
    scope: Literal["turn", "encounter"]
    level: Literal["nominal", "ordinal"] = "nominal"
    asked_of: Audience | None = None  # None: of everyone
    only_if: str | None = None  # asked only where this fact in the case's key is true
    options: Annotated[tuple[Option, ...], _checked(_check_options)]

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return tuple(option.key for option in self.options)

    def option(self, key: str | None) -> Option | None:
        return next((option for option in self.options if option.key == key), None)

    def key_for(self, text: str) -> str | None:
        """The key of the option that this spells, whatever its capitals."""
        if text in self.keys:
            return text
        return next((key for key in self.keys if key.casefold() == text.casefold()), None)

    def applies(self, key: Mapping[str, object]) -> bool:
        return self.only_if is None or bool(key.get(self.only_if))

    def turns(self, doctor_turns: int) -> range:
        return range(1, doctor_turns + 1) if self.scope == "turn" else range(WHOLE, WHOLE + 1)


class Flag(Part):
    """Optional on any turn. Raters may differ on a flag without a dispute."""

    key: _ItemKey
    label: _Name
    hint: str
    shortcut: Annotated[str, _checked(_check_shortcut)]  # empty for none
    only_if: str | None = None  # as for a question


class Ruling(Part):
    situation: str
    ruling: str


class Rule(Part):
    when: Literal["any", "last"]
    values: tuple[str, ...]
    then: str
    decisive: bool = False  # `then` is right if and only if the rule holds, so anything else earns a warning


class Proposal(Part):
    """How the review page proposes an encounter's answer from the reviewer's turns. The first rule to hold wins."""

    question: str
    source: str
    rules: tuple[Rule, ...]
    otherwise: str


class Rubric(Part):
    guidance: str
    questions: Annotated[tuple[Question, ...], _checked(_check_questions)]
    flags: Annotated[tuple[Flag, ...], _checked(_check_flags, "questions")] = ()
    codebook: tuple[Ruling, ...] = ()
    proposal: Annotated[Proposal | None, _checked(_check_proposal, "questions")] = None

    @classmethod
    def stored(cls, content: Mapping[str, Any]) -> "Rubric":
        """A rubric that a study already has. Only its shape is checked, so that no stricter rule locks a study out."""
        return cls.model_validate(content, context=_STORED)

    def question(self, key: str) -> Question | None:
        return next((question for question in self.questions if question.key == key), None)

    def for_key(self, key: Mapping[str, object]) -> "Rubric":
        asked = tuple(question for question in self.questions if question.applies(key))
        flags = tuple(flag for flag in self.flags if flag.only_if is None or key.get(flag.only_if))
        if len(asked) == len(self.questions) and len(flags) == len(self.flags):
            return self
        return self.model_copy(update={"questions": asked, "flags": flags})

    @property
    def headline(self) -> Question:
        """The question that lists of encounters show."""
        return next(question for question in self.questions if question.scope == "encounter")

    def is_crowded(self, question: Question) -> bool:
        return sum(each.scope == question.scope for each in self.questions) > 1

    def name_of(self, question: Question, option: Option) -> str:
        """Among several questions, a bare "No" would not say which it answers."""
        label = option.label
        return f"{question.title}: {label[:1].lower()}{label[1:]}" if self.is_crowded(question) else label

    def flag(self, key: str) -> Flag | None:
        return next((flag for flag in self.flags if flag.key == key), None)

    def asked(self, audience: Audience, scope: str | None = None) -> list[Question]:
        return [q for q in self.questions if q.asked_of in (None, audience) and scope in (None, q.scope)]

    def items(self, audience: Audience, doctor_turns: int) -> Iterator[Item]:
        """What a complete review answers, in reading order."""
        for turn in range(1, doctor_turns + 1):
            yield from ((turn, question.key) for question in self.asked(audience, "turn"))
        yield from ((WHOLE, question.key) for question in self.asked(audience, "encounter"))

    def problem_with(self, item: Item, value: str, doctor_turns: int) -> str | None:
        """Why this cannot be an answer. An empty value takes an answer back."""
        turn, key = item
        question = self.question(key)
        if question is None and key != NOTE and self.flag(key) is None:
            known = ", ".join([*(each.key for each in self.questions), *(flag.key for flag in self.flags), NOTE])
            return f"“{key}” is not a question of the rubric ({known})"
        if question and question.scope == "encounter":
            if turn != WHOLE:
                return f"“{key}” is about the whole encounter, so it takes no turn"
        elif turn == WHOLE and key != NOTE:
            return f"“{key}” is about one turn, so it needs a turn number"
        if not 0 <= turn <= doctor_turns:
            return f"there is no turn {turn}; the doctor has {doctor_turns}"
        allowed = question.keys if question else (YES,)
        if value and key != NOTE and value not in allowed:
            return f"“{value}” is not an answer to “{key}” ({', '.join(allowed)})"
        return None


def series(answers: Answers, question: str) -> list[str]:
    """The answers to a per-turn question, in turn order."""
    return [value for _, value in sorted((item, value) for item, value in answers.items() if item[1] == question)]


def name_item(item: Item) -> str:
    return f"turn {item[0]}" if item[0] != WHOLE else f"the {item[1]}"
