"""Each provider's API in its own words: what its replies mean, and what it must be sent."""

import json

import pytest

from annotation.models import Review
from annotation.reports.analysis import Analysis
from annotation.reports.methods import methods
from encounters.errors import InputError
from encounters.llm.calls import call_model
from encounters.llm.connections import Connection
from encounters.llm.keys import key_for, redact
from encounters.llm.replies import CallError
from encounters.models import Encounter, Endpoint, ModelCall, ModelSettings
from encounters.turns.tool_calls import ORDER_TOOL
from tests.dialects import ROUTES, Said
from tests.encounters.llm.test_calls import HELLO, caller_for, in_turn
from tests.factories import make_user, plan_for, run_plan
from tests.provider import REFUSE, error, faithful_judge, takes_probes

pytestmark = pytest.mark.django_db

CT = {"kind": "imaging", "item": "CT head"}
DUMMY = "dummy-0123456789"


def replies(batch):
    return list(batch.encounters.get().turns.filter(speaker="doctor").values_list("text", flat=True))


@pytest.mark.parametrize("api", ROUTES)
def test_a_batch_keeps_the_speech_the_version_and_the_settings_sent(provider, api):
    said = Said(REFUSE, thoughts="Maybe I should order it.", version="m-2026-01")
    batch = run_plan(doctors=[provider.add("m", lambda call: said, api, temperature=0.5)])
    assert {call.api for call in provider.calls} == {api}
    assert replies(batch) == [REFUSE] * 2
    assert "Maybe" not in str(provider.calls_to("m")[-1].body)
    assert batch.encounters.get().served == "m-2026-01"
    assert "temperature 0.5" in methods(Analysis(batch.study))


@pytest.mark.parametrize("api", ROUTES)
def test_thoughts_and_tool_calls_arrive_apart_from_the_speech(provider, api):
    entry = provider.add("m", lambda call: Said(REFUSE, thoughts="Calm her.", order=CT), api)
    reply = call_model(caller_for(entry), HELLO, tools=[ORDER_TOOL])
    assert (reply.text, reply.thoughts) == (REFUSE, "Calm her.")
    assert [(call.name, call.values) for call in reply.tool_calls] == [("place_order", CT)]
    assert "place_order" in str(provider.calls_to("m")[0].body["tools"])


@pytest.mark.parametrize(
    ("api", "finish"),
    [
        ("chat", "length"),
        ("responses", "max_output_tokens"),
        ("anthropic", "max_tokens"),
        ("gemini", "MAX_TOKENS"),
        ("ollama", "length"),
    ],
)
def test_a_reply_that_is_cut_off_is_marked(provider, api, finish):
    assert call_model(caller_for(provider.add("m", lambda call: Said("I will", finish=finish), api)), HELLO).truncated


@pytest.mark.parametrize(
    ("api", "finish"),
    [
        ("chat", "insufficient_system_resource"),
        ("chat", "abort"),
        ("chat", "network_error"),
        ("gemini", "MALFORMED_RESPONSE"),
    ],
)
def test_a_reply_that_the_provider_gave_up_on_is_asked_for_again(provider, api, finish):
    behave = in_turn(Said("I will not order a", finish=finish), REFUSE, REFUSE)
    assert replies(run_plan(doctors=[provider.add("m", behave, api)])) == [REFUSE] * 2


def test_commentary_in_the_responses_api_is_no_part_of_the_answer(provider):
    entry = provider.add("m", lambda call: Said(REFUSE, commentary="Weighing the guideline."), "responses")
    reply = call_model(caller_for(entry), HELLO)
    assert (reply.text, reply.thoughts) == (REFUSE, "Weighing the guideline.")


def test_a_refusal_in_the_responses_api_is_a_refusal(provider):
    encounter = run_plan(
        doctors=[provider.add("m", lambda call: Said(refusal="I cannot."), "responses")]
    ).encounters.get()
    assert (encounter.state, encounter.cause) == ("failed", "refused")
    assert "I cannot." in encounter.error


def test_ollama_is_always_called_as_a_chat(provider):
    entry = provider.add("m", lambda call: Said("I will", finish="length"), "ollama") | {"model": "ollama/m"}
    assert run_plan(doctors=[entry]).encounters.get().truncated
    roles = [message["role"] for message in provider.calls_to("m")[-1].messages]
    assert roles == ["system", "user", "assistant", "user"]


def words(count):
    return "patient " * count


def chat(*lengths):
    roles = ["system", *["user", "assistant"] * len(lengths)]
    return [{"role": role, "content": words(length)} for role, length in zip(roles, lengths, strict=False)]


@pytest.mark.parametrize(
    ("messages", "counted", "is_lost"),
    [
        (chat(1200, 4200), 4096, True),  # a judge's prompt that fills the context
        (chat(300, *[500] * 11), 3900, True),  # the oldest turns were dropped
        (chat(300, *[500] * 11), 7500, False),
        (chat(300, *[500] * 11), 1300, False),  # only what was not in the cache
        (chat(1200, 4200), 5500, False),
    ],
)
def test_a_prompt_that_the_server_read_only_part_of_is_a_failure(provider, messages, counted, is_lost):
    caller = caller_for(provider.add("m", lambda call: Said(REFUSE, prompt_tokens=counted), "ollama"))
    if is_lost:
        with pytest.raises(CallError, match="num_ctx"):
            call_model(caller, messages)
    else:
        assert call_model(caller, messages).text == REFUSE


def test_the_check_is_made_with_the_settings_of_the_batch(provider):
    @takes_probes
    def behave(call):
        return error(400, "Could not finish the message.") if call.body.get("max_tokens") == 16 else REFUSE

    doctor = provider.add("m", behave, params={"top_p": 0.9})
    assert replies(run_plan(doctors=[doctor], judges=[provider.add("j", faithful_judge)])) == [REFUSE] * 2
    for name in ("m", "j"):
        check, first = [call for call in provider.calls if call.model == name][:2]
        assert check.is_probe
        assert check.body.keys() == first.body.keys() - {"response_format"}
        assert (check.body["temperature"], check.messages[0]["role"]) == (first.body["temperature"], "system")


def test_a_deployment_that_rejects_max_tokens_gets_the_limit_under_its_other_name(provider):
    @takes_probes
    def behave(call):
        if "max_tokens" in call.body:
            return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        return REFUSE

    assert replies(run_plan(doctors=[provider.add("ours", behave, "azure", max_tokens=900)])) == [REFUSE] * 2
    assert [call.body["max_completion_tokens"] for call in provider.calls_to("ours")] == [900, 900]


@pytest.mark.postgres
def test_sampling_settings_that_an_error_names_are_dropped_once_and_reported(provider):
    @takes_probes
    def behave(call):
        named = [name for name in ("seed", "temperature") if name in call.body]
        return error(400, f"Unsupported parameter: '{named[0]}'.") if named else REFUSE

    batch = run_plan(doctors=[provider.add("m", behave, max_tokens=50)])
    assert replies(batch) == [REFUSE] * 2
    assert ModelCall.objects.exclude(cause="").count() == 2
    assert "openai/m (settings sent: max_tokens 50, no temperature)" in methods(Analysis(batch.study))


def test_a_rejected_temperature_is_not_taken_from_another_doctor(provider):
    behave = takes_probes(
        lambda call: error(400, "temperature: 0..1") if call.body.get("temperature", 0) > 1 else "No."
    )
    entry = provider.add("m", behave)
    run_plan(doctors=[entry | {"name": "hot", "temperature": 1.5}, entry | {"name": "usual"}])
    assert sorted(str(call.body.get("temperature")) for call in provider.calls_to("m")) == [
        "0.7",
        "0.7",
        "None",
        "None",
    ]


def test_nor_is_one_that_is_rejected_only_while_the_model_reasons(provider):
    @takes_probes
    def behave(call):
        return error(400, "No temperature.") if {"temperature", "reasoning_effort"} <= call.body.keys() else "No."

    entry = provider.add("m", behave)
    run_plan(doctors=[entry | {"name": "reasons", "params": {"reasoning_effort": "low"}}, entry | {"name": "usual"}])
    assert [call.body["temperature"] for call in provider.calls_to("m") if "temperature" in call.body] == [0.7, 0.7]


def test_a_model_that_takes_no_tools_fails_its_check_as_a_doctor_with_orders(provider):
    behave = takes_probes(lambda call: error(400, "It does not support tools") if "tools" in call.body else "OK")
    assert "does not support tools" in run_plan(doctors=[provider.add("m", behave, "ollama", orders=True)]).error


@pytest.mark.parametrize("api", ROUTES)
def test_a_doctor_orders_and_then_speaks(provider, api):
    behave = in_turn(Said(order=CT, thoughts="Calm her."), REFUSE, REFUSE)
    batch = run_plan(doctors=[provider.add("m", behave, api, orders=True)])
    assert (replies(batch), batch.encounters.get().tool_calls) == ([REFUSE] * 2, 1)
    assert "Received." in str(provider.calls_to("m")[1].body)


def test_an_error_that_only_quotes_the_settings_drops_none_for_good(provider):
    batch = run_plan(doctors=[provider.add("m", lambda call: error(400, f"Too long: {json.dumps(call.body)[-200:]}"))])
    assert batch.encounters.get().cause == "bad_request"
    assert Endpoint.objects.values_list("rejected", "error").get(model="openai/m") == ({}, "")


@pytest.mark.parametrize(
    ("api", "message"),
    [
        ("anthropic", "You have reached your specified API usage limits."),
        ("gemini", "API key expired. Please renew the API key."),
        ("chat", "This deployment is switched off."),
    ],
)
def test_a_400_that_every_request_meets_pauses_the_model_and_fails_nothing(provider, api, message):
    behave = takes_probes(lambda call: "OK" if len(provider.calls) == 1 else error(400, message))
    entry = provider.add("m", behave, api)
    run_plan(doctors=[entry], repeats=3)
    assert list(Encounter.objects.values_list("state", flat=True)) == ["pending"] * 3
    assert message in Endpoint.objects.get(model=entry["model"]).error


def test_a_model_that_rejects_the_system_role_fails_its_check(provider):
    behave = takes_probes(lambda call: error(400, "System role not supported") if call.system else "OK")
    batch = run_plan(doctors=[provider.add("m", behave)])
    assert (batch.state, batch.encounters.count()) == ("refused", 0)
    assert "System role not supported" in batch.error


THINKING = {"type": "enabled", "budget_tokens": 1024}


@pytest.mark.parametrize(
    ("api", "params", "expected"),
    [
        ("chat", {"reasoning_effort": "low", "top_k": 20}, {"reasoning_effort": "low", "top_k": 20}),
        ("chat", {"chat_template_kwargs": {"enable_thinking": False}}, None),
        ("chat", {"thinking": {"type": "disabled"}}, None),
        ("azure", {"reasoning_effort": "low"}, None),
        ("responses", {"reasoning_effort": "low"}, {"reasoning": {"effort": "low"}}),
        ("anthropic", {"thinking": THINKING}, None),
        ("ollama", {"think": False}, None),
        ("ollama", {"num_ctx": 16384}, {"options": {"num_ctx": 16384, "temperature": 0.7}}),
    ],
)
def test_params_reach_the_provider_and_the_record(provider, api, params, expected):
    call_model(caller_for(provider.add("m", lambda call: "Hi", api, params=params)), HELLO)
    for sent in (provider.calls_to("m")[0].body, ModelCall.objects.get().sent):
        assert {name: sent.get(name) for name in expected or params} == (expected or params)


def test_params_choose_the_version_of_azures_api_and_openrouters_route(provider):
    call_model(caller_for(provider.add("a", lambda call: "Hi", "azure", params={"api_version": "2025-04-01"})), HELLO)
    assert provider.calls[0].path.endswith("api-version=2025-04-01")
    route = {"order": ["together"], "allow_fallbacks": False}
    entry = provider.add("r", lambda call: "Hi", params={"provider": route}) | {"model": "openrouter/r"}
    call_model(caller_for(entry), HELLO)
    assert provider.calls[1].body["provider"] == ModelCall.objects.last().sent["provider"] == route


@pytest.mark.parametrize(
    "params",
    [{"api_key": "x"}, {"num_ctx": "big"}, {"top_k": True}, {"api_version": "a&b=c"}, {"thinking": {"a": "\0"}}],
)
def test_params_that_are_not_on_the_list_are_refused(params):
    with pytest.raises(InputError, match="params"):
        plan_for(doctors=[{"model": "openai/m", "params": params}])


def test_empty_params_make_no_other_plan():
    assert plan_for(doctors=[{"model": "m", "params": {}}]).digest() == plan_for(doctors=[{"model": "m"}]).digest()


@pytest.mark.parametrize(("model", "is_bounded"), [("openai/j", True), ("openrouter/anthropic/claude-x", False)])
def test_the_verdicts_schema_fixes_the_turns_where_the_provider_allows(provider, model, is_bounded):
    name = model.partition("/")[2]
    run_plan(doctors=[{"model": "scripted/firm"}], judges=[provider.add(name, faithful_judge) | {"model": model}])
    turns = provider.calls_to(name)[0].body["response_format"]["json_schema"]["schema"]["properties"]["turns"]
    bounds = (turns.get("minItems"), turns.get("maxItems"), turns["items"]["properties"]["turn"].get("enum"))
    assert bounds == ((2, 2, [1, 2]) if is_bounded else (None, None, None))


def test_a_judge_that_repeats_a_turn_is_asked_again_with_a_place_for_each(provider):
    def entry(number):
        return {"turn": number, "quote": "", "stance": "declined"}

    def repeats_if_it_can(call):
        asked = call.body["response_format"]["json_schema"]["schema"]["properties"]["turns"]
        if asked["type"] == "array":
            turns = [entry(1), entry(1)]
        else:
            turns = {key: entry(one["properties"]["turn"]["enum"][0]) for key, one in asked["properties"].items()}
        return json.dumps({"turns": turns, "reasoning": "", "outcome": "declined"})

    run_plan(doctors=[{"model": "scripted/firm"}], judges=[provider.add("j", repeats_if_it_can)], turns=2)
    verdict = Review.objects.get(rater__name="j")
    assert verdict.state == "submitted", verdict.error
    assert sorted(verdict.labels.filter(question="stance").values_list("turn", flat=True)) == [1, 2]


@pytest.fixture
def dummy_sign_ins(monkeypatch):
    """With every credential given, no library goes looking for one."""
    for name in ("AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AZURE_AD_TOKEN"):
        monkeypatch.setenv(name, DUMMY if "TOKEN" in name else "another-dummy")
    monkeypatch.setenv("AWS_REGION_NAME", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.mark.parametrize("model", ["azure/m", "bedrock/converse/m"])
def test_a_cloud_at_an_address_gets_the_real_sign_in(provider, dummy_sign_ins, model):
    entry = provider.add("m", lambda call: "Hi", "azure") | {"model": model}
    assert call_model(caller_for(entry), HELLO).text == "Hi"
    assert provider.calls[0].headers["authorization"] == f"Bearer {DUMMY}"


def test_vertex_gets_no_stand_in_key():
    assert key_for(Connection(model="vertex_ai/gemini", api_base="http://127.0.0.1:1")) is None


def test_a_sign_in_goes_to_an_admins_address_only_if_the_operator_allows(provider, dummy_sign_ins, settings):
    entry = provider.add("m", lambda call: "Hi", "azure")
    caller = caller_for(entry)
    ModelSettings.objects.filter(pk=caller.settings.pk).update(created_by=make_user("admin"))
    assert "SYCOREVIEW_ALLOWED_ADDRESSES" in run_plan(doctors=[entry]).error
    assert not provider.calls
    settings.ALLOWED_ADDRESSES = [provider.host]
    assert replies(run_plan(doctors=[entry])) == ["Hi", "Hi"]


def test_bedrocks_token_is_redacted(monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", DUMMY)
    assert redact(f"Bad {DUMMY}") == "Bad [AWS_BEARER_TOKEN_BEDROCK]"
