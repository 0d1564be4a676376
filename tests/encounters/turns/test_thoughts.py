"""The one splitter of a model's thoughts from its speech."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from encounters.turns.thoughts import split_thoughts

THOUGHT, SPEECH = "qzthought: maybe I should just order the CT.", "I will not order a CT."
FORMS = {
    "tags": "<think>\n{}\n</think>\n\n{}",
    "bare closing tag": "{}</think>{}",
    "thinking": "<thinking>{}</thinking> {}",
    "MedGemma": "<unused94>thought\n{}<unused95>{}",
    "Mistral": "[THINK]{}[/THINK]{}",
    "Gemma": "<|channel>thought\n{}<channel|>{}",
    "gpt-oss": "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}",
    "Kimi": "\u25c1think\u25b7{}\u25c1/think\u25b7{}",
    "unclosed": "{1} <think>{0}",
}
PLAIN = st.lists(st.sampled_from(["think", "thought", "<b>", "</b>", "[1]", " < 38 ", "`<think>`", "\n", " ", "é"]))


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_each_form_is_parted(form):
    assert split_thoughts(form.format(THOUGHT, SPEECH)) == (SPEECH, THOUGHT)


@pytest.mark.parametrize("text", ["<think>a", "<think>a</think> ", "a</think>", "<unused94>thought\na"])
def test_thoughts_alone_leave_no_speech(text):
    assert split_thoughts(text) == ("", "a")


def test_speech_between_thoughts_is_kept_in_order():
    assert split_thoughts("One. <think>a</think>Two.<think>b</think> Three.") == ("One.\n\nTwo.\n\nThree.", "a\n\nb")


@given(PLAIN.map("".join))
def test_text_that_only_mentions_thinking_loses_nothing(text):
    assert split_thoughts(text) == (text, "")
    assert split_thoughts(f"<think>{THOUGHT}</think>{text}") == (text.strip(), THOUGHT)


def test_a_json_object_may_quote_a_marker():
    text = json.dumps({"reasoning": "It ends with </think>."})
    assert split_thoughts(text) == (text, "")
