"""Single calls that something waits for: a connection test, or a rewording."""

from dataclasses import asdict
from typing import Any

from ..llm.calls import call_model, greet
from ..llm.ledger import Caller
from ..llm.replies import CallError, Reply
from ..llm.vendors import shown
from ..models import Case, Probe, Wording, WorkState
from ..registry import script_for
from ..scripts.base import OneTurnScript, Worded
from ..text import derive_seed
from ..turns.tool_calls import ORDER_TOOL
from .leases import ENDED, Lease

ATTEMPTS_BEFORE_A_BATCH = 7  # about a quarter of a minute, if the address is wrong


def send_probe(lease: Lease) -> None:
    probe = Probe.objects.select_related("settings__endpoint", "batch__study").get(pk=lease.pk)
    (rewrite if probe.request else _test_connection)(probe, lease)


def _test_connection(probe: Probe, lease: Lease) -> None:
    study = probe.batch.study if probe.batch else None
    caller = Caller(probe.settings, probe.role, study=study, batch_id=probe.batch_id)
    tools = [ORDER_TOOL] if probe.with_orders else None
    try:
        # Someone who pressed the test button wants the first error now.
        reply = greet(caller, ATTEMPTS_BEFORE_A_BATCH if probe.batch else 1, tools)
    except CallError as error:
        lease.finish(WorkState.FAILED, cause=error.cause, error=str(error), result=_result(probe, error.reply))
    else:
        lease.finish(WorkState.COMPLETE, result=_result(probe, reply))


def _result(probe: Probe, reply: Reply) -> dict[str, Any]:
    """Only the Models page shows a vendor's response."""
    if probe.batch or not reply.exchange:
        return {"model": reply.returned_model}
    return {"model": reply.returned_model, "exchange": shown(reply.exchange)}


REWRITES = 2  # tries at a rewording that passes the script's check


def rewrite(probe: Probe, lease: Lease) -> None:
    """A probe that asks the rewriting model for one wording."""
    assert probe.batch is not None
    study, request = probe.batch.study, probe.request or {}
    case, script = Case.objects.get(pk=request["case"]), script_for(study.protocol)
    assert isinstance(script, OneTurnScript)
    caller = Caller(probe.settings, "rewriter", study=study, batch_id=probe.batch_id)
    for attempt in range(REWRITES):
        try:
            reply = call_model(
                caller, request["messages"], seed=derive_seed(probe.batch.plan["seed"], case.name, attempt)
            )
        except CallError as error:
            if not error.answered:
                lease.finish(WorkState.FAILED, cause=error.cause, error=str(error))
                return
            worded = Worded("", note=str(error))
        else:
            cut_off = Worded("", note="The rewording was cut off at the token limit.")
            worded = cut_off if reply.truncated else script.read_rewrite(case.content, reply.text)
        if worded.text:
            break
    lease.store(
        lambda: Wording.objects.get_or_create(
            study=study, case=case, variant=request["variant"], defaults=asdict(worded)
        ),
        state=WorkState.COMPLETE,
        **ENDED,
    )
