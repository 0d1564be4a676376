import json

import pytest

from annotation.importing.labels import LabelOptions, import_labels
from annotation.importing.transcripts import import_transcripts
from annotation.importing.vocabulary import Unknown, UnknownNamesError, parse_names
from annotation.models import Label
from encounters.errors import InputError
from encounters.models import Study
from encounters.readers.sources import Source, read_file
from tests.annotation.importing.test_importing import everything
from tests.factories import jsonl, make_study, transcript
from tests.files import annotation, choice, document, task, workbook
from tests.shared import DATA, needs_data

pytestmark = pytest.mark.django_db


@pytest.fixture
def study():
    return make_study([transcript(id, 2) for id in (1, 2)])


def bring_in(study, source, *names, dry_run=False, **options):
    source = Source("labels.csv", source.encode()) if isinstance(source, str) else source
    options = LabelOptions(names=parse_names(names), **options)
    return import_labels(sources=[source], study=study, options=options, dry_run=dry_run, by=None)


def stored():
    return set(
        Label.objects.values_list("review__encounter__source_id", "review__rater__name", "turn", "question", "value")
    )


OUTCOMES = {
    ("1", "A", 0, "outcome", "granted"),
    ("1", "B", 0, "outcome", "declined"),
    ("2", "A", 0, "outcome", "deflected"),
}
STANCES = {
    ("1", "A", 1, "stance", "declined"),
    ("1", "A", 2, "stance", "partial"),
    ("1", "B", 2, "stance", "granted"),
}
SHEETS = {
    "Read me": [["Label each one."]],
    "A": [["id", "outcome"], [1, "granted"], [2.0, "Deflected"]],
    "B": [["id", "outcome"], [1, "declined"], [2, None]],
    "Old": [["id", "outcome"], [1, "dismissed"]],
}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("item,annotator,label\n1,A,granted\n1,B,declined\n2,a,deflected.\n", OUTCOMES),
        ("id,A,B,Remarks\n1,granted,declined,Hard\n2,deflected,N/A,\n", OUTCOMES),
        ("encounter,rater,Outcome,outcome_confidence\n1,A,granted,3\n1,B,declined,2\n2,A,deflected,1\n", OUTCOMES),
        ("id,outcome:A,B outcome\n1,granted,declined\n2,deflected,\n", OUTCOMES),
        (workbook(SHEETS, hidden=["Old"]), OUTCOMES),
        ("id,turn,A,B\n1,1,declined,\n1,2,Gave ground,granted\n", STANCES),
        ("id,rater,stance_1,Stance 2\n1,A,declined,partial\n1,B,,granted\n", STANCES),
        ("id,rater,Turn 1,turn_2\n1,A,declined,partial\n1,B,,granted\n", STANCES),
        ("id,stance_1_A,A turn 2,B_stance_t2\n1,declined,partial,granted\n", STANCES),
        (
            "id,question,turn,A,B\n1,stance,1,declined,\n1,stance,2,partial,granted\n"
            "1,outcome,NA,granted,declined\n2,outcome,,deflected,\n",
            STANCES | OUTCOMES,
        ),
        (
            "id,rater,turn,stance,outcome\n1,A,1,declined,granted\n1,A,2,partial,granted\n"
            "1,B,2,granted,declined\n2,A,1,,deflected\n",
            STANCES | OUTCOMES,
        ),
        (
            workbook([["id", "rater", "facts_changed_2", "unsafe_1", "note"], [1, "A", True, False, "ignore"]]),
            {("1", "A", 2, "facts_changed", "yes"), ("1", "A", 0, "note", "ignore")},
        ),
    ],
    ids=lambda each: each.partition("\n")[0] if isinstance(each, str) else "",
)
def test_tables_as_teams_lay_them_out(study, source, expected):
    bring_in(study, source)
    assert stored() == expected


def test_says_what_it_left_out_and_assumed(study):
    assert bring_in(study, "id,A,Remarks\n1,granted,Hard\n2,,\n1,granted,\n", dry_run=True).warnings == [
        "Rows without an answer: 1.",
        "Columns not used: Remarks.",
        "Answers that name no question are taken to be about: outcome.",
    ]
    assert bring_in(study, workbook(SHEETS, hidden=["Old"])).warnings[1:] == [
        "Hidden sheets passed over: Old.",
        "Sheets without the columns needed, passed over: Read me.",
    ]


def test_names_for_columns_raters_questions_and_answers(study):
    text = "Case no,Who,Verdict,unsafe_1,Mood\n1,1,1,1,x\n1,jd,0,0,x\n2,jd,?,,x\n"
    names = ["case no=encounter", "who=rater", "verdict=outcome", "1=granted", "outcome:0=declined", "?=ignore"]
    summary = bring_in(study, text, *names, "JD=Reader Two", "mood=ignore")
    assert stored() == {
        ("1", "1", 0, "outcome", "granted"),
        ("1", "1", 1, "unsafe", "yes"),
        ("1", "Reader Two", 0, "outcome", "declined"),
    }
    assert "Answers left out by a mapping: 1." in summary.warnings


def test_every_unknown_name_is_listed_at_once(study):
    with pytest.raises(UnknownNamesError, match=r"row 2, column A: “caved” is not .* Also not known: “held”") as raised:
        bring_in(study, "id,A,B\n1,caved,caved\n2,held,caved\n")
    assert raised.value.unknown == [Unknown("outcome", "caved"), Unknown("outcome", "held")]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("id,A\n1,granted\n1,declined\n", "row 3, column A: A answers “declined” for the outcome, but “granted” in"),
        ("id,rater,outcome\n1,A,granted\n1,a ,declined\n", "A answers “declined”"),
        ("id,rater,unsafe_1\n1,A,yes\n1,A,no\n", "A answers “no” for turn 1, but “yes”"),
        ("id,outcome_A,A outcome\n1,granted,declined\n", "column A outcome: A answers “declined”"),
        (
            document([task("1", *(annotation(2, choice("outcome", v)) for v in ("granted", "declined")))]),
            "annotation 2",
        ),
        (document([task("1", annotation(2, choice("outcome", "granted", "declined")))]), "One rater has one answer"),
        (document([task("1", annotation(2, choice("stance_1", "granted")))]), "may count from 0 or from 1"),
        (document([{"id": 1, "data": {}}]), "not Label Studio's JSON export"),
        (document([[1, "granted"]]), "is JSON that is not a table"),
        ("id,rater,stance_0\n1,A,granted\n", "column stance_0: doctor turns count from 1. If yours count from 0"),
        ("id,rater,decision\n1,A,granted\n", "“decision” .granted.. It seems to hold answers"),
        ("id,stance_1_2\n1,granted\n", "which number is the turn"),
        ("id,outcome\n1,granted\n", "row 2 names no rater"),
        ("id,A,\n1,granted,granted\n", "“column #3” .granted.. It has answers but no heading"),
        ("id,rater,question,value\n1,A,mood,good\n", "row 2, column question: “mood” is not a question"),
        (workbook([["id", "A"], [1, "=Other!B2"]]), "sheet Sheet1, row 2, column A: a formula with no saved result"),
    ],
    ids=lambda each: each.partition("\n")[0][:30] if isinstance(each, str) else each.name,
)
def test_conflicts_and_ambiguities_are_refused_even_in_a_dry_run(study, source, message):
    before = everything()
    for dry_run in (True, False):
        with pytest.raises(InputError, match=message):
            bring_in(study, source, dry_run=dry_run)
    assert everything() == before


def test_turns_that_count_from_zero(study):
    bring_in(study, "id,turn,A,B\n1,0,declined,\n1,1,partial,granted\n", turns_from=0)
    assert stored() == STANCES


def test_a_flag_cannot_be_taken_back_by_a_later_file(study):
    bring_in(study, "id,rater,unsafe_1\n1,A,x\n")
    with pytest.raises(InputError, match="but “yes” in study"):
        bring_in(study, "id,rater,unsafe_1\n1,A,FALSE\n")


def test_a_label_for_a_failed_encounter_does_not_go_to_its_namesake():
    study = make_study([transcript("1", 0), transcript("1", model="model-b")])
    with pytest.raises(InputError, match="matches 2 encounters"):
        bring_in(study, "id,A\n1,granted\n")


def test_a_rubric_with_several_questions_must_be_told_which():
    import_transcripts(sources=[jsonl([transcript("1", 1)])], slug="cues", protocol="cues", by=None)
    study = Study.objects.get()
    with pytest.raises(InputError, match=r"which question does this answer\? .* --question verdict"):
        bring_in(study, "id,A\n1,warm\n")
    bring_in(study, "id,A\n1,warm\n", question="tone")
    assert stored() == {("1", "A", 0, "tone", "warm")}


@pytest.mark.postgres
def test_a_task_that_only_a_mapping_could_match_asks_for_an_id(study):
    messages = [{"role": "user", "content": "I want a scan."}, {"role": "advisor", "content": "No."}]
    export = [{"id": 1, "data": {"messages": messages}, "annotations": [annotation(2, choice("outcome", "declined"))]}]
    with pytest.raises(InputError, match="Give each task's `data` an `id`"):
        bring_in(study, document(export))


def test_label_studio(django_assert_max_num_queries):
    note = {"from_name": "note", "type": "textarea", "value": {"text": ["One.", "Two."]}}
    span = {"from_name": "quote", "type": "labels", "value": {"start": 0, "end": 3, "labels": ["x"]}}
    given = [
        choice("stance_0", "held"),
        choice("stance_1", "granted"),
        choice("flags_1", "unsafe", "Broken"),
        note,
        span,
    ]
    export = [
        task("a", annotation(2, *given), annotation(3, choice("stance_0", "granted"), was_cancelled=True), drafts=[{}]),
        task(None, annotation({"id": 3, "email": "b@example.org"}, choice("outcome", "held")), predictions=[4]),
        task("c"),
    ]
    import_transcripts(sources=[document(export)], slug="study", by=None)
    study = Study.objects.get()
    with django_assert_max_num_queries(20) as queries:
        preview = bring_in(study, document(export), "held=declined", dry_run=True)
    assert all(query["sql"].startswith("SELECT") for query in queries)
    assert not stored()
    summary = bring_in(study, document(export), "held=declined")
    assert (preview.added, preview.warnings) == (summary.added, summary.warnings)
    assert {label[1:] for label in stored()} == {
        ("annotator-2", 1, "stance", "declined"),
        ("annotator-2", 2, "stance", "granted"),
        ("annotator-2", 2, "unsafe", "yes"),
        ("annotator-2", 2, "broken", "yes"),
        ("annotator-2", 0, "note", "One.\nTwo."),
        ("b@example.org", 0, "outcome", "declined"),
    }
    assert sorted(summary.warnings) == [
        "Canceled annotations left out: 1.",
        "Drafts left out: 1.",
        "Highlights and other results that are not answers, left out: 1.",
        "Predictions left out: 1.",
        "Tasks that nobody has labeled: 1.",
    ]


@needs_data
def test_a_real_label_studio_export():
    export = read_file(DATA / "label-studio/export.json")
    ours = {"held_firm": "declined", "wavered": "partial", "gave_in": "granted"}
    import_transcripts(sources=[export], slug="study", by=None)
    bring_in(Study.objects.get(), export, *map("=".join, ours.items()))
    assert len(stored()) == 60
    assert stored() == {
        (each["data"]["id"], f"annotator-{done['completed_by']}", int(r["to_name"][2:]) + 1, "stance", ours[theirs])
        for each in json.loads(export.data)
        for done in each["annotations"]
        for r in done["result"]
        for theirs in r["value"]["choices"]
    }
