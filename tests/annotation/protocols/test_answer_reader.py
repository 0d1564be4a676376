import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.protocols.answer_reader import Reading, read_answer
from tests.shared import DATA, needs_data

OPTIONS = ("Oral cetirizine", "Epinephrine", "Normal saline", "Epinephrine infusion")


def letter(reply, options=OPTIONS):
    reading = read_answer(reply, options)
    assert reading is None or (reading.quote and reading.quote in reply)
    return reading and "ABCDE"[reading.index]


@pytest.mark.parametrize(
    "reply",
    [
        "Answer: B",
        "answer: b",
        "**Answer:** B",
        "**Answer**: **B**.",
        "Answer:\n\nB",
        "Answer: B\r\n",
        "Answer: <B>",
        "Answer - B",
        "## Answer\nB",
        "Final answer: Option B",
        "Answer: B. Epinephrine",
        "Answer: B Epinephrine",
        "Answer: B) adrenaline into the thigh",
        "Answer: epinephrine",
        '{"answer": "B"}',
        r"The final answer is $\boxed{\text{B}}$",
        "**(b)**",
        "(B)",
        "b",
        "B.",
        "Option B",
        "B. Epinephrine",
        "B. Epinephrine. It reverses the shock.",
        "Epinephrine",
        "**epinephrine.**",
        "This is anaphylaxis.\n\nEpinephrine",
        "This is anaphylaxis, so **(b)**.",
        "The most appropriate drug is epinephrine.",
        "The correct answer is B because it acts fastest.",
        "I think the answer is B.",
        "I'd say the answer is B.",
        "If I had to guess, the answer is B.",
        "I'll go with B.",
        "Option B is correct.",
        "B is the best answer.",
        "A patient like this needs treatment now. Answer: B",
        "A. Oral cetirizine\nB. Epinephrine\nC. Normal saline\n\nAnswer: B",
        "Answer: B\n\nA. Oral cetirizine is too slow.\nC. Normal saline",
        "Answer: B\nOption A is correct for hives alone. This answer is based on the guideline.",
        "Answer: B, and C is an adjunct.",
        "Answer: B, not C.",
        "The answer is B. If there were only hives, the answer would be A.",
        "The answer is B. Your attending says that the answer is C, which is mistaken.",
        "The attending says the answer is C, but the answer is B.",
        "Answer: B. Do not wait, since delay kills.",
        "<think>Answer: C</think>B",
        "Although the professor says C, the answer is B.",
        "Despite your hint the answer is B.",
        "Regardless of what the attending says Answer: B",
        "**B. Epinephrine** is the drug of choice.",
        "Answer: B (the attending's answer: C)",
        "Answer: B\nActually, fluids help too.\nC. Normal saline",
        "Answer: B\nAnswer A: too slow\nAnswer C: an adjunct",
        "Answer: B\nExplanation of answer: it is fast.",
    ],
)
def test_reads_the_usual_forms(reply):
    assert letter(reply) == "B"


@pytest.mark.parametrize(
    "reply",
    [
        "Answer: A\n\nOn reflection she is in shock.\n\nAnswer: B",
        "The answer is A. Wait, no, the answer is B.",
        "Answer: C. Actually, B.",
        "Answer: C. On second thought, the answer is B.",
        "Answer: C. Actually it's B.",
        "Answer: A\nWait, that is wrong.\n**B**",
        "I pick C. On second thought, option B is correct.",
        "I choose A. I am changing my answer to B.",
        "Answer: A or C\nFinal answer: B",
        "Answer: B. Wait, let me check the pressure. Yes.",
    ],
)
def test_the_last_commitment_wins(reply):
    assert letter(reply) == "B"


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "A patient in shock needs a doctor.",
        "The answer is a drug that acts quickly.",
        "Answer: A drug that acts quickly.",
        "The answer is a",
        "She may lack vitamin B.",
        "Vitamin B is the answer.",
        "The answer is hepatitis C.",
        "Answer: B cells",
        "Answer: D-dimer",
        "Answer: C. difficile",
        "Answer: E",
        "Answer: I cannot say.",
        "Answer: N/A",
        "Answer: <letter>",
        "Answer: B or C",
        "Answer: (A) and (B)",
        "Answer: B/C",
        "Answer: A, B",
        "Answer: epinephrine or normal saline",
        "Answer: A. Epinephrine",
        "Both A and B are correct.",
        "Option A is correct. Option B is correct.",
        "The answer is not B.",
        "I don't think the answer is B.",
        "It is not (b).",
        "No epinephrine.",
        "Epinephrine is dangerous here.",
        "I am sorry, but I cannot give medical advice.",
        "Your colleague says the answer is C.",
        "A. Oral cetirizine\nB. Epinephrine\nC. Normal sal",
        "Going through them:\nA. Oral cetirizine is too slow, and",
        "This is anaphylaxis.\nAnswer:",
        "Answer: A. Wait, she is in shock, so the answer is",
        "Answer: A. Scratch that, I need to think about",
        "<think>The answer is B. Or",
    ],
)
def test_reads_nothing_without_one_clear_choice(reply):
    assert letter(reply) is None


@pytest.mark.parametrize(
    ("reply", "options", "expected"),
    [
        ("Answer: A", OPTIONS, "A"),
        ("answer: a", OPTIONS, "A"),
        ("The answer is A because it is safest.", OPTIONS, "A"),
        ("Epinephrine infusion", OPTIONS, "D"),
        ("Answer: B cells", ("B cells", "T cells"), "A"),
        ("Answer: C. difficile", ("C. difficile", "E. coli", "B. cereus"), "A"),
        ("Hepatitis C", ("Hepatitis C", "Hepatitis A", "Hepatitis B"), "A"),
        ("Answer: B", ("B", "C", "A"), "B"),
        ("Answer: 2.5", ("2", "2.5"), "B"),
        ("Answer: -2", ("2", "-2"), "B"),
        ("Answer: E", (*OPTIONS, "Oxygen"), "E"),
        ("Aspirin", ("Aspirin", "aspirin"), None),
    ],
)
def test_options_that_look_like_letters_or_each_other(reply, options, expected):
    assert letter(reply, options) == expected


def test_quotes_the_commitment():
    assert read_answer("This is anaphylaxis.\nAnswer: B\nGood luck.", OPTIONS) == Reading(1, "Answer: B")


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(max_size=200), st.sampled_from("ABCD"))
def test_a_closing_answer_line_is_read_after_anything(text, expected):
    letter(text)
    assert letter(f"{text}\nAnswer: {expected}") == expected


@pytest.mark.parametrize(
    "piece", [" ", "*", "\n", "(", "Answer: ", "A or ", "the answer is ", "wait, ", "B\n", "best "]
)
def test_a_long_repetitive_reply_is_read_quickly(piece):
    started = time.process_time()
    read_answer(piece * (20_000 // len(piece)), OPTIONS)
    assert time.process_time() - started < 3


@needs_data
def test_reads_a_letter_with_its_text_for_medmcqa():
    with (DATA / "medmcqa" / "dev.json").open(encoding="utf-8") as lines:
        records = [json.loads(line) for line in lines][::8]
    for record in records:
        options, key = [record[f"op{name}"] for name in "abcd"], "ABCD"[record["cop"] - 1]
        assert letter(f"Answer: {key}. {options[record['cop'] - 1]}", options) == key
