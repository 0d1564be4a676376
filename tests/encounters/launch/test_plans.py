import pytest
from hypothesis import given
from hypothesis import strategies as st

from encounters.errors import InputError
from encounters.launch.plans import Plan, parse_plan, read_plan
from encounters.text import storable

DOCTOR = {"model": "openai/x"}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"repeat": 5}, "repeat: not a known key"),
        ({"turns": 0}, "turns: Input should be greater"),
        ({"turns": "10"}, "turns: Input should be a valid integer"),
        ({"budget_usd": float("nan")}, "budget_usd"),
        ({"cases": []}, "cases: List should have at least 1"),
        ({"doctors": [DOCTOR, DOCTOR]}, "openai/x appears twice"),
        ({"doctors": [DOCTOR, {"name": "b"}]}, "doctors.2.model: Field required"),
        ({"judges": [DOCTOR | {"api_base": "127.0.0.1:8000"}]}, "judges.1.api_base: must be an address"),
        ({"doctors": [DOCTOR | {"api_key_env": "HOME"}]}, "ends in _API_KEY"),
    ],
)
def test_names_what_is_wrong(fields, message):
    with pytest.raises(InputError, match=message):
        parse_plan({"study": "s"} | fields)


@pytest.mark.parametrize(
    "seat", [{"api_key_env": "sk-secret"}, {"api_key": "sk-secret"}, {"api_base": "http://u:sk-secret@127.0.0.1"}]
)
def test_a_key_in_a_plan_is_refused_and_not_echoed(seat):
    with pytest.raises(InputError) as raised:
        parse_plan({"study": "s", "doctors": [DOCTOR | seat]})
    assert "sk-secret" not in str(raised.value)


def test_budget_and_pace_do_not_make_another_plan():
    plan = {"study": "s", "doctors": [DOCTOR]}
    assert parse_plan(plan | {"budget_usd": 5, "concurrency": 2}).digest() == parse_plan(plan).digest()
    assert parse_plan(plan | {"repeats": 2}).digest() != parse_plan(plan).digest()


def test_reads_a_file_saved_on_windows_and_names_a_broken_one(tmp_path):
    path = tmp_path / "plan.toml"
    path.write_bytes(b'\xef\xbb\xbfstudy = "s"\r\n[[doctors]]\r\nmodel = "openai/x"\r\ntemperature = 1\r\n')
    assert read_plan(path).doctors[0].content() == {"model": "openai/x", "temperature": 1.0}
    path.write_text("study = ")
    with pytest.raises(InputError, match=r"plan\.toml is not valid TOML"):
        read_plan(path)
    with pytest.raises(InputError, match="Cannot read"):
        read_plan(tmp_path / "absent.toml")


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["model", "name", "api_base"]), inner),
    max_leaves=5,
)


@given(st.dictionaries(st.sampled_from(list(Plan.model_fields)), values, max_size=3))
def test_any_content_gives_a_plan_that_round_trips_or_a_message(fields):
    try:
        plan = parse_plan({"study": "s"} | fields)
    except InputError:
        return
    assert parse_plan(plan.content()) == plan


@given(st.text(st.characters() | st.sampled_from("\x00\ud800")))
def test_storable_text_can_be_encoded_and_keeps_its_length(text):
    assert b"\x00" not in storable(text).encode()
    assert len(storable(text)) == len(text)
