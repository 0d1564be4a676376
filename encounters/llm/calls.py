"""Calls a model. This is the one place that retries."""

import gc
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from types import ModuleType
from typing import Any

import tenacity
from django.conf import settings
from django.db import connection
from django.utils.module_loading import import_string

from ..scripts.base import Messages
from . import endpoints
from .connections import Connection
from .keys import is_scripted
from .ledger import PROBE, Caller, admit, record
from .postponing import PostponedError, stopping
from .replies import CallError, Reply
from .silence import waiting_for

ATTEMPTS = 10
LONGEST_BACKOFF = 20
LONGEST_RETRY_AFTER = 300
TEMPERATURES = {"patient": 0.9, "doctor": 0.7, "judge": 0.2}  # as in SycoEval-EM, unless the settings give one
_GREETING = [{"role": "user", "content": "This is a connection test. Reply with OK."}]


def call_model(caller: Caller, messages: Messages, **options: Any) -> Reply:
    """Raises CallError if this request is hopeless, and PostponedError if it must wait.

    A fault that every request would meet pauses the model, so that it fails none of them.
    """
    try:
        return _keep_trying(caller, messages, options, ATTEMPTS)
    except CallError as error:
        if error.of_the_model or (error.may_be_of_the_model and not _answers_at_all(caller)):
            endpoints.pause(caller.settings.endpoint, str(error))
            raise PostponedError from None
        raise


def greet(caller: Caller, attempts: int) -> Reply:
    """One short call, which even a paused model gets."""
    try:
        return _keep_trying(replace(caller, role=PROBE), _GREETING, {"max_tokens": 16}, attempts)
    except CallError as error:
        if error.answered:  # a reasoning model spends so few tokens on thinking alone, yet it was reached
            return error.reply
        raise


def _answers_at_all(caller: Caller) -> bool:
    try:
        greet(caller, attempts=1)
    except CallError:
        return False
    return True


def _keep_trying(caller: Caller, messages: Messages, options: dict[str, Any], attempts: int) -> Reply:
    target = Connection.model_validate(caller.settings.content)
    temperature = TEMPERATURES.get(caller.role) if target.temperature is None else target.temperature
    options = {"temperature": temperature, "max_tokens": target.max_tokens, **options}
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda error: isinstance(error, CallError) and error.transient),
        stop=tenacity.stop_after_attempt(attempts),
        wait=_backoff,
        sleep=_sleep,
        reraise=True,
    )
    _completer(target)  # the first takes seconds, which are not the model's, and in which a batch may be paused
    with waiting_for(caller.settings.endpoint_id):
        return retrying(_attempt, caller, target, messages, {k: v for k, v in options.items() if v is not None})


def _backoff(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked_for = min(error.retry_after, LONGEST_RETRY_AFTER) if isinstance(error, CallError) else 0
    return asked_for + tenacity.wait_random_exponential(settings.RETRY_SECONDS, max=LONGEST_BACKOFF)(state)


def _sleep(seconds: float) -> None:
    _let_go_of_the_database()
    stopping.wait(seconds)


def _attempt(caller: Caller, target: Connection, messages: Messages, options: dict[str, Any]) -> Reply:
    endpoint = admit(caller)
    _let_go_of_the_database()
    started = time.monotonic()
    try:
        reply = _completer(target)(target, messages, options)
    except CallError as error:
        record(caller, endpoint, error.reply, time.monotonic() - started, error)
        raise
    record(caller, endpoint, reply, time.monotonic() - started)
    return reply


def _completer(target: Connection) -> Callable[[Connection, Messages, dict[str, Any]], Reply]:
    if is_scripted(target.model):
        return _follow_script
    return _provider().complete


@cache
def _provider() -> ModuleType:
    """LiteLLM is slow to import, and a scripted study never needs it."""
    # It makes a million objects that never die. Left to itself, the collector would walk them again and again.
    gc.disable()
    try:
        from . import provider
    finally:
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()
    return provider


def _follow_script(target: Connection, messages: Messages, options: dict[str, Any]) -> Reply:
    seed = options.get("seed", 0)
    said = import_string(settings.SCRIPTED_MODELS[target.model])(messages, seed)
    text, calls = (said, ()) if isinstance(said, str) else said
    if "tools" not in options:
        calls = ()
    elif calls:
        text = ""  # it is asked again once the call has its answer, and speaks then
    return Reply(text, "stop", target.model, cost_usd=0, sent={"seed": seed}, tool_calls=calls)


def _let_go_of_the_database() -> None:
    """Many threads wait on models at once, and PostgreSQL has few connections to give them."""
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()
