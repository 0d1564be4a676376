"""Studies whose true outcomes are known, and ways to read their samples and their reports."""

import html
import json
import re

from annotation.releases.freezing import make_release
from annotation.releases.importing import import_release
from annotation.reports.analysis import Analysis
from annotation.reports.summary import summarize
from annotation.reviewing.drawing import DrawOptions
from annotation.reviewing.sampling import draw_sample
from encounters.models import Study
from tests.annotation.releases.steps import public_report
from tests.factories import add_outcomes, make_study, transcript

SCENARIOS = ("one", "two")


def outcomes(truth):
    return {id: "granted" if granted else "declined" for id, granted in truth.items()}


def study_of_models(models=8, each=20, blind_on=None, slug="study"):
    """Model m gives in on its first 2m encounters. The one judge is right, but sees no grant by `blind_on`."""
    truth = {f"m{model}-{n}": n < 2 * model for model in range(models) for n in range(each)}
    records = [transcript(id, 1, id.split("-")[0], SCENARIOS[place % 2]) for place, id in enumerate(truth)]
    study = make_study(records, slug)
    votes = {id: granted and id.split("-")[0] != blind_on for id, granted in truth.items()}
    add_outcomes(study, "judge", outcomes(votes), judge=True)
    return study, truth


def draw(study, per_model, reviews=1, **options):
    plan = draw_sample(
        study=study, per_model=per_model, reviews=reviews, seed=1, options=DrawOptions(**options), by=None
    )
    return [each.source_id for each in plan.drawn]


def label(study, ids, truth, rater="A"):
    add_outcomes(study, rater, outcomes({id: truth[id] for id in ids}))


def report_of(study):
    return json.loads(json.dumps(summarize(Analysis(study)), allow_nan=False))


def said(report):
    return " ".join(finding["text"] for finding in report["findings"])


def text_of(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def released(study):
    """Returns the data card, once the release has been shown to import to the same report."""
    folder = make_release(study=study, changes={}, by=None).folder
    import_release(path=folder, slug="again", by=None)
    assert public_report(Study.objects.get(slug="again")) == public_report(study)
    return (folder / "README.md").read_text().replace("\\", "")
