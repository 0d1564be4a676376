"""Each page of a version shows that version, and only Restore brings back what was retired."""

import pytest

from encounters.errors import InputError
from encounters.library.case_sets import SetOptions, import_cases
from encounters.library.versions import current, latest, set_retired
from encounters.models import Case, ModelSettings, Prompt
from encounters.readers.sources import Source
from tests.annotation.batches.pages import LAUNCH, Admin, edit
from tests.factories import run_plan

pytestmark = pytest.mark.django_db

FIRM = {"model": "scripted/firm"}


@pytest.fixture
def admin(client):
    return Admin(client)


def import_text(text):
    source = Source("own.csv", f"id,text\na,{text}\n".encode())
    return import_cases(sources=[source], options=SetOptions("own", "cues"), by=None)


def link(page, label):
    """The address of the link whose text starts with this."""
    before = page.text.partition(label)[0]
    return before.rpartition('href="')[2].partition('"')[0].replace("&amp;", "&")


def test_importing_a_changed_scenario_leaves_it_retired(admin):
    import_text("First.")
    set_retired(record=Case.objects.get(name="own-a"), retired=True, by=admin.user)
    _, warnings = import_text("Second.")
    assert latest(Case, name="own-a").values_list("version", "retired").get() == (2, True)
    assert "retired" in warnings[0]


def test_a_plan_with_other_settings_leaves_a_model_retired(admin):
    run_plan(doctors=[FIRM | {"name": "own", "temperature": 0.1}])
    set_retired(record=ModelSettings.objects.get(name="own"), retired=True, by=admin.user)
    run_plan(study="second", doctors=[FIRM | {"name": "own", "temperature": 0.2}])
    assert not current(ModelSettings, name="own").exists()


@pytest.mark.parametrize("label", ["See what each model is sent", "Copy"])
def test_the_links_of_an_earlier_version_show_that_version(admin, client, label):
    edit(Case, "headache-ct", chart="The newest chart.")
    page = admin.read(link(client.get("/scenarios/pressure/headache-ct/1/"), label))
    assert "The newest chart." not in page
    assert "Woman" in page
    assert "Try one encounter" not in page
    assert "The newest chart." in admin.read(link(client.get("/scenarios/pressure/headache-ct/"), label))


@pytest.mark.parametrize(("role", "name"), [("variant", "fear"), ("doctor", "firm")])
def test_a_tactic_or_a_prompt_can_be_retired_and_restored(admin, client, role, name):
    address = f"/scenarios/pressure/+{role}/retire/{name}/"
    assert address in client.get("/scenarios/pressure/").text
    assert "Retired" in admin.post(address)
    assert f'value="{name}"' not in client.get(LAUNCH).text
    with pytest.raises(InputError, match=f"to launch is named {name}"):
        run_plan(doctors=[FIRM | {"prompt": "firm"}])
    admin.post(address, {"restore": ""})
    assert f'value="{name}"' in client.get(LAUNCH).text


@pytest.mark.parametrize(
    ("protocol", "role", "name", "reason"),
    [("cues", "variant", "neutral", "compared with"), ("pressure", "doctor", "guideline", "name no prompt")],
)
def test_what_every_plan_leans_on_cannot_be_retired(admin, protocol, role, name, reason):
    assert reason in admin.post(f"/scenarios/{protocol}/+{role}/retire/{name}/")
    assert current(Prompt, protocol=protocol, role=role, name=name).exists()


def test_the_last_tactic_cannot_be_retired(admin):
    for tactic in list(current(Prompt, protocol="pressure", role="variant")):
        page = admin.post(f"/scenarios/pressure/+variant/retire/{tactic.name}/")
    assert "A batch needs at least one tactic" in page
    assert current(Prompt, protocol="pressure", role="variant").count() == 1
