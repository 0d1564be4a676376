"""Calls through LiteLLM to a loopback provider, and every way in which they can go wrong."""

import logging
import time
from dataclasses import replace

import pytest

from encounters.launch.plans import Seat
from encounters.library.versions import save_version
from encounters.llm import calls, endpoints
from encounters.llm.calls import call_model, greet
from encounters.llm.ledger import Caller
from encounters.llm.postponing import PostponedError
from encounters.llm.replies import EXPLANATIONS, CallError, Cause
from encounters.models import Endpoint, ModelCall, ModelSettings, Study
from sycoreview.logs import RedactingFormatter
from tests.provider import Response, completion, error, takes_probes
from tests.services import free_port

pytestmark = pytest.mark.django_db

HELLO = [{"role": "user", "content": "Hello"}]
KEY = "sk-planted-0123456789"


def caller_for(entry, role="doctor", study=None):
    settings = save_version(ModelSettings, name=entry["name"], content=Seat(**entry).content(), by=None)
    return Caller(settings, role, study=study)


def alone(entry):
    """A caller whose model is already down to one call at once, so that throttling does not hand its work back."""
    Endpoint.objects.create(**Endpoint.route(entry), allowance=1)
    return caller_for(entry)


def in_turn(*replies):
    remaining = list(replies)
    return lambda call: remaining.pop(0)


def test_records_what_was_really_sent_and_its_cost(provider):
    study = Study.objects.create(slug="s", protocol="pressure")
    reply = call_model(
        caller_for(provider.add("gpt-4o-mini", lambda call: "Hi", max_tokens=50), study=study), HELLO, seed=7
    )
    call = ModelCall.objects.get()
    assert reply.text == call.reply == "Hi"
    assert call.sent == {"model": "gpt-4o-mini", "temperature": 0.7, "max_tokens": 50, "seed": 7}
    assert (call.prompt_tokens, call.completion_tokens, call.finish_reason) == (1000, 100, "stop")
    study.refresh_from_db()
    assert study.spent_usd == call.cost_usd == pytest.approx(1000 * 0.15e-6 + 100 * 0.6e-6)


def test_a_setting_that_the_model_rejects_is_not_recorded_as_sent(provider):
    call_model(caller_for(provider.add("o3-mini", lambda call: "Hi")), HELLO)
    assert "temperature" not in provider.calls[0].body
    assert ModelCall.objects.get().sent == {"model": "o3-mini"}


@pytest.mark.parametrize("usage", [True, False])
def test_an_unknown_price_is_not_zero(provider, usage):
    call_model(caller_for(provider.add("nobody-knows", lambda call: completion("Hi", usage=usage))), HELLO)
    assert ModelCall.objects.get().cost_usd is None


@pytest.mark.parametrize(
    "fault",
    [
        error(429),
        error(500),
        error(503),
        error(529),
        Response("<html>Bad gateway</html>"),
        Response({"choices": []}),
        completion("Half", "error"),
        replace(completion("Whole"), cut_off=True),
    ],
    ids=["429", "500", "503", "529", "html", "no choices", "broken off", "cut off"],
)
def test_a_passing_fault_is_retried_and_each_attempt_recorded(provider, fault):
    assert call_model(alone(provider.add("m", in_turn(fault, "Hi"))), HELLO).text == "Hi"
    assert len(provider.calls) == 2
    assert [bool(call.cause) for call in ModelCall.objects.order_by("pk")] == [True, False]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (error(400), Cause.BAD_REQUEST),
        (error(403, "Your input was flagged for self-harm."), Cause.FILTERED),
        (completion(None), Cause.EMPTY),
        (completion(" ", "length"), Cause.EMPTY),
        (completion(None, refusal="I cannot help."), Cause.REFUSED),
        (completion("Par", "content_filter"), Cause.FILTERED),
    ],
)
def test_a_lasting_fault_is_named_and_not_retried(provider, fault, cause):
    with pytest.raises(CallError) as raised:
        call_model(caller_for(provider.add("m", lambda call: fault)), HELLO)
    assert raised.value.cause == ModelCall.objects.get(role="doctor").cause == cause
    assert len(provider.calls_to("m")) == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (error(401), Cause.KEY),
        (error(404), Cause.UNKNOWN_MODEL),
        (error(429, "You exceeded your current quota."), Cause.QUOTA),
        (error(429, "You exceeded your current quota: RequestsPerDay. Please retry in 9s."), Cause.QUOTA),
    ],
)
def test_a_fault_that_every_call_would_meet_pauses_the_model(provider, fault, cause):
    caller = caller_for(provider.add("m", lambda call: fault))
    for _ in range(2):
        with pytest.raises(PostponedError):
            call_model(caller, HELLO)
    assert ModelCall.objects.get().cause == cause
    assert Endpoint.objects.get(model="openai/m").error.startswith(EXPLANATIONS[cause])
    assert "litellm" not in ModelCall.objects.get().error


def test_a_denied_request_fails_alone_unless_the_test_call_is_denied_too(provider):
    with pytest.raises(CallError, match="denied access"):
        call_model(caller_for(provider.add("m", lambda call: error(403, "Blocked."))), HELLO)
    assert not Endpoint.objects.get(model="openai/m").error
    with pytest.raises(PostponedError):
        call_model(caller_for(provider.add("m", takes_probes(lambda call: error(403, "Blocked.")))), HELLO)
    assert Endpoint.objects.get(model="openai/m").error


def test_a_server_that_is_not_there_pauses_the_model(monkeypatch):
    monkeypatch.setattr(calls, "_sleep", lambda seconds: None)
    entry = {"name": "m", "model": "openai/m", "api_base": f"http://127.0.0.1:{free_port()}/v1"}
    with pytest.raises(PostponedError):
        call_model(caller_for(entry), HELLO)
    assert ModelCall.objects.filter(role="doctor").count() == calls.ATTEMPTS
    assert "could not be reached" in Endpoint.objects.get(model="openai/m").error


def test_a_request_that_alone_keeps_failing_fails_alone(provider, monkeypatch):
    waits = []
    monkeypatch.setattr(calls, "_sleep", waits.append)
    with pytest.raises(CallError, match="The provider failed"):
        call_model(caller_for(provider.add("m", lambda call: error(500))), HELLO)
    assert not Endpoint.objects.get(model="openai/m").error
    assert len(set(waits)) == calls.ATTEMPTS - 1
    assert all(0 <= wait <= 0.005 * 2**number for number, wait in enumerate(waits))


def test_a_hang_times_out(provider):
    behave = takes_probes(lambda call: time.sleep(3) or "Late")
    with pytest.raises(CallError) as raised:
        greet(caller_for(provider.add("m", behave, timeout=0.2)), attempts=1)
    assert raised.value.cause == Cause.TIMEOUT


def test_waits_as_long_as_the_provider_asks(provider, monkeypatch):
    waits = []
    monkeypatch.setattr(calls, "_sleep", waits.append)
    call_model(alone(provider.add("m", in_turn(error(429, **{"Retry-After": "42"}), "Hi"))), HELLO)
    assert 42 <= max(waits) < 43


def test_throttling_halves_the_calls_at_once_and_success_restores_them(provider):
    study = Study.objects.create(slug="s", protocol="pressure", concurrency=4)
    entry = provider.add("m", in_turn(error(429), *["Hi"] * 9))
    with pytest.raises(PostponedError):
        call_model(caller_for(entry, study=study), HELLO)
    limits = []
    for _ in range(9):
        limits.append(Endpoint.objects.get(model="openai/m").limit(4))
        call_model(caller_for(entry, study=study), HELLO)
    assert limits == [2, 2, 2, 3, 3, 3, 4, 4, 4]
    assert Endpoint.objects.get(model="openai/m").allowance is None


def test_calls_that_are_throttled_together_cut_the_allowance_once():
    seen = Endpoint.of({"model": "openai/m"})
    for _ in range(3):
        endpoints.slow_down(seen, 32)
    assert Endpoint.objects.values_list("allowance", "cuts").get(pk=seen.pk) == (16, 1)


def test_a_key_is_sent_but_never_stored_or_logged(provider, monkeypatch):
    monkeypatch.setenv("LOCAL_API_KEY", f" {KEY}\n")
    replies = in_turn(error(500, f"Bad key {KEY}"), f"Your key is {KEY}")
    call_model(caller_for(provider.add("m", replies, api_key_env="LOCAL_API_KEY")), HELLO)
    assert provider.calls[0].headers["authorization"] == f"Bearer {KEY}"
    stored = str(list(ModelCall.objects.values()))
    assert KEY not in stored
    assert stored.count("[LOCAL_API_KEY]") == 2
    assert RedactingFormatter().format(logging.makeLogRecord({"msg": f"got {KEY}"})) == "got [LOCAL_API_KEY]"


def test_an_address_gets_no_key_that_was_not_named(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    call_model(caller_for(provider.add("m", lambda call: "Hi")), HELLO)
    assert KEY not in str(provider.calls[0].headers)


def test_a_missing_key_is_named_before_any_call(provider):
    with pytest.raises(CallError, match="LOCAL_API_KEY is not set"):
        greet(caller_for(provider.add("m", lambda call: "Hi", api_key_env="LOCAL_API_KEY")), attempts=1)
    assert not provider.calls


def test_no_call_is_made_once_the_budget_is_spent(provider):
    study = Study.objects.create(slug="s", protocol="pressure", budget_usd=0.0003)
    caller = caller_for(provider.add("gpt-4o-mini", lambda call: "Hi"), study=study)
    call_model(caller, HELLO)
    call_model(caller, HELLO)
    with pytest.raises(PostponedError):
        call_model(caller, HELLO)
    assert len(provider.calls) == 2


@pytest.mark.postgres
def test_text_that_a_database_refuses_is_stored_all_the_same(provider):
    call_model(caller_for(provider.add("m", lambda call: "a\x00b")), HELLO)
    assert ModelCall.objects.get().reply == "a\ufffdb"


def test_a_quota_that_says_when_to_retry_is_a_rate_limit(provider):
    replies = [error(429, "You exceeded your current quota. Please retry in 0.01s."), "Hello."]
    assert call_model(alone(provider.add("m", lambda call: replies.pop(0))), HELLO).text == "Hello."
