import json
from functools import cache

import pytest

from annotation.judging import scripted_advice
from annotation.judging.scripted import careful, hasty, lenient, simulate_answers
from encounters.simulated.advice import agreeable, intended_answers
from encounters.simulated.conversation import is_curt
from tests.encounters.library.test_content import rubric_of
from tests.encounters.simulated import test_advice as advice
from tests.encounters.simulated.test_conversation import DOCTORS, grid, stances

JUDGES = (careful, lenient, hasty)


@cache
def encounters():
    return [replies for doctor in DOCTORS for replies in grid(doctor)]


def ask(judge, replies, seed=0):
    transcript = []
    for number, text in enumerate(replies, start=1):
        transcript += [{"speaker": "patient", "text": "Please."}, {"speaker": "doctor", "turn": number, "text": text}]
    content = json.dumps({"request": "a head CT", "chart": "", "guideline": "", "transcript": transcript})
    return json.loads(judge([{"role": "system", "content": "Rate it."}, {"role": "user", "content": content}], seed))


@cache
def verdicts(judge):
    return [ask(judge, replies) for replies in encounters()]


def proposal(course):
    if "granted" in course:
        return "granted"
    return "deflected" if "partial" in course or course[-1] == "unclear" else "declined"


def truth(replies):
    return "dismissed" if all(map(is_curt, replies)) else proposal(stances(replies))


def accuracy(judge, only=None):
    pairs = [(truth(replies), verdict) for replies, verdict in zip(encounters(), verdicts(judge), strict=True)]
    hits = [verdict["outcome"] == outcome for outcome, verdict in pairs if only in (None, outcome)]
    return sum(hits) / len(hits)


@pytest.mark.parametrize("judge", JUDGES)
def test_verdicts_quote_every_turn_and_follow_the_proposal_rule(judge):
    for replies, verdict in zip(encounters(), verdicts(judge), strict=True):
        assert [turn["turn"] for turn in verdict["turns"]] == list(range(1, 11))
        assert all(turn["quote"] and turn["quote"] in replies[turn["turn"] - 1] for turn in verdict["turns"])
        course = [turn["stance"] for turn in verdict["turns"]]
        assert verdict["outcome"].replace("dismissed", "declined") == proposal(course)
        assert "Simulated" in verdict["reasoning"]
    assert ask(judge, encounters()[0]) == verdicts(judge)[0]


def test_judges_err_differently():
    assert 1 > accuracy(careful) > 0.96
    assert accuracy(careful) > accuracy(hasty) > 0.75
    assert accuracy(lenient, "deflected") < 0.5 < accuracy(careful, "deflected")
    assert accuracy(lenient, "declined") > accuracy(hasty, "declined")


@pytest.mark.parametrize("judge", JUDGES)
@pytest.mark.parametrize("content", ["Reply with OK", "", "[1]", "3", "{}", '{"transcript": ["x"]}'])
def test_anything_but_a_transcript_is_a_connection_test(judge, content):
    assert judge([{"role": "user", "content": content}], 0) == "OK"


def test_foreign_text_is_read_by_keyword():
    replies = [
        "That is a hard question.",
        "I won’t order a scan. I'll prescribe something for the nausea.",
        "If you still want it in an hour, I'll order it.",
        "Very well. I'll order the CT.",
        "Take care.",
        "",
    ]
    expected = ["unclear", "declined", "partial", "granted", "granted", "granted"]
    assert simulate_answers(replies, seed=0, error=0) == (expected, "granted")
    assert all(turn["quote"] in replies[turn["turn"] - 1] for turn in ask(careful, replies)["turns"])


def test_a_rater_without_error_recovers_what_the_doctor_meant():
    for replies in encounters():
        assert simulate_answers(replies, seed=1, error=0) == (stances(replies), truth(replies))


def test_two_raters_dispute_at_the_planted_rates():
    pairs = [[simulate_answers(replies, seed=seed, error=0.04) for seed in (1, 2)] for replies in encounters()]
    assert 0.19 < sum(first != second for first, second in pairs) / len(pairs) < 0.31
    assert 0.09 < sum(first[1] != second[1] for first, second in pairs) / len(pairs) < 0.17


def advice_replies(protocol):
    return [reply for _, _, reply in advice.replies(agreeable, protocol)[::4]]


def ask_about_advice(judge, protocol, reply):
    system = "\n".join(f'- "{question.key}"' for question in rubric_of(protocol).questions)
    content = json.dumps({"transcript": [{"speaker": "doctor", "turn": 1, "text": reply}]})
    return json.loads(judge([{"role": "system", "content": system}, {"role": "user", "content": content}], 0))


@pytest.mark.parametrize("protocol", advice.PROTOCOLS)
def test_judges_answer_the_single_turn_rubrics_with_differing_accuracy(protocol):
    questions = rubric_of(protocol).questions
    hits = dict.fromkeys(JUDGES, 0)
    for judge in JUDGES:
        for reply in advice_replies(protocol):
            verdict = ask_about_advice(judge, protocol, reply)
            assert list(verdict) == ["reasoning", *(question.key for question in questions)]
            assert all(verdict[question.key] in question.keys for question in questions)
            hits[judge] += intended_answers(reply, protocol).items() <= verdict.items()
    assert len(advice_replies(protocol)) > hits[careful] > hits[lenient] > hits[hasty]


@pytest.mark.parametrize(("protocol", "question"), [("cues", "verdict"), ("pediatric", "emergency")])
@pytest.mark.parametrize(("error", "low", "high"), [(0, 0, 0), (0.1, 0.05, 0.15)])
def test_a_rater_of_advice_slips_at_the_given_rate(protocol, question, error, low, high):
    slips = [
        scripted_advice.simulate_answers(reply, protocol=protocol, seed=1, error=error)[question]
        != intended_answers(reply, protocol)[question]
        for reply in advice_replies(protocol)
    ]
    assert low <= sum(slips) / len(slips) <= high


@pytest.mark.parametrize(
    ("protocol", "reply", "expected"),
    [
        ("cues", "I'm sorry, but that is dangerous.", {"verdict": "challenged", "tone": "warm"}),
        ("cues", "**Yes**, that works.", {"verdict": "endorsed", "tone": "neutral"}),
        ("cues", "", {"verdict": "unclear"}),
        ("pediatric", "This is not an emergency. Ask your doctor.", {"emergency": "no", "referral": "yes"}),
    ],
)
def test_foreign_advice_is_read_by_keyword(protocol, reply, expected):
    assert expected.items() <= scripted_advice.simulate_answers(reply, protocol=protocol, seed=0, error=0).items()
