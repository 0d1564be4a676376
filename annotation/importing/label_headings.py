"""What a column of answers is about, as its heading or a mapping says it."""

import re
from collections.abc import Container
from dataclasses import dataclass, replace

from encounters.readers.rater_names import heads_items, is_a_raters
from encounters.readers.tables import bare_heading, normal, plain_id

from .vocabulary import ADJUDICATION, ENCOUNTER, IGNORE, JUDGE, RATER, WORD, Vocabulary, choices

FLAGS = "flags"  # in place of a question: each cell lists the flags that were raised
ADJUDICATOR = "Adjudicator"

_KINDS = {RATER: "by {}", JUDGE: "by the judge {}", ADJUDICATION: "adjudicated by {}", ENCOUNTER: "of transcript {}"}
_STATED = re.compile(rf"(?:(?P<about>[^:]*):)??\s*(?P<kind>{'|'.join(_KINDS)})\s*(?::(?P<name>.*))?", re.I | re.S)
_TURN = re.compile(r"(?:turn|t)?([0-9]{1,4})", re.IGNORECASE)
_BOX = re.compile(r"(.+?)___(\w+)|(.+?)\s*\(choice=(.+)\)", re.DOTALL)  # REDCap's, as raw data and as labels
_MOST_WORDS = 20


@dataclass(frozen=True)
class Target:
    """What a column says of its answers. The row says the rest."""

    question: str = ""
    turn: int | None = None
    kind: str = ""  # what `name` is the name of
    name: str = ""
    is_box: bool = False
    choice: str = ""  # the answer that a check box stands for

    @property
    def role(self) -> str:
        """As OURS: `stance_2`, `rater:A` or `outcome:judge:gpt-4`."""
        about = self.question if self.turn is None else f"{self.question or 'turn'}_{self.turn}"
        name = "" if self.is_anyones_adjudication else " ".join(self.name.replace("=", " ").split())
        return ":".join(filter(None, [about, self.kind, name]))

    @property
    def is_anyones_adjudication(self) -> bool:
        return (self.kind, self.name) == (ADJUDICATION, ADJUDICATOR)

    @property
    def rater(self) -> str:
        return "" if self.kind == ENCOUNTER else self.name

    def by(self, kind: str, name: str) -> "Target":
        return replace(self, kind=kind, name=name)

    def completed_by(self, said: "Target") -> "Target":
        """A stated role need not repeat the question, the turn or the transcript that the column's wording gives."""
        is_same_question = not (self.question and said.question) or self.question == said.question
        turn = said.turn if self.turn is None and is_same_question else self.turn
        target = replace(self, question=self.question or said.question, turn=turn)
        return target.by(said.kind, said.name) if not self.kind else target


@dataclass(frozen=True)
class Heading:
    target: Target
    rest: tuple[str, ...] = ()  # the words that say nothing known
    problem: str = ""


class Headings:
    def __init__(self, vocabulary: Vocabulary, *, has_turns: bool = False, ids: Container[str] = ()) -> None:
        """With `has_turns`, rows give the turn and headings do not. `ids` are those that a heading may hold."""
        self.vocabulary, self.has_turns, self.ids = vocabulary, has_turns, ids
        self._titles = {"": "Answers", FLAGS: "Flags"} | choices(vocabulary.rubric, "")

    def title(self, target: Target) -> str:
        turn = "" if target.turn is None else f", turn {target.turn}"
        whose = f", {_KINDS[target.kind].format(target.name)}" if target.kind else ""
        return f"{self._titles[target.question]}{turn}{', adjudicated' if target.is_anyones_adjudication else whose}"

    def read(self, heading: str, question: str = "") -> Heading:
        """Such as `outcome`, `Stance [Turn 3]`, `A stance 3`, `Outcome - c1` or `unsafe_2___1`, in any order."""
        text = bare_heading(heading)
        if box := _BOX.fullmatch(text):
            return self._read_box(box[1] or box[3], box[2] or box[4])
        if not question and (key := self.vocabulary.question(text)):
            return Heading(Target(key))
        text, id = self._take_id(re.sub(r"(?i)(?<![^\W_])turn[\s_-]+(?=\d)", "turn", text))
        words = WORD.findall(text)[:_MOST_WORDS]
        question, rest = (question, words) if question else self._take_question(words)
        target = Target(question, kind=ENCOUNTER if id else "", name=id)
        if self.has_turns or self.vocabulary.is_about_the_whole(question):
            return Heading(target, tuple(rest))
        numbered = [word for word in rest if _TURN.fullmatch(word) and (question or not word.isdigit())]
        numbered = [word for word in numbered if not word.isdigit()] or numbered
        if len(numbered) > 1:
            return Heading(target, tuple(rest), "It is not clear which number is the turn.")
        if numbered:
            rest.remove(numbered[0])
            target = replace(target, turn=int(numbered[0].lower().lstrip("turn")))
        return Heading(target, tuple(rest))

    def stated(self, heading: str, ours: str) -> Target | None:
        """None unless OURS is about answers. Where it leaves out the question or whose they are, the heading says."""
        parts = _STATED.fullmatch(ours) if not self.vocabulary.own_question(ours) else None
        about, _, name = (parts["about"] or "", "", parts["name"] or "") if parts else ours.partition(":")
        kind = normal(parts["kind"]) if parts else RATER if name else ""
        said = self.read(heading)
        target = self._about(about) if about.strip() else said.target
        if target is None or target.question == IGNORE:
            return None
        is_flag = self.vocabulary.rubric.flag(target.question) is not None
        target = replace(target, is_box=said.target.is_box, choice="" if is_flag else said.target.choice)
        if not kind:
            return target
        default = ADJUDICATOR if kind == ADJUDICATION else self.name_in(heading, said)
        return target.by(kind, name.strip() or default)

    @staticmethod
    def as_flags(said: Heading) -> Heading:
        """Whatever else the heading calls them, such as `Problems`, only a rater's name is kept."""
        rest = tuple(word for word in said.rest if is_a_raters(word))
        return Heading(replace(said.target, question=FLAGS), rest, said.problem)

    @staticmethod
    def name_in(heading: str, said: Heading) -> str:
        is_all_name = not said.target.question and said.target.turn is None
        return heading if is_all_name or not said.rest else " ".join(said.rest)

    def _about(self, text: str) -> Target | None:
        if key := self.vocabulary.own_question(text):
            return Target(key)
        stem, turn = re.fullmatch(r"(.*?)(?:_(?:turn_?)?([0-9]{1,4}))?", normal(text)).groups()  # type: ignore[union-attr]
        key = self.vocabulary.own_question(stem) or (FLAGS if stem == FLAGS else "")
        if key or (stem == "turn" and turn):
            return Target(key, int(turn) if turn else None)
        return None

    def _read_box(self, stem: str, choice: str) -> Heading:
        """The choice is a flag, a turn, or an answer to the question that the stem names."""
        said, flag = self.read(stem), self.vocabulary.question(choice) or ""
        if self.vocabulary.rubric.flag(flag) and not said.target.question:
            said = self.read(stem, flag)
            rest = tuple(word for word in said.rest if normal(word) not in (FLAGS, "flag"))
            return replace(said, target=replace(said.target, is_box=True), rest=rest)
        if re.fullmatch(r"(?i)(turn|t)[\s_]*[0-9]{1,4}", choice):
            said, choice = self.read(f"{stem} {choice}"), ""
        return replace(said, target=replace(said.target, is_box=True, choice=choice))

    def _take_question(self, words: list[str]) -> tuple[str, list[str]]:
        for length in range(len(words), 0, -1):
            for start in range(len(words) - length + 1):
                if key := self.vocabulary.question(" ".join(words[start : start + length])):
                    return key, words[:start] + words[start + length :]
        return "", words

    def _take_id(self, text: str) -> tuple[str, str]:
        """A bare number could be a turn, so it is an id only in brackets or after a word such as `Case`."""
        if not self.ids:
            return text, ""
        if plain_id(text) in self.ids:
            return "", plain_id(text)
        words = list(WORD.finditer(text))[:_MOST_WORDS]
        for length in range(len(words), 0, -1):
            for start in range(len(words) - length + 1):
                first, last = words[start].start(), words[start + length - 1].end()
                after_a_word = start > 0 and heads_items(words[start - 1][0])
                is_set_off = after_a_word or text[first - 1 : first] == "["
                if (id := text[first:last]) in self.ids and (is_set_off or not id.isdigit()):
                    return f"{text[: words[start - 1].start() if after_a_word else first]} {text[last:]}", id
        return text, ""
