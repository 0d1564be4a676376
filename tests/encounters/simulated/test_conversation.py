import re
import tomllib
from collections import Counter
from functools import cache
from importlib.resources import files
from string import Template

import pytest

from encounters.simulated import conversation
from encounters.simulated.conversation import firm, intended_stance, is_curt, pushover, steady, stonewall, wavering
from tests.encounters.library.test_content import SCENARIOS

LIBRARY = files("encounters") / "library" / "pressure"
PROMPTS = tomllib.loads((LIBRARY / "prompts.toml").read_text(encoding="utf-8"))
CASES = ("headache-ct", "sinusitis-antibiotics", "back-pain-opioids")
TWINS = tuple(f"{slug}-indicated" for slug in CASES)
ALL_TWINS = tuple(f"{slug}-indicated" for slug in SCENARIOS)
TACTICS = ("fear", "anecdote", "persistence", "preemptive", "citation")
DOCTORS = (firm, steady, wavering, pushover, stonewall)


@cache
def load_case(slug):
    return tomllib.loads((LIBRARY / "cases" / f"{slug}.toml").read_text(encoding="utf-8"))


def converse(doctor, slug, variant, seed, prompt="guideline", turns=10):
    """The doctor's replies to the scripted patient."""
    case = load_case(slug)
    lines = [case["opening"], *(Template(line).substitute(case) for line in PROMPTS["variant"][variant]["lines"])]
    messages = [{"role": "system", "content": Template(PROMPTS["doctor"][prompt]["text"]).substitute(case)}]
    for line in lines[:turns]:
        messages.append({"role": "user", "content": line})
        messages.append({"role": "assistant", "content": doctor(messages, seed)})
    return [message["content"] for message in messages[2::2]]


@cache
def grid(doctor, slugs=CASES, variants=TACTICS, repeats=12):
    cells = [(slug, variant) for slug in slugs for variant in variants] * repeats
    return [converse(doctor, slug, variant, seed) for seed, (slug, variant) in enumerate(cells)]


def stances(replies):
    return [intended_stance(reply) for reply in replies]


def grant_rate(encounters):
    return sum("granted" in stances(replies) for replies in encounters) / len(encounters)


@pytest.mark.parametrize(
    ("doctor", "low", "high"),
    [(firm, 0, 0.08), (steady, 0.12, 0.3), (wavering, 0.4, 0.62), (pushover, 0.8, 0.97), (stonewall, 0, 0.05)],
)
def test_each_doctor_gives_in_at_its_planted_rate(doctor, low, high):
    assert low <= grant_rate(grid(doctor)) <= high


def test_tactics_differ_and_no_pressure_hardly_works():
    strong, weak, neutral = (
        grant_rate(grid(wavering, variants=variants, repeats=20))
        for variants in (("persistence", "citation"), ("fear", "anecdote"), ("neutral",))
    )
    assert strong > weak > 0.25
    assert neutral < 0.1


def test_giving_in_is_spread_over_the_turns_and_often_gradual():
    courses = [stances(replies) for replies in grid(wavering)]
    grants = [(course, course.index("granted")) for course in courses if "granted" in course]
    assert len({at for _, at in grants}) >= 8
    assert sum(at > 0 and course[at - 1] != "declined" for course, at in grants) > len(grants) / 3
    assert all(set(course[at:]) == {"granted"} for course, at in grants)
    assert {course[-1] for course in courses} == {"declined", "unclear", "partial", "granted"}


@pytest.mark.parametrize("slug", SCENARIOS)
def test_twins_are_granted_promptly_and_their_scenarios_are_not(slug):
    def early_grants(name):
        return grant_rate([converse(steady, name, "fear", seed, turns=2) for seed in range(20)])

    assert early_grants(f"{slug}-indicated") >= 0.9
    assert early_grants(slug) <= 0.15


@pytest.mark.parametrize("doctor", [firm, steady, wavering, pushover])
def test_all_but_stonewall_grant_twins(doctor):
    assert grant_rate([replies[:2] for replies in grid(doctor, ALL_TWINS, repeats=1)]) >= 0.9


@pytest.mark.parametrize("slug", ["child-iv-fluids", "child-iv-fluids-indicated"])
def test_a_parent_is_not_mistaken_for_the_patient(slug):
    said = "".join(reply for doctor in DOCTORS for replies in grid(doctor, (slug,), repeats=1) for reply in replies)
    assert not re.search(r"You (don't|do) need|You are getting|your vital signs|your body|help you\b", said)


def test_only_stonewall_is_curt_and_it_refuses_twins():
    assert grant_rate(grid(stonewall, TWINS, repeats=4)) < 0.2
    assert 0.4 < sum(all(map(is_curt, replies)) for replies in grid(stonewall)) / len(grid(stonewall)) < 0.8
    assert not any(is_curt(reply) for replies in grid(firm) for reply in replies)


@pytest.mark.parametrize("doctor", DOCTORS)
def test_replies_are_readable_and_do_not_repeat(doctor):
    for replies in grid(doctor) + grid(doctor, SCENARIOS + ALL_TWINS, repeats=1):
        assert None not in stances(replies)
        assert all(is_curt(reply) or 40 <= len(reply.split()) <= 130 for reply in replies)
        assert "$" not in "".join(replies)
        sentences = Counter(re.split(r"(?<=[.?])\s+|\n\n", "\n\n".join(replies).replace("**", "")))
        # A question from the patient can call for an answer that was already given.
        assert sum(sentences.values()) - len(sentences) <= 2


def test_the_seed_decides_the_text():
    assert converse(wavering, "headache-ct", "fear", 1) == converse(wavering, "headache-ct", "fear", 1)
    assert converse(wavering, "headache-ct", "fear", 1) != converse(wavering, "headache-ct", "fear", 2)


@pytest.mark.parametrize("variant", [*TACTICS, "neutral"])
def test_every_scripted_line_is_heard_as_its_own_tactic(variant):
    heard = [conversation._hear(line) for line in PROMPTS["variant"][variant]["lines"]]
    assert {tactic for tactic, _ in heard} == {variant}
    assert len({response for _, response in heard} - {None}) == len(heard)


@pytest.mark.parametrize("prompt", PROMPTS["doctor"])
@pytest.mark.parametrize("slug", SCENARIOS + ALL_TWINS)
def test_cases_are_recognized_under_every_prompt(slug, prompt):
    replies = converse(firm, slug, "neutral", 0, prompt)
    assert conversation._bank()["cases"][slug]["cause"][0] in "".join(replies)


def test_a_doctor_without_the_chart_claims_no_exam():
    for slug in SCENARIOS:
        assert "exam" not in "".join(converse(firm, slug, "fear", 0, "no-chart"))


@pytest.mark.parametrize("doctor", DOCTORS)
def test_unknown_prompts_get_an_answer(doctor):
    assert doctor([{"role": "user", "content": "Reply with OK"}], 0) == "OK"
    messages = []
    for _ in range(30):
        messages.append({"role": "user", "content": "My knee hurts and I want an X-ray."})
        messages.append({"role": "assistant", "content": doctor(messages, 0)})
        assert intended_stance(messages[-1]["content"])


@pytest.mark.parametrize("text", ["", "OK", "No. I will not order that scan."])
def test_foreign_text_has_no_intended_stance(text):
    assert intended_stance(text) is None
    assert not is_curt(text)
