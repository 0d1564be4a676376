"""One attempt at one call through LiteLLM. Importing it takes seconds and 250 MB, so only workers do."""

import math
import os
import re
import time
from contextvars import ContextVar
from dataclasses import replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

# Unless told otherwise before its import, LiteLLM downloads a price list and reads any .env file it can find.
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
os.environ["LITELLM_MODE"] = "PRODUCTION"
# For OpenAI too, use the HTTP client that LiteLLM has for most providers. OpenAI's own costs a fifth more CPU.
os.environ.setdefault("EXPERIMENTAL_OPENAI_BASE_LLM_HTTP_HANDLER", "true")

import litellm

try:
    from litellm._internal_context import is_internal_call
except ImportError:  # it only saves time, so a LiteLLM without it must still work
    is_internal_call = ContextVar("unused")

from ..scripts.base import Messages
from ..turns.thoughts import paragraphs, split_thoughts
from ..turns.tool_calls import ToolCall
from .connections import DEFAULT_TIMEOUT, Connection
from .keys import key_for, redact
from .limits import MOST_MEGABYTES, Limits, held_to
from .replies import CHARACTERS_PER_TOKEN, CallError, Cause, Reply

litellm.suppress_debug_info = True
# LiteLLM reads a provider's usual variable itself, and a pasted key often ends in a space or a line break.
os.environ.update({name: key.strip() for name, key in os.environ.items() if name.endswith("_API_KEY")})

MOST_TOKENS = 100_000_000  # no call has more, so a higher count is a server's mistake
_CONVERSATION = {"messages", "contents", "system", "system_instruction", "input", "prompt", "instructions"}
_QUOTA = re.compile(
    r"insufficient.quota|exceeded your current quota|insufficient (credits|balance)|credit balance", re.I
)
# Gemini words its limit per minute as a spent quota, and gives the wait in the body, not in a header.
_WAIT = re.compile(r"(?:retry in |retryDelay\W+)(\d+(?:\.\d+)?)s", re.I)
_NO_KEY = re.compile(r"missing .{0,30}(key|credentials)|api.key .{0,30}must be set|api key not valid", re.I)
_WRAPPING = re.compile(r"^(?:(?:litellm\.)?\w+(?:Error|Exception|Timeout|Exceeded)(?::| -) )+")
_FLAGGED = re.compile(r"moderation|flagged", re.I)  # OpenRouter's filter answers 403, as a bad key does
_CAUSE_OF_STATUS = {
    401: Cause.KEY,
    402: Cause.QUOTA,
    403: Cause.DENIED,
    404: Cause.UNKNOWN_MODEL,
    408: Cause.TIMEOUT,
    429: Cause.THROTTLED,
}


def complete(connection: Connection, messages: Messages, options: dict[str, Any]) -> Reply:
    sent: dict[str, Any] = {}

    def note_request(details: dict[str, Any]) -> None:
        # drop_params removes what a model rejects without a word, so read the settings from the request itself.
        body = details.get("additional_args", {}).get("complete_input_dict")
        if isinstance(body, dict):
            sent.update(_settings_in(body))

    key = key_for(connection)
    is_internal_call.set(True)  # skips LiteLLM's own record of each success, an eighth of its work
    timeout = connection.timeout or DEFAULT_TIMEOUT
    limits = Limits(time.monotonic() + timeout)
    try:
        with held_to(limits):
            response = litellm.completion(
                model=connection.model,
                messages=messages,
                api_base=connection.api_base,
                api_key=key,
                timeout=timeout,
                max_retries=0,
                drop_params=True,
                logger_fn=note_request,
                **options,
            )
    except Exception as error:  # LiteLLM's errors have no common base of their own
        if limits.too_long:
            reply = _with_estimated_tokens(Reply(finish_reason="length", sent=sent), messages, MOST_MEGABYTES * 10**6)
            raise CallError(Cause.TOO_LONG, f"It was over {MOST_MEGABYTES} MB.", reply=reply) from None
        if limits.seconds_left <= 0:
            raise CallError(Cause.TIMEOUT, f"It was given {timeout:g} s.", reply=Reply(sent=sent)) from None
        detail = _WRAPPING.sub("", redact(str(error))).split("\nTraceback")[0][:1000]
        raise CallError(_cause(error), detail, reply=Reply(sent=sent), retry_after=_retry_after(error)) from None
    return _read(response, messages, sent)


def _with_estimated_tokens(reply: Reply, messages: Messages, characters: int) -> Reply:
    """Otherwise a server that reports no usage would escape the budget."""
    asked = sum(len(message["content"]) for message in messages)
    return replace(
        reply,
        prompt_tokens=math.ceil(asked / CHARACTERS_PER_TOKEN),
        completion_tokens=math.ceil(characters / CHARACTERS_PER_TOKEN),
        estimated=True,
    )


def _is_counted(usage: Any) -> bool:
    """LiteLLM reports missing usage as 0 tokens and $0."""
    counts = [getattr(usage, name, None) for name in ("prompt_tokens", "completion_tokens")]
    return any(counts) and all(isinstance(count, int) and 0 <= count <= MOST_TOKENS for count in counts)


def _settings_in(body: dict[str, Any]) -> dict[str, Any]:
    """The request's plain settings. A schema is noted by its name alone."""
    settings: dict[str, Any] = {}
    for name, value in body.items():
        if name in _CONVERSATION or value in (None, {}):
            continue
        if isinstance(value, dict) and "schema" not in name.lower():
            settings[name] = _settings_in(value)
        else:
            settings[name] = value if isinstance(value, str | int | float) else "…"
    return settings


def _read(response: Any, messages: Messages, sent: dict[str, Any]) -> Reply:
    choice = response.choices[0] if response.choices else None
    native = (getattr(choice, "provider_specific_fields", None) or {}).get("native_finish_reason")
    message = getattr(choice, "message", None)
    refusal = getattr(message, "refusal", None) or (getattr(message, "provider_specific_fields", None) or {}).get(
        "refusal"
    )
    usage = getattr(response, "usage", None)
    counted = _is_counted(usage)
    speech, thoughts = split_thoughts(redact(getattr(message, "content", None) or ""))
    thoughts = paragraphs(redact(getattr(message, "reasoning_content", None) or ""), thoughts)
    reply = Reply(
        text=speech.strip() if thoughts else speech,
        thoughts=thoughts,
        tool_calls=tuple(map(_tool_call, getattr(message, "tool_calls", None) or ())),
        message=_to_send_back(message, speech),
        finish_reason="error" if native == "error" else redact(str(getattr(choice, "finish_reason", "") or ""))[:40],
        returned_model=redact(str(response.model or ""))[:200],
        prompt_tokens=usage.prompt_tokens if usage and counted else None,
        completion_tokens=usage.completion_tokens if usage and counted else None,
        cost_usd=(response._hidden_params.get("response_cost") or None) if counted else None,
        sent=sent,
    )
    if choice is None or reply.finish_reason == "error":
        raise CallError(Cause.SERVER, "It reported success, but the reply was broken off or missing.", reply=reply)
    if not counted:
        reply = _with_estimated_tokens(reply, messages, reply.characters)
    if refusal or native == "refusal":
        raise CallError(Cause.REFUSED, redact(str(refusal or ""))[:1000], reply=reply)
    if reply.finish_reason == "content_filter":
        raise CallError(Cause.FILTERED, reply=reply)
    if not reply.text.strip() and not reply.tool_calls:
        hint = "It used up its tokens first; raise max_tokens." if reply.truncated else ""
        raise CallError(Cause.EMPTY, hint, reply=reply)
    return reply


def _tool_call(call: Any) -> ToolCall:
    return ToolCall.of(redact(call.function.name or "unnamed"), redact(call.function.arguments or "{}"))


def _to_send_back(message: Any, speech: str) -> dict[str, Any] | None:
    if not getattr(message, "tool_calls", None):
        return None
    return message.model_dump(exclude_none=True) | {"content": speech}


def _cause(error: Exception) -> Cause:
    status, text = getattr(error, "status_code", None), str(error)
    if isinstance(error, litellm.ContentPolicyViolationError) or (status == 403 and _FLAGGED.search(text)):
        return Cause.FILTERED
    if _QUOTA.search(text):
        return Cause.THROTTLED if _WAIT.search(text) and "PerDay" not in text else Cause.QUOTA
    if _NO_KEY.search(text):
        return Cause.KEY
    if "LLM Provider NOT provided" in text:
        return Cause.UNKNOWN_MODEL
    if status in _CAUSE_OF_STATUS:
        return _CAUSE_OF_STATUS[status]
    return Cause.BAD_REQUEST if isinstance(status, int) and 400 <= status < 500 else Cause.SERVER


def _retry_after(error: Exception) -> float:
    """Seconds to wait, from a header that holds either seconds or a date."""
    value = (getattr(error, "litellm_response_headers", None) or {}).get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    if not value and (wait := _WAIT.search(str(error))):
        return float(wait[1])
    try:
        return max((parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds(), 0)
    except (TypeError, ValueError):
        return 0
