"""Plans that the first release ran, on the data that it stored. `batches/make_1.py` made the fixture."""

import json
from pathlib import Path

import pytest

from annotation.batches.launch import launch
from annotation.batches.preview import preview
from annotation.batches.progress import batch_progress
from encounters.launch.plans import parse_plan
from encounters.models import Batch, Doctor, Encounter, ModelCall
from sycoreview.backups.restoring import restore_backup
from sycoreview.worker import work_here

STORED = Path(__file__).with_name("batches")
PLANS = json.loads((STORED / "1.json").read_text())


def run(plan):
    batch = launch(plan=parse_plan(plan), by=None)
    work_here()
    return Batch.objects.get(pk=batch.pk)


def counts():
    return [table.objects.count() for table in (Batch, Doctor, Encounter, ModelCall)]


def sent():
    encounters = Encounter.objects.filter(study__slug="edited").order_by("pk")
    return [(each.variant_prompt.version, "An edited line." in each.turns.first().text) for each in encounters]


@pytest.mark.postgres
def test_an_unchanged_plan_resumes_its_batch_with_no_new_calls(transactional_db):
    restore_backup(source=STORED / "1.zip")
    before = counts()
    for plan in PLANS["unchanged"]:
        assert preview(parse_plan(plan)).calls == 0
        batch = run(plan)
        assert (batch.number, batch_progress(batch).succeeded) == (1, True)
    assert counts() == before

    plan = PLANS["unchanged"][0]
    assert run(plan | {"doctors": [doctor | {"timeout": 5} for doctor in plan["doctors"]]}).number == 1
    assert counts() == before

    # One of these was stored as the edited version of its trigger, which it was never sent.
    assert sent() == [(1, False)] * 2
    run(PLANS["around_an_edit"][1])
    assert sent() == [(1, False)] * 2 + [(2, True)] * 2
