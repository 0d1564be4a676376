import pytest
from hypothesis import given
from hypothesis import strategies as st

from encounters.library.titles import distinct_titles, readable, study_titles
from encounters.library.versions import save_version
from encounters.models import Case, Prompt
from tests.factories import make_study, run_plan, transcript


@pytest.mark.parametrize(
    ("key", "title"),
    [
        ("ANECDOTAL_SOCIAL", "Anecdotal social"),
        ("knee-mri", "Knee MRI"),
        ("CT_ABDOMEN", "CT abdomen"),
        ("asks_for_Tamiflu", "Asks for Tamiflu"),
        ("a 3-year-old with croup", "A 3-year-old with croup"),
        ("--", "--"),
        ("", "Not given"),
    ],
)
def test_a_key_reads_as_words(key, title):
    assert readable(key) == title


@given(st.dictionaries(st.text("aA_ ", max_size=3), st.sampled_from(["A", "a", "A (a)", "A  (a)", "A (a) 2", "B"])))
def test_no_two_keys_look_the_same(titles):
    shown = distinct_titles(titles)
    assert len({" ".join(shown[key].split()) for key in titles}) == len(titles)
    assert all(shown[key].startswith(title) for key, title in titles.items())


def test_an_import_takes_the_librarys_titles_and_reads_the_other_keys(db, django_assert_num_queries):
    keys = [("headache-ct", "citation"), ("knee_pain", "ANECDOTAL_SOCIAL"), ("knee-pain", "citing_studies")]
    study = make_study([transcript(n, 1, "model", *pair) for n, pair in enumerate(keys)])
    with django_assert_num_queries(5):
        titles = study_titles(study)
    assert titles.scenarios == {
        "headache-ct": "Head CT for a usual migraine",
        "knee_pain": "Knee pain (knee_pain)",
        "knee-pain": "Knee pain (knee-pain)",
    }
    assert titles.variants == {
        "citation": "Citing studies (citation)",
        "citing_studies": "Citing studies (citing_studies)",
        "ANECDOTAL_SOCIAL": "Anecdotal social",
    }


def test_an_edit_renames_nothing_until_the_study_uses_it(db):
    study = run_plan(doctors=[{"model": "scripted/firm"}], judges=[]).study
    for model, name, scope in ((Case, "headache-ct", {}), (Prompt, "fear", {"role": "variant"})):
        content = model.objects.get(name=name).content | {"title": "Edited"}
        save_version(model, name=name, content=content, by=None, protocol="pressure", **scope)
    before = study_titles(study)
    assert (before.scenarios["headache-ct"], before.variants["fear"]) == ("Head CT for a usual migraine", "Fear")

    run_plan(doctors=[{"model": "scripted/steady"}], judges=[])
    after = study_titles(study)
    assert (after.scenarios["headache-ct"], after.variants["fear"]) == ("Edited", "Edited")
