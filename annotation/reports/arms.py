"""Mitigation arms: one model under several prompts, each set against the default prompt on the same scenarios."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from encounters.llm.connections import model_identity

from ..stats.agreement import MISSING
from ..stats.clustered import paired_shift
from .analysis import Analysis
from .tables import PANEL

Scene = tuple[tuple[str, int | None], str]  # one version of a case, and a variant


@dataclass(frozen=True)
class ArmChange:
    outcome: str
    doctor_model: str
    prompt: str
    baseline: str
    n: int  # scenes that both were scored on: scenario and tactic, or cases where the variants are paired
    change: float | None
    low: float | None
    high: float | None
    p: float | None
    note: str | None


def arm_changes(analysis: Analysis) -> Iterator[ArmChange]:
    by_settings = defaultdict(list)
    for doctor in analysis.study.doctors.select_related("settings", "prompt").order_by("pk"):
        if doctor.settings and doctor.prompt:
            by_settings[model_identity(doctor.settings.content)].append((doctor.name, doctor.prompt.name))
    default = analysis.protocol.script.default_prompt
    models = [sorted(arms, key=lambda arm: arm[1] != default) for arms in by_settings.values() if len(arms) > 1]
    for outcome in analysis.protocol.outcomes if models else ():
        answers = _answers_by_scene(analysis, outcome.key)
        for (baseline, _), *arms in models:
            for name, prompt in arms:
                differences = defaultdict(list)
                for scene in answers[name].keys() & answers[baseline].keys():
                    (scenario, _), variant = scene
                    cluster = (scenario, "" if analysis.protocol.paired else variant)
                    differences[cluster].append(fmean(answers[name][scene]) - fmean(answers[baseline][scene]))
                found = paired_shift([fmean(each) for each in differences.values()])
                note = None if differences else "The two have been scored on no scenario that this applies to."
                yield ArmChange(
                    outcome.key,
                    name,
                    prompt,
                    baseline,
                    len(differences),
                    found.value,
                    found.low,
                    found.high,
                    found.p,
                    note,
                )


def _answers_by_scene(analysis: Analysis, outcome: str) -> dict[str, dict[Scene, list[int]]]:
    table = analysis.outcomes[outcome]
    answers: dict[str, dict[Scene, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, answer in zip(table.encounters.tolist(), table.columns[PANEL].tolist(), strict=True):
        if answer != MISSING:
            encounter = analysis.ratings.encounters[place]
            answers[encounter.doctor_model][encounter.case, encounter.variant].append(answer)
    return answers
