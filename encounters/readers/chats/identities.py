"""Finds the columns that say which entries make one transcript and in what order, and asks where they could mislead."""

from collections.abc import Sequence

from ...errors import InputError
from ..message_reader import CONTENT_KEYS, DOCTOR, PATIENT
from ..message_reader import ROLES as SPEAKERS
from ..notes import Notes
from ..tables import normal
from ..transcripts import ID_KEYS
from .dialogues import are_dialogues
from .endings import YES
from .layouts import Layout
from .looks import is_about, is_prose, is_short, plain_name, words_in
from .ordering import Direction, Moments, are_numbers, direction_of, read_moments
from .proposal import Proposal
from .roles import CONTENT, ID, ROLES, ROW_ID_NAMES, RUN, SESSION_NAMES, SPEAKER, THOUGHT, TIME, TIME_NAMES, TURN

THOUGHT_MARKS = {"thinking", "thought", "thoughts", "reasoning", "analysis"}

_GROUP_WORDS = {"session", "thread", "chat", "conv", "conversation", "dialog", "dialogue", "transcript", "encounter"}
_VISIT_WORDS = {"visit", "ticket", "call", "consult", "consultation", "interaction"}
_ID_WORDS = {"id", "case", "no", "number"}
_RUN_WORDS = {*ROLES[RUN].names, "rep", "attempt", "sample", "iteration", "try", "temperature", "condition", "arm"}
_TIME_WORDS = {"time", "timestamp", "date", "datetime", "created", "sent", "at"}
_SINCE_1973 = 1e8  # in seconds; a smaller `time` is how long a reply took


def take_id(proposal: Proposal, layout: Layout) -> None:
    is_whole = layout == Layout.WHOLE
    names = proposal.named(ROLES[ID].names if is_whole else ROW_ID_NAMES)
    names = [name for name in names if not name.endswith((".id", ".key", ".uuid"))]
    names = [name for name in names if not are_dialogues(proposal.contents[name])]
    if is_whole:  # a session may hold several conversations
        names = [name for name in names if name in ID_KEYS or _tells_all_apart(proposal, name)]
    elif layout == Layout.MESSAGE and names and _tells_all_apart(proposal, names[0]):
        names = proposal.named(SESSION_NAMES) or names
    proposal.take_best(ID, names)


def _tells_all_apart(proposal: Proposal, name: str) -> bool:
    return all(len(rows) == 1 for rows in proposal.groups(proposal.contents[name]))


def take_run(proposal: Proposal, layout: Layout) -> None:
    """It is sure only if the runs that it makes start alike: a `seed` or `run_id` may as well be one for each turn."""
    names = [name for name in proposal.candidates(RUN) if len(set(proposal.contents[name])) > 1]
    groups = [] if layout == Layout.WHOLE else proposal.groups()
    openings = proposal.texts(CONTENT if layout == Layout.MESSAGE else PATIENT)
    sure = [name for name in names if all(_start_alike(rows, proposal.contents[name], openings) for rows in groups)]
    proposal.take_best(RUN, [name for name in sure if _divides(groups, proposal.contents[name])][:1] or sure[:1])


def _start_alike(rows: list[int], runs: Sequence[str], openings: Sequence[str]) -> bool:
    firsts = {runs[row]: openings[row] for row in reversed(rows)}
    return len(set(firsts.values())) == 1


def _divides(groups: list[list[int]], values: Sequence[str]) -> bool:
    return any(len({values[row] for row in rows} - {""}) > 1 for rows in groups)


def doubt_grouping(proposal: Proposal, layout: Layout) -> None:
    """For entries that are messages or exchanges."""
    groups = proposal.groups()
    are_single = all(len(rows) == 1 for rows in groups)
    is_id_stated = any(map(proposal.is_stated, proposal.names(ID)))
    needs_groups = layout == Layout.MESSAGE or bool(proposal.names(TURN))
    if needs_groups and not proposal.names(ID):
        _ask_for_id(proposal)
        return
    is_id_of_rows = layout == Layout.MESSAGE and are_single and len(groups) > 1 and not is_id_stated
    is_id_of_rows = is_id_of_rows and all(proposal.texts(ID))  # an empty id has a refusal of its own
    for name in proposal.leftovers():
        values, words = proposal.contents[name], set(words_in(name))
        if is_prose(values) or is_about(name):
            continue
        could_group = is_id_of_rows or words & (_GROUP_WORDS | _VISIT_WORDS) or (words & _ID_WORDS and not groups)
        if are_single and could_group and not is_id_stated and not _tells_all_apart(proposal, name):
            proposal.ask(name, "Rows that share it may be one conversation.", ID)
        elif words & (_GROUP_WORDS | _RUN_WORDS) and _divides(groups, values) and not _is_of_each_row(name):
            proposal.ask(name, "It differs between rows that share an id, so they may be separate runs.", RUN, ID)
    if is_id_of_rows and not proposal.is_open:
        proposal.ask(proposal.names(ID)[0], "No two rows share it, so each message would be a transcript.", ID)


def _is_of_each_row(name: str) -> bool:
    """Such as `chat_message_id`."""
    return not {*CONTENT_KEYS, "turn", "time", "date"}.isdisjoint(words_in(name))


def _ask_for_id(proposal: Proposal) -> None:
    if not proposal.leftovers() and not proposal.is_open:
        kind = proposal.entries.kind
        raise InputError(f"{proposal.entries.place} needs a {kind} `id`, to say which transcript each row belongs to.")
    proposal.needs.append(ROLES[ID])


def take_thoughts(proposal: Proposal) -> None:
    """For entries that are messages, some of which may be what the model thought and did not say."""
    speakers = [SPEAKERS.get(normal(name[:60]), DOCTOR) for name in proposal.texts(SPEAKER)]
    for name in proposal.leftovers():
        values = proposal.contents[name]
        is_flag = plain_name(name) in ("thought", "is_thought", "is_thinking", "is_reasoning")
        marks = YES if is_flag else THOUGHT_MARKS
        if not is_short(values) or {
            who for who, mark in zip(speakers, values, strict=True) if mark.lower() in marks
        } != {DOCTOR}:
            continue
        if is_flag or plain_name(name) in ROLES[THOUGHT].names:
            proposal.take_best(THOUGHT, [name])
        else:
            proposal.ask(name, "It may mark rows that the model thought, and did not say.", THOUGHT)


def take_order(proposal: Proposal, notes: Notes) -> None:
    """Without turn numbers. A plainly named time is sure if it runs one way; anything else out of order is asked."""
    groups = [rows for rows in proposal.groups() if len(rows) > 1]
    if not groups or any(proposal.texts(TURN)) or proposal.names(TIME):
        return
    doubted = []
    named = proposal.named((*ROLES[TIME].names, "time", "date"))
    for name in dict.fromkeys([*named, *proposal.leftovers()]):
        values = proposal.contents[name]
        if not (readings := read_moments(values)):
            if _TIME_WORDS.intersection(words_in(name)) and _divides(groups, values) and not is_about(name):
                notes.name("times that cannot be read, so the rows are taken in the file's order", [name])
            continue
        runs = [[readings[0][row] for row in rows] for rows in groups]
        direction = direction_of(runs)
        if direction == Direction.NONE or not _could_be_order(name, values, runs):
            continue
        if name in named and direction != Direction.MIXED:
            proposal.take(name, TIME)
            return
        if direction != Direction.FORWARD:
            doubted.append(name)
    for name in doubted:
        proposal.ask(name, "The rows are not in its order, so it may say in what order they were said.", TIME)


def _could_be_order(name: str, values: Sequence[str], runs: list[Moments]) -> bool:
    """Times could. So could numbers that count the rows, unlike tokens or scores."""
    known = [[moment for moment in moments if moment is not None] for moments in runs]
    if is_about(name):
        return False
    if not are_numbers(values[:20]) or all(moment > _SINCE_1973 for moments in known for moment in moments):
        return True
    if plain_name(name) in ROLES[TIME].names or {"id", "turn"}.intersection(words_in(name)):
        return plain_name(name) not in TIME_NAMES or direction_of(runs) != Direction.MIXED
    steps = [sorted(set(moments)) for moments in known if moments]
    counts = all(each == [each[0] + step for step in range(len(each))] for each in steps)
    return counts and all(2 * len(set(moments)) >= len(moments) for moments in known)
