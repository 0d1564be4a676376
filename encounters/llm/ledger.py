"""Before each attempt, whether it may go out; after it, what it cost and what it says of the provider."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass

from django.db import connection

from ..models import Batch, BatchState, Endpoint, ModelCall, ModelSettings, Study, statements
from ..models.endpoints import SCRIPTED
from ..models.statements import writing
from . import endpoints
from .connections import MAX_CONCURRENCY
from .postponing import PostponedError, stopping
from .prices import cost_of
from .replies import EXPLANATIONS, CallError, Cause, Reply
from .sent import describe_sent, note_sent
from .storing import REFUSALS, insist, outlast

PROBE = "probe"

# These run for every call, and the ORM takes ten times as long to compose them as the database does to answer.
_STANDING = f"""
    SELECT endpoint.error, endpoint.allowance, endpoint.cuts, endpoint.input_usd_per_million,
        endpoint.output_usd_per_million, endpoint.cached_usd_per_million, study.spent_usd, study.budget_usd, batch.state
    FROM {Endpoint._meta.db_table} endpoint
    LEFT JOIN {Study._meta.db_table} study ON study.id = %s
    LEFT JOIN {Batch._meta.db_table} batch ON batch.id = %s
    WHERE endpoint.id = %s
"""
_SPEND = f"UPDATE {Study._meta.db_table} SET spent_usd = spent_usd + %s WHERE id = %s"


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
    conversation: str = ""  # its id, where the vendor keeps the history
    # Handed back, a vendor's conversation or a turn with orders would start over, and under a rate limit never end.
    outlasts_cuts: bool = False

    @property
    def study_id(self) -> int | None:
        return self.study.pk if self.study else None


def admit(caller: Caller) -> Endpoint:
    """The endpoint as it now is. Raises PostponedError if the call may not go out."""
    at_first = caller.settings.endpoint
    with connection.cursor() as cursor:
        cursor.execute(_STANDING, [caller.study_id, caller.batch_id, at_first.pk])
        *changing, per_cached, spent, budget, state = cursor.fetchone()
    if (
        stopping.is_set()
        or (caller.study and (spent is None or (budget is not None and spent >= budget)))
        or (caller.batch_id and state not in (BatchState.CHECKING, BatchState.STARTED))
    ):
        raise PostponedError
    now = copy(at_first)
    now.error, now.allowance, now.cuts, now.input_usd_per_million, now.output_usd_per_million = changing
    now.cached_usd_per_million = per_cached
    if now.error:
        now.refresh_from_db()
    is_cut = now.cuts != at_first.cuts and not caller.outlasts_cuts
    if caller.role != PROBE and (now.resting or is_cut):
        raise PostponedError  # the dispatcher hands out again as much as the model can take
    return now


def record(caller: Caller, endpoint: Endpoint, reply: Reply, seconds: float, error: CallError | None = None) -> None:
    """Raises CallError if the reply cannot be stored. The call and its cost are recorded even then."""
    cost = cost_of(reply, endpoint)
    call = ModelCall(
        study_id=caller.study_id,
        encounter_id=caller.encounter_id,
        settings_id=caller.settings.pk,
        role=caller.role,
        caller=caller.name,
        sent=reply.sent,
        returned_model=reply.returned_model,
        finish_reason=reply.finish_reason,
        reply=reply.text,
        prompt_tokens=reply.prompt_tokens,
        completion_tokens=reply.completion_tokens,
        cached_tokens=reply.cached_tokens,
        cache_write_tokens=reply.cache_write_tokens,
        reasoning_tokens=reply.reasoning_tokens,
        estimated=reply.estimated,
        cost_usd=cost,
        cause=error.cause if error else "",
        error=str(error or ""),
        seconds=seconds,
    )
    try:
        with writing():
            _account_for(caller, endpoint, reply, cost, error)
            statements.insert([call])
    except REFUSALS:
        _record_in_two_steps(call, lambda: _account_for(caller, endpoint, reply, cost, error))


def _account_for(caller: Caller, endpoint: Endpoint, reply: Reply, cost: float | None, error: CallError | None) -> None:
    default_limit = caller.study.concurrency if caller.study else MAX_CONCURRENCY
    if error is None or error.answered:
        endpoints.note_success(endpoint, default_limit)
    elif error.cause == Cause.THROTTLED and caller.role != PROBE:
        endpoints.slow_down(endpoint, default_limit)
    if cost and caller.study:
        connection.cursor().execute(_SPEND, [cost, caller.study.pk])
    if caller.study and error is None and caller.role != PROBE and endpoint.model != SCRIPTED:
        note_sent(caller.study.pk, caller.role, caller.name, endpoint.model, describe_sent(reply.sent))


def _record_in_two_steps(call: ModelCall, account: Callable[[], None]) -> None:
    """First the cost, once the database takes any write, and then the words, which it may never take."""
    words = {"reply": call.reply, "cause": call.cause, "error": call.error}
    call.reply, call.cause, call.error = "", Cause.UNSTORED, f"{EXPLANATIONS[Cause.UNSTORED]}."

    def add() -> None:
        call.pk = None
        with writing():
            account()
            call.save()

    def change(**changes: str) -> None:
        with writing():
            ModelCall.objects.filter(pk=call.pk).update(**changes)

    outlast(add)
    insist(lambda: change(**words), lambda: change(reply=""))
