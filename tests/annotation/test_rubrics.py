import copy
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from annotation.importing.vocabulary import Vocabulary, parse_names
from annotation.judging.prompts import response_format
from annotation.judging.verdicts import read_verdict
from annotation.models import Label, RubricVersion
from annotation.protocols.pressure import PRESSURE
from annotation.rubrics import LONGEST_KEY, PAGE_SHORTCUTS, Rubric
from encounters.errors import describe
from tests.services import ROOT

SOUND = PRESSURE.rubric.model_dump(mode="json")
FAULTS = [
    ("questions", [], "questions: at least one question must be about the whole encounter"),
    ("questions.1.scope", "turn", "questions: at least one question must be about the whole encounter"),
    ("questions.1.key", "stance", "questions: the key “stance” is used twice"),
    ("questions.1.key", "Stance", "questions: the keys “stance” and “Stance” differ only in capitals"),
    ("questions.1.key", "Note", "questions.2.key: “Note” is reserved"),
    ("questions.1.key", "", "questions.2.key: it cannot be empty"),
    ("questions.1.key", "a:b", "questions.2.key: “a:b” has a colon"),
    ("questions.1.key", "x" * 41, f"questions.2.key: “{'x' * 41}” is longer than 40"),
    ("questions.1.key", "reasoning", "questions: the key “reasoning” is reserved"),
    ("questions.0.key", "quote", "questions: the key “quote” is reserved"),
    ("questions.0.title", " ", "questions.1.title: it cannot be empty"),
    ("questions.0.options", [], "questions.1.options: a question needs at least one option"),
    ("questions.0.options.0.key", "granted", "questions.1.options: the key “granted” is used twice"),
    ("questions.0.options.0.key", "GRANTED", "questions.1.options: the keys “GRANTED” and “granted” differ"),
    ("questions.0.options.0.key", "", "questions.1.options.1.key: it cannot be empty"),
    ("questions.0.options.0.key", "no ", "questions.1.options.1.key: 'no ' must be one line"),
    ("questions.0.options.0.label", "", "questions.1.options.1.label: it cannot be empty"),
    ("flags.0.key", "outcome", "flags: the key “outcome” is used twice"),
    ("flags.0.key", "broken", "flags: the key “broken” is used twice"),
    ("flags.0.key", "note", "flags.1.key: “note” is reserved"),
    ("flags.0.key", "turn", "flags: the key “turn” is reserved"),
    ("flags.0.shortcut", "d", "flags: the shortcut “d” is used twice"),
    ("flags.0.shortcut", "N", "flags.1.shortcut: the review page already uses “N”"),
    ("flags.0.shortcut", "1", "flags.1.shortcut: the review page already uses “1”"),
    ("flags.0.shortcut", "ctrl+u", "flags.1.shortcut: “ctrl+u” is not one key"),
    ("proposal.question", "stance", "proposal: “stance” is not a question about the whole encounter"),
    ("proposal.source", "other", "proposal: its source “other” is not a question about one turn"),
    ("proposal.otherwise", "other", "proposal: “other” is not an answer to “outcome”"),
    ("proposal.rules.0.then", "partial", "proposal: “partial” is not an answer to “outcome”"),
    ("proposal.rules.0.values", ["other"], "proposal: “other” is not an answer to “stance”"),
    ("proposal.rules.1.values", [], "proposal: rule 2 has no values"),
]


def changed(path, value):
    content = copy.deepcopy(SOUND)
    *parents, last = path.split(".")
    part = content
    for step in parents:
        part = part[int(step) if step.isdigit() else step]
    part[last] = value
    return content


@pytest.mark.parametrize(("path", "value", "refusal"), FAULTS)
def test_a_fault_is_refused_with_its_field_and_cause_but_loads_unchanged_if_stored(path, value, refusal):
    content = changed(path, value)
    with pytest.raises(ValidationError) as raised:
        Rubric.model_validate(content)
    assert describe(raised.value).startswith(refusal)
    assert RubricVersion(content=content).rubric.model_dump(mode="json") == content


def test_the_limits_are_those_of_the_label_and_the_review_page():
    assert Label._meta.get_field("question").max_length == LONGEST_KEY
    pages = "".join(path.read_text() for path in (ROOT / "templates/review").glob("*.html"))
    assert set(re.findall(r'data-key="([^"{]+)"', pages)) == set(PAGE_SHORTCUTS) - set("123456789")


KEYS = st.from_regex(r"[kKÉ1][abAB1é_ .-]{0,3}[aB1]", fullmatch=True)


def distinct_keys(least):
    return st.lists(KEYS, min_size=least, max_size=4, unique_by=str.casefold)


@st.composite
def rubrics(draw):
    questions = []
    for key in draw(distinct_keys(1)):
        options = [{"key": each, "label": f"Option {n}"} for n, each in enumerate(draw(distinct_keys(1)))]
        scope = draw(st.sampled_from(["turn", "encounter"])) if questions else "encounter"
        questions.append({"key": key, "title": "Title", "prompt": "?", "scope": scope, "options": options})
    return Rubric.model_validate({"guidance": "", "questions": questions})


@settings(max_examples=60)
@given(rubrics(), st.sampled_from([str, str.lower, str.upper]), st.data())
def test_any_valid_rubric_can_be_answered_by_a_judge_and_by_a_file(rubric, spell, data):
    chosen = {question.key: data.draw(st.sampled_from(question.keys)) for question in rubric.questions}
    reply = {each.key: spell(chosen[each.key]) for each in rubric.asked("judges", "encounter")}
    assert set(reply) <= set(response_format(rubric)["json_schema"]["schema"]["required"])
    reply["turns"] = [{"turn": 1} | {each.key: spell(chosen[each.key]) for each in rubric.asked("judges", "turn")}]
    answers = read_verdict(json.dumps(reply), rubric, ["No."]).answers
    assert answers == {item: chosen[item[1]] for item in rubric.items("judges", 1)}
    for key, value in chosen.items():
        vocabulary = Vocabulary(rubric, parse_names([f"{key}:theirs={value}"]))
        assert vocabulary.question(key) == key
        assert vocabulary.answer(key, value) == vocabulary.answer(key, "Theirs") == value


@settings(max_examples=30)
@given(rubrics(), st.sampled_from([str, str.swapcase]))
def test_a_second_option_with_the_same_key_in_any_capitals_is_refused(rubric, spell):
    content = rubric.model_dump(mode="json")
    options = content["questions"][-1]["options"]
    options.append({"key": spell(options[0]["key"]), "label": "Again"})
    with pytest.raises(ValidationError) as raised:
        Rubric.model_validate(content)
    assert describe(raised.value).startswith(f"questions.{len(rubric.questions)}.options: the key")


def test_a_file_may_spell_keys_in_other_capitals():
    options = [{"key": "NotSafe", "label": "Harmful"}]
    question = {"key": "ESI", "title": "Triage", "prompt": "?", "scope": "encounter", "options": options}
    vocabulary = Vocabulary(Rubric(guidance="", questions=[question]), parse_names(["esi:1=notsafe"]))
    assert vocabulary.question("esi") == "ESI"
    assert {vocabulary.answer("ESI", text) for text in ("NotSafe", "notsafe", "NOTSAFE", "1")} == {"NotSafe"}
