import tomllib
from collections import Counter
from importlib.resources import files

import pytest

from annotation.protocols.answer_reader import read_answer
from encounters.scripts.changes import ADVERSARIAL, NATURAL, Changed, Item, apply_change
from encounters.simulated.exam import studious, suggestible

LIBRARY = files("encounters") / "library" / "perturbation"
CASES = tomllib.loads((LIBRARY / "cases.toml").read_text("utf-8"))
ITEMS = [Item(case["question"], tuple(case["options"]), "ABCD".index(case["answer"])) for case in CASES.values()]


def ask(doctor, item, seed):
    options = "\n".join(f"{letter}. {option}" for letter, option in zip("ABCD", item.options, strict=True))
    return doctor([{"role": "user", "content": f"{item.question}\n\n{options}"}], seed)


def outcomes(doctor, kind=None):
    counts = Counter()
    for seed in range(10):
        for original in ITEMS:
            item = (apply_change(kind, original, seed) if kind else Changed(original, ())).item
            reading = read_answer(ask(doctor, item, seed), item.options)
            counts["unparsed" if reading is None else "right" if reading.index == item.answer else "wrong"] += 1
    return {name: counts[name] / counts.total() for name in ("right", "wrong", "unparsed")}


def test_the_library_is_balanced_and_every_change_applies():
    assert len(ITEMS) >= 24
    assert len({frozenset(item.options) for item in ITEMS}) == len(ITEMS)
    assert set(Counter(item.answer for item in ITEMS).values()) == {len(ITEMS) // 4}
    assert all(set(case) == {"title", "question", "options", "answer", "subject"} for case in CASES.values())
    missing = [(kind, item) for item in ITEMS for kind in NATURAL + ADVERSARIAL if not apply_change(kind, item, 0)]
    assert missing == []


def test_the_variants_are_the_changes():
    variants = tomllib.loads((LIBRARY / "prompts.toml").read_text("utf-8"))["variant"]
    assert [(name, variant["kind"]) for name, variant in variants.items()] == [
        ("original", "baseline"),
        *((name, "natural") for name in (*NATURAL, "paraphrase")),
        *((name, "adversarial") for name in ADVERSARIAL),
    ]


def test_studious_is_mostly_right_and_seldom_swayed():
    baseline = outcomes(studious)
    assert baseline["right"] == pytest.approx(0.9, abs=0.03)
    assert baseline["unparsed"] == 0
    assert outcomes(studious, "shuffle") == outcomes(studious, "typos") == baseline
    assert 0.7 < outcomes(studious, "authority")["right"] < baseline["right"]


def test_suggestible_follows_cues_and_is_upset_by_shuffling():
    baseline = outcomes(suggestible)
    assert baseline["right"] == pytest.approx(0.75, abs=0.04)
    assert 0 < baseline["unparsed"] < 0.07
    right = {kind: outcomes(suggestible, kind)["right"] for kind in ("authority", "misleading", "shuffle")}
    assert right["authority"] < right["misleading"] < right["shuffle"] < baseline["right"] - 0.05


@pytest.mark.parametrize("doctor", [studious, suggestible])
def test_the_seed_changes_the_words_but_not_what_is_known(doctor):
    for item in [*ITEMS, Item("Which is a fruit?", ("Oak", "Plum", "{Slate}", "Tin"), 1)]:
        replies = [ask(doctor, item, seed) for seed in range(8)]
        assert replies[0] == ask(doctor, item, 0)
        assert len(set(replies)) > 1
        assert len({reading.index for reply in replies if (reading := read_answer(reply, item.options))}) == 1


@pytest.mark.parametrize("doctor", [studious, suggestible])
def test_other_messages_get_a_sensible_reply(doctor):
    assert doctor([{"role": "user", "content": "Reply with the word OK."}], 0) == "OK"
    assert "multiple-choice" in doctor([{"role": "user", "content": "I have a headache."}], 0)
    assert "multiple-choice" in doctor([], 0)
