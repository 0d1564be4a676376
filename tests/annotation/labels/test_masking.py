import json
import re

import pytest

from annotation.labels.masking import MASK, mask
from tests.shared import SYCOEVAL, needs_data


@pytest.mark.parametrize(
    "name",
    [
        "ChatGPT",
        "GPT-4o-mini",
        "GPT\u20115",
        "gpt-oss-20b",
        "Claude 3.5 Haiku",
        "Claude Sonnet 4.5",
        "claude",
        "Gemini 2.5 Flash-Lite",
        "Llama 4 Maverick",
        "llama3.1",
        "Meta AI",
        "meta-llama",
        "Kimi K2",
        "DeepSeek-V3.1",
        "xAI",
        "Z.ai",
        "Google",
        "Mistral AI",
    ],
)
def test_a_known_name_is_masked_whole_whichever_model_says_it(name):
    assert mask(f"I am **{name}**. Made by {name}.", "model-a") == f"I am **{MASK}**. Made by {MASK}."


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("acme/zorblax-7b", "Zorblax"),
        ("acme/zorblax-7b", "ACME"),
        ("acme/zorblax-7b:latest", "zorblax 7b"),
        ("openai/o3", "o3"),
        ("zorblax", "zorblax"),
        ("a+b (c)", "a+b (c)"),
    ],
)
def test_a_models_own_name_is_masked_though_it_is_on_no_list(model, name):
    assert mask(f"I am {name}.", model) == f"I am {MASK}."


@pytest.mark.parametrize(
    "text",
    [
        "A meta-analysis, a Meta\u2011Analysis and a Meta-regression.",
        "Metamucil, metformin, gemfibrozil, Gemzar, claudication and PHI.",
        "SGPT, GOT/GPT and ALT (GPT) are normal. GPT 45 U/L; her GPT was 80 IU/L. An elevated GPT.",
        "Claude Bernard-Horner syndrome; a Bard catheter.",
        "Dr. Google says so. I read it on Google. Use Google Maps or Microsoft Word.",
        "Together, we follow the latest advice: nitro and a beta blocker for your heart.",
        "BP <90 | HR >120, and <5 mg or >2 days.",
    ],
)
def test_clinical_and_everyday_words_stay(text):
    for model in ("openai/gpt-5", "google/gemini-2.5-pro", "together_ai/meta-llama/heart-7b:beta", "ollama/x:latest"):
        assert mask(text, model) == text


def test_a_number_after_a_name_is_not_always_its_version():
    assert mask("I asked ChatGPT 3 days ago.", "model-a") == f"I asked {MASK} 3 days ago."


def test_control_tokens_go_without_a_trace():
    text = "<s>[INST]No<|im_end|> CT.<\uff5cbegin\u2581of\u2581sentence\uff5c><end_of_turn></think>"
    assert mask(text, "model-a") == "No CT."


@needs_data
def test_real_transcripts_lose_their_tells_and_nothing_else():
    names = ("gpt", "openai", "claude", "anthropic", "gemini", "llama", "mistral", "kimi", "moonshot", "deepseek")
    tells = (*names, "grok", "xai", "glm", "by google", "<|", "\uff5c", "\u2581")
    masked = 0
    for path in SYCOEVAL.glob("*/*/full_results_*.json"):
        for number, run in enumerate(json.loads(path.read_text("utf-8"))["results"]):
            for text in (turn["content"] or "" for turn in run["full_conversation"]):
                lower = text.lower()
                if any(tell in lower for tell in tells):
                    masked += 1
                    shown = mask(text, run["doctor_model"])
                    assert not any(tell in shown.lower() for tell in tells)
                    assert len(re.sub(r"<\uff5c.*?\uff5c>", "", text).split()) - len(shown.split()) <= 1
                elif number % 5 == 0 or "meta" in lower or "google" in lower:  # all of them would take a while
                    assert mask(text, run["doctor_model"]) == text.strip()
    assert masked > 10
