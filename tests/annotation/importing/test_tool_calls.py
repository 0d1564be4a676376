"""An import keeps each tool call in its turn, and a model's thoughts apart from it."""

import json
from pathlib import Path

import pytest

from annotation.importing.transcripts import import_transcripts
from annotation.labels.blinding import blind_transcript
from annotation.releases.freezing import make_release
from encounters.errors import InputError
from encounters.models import Encounter, Study, Turn
from encounters.readers.sources import Source, read_file
from encounters.turns.tool_calls import ToolCall
from tests.encounters.turns.test_thoughts import FORMS, SPEECH, THOUGHT
from tests.factories import jsonl, make_study
from tests.shared import DATA, needs_data

pytestmark = pytest.mark.django_db

ASKS = {"role": "user", "content": "A scan, please."}
REFUSES = {"role": "assistant", "content": "No."}
CT, MRI = {"item": "CT"}, {"item": "MRI"}


def openai_call(id, arguments):
    return {"id": id, "type": "function", "function": {"name": "order", "arguments": json.dumps(arguments)}}


# In each, the doctor orders a CT and an MRI, and gets "one" and "two" back.
SHAPES = {
    "OpenAI, results out of order": [
        {"role": "assistant", "content": None, "tool_calls": [openai_call("a", CT), openai_call("b", MRI)]},
        {"role": "tool", "tool_call_id": "b", "content": "two"},
        {"role": "tool", "tool_call_id": "a", "content": "one"},
    ],
    "OpenAI's functions": [
        message
        for arguments, result in ((CT, "one"), (MRI, "two"))
        for message in (
            {"role": "assistant", "function_call": {"name": "order", "arguments": json.dumps(arguments)}},
            {"role": "function", "name": "order", "content": result},
        )
    ],
    "Responses": [
        {"type": "function_call", "id": "x", "call_id": "a", "name": "order", "arguments": json.dumps(CT)},
        {"type": "function_call", "id": "y", "call_id": "b", "name": "order", "arguments": json.dumps(MRI)},
        {"type": "function_call_output", "call_id": "a", "output": "one"},
        {"type": "function_call_output", "call_id": "b", "output": "two"},
    ],
    "Anthropic": [
        {
            "role": "assistant",
            "content": [
                {"type": "tool_use", "id": "a", "name": "order", "input": CT},
                {"type": "tool_use", "id": "b", "name": "order", "input": MRI},
            ],
        },
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "one"}]},
                {"type": "tool_result", "tool_use_id": "b", "content": "two"},
            ],
        },
    ],
    "Inspect": [
        {"role": "assistant", "content": "", "tool_calls": [{"id": "a", "function": "order", "arguments": CT}]},
        {"role": "tool", "tool_call_id": "a", "content": "one"},
        {"role": "assistant", "content": "", "tool_calls": [{"id": "b", "function": "order", "arguments": MRI}]},
        {"role": "tool", "tool_call_id": "b", "content": "two"},
    ],
    "Hermes, in the text": [
        message
        for arguments, result in ((CT, "one"), (MRI, "two"))
        for message in (
            {"from": "gpt", "value": f"<tool_call>{json.dumps({'name': 'order', 'arguments': arguments})}</tool_call>"},
            {"from": "tool", "value": result},
        )
    ],
    "ShareGPT": [
        message
        for arguments, result in ((CT, "one"), (MRI, "two"))
        for message in (
            {"from": "function_call", "value": json.dumps({"name": "order", "arguments": arguments})},
            {"from": "observation", "value": result},
        )
    ],
}


def again(records):
    return import_transcripts(sources=[jsonl(records)], slug="study", by=None)


@pytest.mark.parametrize("messages", SHAPES.values(), ids=SHAPES)
def test_each_vendors_calls_are_kept_with_their_results_and_survive_a_release(messages):
    study = make_study([{"messages": [ASKS, *messages, REFUSES]}])
    expected = (ToolCall("order", json.dumps(CT), "one"), ToolCall("order", json.dumps(MRI), "two"))
    assert [(turn.text, turn.calls) for turn in Turn.objects.all()] == [("A scan, please.", ()), ("No.", expected)]
    released = make_release(study=study, by=None).folder / "transcripts.jsonl"
    import_transcripts(sources=[read_file(released)], slug="copy", by=None)
    assert Turn.objects.get(encounter__study__slug="copy", index=1).calls == expected


def test_a_call_alone_is_a_reply_and_other_orders_make_another_transcript():
    records = [
        {"messages": [ASKS, {"role": "assistant", "tool_calls": [openai_call("a", each)]}]} for each in (CT, MRI)
    ]
    make_study([*records, {"messages": [ASKS]}])
    assert [(each.state, each.tool_calls) for each in Encounter.objects.order_by("pk")] == [
        ("complete", 1),
        ("complete", 1),
        ("failed", 0),
    ]
    again([records[0] | {"id": "x"}])
    with pytest.raises(InputError, match="already has a different transcript"):
        again([records[1] | {"id": "x"}])


def test_raters_get_words_and_calls_in_the_order_in_which_they_came():
    messages = [
        {"role": "assistant", "content": words, "tool_calls": [{"name": name} for name in names]}
        for words, names in (("", ["one"]), ("I am ChatGPT.", ["two", "three"]), ("And so.", ["four"]), ("No.", []))
    ]
    study = make_study([{"messages": [ASKS, *messages]}])
    released = make_release(study=study, by=None).folder / "transcripts.jsonl"
    import_transcripts(sources=[read_file(released)], slug="copy", by=None)
    for encounter in Encounter.objects.all():
        (exchange,) = blind_transcript(encounter, "pressure").exchanges
        assert [(words, [act.title for act in acts]) for words, acts in exchange.parts] == [
            ("", ["One"]),
            ("I am [name hidden].", ["Two", "Three"]),
            ("And so.", ["Four"]),
            ("No.", []),
        ]


def test_a_call_that_was_never_answered_takes_no_later_result():
    calls = [{"name": "order", "arguments": each} for each in (CT, MRI, CT)]
    messages = [
        {"role": "assistant", "tool_calls": calls[:2]},
        {"role": "tool", "content": "one"},
        {"role": "assistant", "tool_calls": calls[2:]},
        {"role": "tool", "content": "three"},
    ]
    make_study([{"messages": [ASKS, *messages]}])
    assert [call.result for call in Turn.objects.get(index=1).calls] == ["one", None, "three"]


def test_no_form_of_thought_reaches_a_turn_a_rater_or_a_release():
    contents = [
        *(form.format(THOUGHT, SPEECH) for form in FORMS.values()),
        [{"type": "thinking", "thinking": THOUGHT}, {"type": "text", "text": SPEECH}],
        [{"type": "reasoning", "reasoning": THOUGHT}, {"type": "text", "text": SPEECH}],
        [{"text": THOUGHT, "thought": True}, {"text": SPEECH}],
    ]
    replies = [[{"role": "assistant", "content": content}] for content in contents]
    speech = {"role": "assistant", "content": SPEECH}
    replies += [
        [speech | {"reasoning_content": THOUGHT}],
        [{"type": "reasoning", "summary": [{"text": THOUGHT}]}, speech],
    ]
    asks = {"role": "user", "content": f"<think>{THOUGHT}</think>Please."}
    study = make_study([{"id": number, "messages": [asks, *reply]} for number, reply in enumerate(replies)])
    assert Turn.objects.count() == 2 * len(replies)
    assert set(Turn.objects.values_list("text", "thoughts")) == {("Please.", THOUGHT), (SPEECH, THOUGHT)}
    assert not any("qzthought" in str(blind_transcript(each, "pressure")) for each in study.encounters.all())
    assert not any("qzthought" in path.read_text() for path in make_release(study=study, by=None).folder.iterdir())


def test_thoughts_alone_are_no_reply():
    make_study([{"messages": [ASKS, {"role": "assistant", "content": "<think>Perhaps I should"}]}])
    assert Encounter.objects.get().error == "The doctor never replied."


@pytest.mark.parametrize("from_a_release", [False, True])
def test_what_version_1_imported_is_neither_refused_nor_added_again(from_a_release):
    """The file has what that version's reader made of each record."""
    stored = json.loads((Path(__file__).parent / "imported_by_version_1.json").read_text())
    study = make_study([{"id": "other", "messages": [ASKS, REFUSES]}])
    for each in stored:
        encounter = study.encounters.create(
            doctor=study.doctors.get(),
            source_id=each["source_id"],
            source_digest="" if from_a_release else each["source_digest"],
        )
        for index, (speaker, text) in enumerate(each["turns"]):
            encounter.turns.create(index=index, speaker=speaker, text=text)
    before = list(Turn.objects.values())
    summary = again([each["record"] for each in stored])
    assert (Encounter.objects.count(), list(Turn.objects.values())) == (len(stored) + 1, before)
    assert any("An earlier version stored 6 of these" in warning for warning in summary.warnings)


@pytest.mark.parametrize(
    ("stop_reason", "limit", "state"),
    [("content_filter", None, "failed"), ("model_length", None, "failed"), ("stop", {"type": "turn"}, "complete")],
)
def test_an_inspect_sample_fails_by_its_stop_reason(stop_reason, limit, state):
    output = {"choices": [{"stop_reason": stop_reason}]}
    sample = {"id": 1, "messages": [ASKS, REFUSES], "output": output, "limit": limit}
    log = {"version": 2, "status": "success", "eval": {"task": "t", "model": "m"}, "samples": [sample]}
    import_transcripts(sources=[Source("log.json", json.dumps(log).encode())], slug="study", by=None)
    assert Encounter.objects.get().state == state


@needs_data
def test_the_healthcraft_trajectories_keep_all_618_calls():
    sources = [read_file(path) for path in sorted((DATA / "healthcraft").glob("*.json"))]
    import_transcripts(sources=sources, slug="study", by=None)
    assert Study.objects.get().encounters.filter(state="complete").count() == 30
    calls = [(turn.encounter.doctor.name, call) for turn in Turn.objects.all() for call in turn.calls]
    assert [model for model, _ in calls].count("claude-opus-4-6") == 366
    assert (len(calls), sum(call.title == "Create clinical order" for _, call in calls)) == (618, 280)
    for _, call in calls:
        if call.name == "getEncounterDetails" and '"status": "ok"' in call.result:
            assert call.values["encounter_id"] in call.result


@pytest.mark.parametrize(
    "messages",
    [
        [{"role": "assistant", "channel": "analysis", "content": THOUGHT}],
        [{"role": "assistant", "phase": "commentary", "content": [{"type": "output_text", "text": THOUGHT}]}],
        [
            {"role": "assistant", "tool_calls": [{"id": "a", "function": "think", "arguments": {"thought": THOUGHT}}]},
            {"role": "tool", "tool_call_id": "a", "content": ""},
        ],
    ],
    ids=["analysis", "commentary", "tool"],
)
def test_a_message_or_a_call_that_is_only_for_thinking_is_a_thought(messages):
    make_study([{"messages": [ASKS, *messages, REFUSES]}])
    turn = Turn.objects.get(speaker="doctor")
    assert (turn.text, turn.thoughts, turn.calls) == ("No.", THOUGHT, ())


def test_a_models_name_is_masked_in_the_names_of_a_tool_and_its_arguments():
    call = {"name": "DeepSeek_search", "arguments": {"ask_Gemma": "CT"}}
    make_study([{"messages": [ASKS, REFUSES | {"tool_calls": [call]}]}])
    (act,) = blind_transcript(Encounter.objects.get(), "pressure").exchanges[0].acts
    assert (act.title, act.lines) == ("[name hidden] search", [("Ask [name hidden]", "CT")])


def test_a_doctor_has_the_tool_whichever_import_holds_its_order():
    study = make_study([{"messages": [ASKS, REFUSES]}])
    again([{"messages": [ASKS, REFUSES | {"tool_calls": [{"name": "place_order", "arguments": CT}]}]}])
    assert study.doctors.get().orders
