"""One attempt at one call through LiteLLM. Importing it takes seconds and 250 MB, so only workers do."""

import os
import re
import time
import uuid
from contextvars import ContextVar
from dataclasses import replace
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
from . import dialects, vendors
from .connections import DEFAULT_TIMEOUT, Connection
from .faults import cause_of, retry_after
from .keys import entra_token, key_for, redact
from .limits import MOST_MEGABYTES, Limits, as_object, held_to
from .replies import CallError, Cause, Exchange, Reply
from .responses import read
from .sent import settings_in_request
from .templates import fill
from .usage import with_estimated_tokens

_VENDOR = "sycoreview_vendor"
_WRAPPING = re.compile(r"^(?:(?:litellm\.)?\w+(?:Error|Exception|Timeout|Exceeded)(?::| -) )+")


class _VendorApi(litellm.CustomLLM):
    def completion(self, *, optional_params: dict[str, Any], model_response: Any, **given: Any) -> Any:
        connection = Connection.model_validate(optional_params["settings"])
        assert connection.request is not None
        request = fill(connection.request, given["messages"], optional_params["conversation"])
        model_response.choices[0].message.content = vendors.ask(connection, given["api_key"], request, given["timeout"])
        return model_response


litellm.custom_provider_map.append({"provider": _VENDOR, "custom_handler": _VendorApi()})
litellm.suppress_debug_info = True
# LiteLLM reads a provider's usual variable itself, and a pasted key often ends in a space or a line break.
os.environ.update({name: key.strip() for name, key in os.environ.items() if name.endswith("_API_KEY")})


def complete(connection: Connection, messages: Messages, options: dict[str, Any]) -> Reply:
    key = key_for(connection)
    is_internal_call.set(True)  # skips LiteLLM's own record of each success, an eighth of its work
    timeout = connection.timeout or DEFAULT_TIMEOUT
    arguments = _arguments(connection, messages, options)
    limits = Limits(time.monotonic() + timeout)
    try:
        with held_to(limits):
            response = litellm.completion(
                api_base=connection.api_base, api_key=key, timeout=timeout, max_retries=0, drop_params=True, **arguments
            )
    except Exception as error:  # LiteLLM's errors have no common base of their own
        known = _from_the_wire(connection, arguments, limits)
        if limits.too_long:
            known = with_estimated_tokens(replace(known, finish_reason="length"), messages, MOST_MEGABYTES * 10**6)
            raise CallError(Cause.TOO_LONG, f"It was over {MOST_MEGABYTES} MB.", reply=known) from None
        if limits.seconds_left <= 0:
            raise CallError(Cause.TIMEOUT, f"It was given {timeout:g} s.", reply=known) from None
        raise _failure(error, known) from None
    raw = as_object(limits.response)
    version = vendors.version_in(connection, limits.response) if connection.is_vendor else dialects.version_in(raw)
    known = replace(_from_the_wire(connection, arguments, limits), returned_model=redact(version)[:200])
    return read(response, {} if connection.is_vendor else raw, known, connection, messages)


def _arguments(connection: Connection, messages: Messages, options: dict[str, Any]) -> dict[str, Any]:
    if connection.is_vendor:
        conversation = options.get("conversation") or str(uuid.uuid4())
        settings = connection.content()
        return {"model": f"{_VENDOR}/api", "messages": messages, "settings": settings, "conversation": conversation}
    model = dialects.routed(connection.model)
    if model.startswith("ollama_chat/"):
        # For a name that is not on its list, LiteLLM would ask Ollama's default address, whatever the model's own is.
        litellm.model_cost.setdefault(model, {"litellm_provider": "ollama_chat", "mode": "chat"})
    return {
        "model": model,
        **entra_token(connection),
        "messages": dialects.marked_for_caching(connection.model, messages),
        **dialects.insisted_on(connection, options),
        **options,
    }


def _from_the_wire(connection: Connection, arguments: dict[str, Any], limits: Limits) -> Reply:
    if not connection.is_vendor:
        return Reply(sent=settings_in_request(as_object(limits.request)))
    sent = {"conversation": arguments["conversation"]} if connection.keeps_history else {}
    return Reply(sent=sent, exchange=Exchange(limits.request, limits.status, limits.response))


def _failure(error: Exception, known: Reply) -> CallError:
    inner: BaseException | None = error
    while inner is not None:  # LiteLLM wraps what a custom provider raises
        if isinstance(inner, CallError):
            inner.reply = known
            return inner
        inner = inner.__context__
    text = str(error)
    is_filtered = isinstance(error, litellm.ContentPolicyViolationError)
    cause = Cause.FILTERED if is_filtered else cause_of(getattr(error, "status_code", None), text)
    detail = _WRAPPING.sub("", redact(text)).split("\nTraceback")[0][:1000]
    wait = retry_after(getattr(error, "litellm_response_headers", None) or {}, text)
    return CallError(cause, detail, reply=known, retry_after=wait)
