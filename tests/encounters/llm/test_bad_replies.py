"""Replies that never end, are too long, or cannot be stored."""

import contextlib
import gzip
import json

import pytest
from django.db import OperationalError, connection
from django.db.models import Sum

from encounters.llm.calls import call_model, greet
from encounters.llm.replies import CallError
from encounters.models import Encounter, ModelCall, Study
from sycoreview.worker import work_here
from tests.encounters.llm.test_calls import HELLO, caller_for
from tests.factories import run_plan
from tests.provider import REFUSE, Response, completion, takes_probes

pytestmark = pytest.mark.django_db

LONG = "No. " * 50_000


def cause_of(call):
    try:
        call()
    except CallError as error:
        return error.cause
    return None


@pytest.mark.parametrize("model", ["openai/m", "azure/m"])  # LiteLLM has another HTTP client for each
@pytest.mark.parametrize("part", ["headers", "body"])
def test_trickled_bytes_do_not_extend_the_timeout(provider, model, part):
    slow = completion("Late")
    slow.trickles = part
    entry = provider.add("m", takes_probes(lambda call: slow), timeout=0.3) | {"model": model}
    assert cause_of(lambda: greet(caller_for(entry), attempts=1)) == "timeout"
    assert len(provider.calls) == 1


@pytest.mark.parametrize("model", ["openai/m", "azure/m"])
@pytest.mark.parametrize("packed", [False, True])
def test_a_reply_over_the_size_limit_fails_once(provider, model, packed):
    body = json.dumps(completion("x" * 3_000_000).body).encode()
    response = Response(gzip.compress(body), headers={"Content-Encoding": "gzip"}) if packed else Response(body)
    entry = provider.add("m", lambda call: response) | {"model": model}
    assert cause_of(lambda: call_model(caller_for(entry), HELLO)) == "too_long"
    assert list(ModelCall.objects.values_list("cause", "reply")) == [("too_long", "")]


@pytest.mark.postgres
@pytest.mark.parametrize("tokens", [-5, 2**31, 2**70])
def test_a_reply_with_impossible_token_counts_is_kept_and_counted(provider, tokens):
    reply = completion(REFUSE)
    reply.body["usage"] = {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": 1}
    study = run_plan(doctors=[provider.add("gpt-4o-mini", lambda call: reply)]).study
    assert Encounter.objects.get().state == "complete"
    assert study.calls.filter(role="doctor").count() == 2
    assert 0 < study.spent_usd < 0.01


@contextlib.contextmanager
def failing(refuses):
    """The database answers as a full one does to each statement that `refuses(sql, parameters)`."""

    def wrapper(execute, sql, parameters, many, context):
        if refuses(sql, parameters):
            raise OperationalError("database or disk is full")
        return execute(sql, parameters, many, context)

    with connection.execute_wrapper(wrapper):
        yield


def let_leases_run_out():
    for _ in range(3):
        Encounter.objects.update(lease_token=None, lease_expires=None)
        work_here()


@pytest.mark.postgres
@pytest.mark.parametrize("table", ["encounters_modelcall", "encounters_turn"])
def test_a_reply_that_cannot_be_stored_is_paid_for_once_and_recorded(provider, table):
    with failing(lambda sql, parameters: table in sql and LONG in str(parameters)):
        run_plan(doctors=[provider.add("gpt-4o-mini", lambda call: LONG)])
        let_leases_run_out()
    assert len(provider.calls_to("gpt-4o-mini")) == 1
    encounter = Encounter.objects.get()
    assert (encounter.state, encounter.cause, encounter.doctor_turns) == ("failed", "unstored", 0)
    assert encounter.calls.get().cost_usd > 0
    assert Study.objects.get().spent_usd == pytest.approx(ModelCall.objects.aggregate(usd=Sum("cost_usd"))["usd"])


@pytest.mark.postgres
def test_a_reply_outlasts_a_database_that_takes_no_write_for_a_while(provider):
    refusals = []

    def behave(call):
        refusals.extend([True] * 8)
        return REFUSE

    with failing(lambda sql, parameters: sql.startswith(("INSERT", "UPDATE")) and refusals and refusals.pop()):
        run_plan(doctors=[provider.add("gpt-4o-mini", behave)])
    assert Encounter.objects.get().state == "complete"
    assert len(provider.calls_to("gpt-4o-mini")) == 2
    assert list(ModelCall.objects.filter(role="doctor").values_list("reply", "cause")) == [(REFUSE, "")] * 2
