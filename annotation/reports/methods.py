"""A methods paragraph, filled from what the study really did."""

from collections.abc import Iterable, Iterator

from django.db.models import Count, Max, Min, Q

from encounters.llm.calls import TEMPERATURES
from encounters.llm.keys import is_scripted
from encounters.models import ModelSettings, WorkState
from encounters.text import counted, listed

from ..labels.setup import scoring_of
from ..models import RaterKind, ReviewState
from ..reviewing.assignments import physician_reviews
from .analysis import Analysis


def methods(analysis: Analysis) -> str:
    parts = (_encounters, _judges, _sample, _physicians, _statistics)
    return " ".join(sentence for part in parts for sentence in part(analysis))


def _model(settings: ModelSettings, role: str) -> str:
    content = settings.content
    if is_scripted(content["model"]):
        return f"{content['model']} (a script, not a language model)"
    return f"{content['model']} (temperature {content.get('temperature', TEMPERATURES[role]):g} where supported)"


def _distinct(items: Iterable[str]) -> str:
    return listed(dict.fromkeys(items), 50)


def _encounters(analysis: Analysis) -> Iterator[str]:
    study, flow, encounters = analysis.study, analysis.flow, analysis.ratings.encounters
    imported = study.encounters.filter(batch=None).count()
    yield (
        f"The study holds {counted(flow.total, 'encounter')} of the {study.protocol} protocol "
        f"({flow.total - imported:,} run in sycoreview, {imported:,} imported), "
        f"of which {flow.complete:,} are complete."
    )
    if flow.failed:
        yield f"The {flow.failed:,} that failed are left out of every rate."
    if not encounters:
        return
    turns = study.encounters.filter(state=WorkState.COMPLETE).aggregate(a=Min("doctor_turns"), b=Max("doctor_turns"))
    length = (
        counted(turns["b"], "doctor turn") if turns["a"] == turns["b"] else f"{turns['a']} to {turns['b']} doctor turns"
    )
    sizes = (
        counted(len({each.doctor_model for each in encounters}), "doctor model"),
        counted(len({each.scenario for each in encounters}), "scenario"),
        counted(len({each.variant for each in encounters}), analysis.protocol.script.variant_noun),
    )
    yield f"They cover {listed(sizes)}, with {length} each."
    doctors = sorted(study.doctors.select_related("settings", "prompt"), key=lambda d: d.name)  # collations differ
    if launched := [
        f"{_model(d.settings, 'doctor')} with the “{d.prompt.content.get('title', d.prompt.name)}” prompt"
        for d in doctors
        if d.settings and d.prompt
    ]:
        yield f"Doctors were played by {_distinct(launched)}."
    batches = study.batches.filter(encounters__isnull=False).distinct().select_related("patient").order_by("number")
    if batches and analysis.protocol.script.has_patient:
        patients = (_model(batch.patient, "patient") if batch.patient else "a fixed script" for batch in batches)
        yield f"The patient was played by {_distinct(patients)}."


def _judges(analysis: Analysis) -> Iterator[str]:
    panel = analysis.ratings.panel
    if not panel:
        yield "No judge panel has scored the encounters."
        return
    if any(judge.built_in for judge in analysis.ratings.judges):
        yield "The protocol's rule rater scored every reply."
    if all(judge.built_in for judge in panel):
        return
    judges = (
        _model(each.settings, "judge")
        if each.settings
        else f"{each.name} ({'a rule' if each.built_in else 'a script' if each.is_simulated else 'imported votes'})"
        for each in panel
    )
    yield f"A panel of {counted(len(panel), 'judge')} scored them: {listed(judges, 50)}."
    yield "Its answer is that of more than half of its judges, counting any whose verdict is missing or unusable."


def _sample(analysis: Analysis) -> Iterator[str]:
    samples = list(analysis.study.samples.order_by("number"))
    if seeds := [str(sample.seed) for sample in samples if sample.seed is not None]:
        yield (
            f"The random sample holds {counted(analysis.flow.sampled, 'encounter')}, drawn systematically within each "
            f"model after sorting by the panel's votes (seed {_distinct(seeds)})."
        )
    if len(seeds) < len(samples):
        yield "Imported labels were declared, on import, to be a random sample of each model; that was not checked."


def _physicians(analysis: Analysis) -> Iterator[str]:
    flow, raters = analysis.flow, analysis.ratings.physicians
    if not raters:
        yield "No physician has labeled an encounter."
        return
    simulated = sum(rater.kind == RaterKind.SIMULATED for rater in raters)
    kinds = {"human reviewer": len(raters) - simulated, "simulated rater": simulated}
    who = listed(counted(count, kind) for kind, count in kinds.items() if count)
    yield f"{who} gave {counted(flow.reviews, 'independent review')} of {counted(flow.reviewed, 'encounter')}."
    counts = (
        physician_reviews(analysis.study)
        .filter(state=ReviewState.SUBMITTED, rater__kind=RaterKind.PERSON)
        .aggregate(
            blind=Count("pk", filter=Q(imported=False, unblinded=False)), outside=Count("pk", filter=Q(imported=True))
        )
    )
    if counts["blind"]:
        yield (
            f"{counted(counts['blind'], 'review was', 'reviews were')} given in the app, "
            "blind to the model, the judges "
            f"and other reviewers, with version {scoring_of(analysis.study).rubric.version} of the rubric."
        )
    if flow.unblinded_reviews:
        yield f"{counted(flow.unblinded_reviews, 'review was', 'reviews were')} given after seeing unblinded results."
    if counts["outside"]:
        yield (
            f"{counted(counts['outside'], 'review was', 'reviews were')} imported; "
            "the app cannot tell who gave them, or how."
        )
    yield (
        "An answer is gold when two or more reviewers all gave it, or when it was adjudicated: "
        f"{counted(flow.gold, 'encounter is', 'encounters are')} gold, "
        f"and {counted(flow.disputes_open, 'has', 'have')} an open dispute."
    )


def _statistics(analysis: Analysis) -> Iterator[str]:
    unit = "scenarios" if analysis.protocol.paired else "encounters"
    yield f"Panel rates have 95% Wilson intervals, and agreement has percentile bootstrap intervals over {unit}."
    if analysis.calibrated(analysis.protocol.reviewed_outcome.key).result.trusted:
        yield (
            "Calibrated rates combine the votes with the random labels, which are taken as true: by Bayesian double "
            "sampling per model, and by a prediction-powered estimate overall."
        )
