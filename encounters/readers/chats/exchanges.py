"""Columns that hold the patient's or the doctor's words: which they are, and in what order they were said."""

from collections import defaultdict
from itertools import pairwise

from ..message_reader import DOCTOR, PATIENT
from ..notes import Notes
from ..tables import bare_heading
from .dialogues import are_dialogues
from .entries import COLUMN
from .looks import ACTS, PLAIN_ACTS, has_words, is_prose, number_in, plain_name, side_of, words_in
from .proposal import Proposal
from .replies import REPLY_LISTS
from .roles import DOCTOR_FIRST, DOCTOR_SECOND, MESSAGES, REPLY_OF_MODEL, REPLY_OF_RUN, ROLES, SYSTEM_PROMPT

PATIENT_TAKEN_FIRST = "the patient is taken to speak first in each exchange, although the doctor comes first in"
_ALTERNATIVES = (REPLY_OF_RUN, REPLY_OF_MODEL)
_OPTIONS = ("options", "choices", "opa", "option_a")


def has_both_sides(proposal: Proposal, besides: str = "") -> bool:
    return all(proposal.names(side) or set(_candidates(proposal, side)) - {besides} for side in (PATIENT, DOCTOR))


def could_be_names(proposal: Proposal) -> bool:
    """Whether `patient` and `doctor` may say who took part, and not what they said."""
    names = [*_candidates(proposal, PATIENT), *_candidates(proposal, DOCTOR)]
    return not proposal.names(PATIENT, DOCTOR) and not any(_reads_as_speech(proposal, name) for name in names)


def take_words(proposal: Proposal) -> None:
    for side in (PATIENT, DOCTOR):
        is_stated = bool(proposal.names(side))
        by_turn = defaultdict(list)
        for name in _candidates(proposal, side):
            by_turn[number_in(name), name.removeprefix(bare_heading(name))].append(name)  # a heading may be repeated
        for rivals in by_turn.values():
            _take_one(proposal, side, rivals, is_stated)


def take_reply_beside(proposal: Proposal) -> None:
    """Beside a whole conversation, a plainly named reply or an API's answer is the doctor's last turn."""
    replies = [name for name in proposal.leftovers() if _is_reply(proposal, name)]
    if len(replies) == 1:
        proposal.take_best(DOCTOR, replies)
    elif not proposal.names(DOCTOR):
        for name in replies:
            proposal.ask(name, "It is one of several that may be the doctor's last reply.", DOCTOR, *_ALTERNATIVES)


def _is_reply(proposal: Proposal, name: str) -> bool:
    if name in proposal.entries.replies:
        return side_of(name) == DOCTOR or plain_name(name) in (*REPLY_LISTS, "result")
    return side_of(name) == DOCTOR and not PLAIN_ACTS.keys().isdisjoint(words_in(name))


def _candidates(proposal: Proposal, side: str) -> list[str]:
    return [name for name in proposal.spare() if side_of(name) == side and _could_be_words(proposal, name, side)]


def _could_be_words(proposal: Proposal, name: str, side: str) -> bool:
    """`user` may hold an id, and `answer` a letter."""
    values = proposal.contents[name]
    if plain_name(name) in PLAIN_ACTS or name in proposal.entries.replies:
        return True
    if plain_name(name) in ROLES[side].names:
        return has_words(values) or name in proposal.entries.lists
    return has_words(values) if plain_name(name) not in ACTS else is_prose(values)


def _take_one(proposal: Proposal, side: str, rivals: list[str], is_stated: bool) -> None:
    """Of several columns for one turn, such as `patient` and `prompt`, it is the only one that reads as speech."""
    if is_stated or len(rivals) > 1:
        filled = [name for name in rivals if any(proposal.contents[name])]
        spoken = [name for name in filled if _reads_as_speech(proposal, name)]
        rivals = spoken if spoken or is_stated else filled or rivals[:1]
    for name in rivals:
        if len(rivals) > 1:
            others = _ALTERNATIVES if side == DOCTOR else (SYSTEM_PROMPT,)
            proposal.ask(name, f"More than one {proposal.entries.kind} may hold the {side}'s words.", side, *others)
        elif side == PATIENT and are_dialogues(proposal.contents[name]):
            proposal.ask(name, "It seems to hold both speakers' words.", MESSAGES, PATIENT)
        elif plain_name(name) == "answer" and proposal.named(_OPTIONS):
            why = "Beside options, it may be an exam's key. To ask such questions, import them as scenarios."
            proposal.ask(name, why, side)
        else:
            proposal.take(name, side)


def _reads_as_speech(proposal: Proposal, name: str) -> bool:
    values = proposal.contents[name]
    return (
        is_prose(values) or name in proposal.entries.replies or (plain_name(name) in PLAIN_ACTS and has_words(values))
    )


def alternatives(proposal: Proposal) -> list[str]:
    """Replies that stand side by side. Each makes a transcript of its own."""
    return [name for name in proposal.names(DOCTOR) if proposal.columns[name].role in _ALTERNATIVES]


def spoken_order(proposal: Proposal, notes: Notes) -> list[str]:
    """By the numbers in their names, or else as they stand. It asks if the speakers would not take turns."""
    in_file = [name for name in proposal.names(PATIENT, DOCTOR) if name not in alternatives(proposal)[1:]]
    order = _by_number(proposal, in_file)
    if proposal.is_open or len(order) < 2:
        return order
    if _take_turns(proposal, order):
        _check_who_opens(proposal, in_file, order, notes)
    elif _take_turns(proposal, in_file) and not _is_said_in_reply(proposal, in_file[:2]):
        return in_file
    else:
        _ask_about_neighbors(proposal, order)
    return order


def _by_number(proposal: Proposal, names: list[str]) -> list[str]:
    """One without a number comes before those that have one, as `prompt` does before `prompt_2`."""
    opener = DOCTOR if any(proposal.columns[name].role == DOCTOR_FIRST for name in names) else PATIENT
    numbers = {name: -1 if (number := number_in(name)) is None else number for name in names}
    if len(names) == 2:
        numbers = dict.fromkeys(names, 0) if -1 in numbers.values() else numbers
    return sorted(names, key=lambda name: (numbers[name], proposal.columns[name].key != opener))


def _take_turns(proposal: Proposal, names: list[str]) -> bool:
    return all(proposal.columns[one].key != proposal.columns[other].key for one, other in pairwise(names))


def _is_said_in_reply(proposal: Proposal, pair: list[str]) -> bool:
    """Whether the doctor stands first, though names such as `response` and `prompt` say that it answers."""
    return proposal.columns[pair[0]].key == DOCTOR and any(
        side_of(name) and ACTS.keys() & words_in(name) for name in pair
    )


def _check_who_opens(proposal: Proposal, in_file: list[str], order: list[str], notes: Notes) -> None:
    patient, doctor = order[:2]
    if proposal.columns[doctor].role != DOCTOR or in_file.index(patient) < in_file.index(doctor):
        return
    if _is_said_in_reply(proposal, [doctor, patient]) or number_in(patient) != number_in(doctor):
        return
    if proposal.entries.kind == COLUMN:
        proposal.ask(doctor, "It stands before the patient's, so either may speak first.", DOCTOR_FIRST, DOCTOR_SECOND)
    else:  # many programs sort an object's keys, so their order says little
        notes.name(PATIENT_TAKEN_FIRST, [proposal.entries.place])


def _ask_about_neighbors(proposal: Proposal, order: list[str]) -> None:
    """The patient's words may be stated to come in two parts. Two replies in a row are never one turn."""
    for pair in pairwise(order):
        side, other_side = (proposal.columns[name].key for name in pair)
        unstated = [name for name in pair if not proposal.is_stated(name)]
        if side == other_side == PATIENT:
            for name in unstated:
                proposal.ask(name, "Another column has the patient's words for the same turn.", PATIENT)
    doctors = [name for name in order if proposal.columns[name].key == DOCTOR]
    in_a_row = {name for pair in pairwise(order) if set(pair) <= set(doctors) for name in pair}
    why = (
        "It is one of several replies with no patient's words between them. If they are turns of one conversation, "
        "number the headings, or put the columns in the order spoken."
    )
    for name in in_a_row.difference(alternatives(proposal)):
        proposal.ask(name, why, *_ALTERNATIVES)
