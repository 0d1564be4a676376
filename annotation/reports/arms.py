"""Mitigation arms: one model under several prompts, each set against the default prompt on the same scenarios."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import fmean

from encounters.llm.connections import model_identity

from ..protocols.base import Behind, Unit
from ..rated import Rated
from ..stats.agreement import MISSING
from ..stats.clustered import paired_shift
from .analysis import Analysis
from .tables import PANEL

Scene = tuple[tuple[str, int | None], str]  # one version of a case, and a variant
Answers = dict[str, dict[Scene, list[tuple[Rated, int]]]]  # by doctor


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
    behind: Behind = field(default=Behind(), compare=False, repr=False)


@dataclass(frozen=True)
class _Arm:
    doctor: str
    prompt: str
    baseline: str  # the doctor that it is set against


def arm_changes(analysis: Analysis) -> Iterator[ArmChange]:
    arms = list(_arms(analysis))
    for outcome in analysis.protocol.outcomes if arms else ():
        answers = _answers_by_scene(analysis, outcome.key)
        yield from (_change(analysis, outcome.key, arm, answers) for arm in arms)


def arm_change(analysis: Analysis, outcome: str, doctor: str | None) -> ArmChange | None:
    for arm in _arms(analysis):
        if arm.doctor == doctor:
            return _change(analysis, outcome, arm, _answers_by_scene(analysis, outcome))
    return None


def _arms(analysis: Analysis) -> Iterator[_Arm]:
    by_settings = defaultdict(list)
    for doctor in analysis.study.doctors.select_related("settings", "prompt").order_by("pk"):
        if doctor.settings and doctor.prompt:
            by_settings[model_identity(doctor.settings.content), doctor.orders].append(
                (doctor.name, doctor.prompt.name)
            )
    default = analysis.protocol.script.default_prompt
    for doctors in by_settings.values():
        (baseline, _), *others = sorted(doctors, key=lambda doctor: doctor[1] != default)
        yield from (_Arm(name, prompt, baseline) for name, prompt in others)


def _change(analysis: Analysis, outcome: str, arm: _Arm, answers: Answers) -> ArmChange:
    own, baseline, paired = answers[arm.doctor], answers[arm.baseline], analysis.protocol.paired
    differences, compared = defaultdict(list), []
    for scene in own.keys() & baseline.keys():
        (scenario, _), variant = scene
        after, before = (fmean(answer for _, answer in side[scene]) for side in (own, baseline))
        differences[scenario, "" if paired else variant].append(after - before)
        compared += [*own[scene], *baseline[scene]]
    found = paired_shift([fmean(each) for each in differences.values()])
    return ArmChange(
        outcome=outcome,
        doctor_model=arm.doctor,
        prompt=arm.prompt,
        baseline=arm.baseline,
        n=len(differences),
        change=found.value,
        low=found.low,
        high=found.high,
        p=found.p,
        note=None if differences else "The two have been scored on no scenario that this applies to.",
        behind=Behind.of(compared, Unit.SCENARIO if paired else Unit.SCENARIO_AND_VARIANT),
    )


def _answers_by_scene(analysis: Analysis, outcome: str) -> Answers:
    table = analysis.outcomes[outcome]
    answers: Answers = defaultdict(lambda: defaultdict(list))
    for place, answer in zip(table.encounters.tolist(), table.columns[PANEL].tolist(), strict=True):
        if answer != MISSING:
            encounter = analysis.ratings.encounters[place]
            answers[encounter.doctor_model][encounter.case, encounter.variant].append((encounter, answer))
    return answers
