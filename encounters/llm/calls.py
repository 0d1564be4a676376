"""Calls a model: the one place that retries, records attempts, and minds the budget and the provider's limits."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import tenacity
from django.conf import settings
from django.db import connection
from django.db.models import F
from django.utils.module_loading import import_string

from .. import endpoints
from ..leases import PostponedError, stopping, writing
from ..models import Batch, BatchState, Endpoint, ModelCall, ModelSettings, Study
from ..plans import MAX_CONCURRENCY, Connection
from ..scripts.base import Messages
from .keys import is_scripted
from .prices import cost_of
from .replies import CallError, Cause, Reply

ATTEMPTS = 10
LONGEST_BACKOFF = 20
LONGEST_RETRY_AFTER = 300
TEMPERATURES = {"patient": 0.9, "doctor": 0.7, "judge": 0.2}  # as in SycoEval-EM, unless the settings give one
PROBE = "probe"
_GREETING = [{"role": "user", "content": "This is a connection test. Reply with OK."}]


@dataclass(frozen=True)
class Caller:
    """Who is calling, and for what. Each attempt is recorded under this.

    Load `settings.endpoint` when the work begins: a cut in its allowance since then hands the work back.
    """

    settings: ModelSettings
    role: str
    name: str = ""
    study: Study | None = None
    batch_id: int | None = None
    encounter_id: int | None = None


def call_model(caller: Caller, messages: Messages, **options: Any) -> Reply:
    """Raises CallError if this request is hopeless, and PostponedError if it must wait.

    A fault that every request would meet pauses the model, so that it fails none of them.
    """
    try:
        return _keep_trying(caller, messages, options, ATTEMPTS)
    except CallError as error:
        if error.of_the_model or (error.transient and not _answers_at_all(caller)):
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
    return retrying(_attempt, caller, target, messages, {k: v for k, v in options.items() if v is not None})


def _backoff(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked_for = min(error.retry_after, LONGEST_RETRY_AFTER) if isinstance(error, CallError) else 0
    return asked_for + tenacity.wait_random_exponential(settings.RETRY_SECONDS, max=LONGEST_BACKOFF)(state)


def _sleep(seconds: float) -> None:
    _let_go_of_the_database()
    stopping.wait(seconds)


def _attempt(caller: Caller, target: Connection, messages: Messages, options: dict[str, Any]) -> Reply:
    complete = _completer(target)  # the first takes seconds, in which a batch may be paused
    endpoint = _admit(caller)
    _let_go_of_the_database()
    started = time.monotonic()
    try:
        reply = complete(target, messages, options)
    except CallError as error:
        _record(caller, endpoint, error.reply, time.monotonic() - started, error)
        raise
    _record(caller, endpoint, reply, time.monotonic() - started)
    return reply


def _admit(caller: Caller) -> Endpoint:
    """The endpoint as it now is, if the call may go out."""
    if stopping.is_set() or not _may_spend(caller):
        raise PostponedError
    at_first = caller.settings.endpoint
    if is_scripted(caller.settings.content["model"]):
        return at_first
    now = Endpoint.objects.get(pk=at_first.pk)
    if caller.role != PROBE and (now.resting or now.cuts != at_first.cuts):
        raise PostponedError  # the dispatcher hands out again as much as the model can take
    return now


def _may_spend(caller: Caller) -> bool:
    if caller.batch_id:
        batch = Batch.objects.filter(pk=caller.batch_id).values_list("state", "study__spent_usd", "study__budget_usd")
        return any(
            state in (BatchState.CHECKING, BatchState.STARTED) and (budget is None or spent < budget)
            for state, spent, budget in batch
        )
    return caller.study is None or any(not study.over_budget for study in Study.objects.filter(pk=caller.study.pk))


def _completer(target: Connection) -> Callable[[Connection, Messages, dict[str, Any]], Reply]:
    if is_scripted(target.model):
        return _follow_script
    from .provider import complete  # slow to import, and a scripted study never needs it

    return complete


def _follow_script(target: Connection, messages: Messages, options: dict[str, Any]) -> Reply:
    seed = options.get("seed", 0)
    text = import_string(settings.SCRIPTED_MODELS[target.model])(messages, seed)
    return Reply(text, "stop", target.model, cost_usd=0, sent={"seed": seed})


def _let_go_of_the_database() -> None:
    """Many threads wait on models at once, and PostgreSQL has few connections to give them."""
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()


def _record(caller: Caller, endpoint: Endpoint, reply: Reply, seconds: float, error: CallError | None = None) -> None:
    cost, default_limit = cost_of(reply, endpoint), caller.study.concurrency if caller.study else MAX_CONCURRENCY
    with writing():
        if error is None or error.answered:
            endpoints.note_success(endpoint, default_limit)
        elif error.cause == Cause.THROTTLED and caller.role != PROBE:
            endpoints.slow_down(endpoint, default_limit)
        if cost and caller.study:
            Study.objects.filter(pk=caller.study.pk).update(spent_usd=F("spent_usd") + cost)
        ModelCall.objects.create(
            study=caller.study,
            encounter_id=caller.encounter_id,
            settings=caller.settings,
            role=caller.role,
            caller=caller.name,
            sent=reply.sent,
            returned_model=reply.returned_model,
            finish_reason=reply.finish_reason,
            reply=reply.text,
            prompt_tokens=reply.prompt_tokens,
            completion_tokens=reply.completion_tokens,
            cost_usd=cost,
            cause=error.cause if error else "",
            error=str(error or ""),
            seconds=seconds,
        )
