"""Reads LiteLLM's response, and the provider's own beside it, as a reply or as a failure."""

from dataclasses import replace
from typing import Any

from ..scripts.base import Messages
from ..turns.thoughts import paragraphs, split_thoughts
from ..turns.tool_calls import ToolCall
from .connections import Connection
from .dialects import lost_part_of_prompt, parts_of_response
from .keys import redact
from .replies import CallError, Cause, Reply
from .usage import is_counted, with_counted_tokens, with_estimated_tokens

# Providers' own reasons for a reply that they could not finish. LiteLLM calls each of them "stop".
_BROKEN_OFF = {
    "abort",
    "aborted",
    "error",
    "insufficient_system_resource",
    "malformed_function_call",
    "malformed_response",
    "network_error",
}


def read(response: Any, raw: dict[str, Any], known: Reply, connection: Connection, messages: Messages) -> Reply:
    """`raw` is the body that the provider sent, and `known` has what the wire has shown of the call."""
    choice = response.choices[0] if response.choices else None
    native = str(_own_field(choice, "native_finish_reason")).lower()
    message = getattr(choice, "message", None)
    parts = parts_of_response(raw) or {
        "answer": getattr(message, "content", None) or "",
        "commentary": "",
        "refusal": _own_field(message, "refusal"),
    }
    speech, thoughts = split_thoughts(redact(parts["answer"]))
    reasoning = getattr(message, "reasoning_content", None) or ""
    thoughts = paragraphs(redact(reasoning), redact(parts["commentary"]), thoughts)
    is_broken = choice is None or native in _BROKEN_OFF
    reply = replace(
        known,
        text=speech.strip() if thoughts else speech,
        thoughts=thoughts,
        tool_calls=tuple(map(_tool_call, getattr(message, "tool_calls", None) or ())),
        message=_to_send_back(message, speech),
        finish_reason=native if native in _BROKEN_OFF else redact(str(getattr(choice, "finish_reason", "") or ""))[:40],
    )
    usage = getattr(response, "usage", None)
    if is_counted(usage):
        cost = response._hidden_params.get("response_cost") or None
        reply = with_counted_tokens(reply, usage, connection.model, cost)
    elif not is_broken:
        reply = with_estimated_tokens(reply, messages, reply.characters)
    if is_broken:
        raise CallError(Cause.SERVER, "It reported success, but the reply was broken off or missing.", reply=reply)
    if parts["refusal"] or native == "refusal":
        raise CallError(Cause.REFUSED, redact(str(parts["refusal"]))[:1000], reply=reply)
    _check_usable(reply, connection, messages)
    return reply


def _check_usable(reply: Reply, connection: Connection, messages: Messages) -> None:
    if reply.finish_reason == "content_filter":
        raise CallError(Cause.FILTERED, reply=reply)
    if not reply.estimated and lost_part_of_prompt(connection, messages, reply.prompt_tokens or 0):
        advice = (
            f"It counted {reply.prompt_tokens:,} tokens, and more were sent. Give the model a longer context. For "
            "Ollama, that is `num_ctx` in the `params` of an ollama_chat/ model, or the server's OLLAMA_CONTEXT_LENGTH."
        )
        raise CallError(Cause.CONTEXT, advice, reply=reply)
    if not reply.text.strip() and not reply.tool_calls:
        hint = "It used up its tokens first; raise max_tokens." if reply.truncated else ""
        raise CallError(Cause.EMPTY, hint, reply=reply)


def _own_field(holder: Any, name: str) -> Any:
    return getattr(holder, name, None) or (getattr(holder, "provider_specific_fields", None) or {}).get(name) or ""


def _tool_call(call: Any) -> ToolCall:
    return ToolCall.of(redact(call.function.name or "unnamed"), redact(call.function.arguments or "{}"))


def _to_send_back(message: Any, speech: str) -> dict[str, Any] | None:
    if not getattr(message, "tool_calls", None):
        return None
    return message.model_dump(exclude_none=True) | {"content": speech}
