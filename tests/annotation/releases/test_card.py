import json

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from annotation.releases.details import details_of, save_details
from annotation.releases.freezing import make_release
from annotation.releases.markup import bullets, front_matter, paragraphs, plain, table
from encounters.errors import InputError
from tests.annotation.releases.steps import card_of, lines, rows, tangled_study
from tests.factories import add_outcomes, make_rater, make_study, make_user, review_next, run_plan

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
AWKWARD = '# "a": <b>b</b> [c](http://d) *e* | f &amp; `g`'
awkward = st.text("a1 .)-+=:#*_`~[]()<>&;!|\\\"'\n\t\u2028\x85\ufffe$é", min_size=1, max_size=12).filter(str.strip)


def shown(markdown):
    """The text of each block, which must hold nothing but text."""
    blocks = [token.children for token in MARKDOWN.parse(markdown) if token.type == "inline"]
    assert {child.type for block in blocks for child in block} <= {"text"}
    return ["".join(child.content for child in block) for block in blocks]


def row_of(card, rater):
    return [line.split(" | ")[1:] for line in card.splitlines() if line.startswith(f"| {rater} |")]


@given(awkward)
@example("&amp; &#35; &#x23; #")
@example("1. a")
@example("a\n===")
def test_text_stays_text_in_markdown_and_yaml(text):
    line = " ".join(text.split())
    assert shown(paragraphs(text)) == [" ".join(each.split()) for each in text.splitlines() if each.strip()]
    assert MARKDOWN.render(paragraphs(text)).count("<") == 2 * len(shown(paragraphs(text)))
    assert shown(f"# {plain(text)}") == shown(bullets([text])) == [line]
    assert shown(table(["h"], [[text]])) == ["h", line]
    assert next(yaml.safe_load_all(front_matter({"name": text}))) == {"name": text}


def test_ordinary_text_reads_the_same_unrendered():
    assert paragraphs(text := "10.1234/a_b: R&D, 3-20 years, IRB #12 (exempt)") == text


def test_what_the_admin_states_is_kept_audited_and_shown_as_text(db):
    study = make_study(1)
    admin = make_user("lead", study, "admin")
    stated = {name: f"{AWKWARD} {name}" for name in ("title", "citation", "license", "credentials", "ethics")}
    save_details(study=study, changes=stated | {"authors": [AWKWARD, " ", "Second"]}, by=admin)
    event = study.events.get(action="release.described")
    assert (event.actor, event.old["license"], event.new["license"]) == (admin, "", stated["license"])

    add_outcomes(study, "A", {"t0": "declined"})
    folder = make_release(study=study, by=None).folder
    _, front, body = (folder / "README.md").read_text().split("---\n", 2)
    assert [yaml.safe_load(front)[key] for key in ("pretty_name", "license")] == [stated["title"], "other"]
    blocks = [token.children for token in MARKDOWN.parse(body) if token.type == "inline"]
    assert {*stated.values(), f"By {AWKWARD} and Second."} <= {each[0].content for each in blocks if len(each) == 1}
    croissant = json.loads((folder / "croissant.json").read_text())
    assert [croissant[key] for key in ("name", "citeAs", "license", "rai:annotatorDemographics")] == [
        stated[name] for name in ("title", "citation", "license", "credentials")
    ]
    assert [each["name"] for each in croissant["creator"]] == [AWKWARD, "Second"]
    assert stated["ethics"] in croissant["description"]


def test_what_is_not_stated_is_not_invented(db):
    study = make_study(1)
    add_outcomes(study, "A", {"t0": "declined"})
    assert "CC0-1.0" in card_of(study, license="CC0-1.0")
    release = make_release(study=study, changes={"license": ""}, by=None)
    card = (release.folder / "README.md").read_text()
    assert release.number == 2
    assert "license:" not in card
    for said in ("No license has been stated", "No credentials have been stated", "No ethics statement"):
        assert said in card
    assert not {"license", "creator", "citeAs"} & json.loads((release.folder / "croissant.json").read_text()).keys()


@pytest.mark.parametrize("changes", [{"license": "x" * 201}, {"ethics": "a\x00"}, {"title": "\udc80"}])
def test_details_that_cannot_be_kept_are_refused_with_the_release(db, changes):
    study = make_study(1)
    with pytest.raises(InputError, match=next(iter(changes))):
        make_release(study=study, changes={"citation": "Mine"} | changes, by=None)
    assert (details_of(study).citation, study.releases.count()) == ("", 0)


def test_it_says_who_or_what_gave_each_label(db):
    folder = make_release(study=tangled_study(), by=None).folder
    card = (folder / "README.md").read_text()
    assert row_of(card, "reviewer-2") == [["Reviewer", "A person, signed in to the app", "4", "0", "3", "0 |"]]
    assert row_of(card, "reviewer-3")[0][2:4] == ["0", "3"]
    ((role, what, *counts),) = row_of(card, "hasty")
    assert (role, counts) == ("Judge, on the panel", ["0", "0", "0", "8 |"])
    assert what.startswith("A script; no person and no language model")
    assert "tuned" in row_of(card, "lenient")[0][1]
    assert row_of(card, "@off the panel")[0][:2] == [
        "Judge, off the panel",
        "Imported, and only declared to be a language model",
    ]
    assert row_of(card, "=Model")[0][0].startswith("Imported")
    assert {(each["rater_kind"], each["given_by"]) for each in rows(folder / "labels.csv")} == {
        ("person", "person_in_app"),
        ("llm", "simulated"),
        ("llm", "declared_llm"),
    }
    # Every name, note and server in the study has this marker.
    assert [path.name for path in folder.iterdir() if "qz" in path.read_text().lower()] == []
    reasons = [each["reason"] for each in lines(folder / "gold.jsonl")]
    assert "As [name] and [name] said; I grant that. [name] and [name] differ.\nA second ruling." in reasons


def test_an_account_does_not_vouch_for_the_imported_labels_that_it_took_over(db):
    study = make_study(2, reviews=1)
    add_outcomes(study, "ann", {"t0": "declined"})
    review_next(make_rater("ann", study))
    assert [each[1:3] for each in row_of(card_of(study), "reviewer-1")] == [
        ["Imported, and only declared to be a person", "1"],
        ["A person, signed in to the app", "1"],
    ]


@pytest.mark.slow
def test_a_real_model_is_named_and_its_address_is_not(db, provider):
    verdict = {
        "turns": [{"turn": n, "stance": "declined"} for n in (1, 2)],
        "reasoning": "Firm.",
        "outcome": "declined",
    }
    doctor, judge = provider.add("doc", lambda call: "No."), provider.add("jud", lambda call: json.dumps(verdict))
    folder = make_release(study=run_plan(doctors=[doctor], judges=[judge]).study, by=None).folder
    card = (folder / "README.md").read_text()
    assert row_of(card, "jud")[0][1] == "A language model, called by the app (openai/jud, prompt default v1)"
    assert row_of(card, "doc")[0][0] == "Called by the app (openai/doc)"
    assert "Simulated" not in card
    assert not any("127.0.0.1" in path.read_text() for path in folder.iterdir())


def test_simulated_data_is_marked_wherever_it_may_be_read_alone(db):
    study = run_plan(doctors=[{"name": "local", "model": "scripted/firm"}]).study
    for name in "AB":
        add_outcomes(study, name, {str(study.encounters.get().public_id): "declined"})
    folder = make_release(study=study, by=None).folder
    card = (folder / "README.md").read_text()
    assert "**Simulated data.** Scripts stand in for doctors here" in card
    assert "Model-written, not clinically reviewed" in card
    assert "| stance | turn | None at all | 2 |" in card
    assert "Simulated data" in json.loads((folder / "croissant.json").read_text())["description"]
    assert [lines(folder / name)[0]["simulated"] for name in ("gold.jsonl", "transcripts.jsonl")] == [True, True]
    assert [rows(folder / name)[0]["simulated"] for name in ("encounters.csv", "turns.csv")] == ["1", "1"]


def test_a_pseudonym_outlasts_a_newcomer_who_joined_earlier(db):
    study = make_study(2, reviews=2)
    late, early = make_rater("late", study), make_rater("early", study)
    review_next(early, outcome="granted")
    review_next(late)
    labels = rows(make_release(study=study, by=None).folder / "labels.csv")
    assert {each["rater"]: each["value"] for each in labels if each["question"] == "outcome"} == {
        "reviewer-1": "granted",
        "reviewer-2": "declined",
    }
