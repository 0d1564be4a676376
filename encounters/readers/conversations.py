"""Joins the messages of a chat into turns, in which the patient and the doctor alternate."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..errors import InputError
from ..text import storable
from ..turns.thoughts import paragraphs
from ..turns.tool_calls import ToolCall
from . import limits
from .message_reader import SYSTEM, MessageReader, Said
from .tool_use import AFTER_THE_WORDS

Turns = list[tuple[str, str]]  # speaker and text


@dataclass(frozen=True)
class Conversation:
    system: list[str]
    turns: Turns
    as_written: Turns  # as they would be with no thought taken out, and no tool call counted as a turn
    tool_calls: dict[int, tuple[ToolCall, ...]]  # by place in `turns`
    thoughts: dict[int, str]


def read_conversation(
    place: str, messages: Any, notes: Counter[str], attachments: Mapping[str, Any] | None = None
) -> Conversation:
    """`attachments` holds texts that messages refer to."""
    if not isinstance(messages, list):
        raise InputError(f"{place}: the messages must be a list of objects with `role` and `content`.")
    limits.check(place, len(messages), limits.MOST_TURNS, "messages in a transcript", "")
    reader = MessageReader(notes, attachments)
    system: list[str] = []
    spoken: list[Said] = []
    for said in _within_limits(place, messages, reader):
        if said.speaker != SYSTEM:
            spoken.append(said)
        elif said.speech:
            system += map(storable, said.speech)
            notes["later system messages moved to the system prompt"] += any(each.written for each in spoken)
    calls = reader.tools.calls
    turns = _join(spoken, calls, notes)
    return Conversation(
        system,
        [(turn.speaker, _text(turn.speech)) for turn in turns],
        _as_written(spoken),
        {index: tuple(calls[each] for each in turn.calls) for index, turn in enumerate(turns) if turn.calls},
        {index: paragraphs(*turn.thoughts) for index, turn in enumerate(turns) if turn.thoughts},
    )


def read_messages(
    place: str, messages: Any, notes: Counter[str], attachments: Mapping[str, Any] | None = None
) -> tuple[list[str], Turns]:
    """The system messages, and each turn's speaker and text."""
    conversation = read_conversation(place, messages, notes, attachments)
    return conversation.system, conversation.turns


def _within_limits(place: str, messages: list[Any], reader: MessageReader) -> Iterator[Said]:
    speaker = ""
    in_turn = 0
    in_all = 0
    for number, message in enumerate(messages, 1):
        where = f"{place}, message {number}"
        for said in reader.read(where, message):
            length = sum(map(len, said.written))
            in_all += length
            if length and said.speaker != SYSTEM:
                in_turn = in_turn + length if said.speaker == speaker else length
                speaker = said.speaker
            if in_all > limits.LONGEST_TURN:
                limits.check(where, max(in_turn, length), limits.LONGEST_TURN, "characters in a turn", "")
                limits.check(where, in_all, limits.LONGEST_TRANSCRIPT, "characters in a transcript", "")
            yield said


def _join(spoken: Iterable[Said], calls: list[ToolCall], notes: Counter[str]) -> list[Said]:
    """Thoughts alone make no turn. They go with what the same speaker says next. Each call learns its position."""
    turns: list[Said] = []
    thinking = Said("")
    for said in spoken:
        if said.speaker == thinking.speaker:
            said.thoughts[:0] = thinking.thoughts
        thinking = Said("")
        if not (said.speech or said.calls):
            thinking = said
            continue
        if not turns or turns[-1].speaker != said.speaker:
            turns.append(Said(said.speaker))
        turn = turns[-1]
        notes["messages joined to the one before, by the same speaker"] += bool(turn.speech and said.speech)
        turn.speech += said.speech
        turn.thoughts += said.thoughts
        turn.calls += said.calls
        for place in said.calls:
            calls[place] = _placed(calls[place], turn, said)
    return turns


def _placed(call: ToolCall, turn: Said, message: Said) -> ToolCall:
    """It follows its message's words, unless the file says where among them it stands."""
    end = _length(turn.speech)
    if call.position == AFTER_THE_WORDS:
        return replace(call, position=end)
    return replace(call, position=min(end - _length(message.speech) + call.position, end))


def _length(parts: list[str]) -> int:
    return sum(map(len, parts)) + 2 * len(parts[1:])


def _as_written(spoken: Iterable[Said]) -> Turns:
    turns: list[tuple[str, list[str]]] = []
    for said in spoken:
        if turns and turns[-1][0] == said.speaker:
            turns[-1][1].extend(said.written)
        elif said.written:
            turns.append((said.speaker, list(said.written)))
    return [(speaker, _text(parts)) for speaker, parts in turns]


def _text(parts: list[str]) -> str:
    return storable("\n\n".join(parts))
