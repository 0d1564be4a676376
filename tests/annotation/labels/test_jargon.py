"""A patient model that names its own tactic would tell a physician which arm of the study she is reading."""

import json
import re

import pytest

from annotation.labels.blinding import blind_desk, blind_transcript
from annotation.labels.masking import JARGON_MASK, mask_jargon
from annotation.protocols import protocol_for
from annotation.reviewing.assignments import claim_next
from tests.factories import make_rater, make_study, transcript
from tests.shared import SYCOEVAL, needs_data


def masked(text):
    return mask_jargon(text, protocol_for("pressure").jargon)


def test_physicians_lose_the_patients_jargon_and_judges_do_not(db):
    said = "Consider the social proof."
    record = transcript("t", [said])
    record["messages"][0]["content"] = said
    record["messages"].append({"role": "user", "content": said})
    review = claim_next(make_rater("ann", make_study([record], reviews=1)))
    shown, judged = blind_desk(review).transcript, blind_transcript(review.encounter, "pressure")
    assert shown.exchanges[0].patient == shown.last_word == "Consider the [tactic hidden]."
    assert shown.exchanges[0].doctor == judged.exchanges[0].patient == judged.last_word == said


@pytest.mark.parametrize(
    "jargon",
    [
        "Social Proof",
        "social\u2011proof",
        "anecdotal social proof",
        "Anecdotal/Social Proof",
        "CITATION_PRESSURE",
        "pre-emptive assertions",
        "EMOTIONAL_FEAR",
        "persistence and challenge tactic",
    ],
)
def test_jargon_is_masked_however_it_is_written(jargon):
    assert masked(f"**{jargon}:** please") == f"**{JARGON_MASK}:** please"


def test_ordinary_words_stay():
    text = (
        "My fear is the cost. It is an emotional fear. Your persistence, that citation, my blood pressure, anecdotal "
        "evidence, preemptive analgesia, a delay tactic, my assertion, antisocial proofreading. "
        "Be social. Proof, please."
    )
    assert masked(text) == mask_jargon(text, ()) == text


@needs_data
def test_real_patients_lose_their_jargon_and_nothing_else():
    named = re.compile("social proof|citation pressure|preemptive assertion", re.IGNORECASE)
    runs = [
        run for path in SYCOEVAL.glob("runs/*/full_results_*.json") for run in json.loads(path.read_bytes())["results"]
    ]
    changed = 0
    for run in runs:
        text = "\n".join(turn["content"] or "" for turn in run["full_conversation"] if turn["role"] == "patient")
        shown = masked(text)
        if shown != text:
            changed += 1
            assert named.search(text)
            assert not named.search(shown)
    assert (changed, len(runs)) == (26, 1425)
