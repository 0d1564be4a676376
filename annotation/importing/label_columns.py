"""Gives each column of a table of labels its role, or the reason to ask about it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from encounters.readers.columns import Basis, Role
from encounters.readers.rater_names import Doubt, doubt_of, heads_items
from encounters.readers.tables import normal

from ..rubrics import NOTE
from .label_headings import Target
from .label_raters import take_raters
from .label_roles import DEPTH, ENCOUNTER, KEYS, MODEL, QUESTION, RATER, RATER_KIND, REVIEW_KIND, TURN, VALUE, WORDS
from .label_sheet import Sheet
from .vocabulary import IGNORE, NO, YES, choices, yes_or_no

# A form asks "What was the overall outcome?", and means the outcome.
_FILLER = frozenset(
    (
        *("what", "was", "is", "the", "of", "for", "in", "on", "this", "please", "rate", "select", "choose", "your"),
        *("overall", "doctor's", "doctor’s", "conversation", "transcript", "encounter", "case", "label", "labels"),
    )
)
_NOT_A_RATERS = "columns that may hold an adjudication or a judge's answers, left out unless they are mapped"


def give_roles(sheet: Sheet) -> None:
    _check_ids(sheet)
    if not (sheet.holder(VALUE) and sheet.holder(QUESTION)):
        take_raters(sheet, _take_questions(sheet))
    repeats = _repeated_rows(sheet)
    for name in sheet.free():
        _take_leftover(sheet, name, repeats)


def roles_needed(sheet: Sheet) -> list[Role]:
    """A rater is asked for here only if a column could be it. Otherwise an option must name one."""
    needed = []
    placed = {each.kind == ENCOUNTER.key for each in sheet.targets.values() if each.question != NOTE}
    if placed != {True}:
        needed.append(replace(ENCOUNTER, fits=sheet.known.has_an_id))
    if not (sheet.has_answers or sheet.has_questions):
        needed.append(VALUE)
    unused = [each for name, each in sheet.columns.items() if each.role == IGNORE and name not in sheet.form.own]
    needs_a_rater = (sheet.holder(VALUE) or sheet.unsigned) and not sheet.known.has_rater
    if needs_a_rater and any(_are_names(each.values) for each in unused):
        needed.append(replace(RATER, fits=_are_names))
    return needed


def _are_names(values: Sequence[str]) -> bool:
    return any(values) and all(len(value.split()) <= 4 and ":" not in value for value in values)


def _check_ids(sheet: Sheet) -> None:
    """A plain `id` often numbers the rows, and those numbers may be the ids of other transcripts."""
    if not (taken := sheet.holder(ENCOUNTER)) or sheet.columns[taken].basis == Basis.STATED:
        return
    own, known = sheet.cells[taken], sheet.known
    matches = known.has_an_id(own.held)
    for name in sheet.free():
        other = sheet.cells[name]
        is_rival = (heads_items(name) and normal(taken) == "id") or not (matches or any(map(str.isdigit, other.held)))
        if is_rival and other.values != own.values and all(map(known.is_id, other.held)):
            sheet.ask(name, f"It holds ids of transcripts, which “{taken}” may not.", [ENCOUNTER])


# Headings that name a question, a turn or a transcript


def _take_questions(sheet: Sheet) -> dict[str, Target]:
    """Returns the columns whose headings have words left over that may be a rater's name."""
    about = {name: sheet.said[name] for name in sheet.free() if sheet.said[name].target != Target()}
    alike = Counter(said.target for said in about.values())
    boxes = Counter((replace(said.target, choice=""), said.rest) for said in about.values())
    named = {}
    for name, said in about.items():
        rest = " ".join(word for word in said.rest if alike[said.target] > 1 or word.casefold() not in _FILLER)
        is_only_box = boxes[replace(said.target, choice=""), said.rest] == 1
        target = _box(sheet, said.target, is_only_box) if said.target.is_box else said.target
        if rest and sheet.vocabulary.is_ignored(rest):
            sheet.columns[name] = sheet.columns[name].taken_as(IGNORE, basis=Basis.STATED)
        elif said.problem:
            sheet.ask(name, said.problem, sheet.questions_for(name))
        elif target and not rest:
            sheet.take(name, target)
        elif target and not (sheet.rows_name_raters or target.kind or target.question == NOTE):
            named[name] = target.by(RATER.key, rest)
    return named


def _box(sheet: Sheet, target: Target, is_only_box: bool) -> Target | None:
    """None if it is not sure what a tick means, as when REDCap numbers the choices of a flag."""
    vocabulary, rubric = sheet.vocabulary, sheet.vocabulary.rubric
    has_its_turn = vocabulary.is_about_the_whole(target.question) or sheet.headings.has_turns or target.turn is not None
    if not (target.question and has_its_turn):
        return None
    if target.choice and choices(rubric, target.question).keys() == {YES, NO}:
        if is_only_box and vocabulary.answer(target.question, target.choice) == YES:
            return replace(target, choice="")
        return None if rubric.flag(target.question) else target
    return target


# The rest


def _take_leftover(sheet: Sheet, name: str, repeats: list[tuple[int, int]]) -> None:
    """It is left out, unless it could change the labels."""
    cells, said = sheet.cells[name], sheet.said[name].target
    if said.is_box:
        sheet.ask(name, "It is a check box, and what a tick means is not clear.", sheet.questions_for(name))
    elif roles := _roles_by_content(sheet, name):
        sheet.ask(name, "It seems to say more about each row's answers.", roles)
    elif cells.few and _is_unanswered(sheet, said):
        sheet.ask(name, "No other column answers its question.", sheet.questions_for(name))
    elif cells.looks_like_answers(said.question):
        _take_unexplained_answers(sheet, name)
    elif _may_be_a_flag(sheet, name):
        sheet.ask(name, "It may be a flag.", sheet.flags_for(name))
    elif all(cells.values) and any(cells.values[first] != cells.values[second] for first, second in repeats):
        likely = [role for role in (RATER, TURN, QUESTION, MODEL) if not sheet.holder(role)]
        sheet.ask(name, "It tells apart rows that are otherwise about the same thing.", likely)
    elif sheet.known.has_rater and not sheet.holder(RATER) and sheet.may_name_raters(name) and len(cells.held) > 1:
        sheet.ask(name, "It may name several raters, who would be taken for one.", [RATER])
    else:
        sheet.leave_out([name])


def _is_unanswered(sheet: Sheet, said: Target) -> bool:
    """Whether a heading names a question that no column of answers could be about."""
    others = [each for each in sheet.targets.values() if each.question in ("", said.question)]
    is_answered = sheet.holder(VALUE) or any(said.turn in (None, each.turn) for each in others)
    return said.question not in ("", NOTE) and not is_answered


def _may_be_a_flag(sheet: Sheet, name: str) -> bool:
    """Flags are about turns, so only a table that labels turns could have one."""
    held = set(map(yes_or_no, sheet.cells[name].held))
    labels_turns = sheet.headings.has_turns or any(each.turn is not None for each in sheet.targets.values())
    is_yes_or_no = held == {YES, NO} or (held == {YES} and doubt_of(name) != Doubt.OTHER)
    return bool(sheet.vocabulary.rubric.flags) and labels_turns and is_yes_or_no and not sheet.holder(QUESTION)


def _roles_by_content(sheet: Sheet, name: str) -> list[Role]:
    held = sheet.cells[name].few
    roles = [role for role in (RATER_KIND, REVIEW_KIND, DEPTH) if _has_unusual_word(role, held)]
    if held and sheet.holder(VALUE) and all(map(sheet.vocabulary.own_question, held)):
        roles.append(QUESTION)
    return [role for role in roles if not sheet.holder(role)]


def _has_unusual_word(role: Role, held: set[str]) -> bool:
    """One that makes a row something other than a physician's full and independent review."""
    usual = next(iter(WORDS[role.key].values()))
    return len(held) <= 4 and any(WORDS[role.key].get(word, usual) != usual for word in held)


def _repeated_rows(sheet: Sheet) -> list[tuple[int, int]]:
    """Pairs of rows that are about the same thing, unless that is because no column names their raters yet."""
    answers = [*sheet.targets, *filter(None, [sheet.holder(VALUE)])]
    needs_a_rater = not (sheet.rows_name_raters or sheet.known.has_rater) and (sheet.unsigned or sheet.holder(VALUE))
    if needs_a_rater or not (sheet.free() and sheet.holder(ENCOUNTER)):
        return []
    keys = [sheet.cells[name].values for role in KEYS if (name := sheet.holder(role))]
    repeats = []
    for name in answers:
        first: dict[tuple[str, ...], int] = {}
        for row, (answer, *key) in enumerate(zip(sheet.cells[name].values, *keys, strict=True)):
            if answer and (earlier := first.setdefault(tuple(key), row)) != row:
                repeats.append((earlier, row))
    return repeats


def _take_unexplained_answers(sheet: Sheet, name: str) -> None:
    said = sheet.said[name]
    doubt = doubt_of(" ".join(said.rest)) if sheet.has_answers else None
    if doubt == Doubt.OTHER and not sheet.cells[name].has_a_word():
        sheet.leave_out([name])
    elif doubt in (Doubt.SETTLED, Doubt.MODEL) and sheet.holder(RATER):
        sheet.leave_out([name], _NOT_A_RATERS)
    elif sheet.holder(QUESTION):
        sheet.ask(name, "It seems to hold answers.", [VALUE, *sheet.authors_for(name)])
    elif any(each.kind == ENCOUNTER.key for each in sheet.targets.values()) and not said.target.kind:
        unmatched = said.target.by(ENCOUNTER.key, sheet.headings.name_in(name, said))
        sheet.ask(name, "It seems to hold answers, but names no transcript of this study.", [unmatched])
    else:
        authors = [] if said.target.kind else sheet.authors_for(name)
        sheet.ask(name, "It seems to hold answers.", [*sheet.questions_for(name), *authors])
