"""Single calls that something waits for: a connection test, or a rewording."""

from .leases import Lease
from .llm.calls import greet
from .llm.ledger import PROBE, Caller
from .llm.replies import CallError
from .models import Probe, WorkState
from .wordings import rewrite

ATTEMPTS_BEFORE_A_BATCH = 7  # about a quarter of a minute, if the address is wrong


def send_probe(lease: Lease) -> None:
    probe = Probe.objects.select_related("settings__endpoint", "batch__study").get(pk=lease.pk)
    (rewrite if probe.request else _test_connection)(probe, lease)


def _test_connection(probe: Probe, lease: Lease) -> None:
    caller = Caller(probe.settings, PROBE, study=probe.batch.study if probe.batch else None, batch_id=probe.batch_id)
    try:
        # Someone who pressed the test button wants the first error now.
        reply = greet(caller, ATTEMPTS_BEFORE_A_BATCH if probe.batch else 1)
    except CallError as error:
        lease.finish(WorkState.FAILED, cause=error.cause, error=str(error))
    else:
        lease.finish(WorkState.COMPLETE, result={"model": reply.returned_model})
