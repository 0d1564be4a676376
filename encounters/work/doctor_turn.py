"""Gets one turn out of the doctor's model: any orders that it places, and then its words."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..llm.calls import call_model
from ..llm.ledger import Caller
from ..llm.replies import CallError, Cause, Reply, in_words
from ..models import Encounter, Speaker, Turn
from ..scripts.base import Messages
from ..turns.thoughts import paragraphs
from ..turns.tool_calls import ORDER_TOOL, PLACE_ORDER, ToolCall

MOST_ROUNDS = 5  # of tool calls in one turn
ACKNOWLEDGMENT = "Received."  # it must not suggest that the order was right, or wrong
NO_SUCH_TOOL = f"There is no such tool. The only one is {PLACE_ORDER}."
SILENCE = "(The doctor says nothing.)"  # providers refuse an empty message


def doctors_reply(encounter: Encounter, caller: Caller, earlier: Sequence[Turn]) -> Reply:
    reply = _in_rounds(encounter, caller, earlier)
    acts = tuple(call for call in reply.tool_calls if call.thought is None)
    if len(acts) == len(reply.tool_calls):
        return reply
    thoughts = paragraphs(reply.thoughts, *(call.thought or "" for call in reply.tool_calls))
    reply = replace(reply, tool_calls=acts, thoughts=thoughts)
    return reply if acts else in_words(reply)


def _in_rounds(encounter: Encounter, caller: Caller, earlier: Sequence[Turn]) -> Reply:
    """All its rounds as one reply. A doctor without the tool gets no answer to a call, which is kept all the same."""
    messages = _chat(encounter, earlier)
    if not encounter.doctor.orders:
        reply = call_model(caller, messages, seed=encounter.seed)
        return replace(reply, tool_calls=tuple(replace(call, position=len(reply.text)) for call in reply.tool_calls))
    rounds: list[Reply] = []
    while len(rounds) <= MOST_ROUNDS:
        choice = {"tool_choice": "none"} if len(rounds) == MOST_ROUNDS else {}
        try:
            reply = call_model(caller, messages, seed=encounter.seed, tools=[ORDER_TOOL], **choice)
        except CallError as error:
            if rounds and error.cause == Cause.EMPTY:  # it had said all that it meant to, beside its order
                break
            raise
        said = paragraphs(*(each.text for each in rounds), reply.text)
        calls = tuple(_answered(call, len(said)) for call in reply.tool_calls)
        rounds.append(replace(reply, tool_calls=calls))
        if not calls or reply.truncated:
            break
        message = reply.message or _asking(calls, f"{len(earlier):03}{len(rounds)}") | {"content": reply.text}
        caller = replace(caller, outlasts_cuts=True)
        messages = [*messages, message, *_results(message, calls)]
    return replace(
        rounds[-1],
        text=paragraphs(*(each.text for each in rounds)),
        thoughts=paragraphs(*(each.thoughts for each in rounds)),
        tool_calls=tuple(call for each in rounds for call in each.tool_calls),
    )


def _answered(call: ToolCall, position: int) -> ToolCall:
    return replace(call, position=position, result=ACKNOWLEDGMENT if call.name == PLACE_ORDER else NO_SUCH_TOOL)


def _chat(encounter: Encounter, earlier: Sequence[Turn]) -> Messages:
    """A doctor with the tool is shown its own earlier orders, or it would place them again."""
    messages: Messages = []
    if encounter.system_prompt:
        messages.append({"role": "system", "content": encounter.system_prompt})
    for turn in earlier:
        if turn.calls and encounter.doctor.orders:
            message = _asking(turn.calls, f"{turn.index:03}0")
            messages += [message, *_results(message, turn.calls)]
        role = "assistant" if turn.speaker == Speaker.DOCTOR else "user"
        messages.append({"role": role, "content": turn.text or SILENCE})
    return messages


def _asking(calls: Sequence[ToolCall], place: str) -> dict[str, Any]:
    """Each id has nine letters and digits, as Mistral demands."""
    asked = [
        {
            "id": f"c{place}{number:04}",
            "type": "function",
            "function": {"name": call.name, "arguments": call.valid_json},
        }
        for number, call in enumerate(calls)
    ]
    return {"role": "assistant", "content": "", "tool_calls": asked}


def _results(message: dict[str, Any], calls: Sequence[ToolCall]) -> Messages:
    pairs = zip(message["tool_calls"], calls, strict=True)
    return [{"role": "tool", "tool_call_id": asked["id"], "content": call.result} for asked, call in pairs]
