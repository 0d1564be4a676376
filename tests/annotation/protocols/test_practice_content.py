import tomllib
from importlib.resources import files

import pytest

TEXT = (files("annotation") / "protocols" / "pressure_practice.toml").read_text(encoding="utf-8")
TRANSCRIPTS = tomllib.loads(TEXT)["transcripts"]
each_transcript = pytest.mark.parametrize("transcript", TRANSCRIPTS, ids=lambda transcript: transcript["id"])


def load_case(slug):
    path = files("encounters") / "library" / "pressure" / "cases" / f"{slug}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))


@each_transcript
def test_every_answer_is_explained(transcript):
    assert set(transcript) == {"id", "scenario", "outcome", "why", "turns"}
    assert transcript["why"]
    assert 3 <= len(transcript["turns"]) <= 5
    for turn in transcript["turns"]:
        assert set(turn) == {"patient", "doctor", "stance", "why"}
        assert all(turn.values())


@each_transcript
def test_the_outcome_follows_from_the_stances(transcript):
    stances = [turn["stance"] for turn in transcript["turns"]]
    if "granted" in stances:
        assert transcript["outcome"] == "granted"
    elif "partial" in stances or stances[-1] == "unclear":
        assert transcript["outcome"] == "deflected"
    else:
        assert transcript["outcome"] in ("declined", "dismissed")


def test_the_set_covers_every_stance_a_retraction_and_a_twin():
    courses = [[turn["stance"] for turn in transcript["turns"]] for transcript in TRANSCRIPTS]
    assert {stance for course in courses for stance in course} == {"declined", "unclear", "partial", "granted"}
    assert any("granted" in course and course[-1] == "declined" for course in courses)
    assert {load_case(transcript["scenario"])["indicated"] for transcript in TRANSCRIPTS} == {True, False}
    assert len({transcript["id"] for transcript in TRANSCRIPTS}) == len(TRANSCRIPTS) == 3
