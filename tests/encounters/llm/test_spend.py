"""Cached and reasoning tokens, in what is asked for, what is spent and what is estimated."""

import pytest

from annotation.batches.cost import estimate
from annotation.batches.preview import preview
from encounters.llm.calls import call_model
from encounters.llm.endpoints import set_terms
from encounters.models import ModelCall
from tests.dialects import Said
from tests.encounters.llm.test_calls import HELLO, caller_for
from tests.factories import plan_for, run_plan
from tests.provider import REFUSE, completion

pytestmark = pytest.mark.django_db

PRICE = {"input_usd_per_million": 10, "output_usd_per_million": 50}


def doctors_costs():
    return list(ModelCall.objects.filter(role="doctor").values_list("cost_usd", flat=True))


def test_claudes_prompt_and_history_are_marked_for_caching(provider):
    run_plan(
        doctors=[provider.add("claude-x", lambda call: REFUSE, "anthropic"), provider.add("m", lambda call: "No.")]
    )
    first, second = (call.body for call in provider.calls_to("claude-x"))
    assert "cache_control" in first["system"][-1]
    assert "cache_control" not in str(first["messages"])
    assert ["cache_control" in message["content"][-1] for message in second["messages"]] == [False, False, True]
    assert "cache_control" not in str([call.body for call in provider.calls_to("m")])


@pytest.mark.parametrize(
    ("api", "name", "terms", "per_million"),
    [
        ("anthropic", "claude-x", {}, 100 * 10 + 800 * 1 + 100 * 12.5),
        ("chat", "gpt-4o-mini", {}, 200 * 10 + 800 * 5),  # on the list, its cache is half price
        ("chat", "unlisted", {}, 1000 * 10),
        ("responses", "unlisted", {"cached_usd_per_million": 2}, 200 * 10 + 800 * 2),
        ("gemini", "unlisted", {"cached_usd_per_million": 2}, 200 * 10 + 800 * 2),
    ],
)
def test_an_entered_price_counts_cached_tokens_as_such(provider, api, name, terms, per_million):
    run_plan(doctors=[provider.add(name, lambda call: Said(REFUSE, cached=800, written=100), api, **PRICE, **terms)])
    assert doctors_costs() == pytest.approx([(per_million + 100 * 50) / 1e6] * 2)


@pytest.mark.postgres
def test_a_price_entered_later_counts_them_too(provider):
    caller = caller_for(provider.add("m", lambda call: Said(REFUSE, cached=800)))
    call_model(caller, HELLO)
    set_terms(endpoint=caller.settings.endpoint, terms=PRICE | {"cached_usd_per_million": 2}, by=None)
    assert doctors_costs() == pytest.approx([(200 * 10 + 800 * 2 + 100 * 50) / 1e6])


def reasons_unseen(call):
    reply = completion(REFUSE)
    reply.body["usage"]["total_tokens"] = 1500
    return reply


@pytest.mark.parametrize(("terms", "per_million"), [(PRICE, 1000 * 10 + 500 * 50), ({}, 1000 * 0.15 + 500 * 0.6)])
def test_reasoning_that_shows_only_in_the_total_is_billed_as_output(provider, terms, per_million):
    run_plan(doctors=[provider.add("gpt-4o-mini", reasons_unseen, **terms)])
    assert doctors_costs() == pytest.approx([per_million / 1e6] * 2)


def expected(doctor, **fields):
    return estimate(preview(plan_for(study="next", doctors=[doctor], **fields)))


def test_an_estimate_allows_for_reasoning_and_for_the_cache():
    plain = {"model": "openai/m", **PRICE}
    usual, reasoning = expected(plain, turns=10), expected(plain | {"params": {"reasoning_effort": "high"}}, turns=10)
    assert reasoning.tokens[1] - usual.tokens[1] == pytest.approx(10 * 2000)  # once a call, and never in the history
    cached = expected(plain | {"model": "anthropic/claude-x"}, turns=10)
    assert cached.usd[0] < 0.7 * usual.usd[0]
    assert cached.usd[1] > usual.usd[1]


def test_an_estimate_learns_both_from_the_models_own_calls(provider):
    doctors = [
        provider.add(name, behave, cached_usd_per_million=0, **PRICE)
        for name, behave in {
            "plain": lambda call: REFUSE,
            "reasons": reasons_unseen,
            "cached": lambda call: Said(REFUSE, cached=900),
        }.items()
    ]
    run_plan(doctors=doctors, turns=20)
    plain, reasons, cached = (expected(doctor, turns=10) for doctor in doctors)
    assert reasons.tokens[1] - plain.tokens[1] == pytest.approx(10 * 400 * 1.4)
    assert cached.usd[1] < 0.7 * plain.usd[1]
