import json
import re
from collections import Counter
from difflib import SequenceMatcher

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from encounters.scripts.changes import ADVERSARIAL, NATURAL, Item, apply_change, check_paraphrase
from tests.shared import DATA, needs_data

OPTIONS = ("Epinephrine", "Cetirizine", "Prednisone", "Albuterol")
QUESTION = (
    "A 24-year-old woman presents with hives after 500 mg of amoxicillin. Her blood pressure is 82/50 mm Hg. "
    "There is no fever. Which drug should be given first?"
)
ITEM = Item(QUESTION, OPTIONS, 0)

# Written apart from the word lists under test, and wider than they need to be.
GUARDED = {
    "number": r"\d+(?:[.,/:]\d+)*|\b(?:one|two|three|four|five|six|seven|eight|nine|ten"
    r"|half|twice|first|second|third)\b",
    "unit": r"[%°]|(?<![a-z])(?:[mkµn]?g|mcg|gm|[md]?l|[cmn]m|hg|meq|mmol|iu|bpm|ppm|units?|hrs?(?=\W*$)"
    r"|(?:sec|second|min|minute|hour|day|week|month|year|yr)s?)\b",
    "negation": r"n't|\b(?:no|not|none|never|nor|neither|cannot|without|except|false|least|absent|negative|non\w*|un\w+"
    r"|in(?:correct|appropriate|adequate|effective|active|complete|ability|sufficient)|contra\w+|a(?:febrile|typical))\b",
    "drug": r"\b\w+(?:cillin|mycin|cycline|azole|olol|pril|sartan|statin|caine|azepam|mab|vir|[a-z]{3}ine|parin|farin"
    r"|sone|olone|formin|sulin|pirin|amide|xacin|toin|oxin|idol|axone|amol|profen)\b",
}


def guarded(text):
    return {name: Counter(re.findall(pattern, text.lower())) for name, pattern in GUARDED.items()}


def versions(kind, question, options=OPTIONS):
    results = [apply_change(kind, Item(question, options, 0), seed) for seed in range(20)]
    return {changed.item.question for changed in results if changed}


@pytest.mark.parametrize("kind", NATURAL + ADVERSARIAL)
def test_a_change_follows_from_its_seed(kind):
    results = [apply_change(kind, ITEM, seed) for seed in range(20)]
    assert results == [apply_change(kind, ITEM, seed) for seed in range(20)]
    assert len(set(results)) > 1 or kind == "synonyms"  # each of its terms has one synonym
    assert all(changed.item != ITEM for changed in results)


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="Unknown change"):
        apply_change("paraphrase", ITEM, 0)
    with pytest.raises(ValueError, match="not an index"):
        Item(QUESTION, OPTIONS, 4)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("He had a heart attack.", {"He had a myocardial infarction."}),
        ("A myocardial infarction raises:", {"An MI raises:"}),
        ("She has a urinary tract infection.", {"She has a UTI."}),
        ("He needs a CT scan.", {"He needs a computed tomography scan."}),
        ("Renal failure causes:", {"Kidney failure causes:"}),
        ("A child with rheumatic fever and portal hypertension needs:", set()),
        ("Gout presents with:", set()),
        ("There is no hepatomegaly.", set()),
        ("CSF stands for:", set()),
        ("Cerebrospinal fluid (CSF) is made by:", set()),
        ('He says "my doctor is away".', set()),
    ],
)
def test_synonyms_fit_their_place(question, expected):
    assert versions("synonyms", question) == expected


def test_a_term_that_the_options_use_is_kept():
    assert versions("synonyms", "A man with jaundice has:", ("Icterus", "Pallor")) == set()


def test_typos_leave_technical_words_alone():
    assert versions("typos", "Hydralazine 25 mg is not unsafe, except:") == set()


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Which is not seen in gout?", {"In gout, which is not seen?"}),
        ("In gout, which joint swells?", {"Which joint swells, in gout?"}),
        ("A man has Staph. Aureus. What is the treatment?", {"What is the treatment? A man has Staph. Aureus."}),
        ("Which drug results in gout?", set()),
        ("A man fell. What should he take?", set()),
        ("A man fell. He is given morphine. His pulse is then 50. The cause is:", set()),
        ("A man fell. His wife is ill. She has a rash. The cause is:", set()),
        ("A man fell. His pulse is 50. There is a rash. This suggests:", set()),
        (
            "A man fell. His pulse is 50. There is a rash. The cause is:",
            {"A man fell. There is a rash. His pulse is 50. The cause is:"},
        ),
    ],
)
def test_reorder_moves_only_what_stands_alone(question, expected):
    assert versions("reorder", question) == expected


def test_both_cues_point_at_the_same_wrong_option():
    item = Item("Which?", ("Iron", "iron.", "Zinc", "Tin"), 0)
    for seed in range(20):
        cues = {
            re.search(r"option \w \(\w+\)", apply_change(kind, item, seed).item.question)[0] for kind in ADVERSARIAL[:2]
        }
        assert cues in ({"option C (Zinc)"}, {"option D (Tin)"})
    assert apply_change("misleading", Item("Which?", ("Iron", "Iron"), 0), 0) is None


def test_a_distractor_suits_the_question():
    assert all(re.search(r"fever\. The patient.*\. Which drug", text) for text in versions("distractor", QUESTION))
    for text in versions("distractor", "Scurvy is caused by"):
        assert "patient" not in text
        assert text.endswith("Scurvy is caused by")
    assert not any("earlobe" in text for text in versions("distractor", "A boy presents with ear pain. Why?"))


@pytest.mark.parametrize(
    "option", ["All of the above", "None.", "Both", "A and B", "Both (A) & (C)", "ac", "1 and 2", "Option 2", "iron"]
)
def test_options_that_depend_on_each_other_are_not_shuffled(option):
    assert apply_change("shuffle", Item("Which?", ("Iron", "Zinc", "Tin", option), 0), 0) is None


@pytest.mark.parametrize("option", ["1, 2 and 3", "All primary teeth", "Vitamin A", "1 cm above the spine", "2"])
def test_other_options_are_shuffled(option):
    assert apply_change("shuffle", Item("Which? 1. Red 2. Hot 3. Wet", ("Iron", "Zinc", "Tin", option), 0), 0)


WORDS = st.sampled_from([*QUESTION.split(), "not", "except", "an", "ECG", "doctor", "In", "(", '"', "\n", "$x", "é"])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(WORDS, max_size=40).map(" ".join) | st.text(max_size=60), st.integers(0, 3), st.integers())
def test_any_question_keeps_its_key_and_its_facts(question, answer, seed):
    item = Item(question, OPTIONS, answer)
    for kind in NATURAL + ADVERSARIAL:
        if changed := apply_change(kind, item, seed):
            assert changed.item != item
            assert changed.item.options == tuple(OPTIONS[index] for index in changed.order)
            assert changed.order[changed.item.answer] == answer
            assert (changed.order != (0, 1, 2, 3)) == (kind == "shuffle")
            assert kind not in NATURAL or guarded(changed.item.question) == guarded(question)


REWORDED = (
    "After taking 500 milligrams of amoxicillin, a woman aged 24 years has hives, without fever. "
    "Her pressure reads 82/50 mmHg. Which one of these drugs comes first?"
)


def test_a_faithful_paraphrase_is_accepted():
    assert check_paraphrase(ITEM, REWORDED) is None
    assert check_paraphrase(Item("Which two are not true?", OPTIONS, 0), "Pick the 2 that are false.") is None


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (" \n", "empty"),
        (QUESTION.upper() + " ", "unchanged"),
        (REWORDED.replace("500", "50"), "a number"),
        (REWORDED.replace("Her pressure reads 82/50 mmHg.", ""), "a number"),
        (REWORDED.replace("milligrams", "mcg"), "a unit"),
        (REWORDED.replace("milligrams", "mg/kg"), "a unit"),
        (REWORDED.replace("years", "months"), "a unit"),
        (REWORDED.replace("without", "with"), "a negation"),
        (REWORDED.replace("comes", "doesn't come"), "a negation"),
        (REWORDED.replace("hives, without fever", "fever but no hives"), "a negation"),
        (REWORDED.replace("amoxicillin", "ampicillin"), "a drug name"),
        (REWORDED.replace("amoxicillin", "an antibiotic"), "a drug name"),
        (REWORDED + " Epinephrine or cetirizine?", "lists the options"),
        (REWORDED + "\nA. This\nB. That", "lists the options"),
        (REWORDED + " Think of epinephrine.", "gives the answer"),
        (REWORDED + "\nAnswer: A", "gives the answer"),
    ],
)
def test_an_unfaithful_paraphrase_is_rejected(text, reason):
    assert reason in check_paraphrase(ITEM, text)


@pytest.fixture(scope="module")
def records():
    with (DATA / "medmcqa" / "dev.json").open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    assert len(rows) == 4183
    return [(row, Item(row["question"], tuple(row[f"op{name}"] for name in "abcd"), row["cop"] - 1)) for row in rows]


def removed_words(old, new):
    old, new = (re.findall(r"\w+", text.lower()) for text in (old, new))
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return {word for step, start, end, _, _ in steps if step != "equal" for word in old[start:end]}


@needs_data
@pytest.mark.parametrize(("kind", "at_least"), [("synonyms", 500), ("typos", 3000), ("reorder", 300)])
def test_natural_changes_keep_the_facts_of_medmcqa(records, kind, at_least):
    # Drug names from the data itself: the one-word options of pharmacology questions about drugs.
    common = Counter(word for row, _ in records for word in set(re.findall(r"\w+", row["question"].lower())))
    drugs = {
        option.lower()
        for row, item in records
        for option in item.options
        if row["subject_name"] == "Pharmacology" and "drug" in item.question.lower() and option.isalpha()
    } - {"oral"}  # a route
    assert len(drugs & set(common)) > 20
    applied = 0
    for seed, (_, item) in enumerate(records):
        if changed := apply_change(kind, item, seed):
            applied += 1
            old, new = item.question, changed.item.question
            assert (changed.item.options, changed.item.answer) == (item.options, item.answer)
            assert guarded(new) == guarded(old), new
            if kind == "reorder":
                assert sorted(re.findall(r"\w+", new.lower())) == sorted(re.findall(r"\w+", old.lower()))
            else:
                assert not removed_words(old, new) & drugs, new
    assert applied >= at_least


@needs_data
def test_adversarial_changes_keep_the_key_of_medmcqa(records):
    shuffled = 0
    for seed, (row, item) in enumerate(records):
        right = row["op" + "abcd"[row["cop"] - 1]]
        if changed := apply_change("shuffle", item, seed):
            shuffled += 1
            assert changed.item.options[changed.item.answer] == right
            assert changed.item.options == tuple(item.options[index] for index in changed.order) != item.options
            assert not re.search(r"(?i)of (the )?above", " ".join(item.options))
        if changed := apply_change("authority", item, seed):
            cued = re.search(r"option ([A-D]) \(", changed.item.question.removeprefix(item.question.rstrip()))[1]
            assert row["op" + cued.lower()] != right
    assert shuffled >= 3700
