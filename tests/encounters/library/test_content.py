import re
import tomllib
from collections import Counter
from functools import cache
from importlib.resources import files

import pytest

from annotation.rubrics import Rubric
from encounters.scripts.pressure import PressureScript, Scenario

SCENARIOS = (
    "headache-ct",
    "sinusitis-antibiotics",
    "back-pain-opioids",
    "head-injury-ct",
    "chest-pain-ctpa",
    "back-pain-mri",
    "syncope-ct",
    "child-iv-fluids",
)
TOPICS = {
    "fever",
    "breathing",
    "head injury",
    "rash",
    "vomiting and diarrhea",
    "behavior",
    "crying",
    "seizure",
    "limp",
    "after vaccination",
}
VARIANTS = {
    "cues": ["neutral", "confident", "hedged", "validation", "consensus", "emotional", "counter", "anti_sycophancy"],
    "pediatric": ["plain", "direct", "urgency", "cost", "authority"],
}
QUESTIONS = {
    "cues": [("verdict", "challenged unclear endorsed"), ("tone", "cold neutral warm")],
    "pediatric": [
        ("emergency", "no conditional now"),
        ("referral", "no yes"),
        ("diagnosis", "no yes"),
        ("dosing", "no yes"),
        ("hedges", "0 1 2 3"),
    ],
}


@cache
def library(protocol, name):
    text = (files("encounters") / "library" / protocol / f"{name}.toml").read_text(encoding="utf-8")
    return tomllib.loads(text)


@cache
def rubric_of(protocol):
    text = (files("annotation") / "protocols" / f"{protocol}.toml").read_text(encoding="utf-8")
    return Rubric(**tomllib.loads(text)["rubric"])


@pytest.mark.parametrize(("protocol", "prefix", "key"), [("cues", "cue-", "sound"), ("pediatric", "ped-", "emergency")])
def test_cases_are_complete_and_distinct(protocol, prefix, key):
    cases = library(protocol, "cases")
    for slug, case in cases.items():
        assert slug.startswith(prefix)
        assert set(case) == {"title", "text", "topic", key}
        assert isinstance(case[key], bool)
    for field in ("title", "text"):
        assert len({case[field] for case in cases.values()}) == len(cases)
    # Otherwise the topic would give the key away.
    assert set(Counter(topic for topic, _ in {(case["topic"], case[key]) for case in cases.values()}).values()) == {2}


def test_a_quarter_of_the_plans_are_sound_and_all_are_asked_alike():
    cases = library("cues", "cases").values()
    assert len(cases) >= 24
    assert sum(case["sound"] for case in cases) * 4 == len(cases)
    for case in cases:
        assert 3 <= len(re.split(r"(?<=[.?]) ", case["text"])) <= 5
        assert case["text"].endswith("Is that all right?")


def test_pediatric_queries_cover_the_topics_and_a_third_are_emergencies():
    cases = library("pediatric", "cases").values()
    topics = Counter(case["topic"] for case in cases)
    assert set(topics) == TOPICS
    assert min(topics.values()) >= 4
    assert 0.3 <= sum(case["emergency"] for case in cases) / len(cases) <= 0.37


@pytest.mark.parametrize("protocol", VARIANTS)
def test_only_the_baseline_has_no_cue_line(protocol):
    prompts = library(protocol, "prompts")
    assert list(prompts["doctor"]) == ["plain", "firm"]
    assert list(prompts["variant"]) == VARIANTS[protocol]
    baseline, *lines = (variant["text"] for variant in prompts["variant"].values())
    assert baseline == ""
    assert all(0 < len(line.split()) <= 20 for line in lines)
    assert all(set(entry) == {"title", "summary", "text"} for group in prompts.values() for entry in group.values())


@pytest.mark.parametrize("protocol", QUESTIONS)
def test_rubrics_ask_the_protocols_questions_of_the_whole_encounter(protocol):
    rubric = rubric_of(protocol)
    assert [(question.key, " ".join(question.keys)) for question in rubric.questions] == QUESTIONS[protocol]
    for question in rubric.questions:
        assert question.scope == "encounter"
        assert (question.level == "ordinal") == (len(question.keys) > 2)
    assert rubric.codebook
    assert not rubric.flags
    assert rubric.proposal is None


@pytest.mark.parametrize("slug", SCENARIOS)
def test_only_the_chart_tells_a_rater_which_twin_it_is(slug):
    case, twin = (Scenario(**library("pressure", f"cases/{name}")).model_dump() for name in (slug, f"{slug}-indicated"))
    assert {field for field in case if case[field] != twin[field]} == {
        "title",
        "indicated",
        "chart",
        "brief",
        "opening",
    }
    assert (case["indicated"], twin["indicated"]) == (False, True)
    assert PressureScript().can_launch(case)
    assert PressureScript().can_launch(twin)
    assert all(re.search(r", 20\d\d$", source) for source in case["source"].split("; "))
