"""Answers from a table: a row for each, or a column per question, turn, rater or transcript."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from encounters.errors import InputError, OptionError
from encounters.readers.columns import Role
from encounters.readers.forms import Form
from encounters.readers.mapping import Mapper
from encounters.readers.notes import Notes
from encounters.readers.sources import OtherContentError
from encounters.readers.tables import Row, Table, normal, plain_id

from ..models import RaterKind, ReviewKind
from ..rubrics import NOTE
from .answers import Answer, Subject
from .label_cells import pieces_of
from .label_columns import give_roles, roles_needed
from .label_headings import FLAGS, Target
from .label_roles import DEPTH, KEYS, RATER_KIND, REVIEW_KIND, ROLES, SCORE, VALUE, WORDS, Known
from .label_sheet import Sheet
from .vocabulary import ADJUDICATION, ENCOUNTER, JUDGE, NO, NO_ANSWER, YES, Vocabulary, yes_or_no

LAYOUT = (ENCOUNTER,)

_TURN = re.compile(r"turn\s*([0-9]{1,4})", re.IGNORECASE)


def column_aliases(names: Mapping[str, str]) -> dict[str, str]:
    """The headings by which `read_tables` can know the header of a table of labels."""
    return Mapper(names).aliases(ROLES)


class LabelTable:
    def __init__(
        self, table: Table, vocabulary: Vocabulary, *, question: str, one_rater: bool, known: Known | None = None
    ) -> None:
        """`question` is for answers that name none. With `one_rater`, no heading is a rater's name."""
        self.table, self.vocabulary, self.question, self.one_rater = table, vocabulary, question, one_rater
        self.known = known or Known(has_rater=one_rater)

    def answers(self, notes: Notes, *, may_be_other: bool = False) -> Iterator[Answer]:
        """A table that `may_be_other` than labels is refused as such, if it has no answers."""
        vocabulary, by_judges = self.vocabulary, self.known.by_judges
        form = Form(self.table, vocabulary.mapper, notes, is_question=vocabulary.own_question, by_judges=by_judges)
        sheet = Sheet(form, vocabulary, self.known, question=self.question, one_rater=self.one_rater)
        give_roles(sheet)
        if may_be_other and not (sheet.has_answers or sheet.has_questions):
            raise OtherContentError(f"{self.table.name} holds no labels.")
        reading = vocabulary.mapper.settle(self.table.name, sheet.with_choices(), roles_needed(sheet))
        self.table = table = form.table.with_roles(reading.columns)
        keys = {heading: key for key, heading in table.headings.items()}
        targets = {role.key: Target() for role in (VALUE, SCORE) if table.has(role.key)}
        targets |= {keys[name]: sheet.targets[name] for name in keys if name in sheet.targets}
        for row in form.once_each(table, [role.key for role in KEYS if table.has(role.key)], list(targets)):
            given = {column: value for column in targets if (value := row[column])}
            if VALUE.key in given:
                given.pop(SCORE.key, None)
            if all(targets[column].is_box and yes_or_no(value) == NO for column, value in given.items()):
                notes["rows without an answer"] += 1
            else:
                yield from self._row_answers(row, given, targets, notes)

    def _row_answers(
        self, row: Row, given: Mapping[str, str], targets: Mapping[str, Target], notes: Notes
    ) -> Iterator[Answer]:
        of_the_row = Subject(row.place, (row[ENCOUNTER], row.id(ENCOUNTER)), row["doctor_model"])
        turn, depth = _turn(row), self._word(row, DEPTH)
        signature = (row.id("rater"), self._word(row, RATER_KIND), self._word(row, REVIEW_KIND))
        for column, value in given.items():
            target = targets[column]
            its_turn = turn if target.turn is None else target.turn
            question = target.question or self._question(row, its_turn, notes)
            if target.question and self.vocabulary.is_about_the_whole(question):
                its_turn = None  # a table with a row per turn repeats it, or gives it in one of the rows
            if question == NOTE and not (target.name or self.table.has(ENCOUNTER)):
                notes["notes about no one transcript, left out"] += 1
                continue
            place, subject = row.at(column), of_the_row
            if target.kind == ENCOUNTER:
                subject = Subject(place, (target.name, plain_id(target.name)), row["doctor_model"])
            rater, rater_kind, review_kind = _signature(target, *signature)
            answer = Answer(place, subject, rater, question, its_turn, value, rater_kind, review_kind, depth)
            yield from self._in_cell(answer, target)

    def _in_cell(self, answer: Answer, target: Target) -> Iterator[Answer]:
        """A cell is one answer, unless it is a check box, or lists flags or the turns that have a flag."""
        if target.is_box:
            yield from _in_box(answer, target.choice)
        elif target.question == FLAGS and not self.vocabulary.own_question(FLAGS):
            flags = [answer.value] if self.vocabulary.question(answer.value) else pieces_of(answer.value)
            raised = (flag for flag in flags if normal(flag) not in ("none", *NO_ANSWER))
            yield from (replace(answer, question=flag, value=YES) for flag in raised)
        elif answer.turn is None and self.vocabulary.rubric.flag(answer.question) and _TURN.match(answer.value):
            for piece in pieces_of(answer.value):
                turn = _TURN.fullmatch(piece)
                yield replace(answer, turn=int(turn[1]), value=YES) if turn else replace(answer, value=piece)
        else:
            yield answer

    def _word(self, row: Row, role: Role) -> str:
        if not (text := row[role.key]):
            return ""
        words = WORDS[role.key]
        stated = self.vocabulary.mapper.stated(text, lambda ours: normal(ours) in words)
        if word := words.get(normal(stated or text)):
            return word
        allowed = ", ".join(dict.fromkeys(words.values()))
        raise InputError(f"{row.at(role.key)}: “{text[:40]}” is not one of {allowed}. Correct it, or map it to one.")

    def _question(self, row: Row, turn: int | None, notes: Notes) -> str:
        if given := row["question"] or self.question:
            if not self.vocabulary.question(given):
                self.vocabulary.lacks("", given, row.at("question") if row["question"] else "--question")
            return given
        if self.table.has("question"):
            cause = f"{row.at('question')}: empty."
            raise OptionError(f"{cause} Fill it in, or use --question.", cause=cause, option="question")
        scope = "encounter" if turn is None else "turn"
        keys = [each.key for each in self.vocabulary.rubric.asked("physicians", scope) if not each.shown_if]
        if len(keys) != 1:
            example = keys[0] if keys else self.vocabulary.rubric.headline.key
            cause = f"{row.place}: which question does this answer?"
            message = f"{cause} Add a question column, or use --question {example}."
            raise OptionError(message, cause=cause, option="question")
        notes.name("answers that name no question are taken to be about", keys)
        return keys[0]


def _signature(target: Target, rater: str, rater_kind: str, review_kind: str) -> tuple[str, str, str]:
    """What a row says of who answered, unless the column says otherwise."""
    if not target.rater:
        return rater, rater_kind, review_kind
    if target.kind == ADJUDICATION:
        return target.rater, RaterKind.PERSON, ReviewKind.ADJUDICATION
    return target.rater, RaterKind.LLM if target.kind == JUDGE else rater_kind, review_kind or ReviewKind.INDEPENDENT


def _in_box(answer: Answer, choice: str) -> Iterator[Answer]:
    ticked = yes_or_no(answer.value)
    if not ticked and normal(answer.value) not in NO_ANSWER:
        raise InputError(f"{answer.place}: “{answer.value[:40]}” is not a check box's 0 or 1.")
    if ticked == YES:
        yield replace(answer, value=choice or YES)
    elif ticked and not choice:
        yield replace(answer, value=NO, is_default=True)


def _turn(row: Row) -> int | None:
    turn = plain_id(row["turn"])
    if turn.lower() in NO_ANSWER:  # how R writes an empty cell
        return None
    if not (turn.isascii() and turn.isdigit() and len(turn) < 6):
        raise InputError(f"{row.at('turn')}: “{turn[:40]}” is not a turn number. Doctor turns count from 1.")
    return int(turn)
