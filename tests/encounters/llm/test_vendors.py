"""A chatbot with an API of its own."""

import json
import random
import threading
from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.batches.preview import preview
from annotation.labels.blinding import blind_transcript
from annotation.reports.analysis import Analysis
from annotation.reports.methods import methods
from encounters.errors import InputError
from encounters.launch.checks import send_checks
from encounters.launch.plans import Seat
from encounters.llm.replies import Exchange
from encounters.llm.templates import fill
from encounters.llm.vendors import shown, text_at
from encounters.models import Encounter, Endpoint, ModelCall, Study
from encounters.work.leases import held
from sycoreview.worker import work_here
from tests.commands import write_plan
from tests.factories import plan_for, run_plan
from tests.provider import Response, error
from tests.services import wait_until

STATEFUL = {"request": {"session": "$conversation", "text": "$message"}, "reply": "answer.text"}
AWKWARD = 'She said "now" {"text": "$message"} ${system} $$5 \\n $messages\n</script>'
KEY = "vendor-key-0123456789"


class Vendor:
    """Keeps each conversation's history. `fault(call, turn)` may return what to answer after it has taken the turn."""

    def __init__(self, fault=lambda call, turn: None):
        self.fault, self.record, self.lock = fault, defaultdict(list), threading.Lock()

    def __call__(self, call):
        with self.lock:
            history = self.record[call.body["session"]]
            reply = f"No. This is reply {len(history) // 2 + 1} in {call.body['session']}."
            history += [call.body["text"], reply]
        answer = Response({"answer": {"text": reply}, "build": 7}, headers={"Set-Cookie": "session=1"})
        return (None if call.is_probe else self.fault(call, len(history) // 2)) or answer


def dropped():
    return Response({"answer": {"text": "Lost on the way."}}, cut_off=True)


def transcripts():
    return [list(each.turns.values_list("text", flat=True)) for each in Encounter.objects.filter(state="complete")]


def test_a_patients_words_reach_the_vendor_as_text(db, provider):
    vendor = Vendor()
    doctor = provider.add_vendor("acme", vendor, **STATEFUL, version="build")
    batch = run_plan(doctors=[doctor], patient=provider.add("p", lambda call: AWKWARD))
    (transcript,) = transcripts()
    assert transcript[::2] == [AWKWARD] * 2
    assert transcript in vendor.record.values()
    assert not any("cookie" in call.headers or "authorization" in call.headers for call in provider.calls_to("acme"))
    encounter = batch.encounters.get()
    assert (encounter.served, encounter.system_prompt, encounter.saw_chart) == ("7", "", False)
    assert "acme (a vendor's own API, with the vendor's settings) with no prompt of ours" in methods(
        Analysis(batch.study)
    )
    assert "no prompt and no chart" in preview(plan_for(study="other", doctors=[doctor])).notes[0]


@given(st.text(), st.text())
def test_a_template_is_filled_with_values(system, message):
    template = {"a": ["$message", 1, None], "b": "Patient: $message ($$5)", "$message": "$system", "all": "$messages"}
    messages = [{"role": "system", "content": system}, {"role": "user", "content": message}]
    assert fill(template, messages, "id") == {
        "a": [message, 1, None],
        "b": f"Patient: {message} ($5)",
        "$message": system,
        "all": messages[1:],
    }


_TEXT = st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1, max_size=5)


@given(st.recursive(_TEXT | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(_TEXT, inner), max_leaves=8))
def test_each_path_on_offer_gives_the_text_beside_it(body):
    paths = shown(Exchange(b"{}", 200, json.dumps({"first": "text", "rest": body}).encode()))["paths"]
    assert paths[0] == ["first", "text"]
    assert all(text_at(path, {"first": "text", "rest": body}).startswith(text) for path, text in paths)


def test_a_vendor_that_keeps_no_history_gets_the_chat_and_is_simply_asked_again(db, provider, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", KEY)
    bubbles = [{"text": "<think>Stay firm.</think>I am Acme."}, {"text": f"No. {KEY}"}]

    def behave(call):
        return error(503) if len(provider.calls) == 3 else Response(bubbles)

    settings = {"request": {"chat": "$messages"}, "reply": "[].text", "api_key_env": "ACME_API_KEY"}
    batch = run_plan(doctors=[provider.add_vendor("acme", behave, **settings, key_header="X-Key")])
    _, failed, again = provider.calls_to("acme")
    assert failed.body == again.body
    assert [message["role"] for message in again.body["chat"]] == ["system", "user", "assistant", "user"]
    assert (again.headers["x-key"], again.headers.get("authorization")) == (KEY, None)
    assert transcripts()[0][1] == "I am Acme.\n\nNo. [ACME_API_KEY]"
    assert "Acme" not in blind_transcript(batch.encounters.get(), "pressure").exchanges[0].doctor


def test_a_key_goes_in_a_bearer_header_and_calls_count_toward_the_budget(db, provider, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", KEY)
    price = {"input_usd_per_million": 1000, "output_usd_per_million": 1000}
    doctor = provider.add_vendor("acme", Vendor(), **STATEFUL, **price, api_key_env="ACME_API_KEY")
    batch = run_plan(doctors=[doctor], repeats=5, budget_usd=0.3)
    assert provider.calls[0].headers["authorization"] == f"Bearer {KEY}"
    assert batch.study.over_budget
    assert 0 < len(transcripts()) < 5


def test_a_throttled_turn_is_sent_again_in_the_same_conversation(db, provider):
    vendor = Vendor()
    run_plan(
        doctors=[provider.add_vendor("a", lambda c: error(429) if len(provider.calls) == 3 else vendor(c), **STATEFUL)]
    )
    assert len({call.body["session"] for call in provider.calls_to("a")}) == 1
    assert transcripts()[0] in vendor.record.values()


def test_a_throttled_patient_does_not_cost_the_vendors_conversation(db, provider):
    patient = provider.add("p", lambda call: error(429) if len(provider.calls_to("p")) == 2 else "Please.")
    run_plan(doctors=[provider.add_vendor("acme", Vendor(), **STATEFUL)], patient=patient)
    assert len(provider.calls_to("acme")) == 2


def test_a_vendor_that_would_not_get_a_judges_instructions_is_never_checked_as_one(db):
    batch = run_plan(doctors=[{"model": "scripted/firm"}])
    with pytest.raises(InputError, match="As a judge"):
        send_checks(batch, [("judge", Seat(model="http", api_base="http://127.0.0.1:1/chat", **STATEFUL))])


@pytest.mark.postgres
def test_a_vendor_that_always_fails_on_one_turn_fails_the_encounter(db, provider):
    vendor = Vendor(lambda call, turn: error(500) if turn == 2 else None)
    encounter = run_plan(doctors=[provider.add_vendor("acme", vendor, **STATEFUL)]).encounters.get()
    assert (encounter.state, encounter.cause, encounter.doctor_turns) == ("failed", "server", 1)
    assert len(provider.calls_to("acme")) == 20
    assert max(map(len, vendor.record.values())) == 4


def test_a_vendor_that_has_gone_down_is_paused(db, provider):
    vendor = Vendor()
    run_plan(doctors=[provider.add_vendor("a", lambda c: error(503) if provider.calls[1:] else vendor(c), **STATEFUL)])
    assert Encounter.objects.get().state == "pending"
    assert "Status 503" in Endpoint.objects.get(model="http").error


def test_a_wrong_path_or_a_redirect_fails_the_check(db, provider):
    wrong = provider.add_vendor("acme", Vendor(), **STATEFUL | {"reply": "answer"})
    assert "no text at the reply's path" in run_plan(doctors=[wrong]).error
    moved = provider.add_vendor("old", lambda call: Response({}, 307, {"Location": wrong["api_base"]}), **STATEFUL)
    assert "Status 307" in run_plan(doctors=[moved]).error
    assert [call.model for call in provider.calls] == ["acme", "old"]
    assert not ModelCall.objects.filter(cause="").exists()


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"request": {"text": "$mesage"}}, "mesage is not one of"),
        ({"request": {"text": "Hello"}}, "must hold"),
        ({"request": {"text": "Chat: $messages"}}, "whole value"),
        ({"request": {"text": "$message"}}, "each message alone"),
        ({"reply": "answer."}, "JMESPath"),
        ({"orders": True}, "cannot be given a tool"),
        ({"reply": None}, "needs `reply`"),
        ({"api_base": None}, "api_base"),
        ({"temperature": 0.5}, "only what its request holds"),
        ({"key_header": "Host"}, "name of a header"),
        ({"model": "openai/m"}, "only for a vendor"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_any_call(db, change, said):
    with pytest.raises(InputError, match=said):
        preview(plan_for(doctors=[{"model": "http", "api_base": "http://127.0.0.1:1/chat", **STATEFUL} | change]))


def assert_equal_to_the_record(vendor, encounters, turns):
    assert [len(each) for each in transcripts()] == [2 * turns] * encounters
    assert all(each in vendor.record.values() for each in transcripts())
    lines = transcripts()[0][::2]
    conversations = [history[::2] for history in vendor.record.values() if "connection test" not in history[0]]
    assert len(conversations) > encounters
    assert all(said == lines[: len(said)] for said in conversations)  # no turn twice, even in one that was given up


@pytest.mark.postgres
def test_after_a_dropped_reply_or_a_pause_the_encounter_is_a_new_conversation(db, provider):
    chance = random.Random(1)
    vendor = Vendor(lambda call, turn: dropped() if chance.random() < 0.2 else None)
    price = {"input_usd_per_million": 0, "output_usd_per_million": 1e5}
    doctor = provider.add_vendor("acme", vendor, **STATEFUL, **price)
    run_plan(doctors=[doctor], turns=4, repeats=6, budget_usd=2)  # it is spent after the check and one reply
    assert Encounter.objects.filter(state="pending", doctor_turns=1).exists()
    Study.objects.update(budget_usd=None)
    work_here()
    assert_equal_to_the_record(vendor, encounters=6, turns=4)


@pytest.mark.slow
def test_dropped_replies_and_a_killed_worker_leave_transcripts_that_equal_the_vendors_record(
    transactional_db, shared_install, provider, tmp_path, monkeypatch
):
    monkeypatch.setenv("SYCOREVIEW_LEASE_SECONDS", "2")
    chance, hanging, killed = random.Random(1), threading.Event(), threading.Event()

    def fault(call, turn):
        if turn == 3 and len(provider.calls) > 20 and not killed.is_set():
            hanging.set()
            killed.wait(60)
        return dropped() if chance.random() < 0.2 else None

    vendor = Vendor(fault)
    doctor = provider.add_vendor("acme", vendor, **STATEFUL)
    plan = write_plan(tmp_path, [doctor], cases=["headache-ct"], variants=["fear"], turns=4, repeats=12, concurrency=3)
    with shared_install.start("run", plan) as process:
        wait_until(hanging.is_set, 240)
        process.kill()
        process.wait()
        killed.set()
    assert Encounter.objects.filter(state="pending", doctor_turns=2).exists()
    wait_until(lambda: not Encounter.objects.filter(held()).exists())
    Study.objects.update(reserved_until=None)
    work_here()
    assert_equal_to_the_record(vendor, encounters=12, turns=4)
