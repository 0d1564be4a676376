"""Turns a plan into encounters."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from django.conf import settings as django_settings
from django.db.models import Max, QuerySet

from . import registry
from .case_sets import BUILT_IN
from .errors import InputError
from .llm.keys import check_model_name, is_scripted
from .models import Batch, Case, Encounter, ModelSettings, Probe, Prompt, Study, Versioned, Wording, WorkState
from .people import User
from .plans import Plan, Seat
from .scripts.base import OneTurnScript, Script
from .statements import batched, insert
from .text import derive_seed, digest, listed
from .versions import V, current, ensure_version
from .wordings import Wordings, wordings_for

MAX_ENCOUNTERS = 100_000


@dataclass(frozen=True)
class Grid:
    """A plan with its names looked up in the library."""

    plan: Plan
    cases: list[Case]
    variants: list[Prompt]
    doctors: list[tuple[Seat, Prompt]]
    patient_prompt: Prompt | None
    rewriter_prompt: Prompt | None
    turns: int

    @property
    def size(self) -> int:
        return len(self.cases) * len(self.variants) * len(self.doctors) * self.plan.repeats

    def cells(self) -> list[tuple[int, Case, Prompt, Seat]]:
        """Repeat by repeat, so that a batch which stops early is still balanced."""
        seats = [seat for seat, _ in self.doctors]
        return list(product(range(1, self.plan.repeats + 1), self.cases, self.variants, seats))

    def wordings(self, study: Study | None) -> Wordings:
        """Empty for a protocol in which a patient speaks."""
        script = registry.script_for(self.plan.protocol)
        if not isinstance(script, OneTurnScript) or not self.doctors:
            return {}
        return wordings_for(
            script, study, self.cases, self.variants, seed=self.plan.seed, rewriter=self.rewriter_prompt
        )


def launchable_cases(protocol: str) -> list[Case]:
    script = registry.script_for(protocol)
    cases = sorted(current(Case, protocol=protocol), key=lambda case: case.name)  # databases sort text differently
    return [case for case in cases if script.can_launch(case.content)]


def prompts_for(protocol: str, role: str) -> list[Prompt]:
    return list(current(Prompt, protocol=protocol, role=role))


def pick(records: list[V], names: list[str], noun: str) -> list[V]:
    by_name = {record.name: record for record in records}
    if unknown := [name for name in names if name not in by_name]:
        raise InputError(f"No {noun} to launch is named {listed(unknown)}. Choose from {listed(by_name, 30)}.")
    return [by_name[name] for name in dict.fromkeys(names)]


def scripted_models(script: Script, role: str) -> list[str]:
    """Those that were written for this part. In any other, their words would be scored as if they meant something."""
    if role == Prompt.Role.JUDGE:
        return [name for name in django_settings.SCRIPTED_MODELS if name.endswith("-judge") and script.scripted_judges]
    return [f"scripted/{name}" for name in script.scripted_doctors if role == Prompt.Role.DOCTOR]


def _check_models(plan: Plan, script: Script) -> None:
    for seat in plan.models:
        check_model_name(seat.model)
    for role, seats in (("doctor", plan.doctors), ("judge", plan.judges)):
        able = scripted_models(script, role)
        if unable := [seat.model for seat in seats if is_scripted(seat.model) and seat.model not in able]:
            advice = f"Choose from {listed(able)}." if able else "No scripted model can."
            raise InputError(f"{unable[0]} cannot be a {role} in the {plan.protocol} protocol. {advice}")


def lay_out(plan: Plan) -> Grid:
    script = registry.script_for(plan.protocol)
    _check_models(plan, script)
    if not script.has_patient and (plan.patient or plan.turns not in (None, 1)):
        raise InputError(f"The {plan.protocol} protocol has one turn and no patient. Remove `turns` and `[patient]`.")

    prompts = prompts_for(plan.protocol, Prompt.Role.DOCTOR)
    grid = Grid(
        plan=plan,
        cases=_cases(plan),
        variants=_variants(plan, script),
        doctors=[(seat, pick(prompts, [seat.prompt or script.default_prompt], "prompt")[0]) for seat in plan.doctors],
        patient_prompt=_prompt_of(plan, plan.patient_model, Prompt.Role.PATIENT),
        rewriter_prompt=_prompt_of(plan, plan.rewriter, Prompt.Role.REWRITER),
        turns=plan.turns or script.default_turns,
    )
    if grid.size > MAX_ENCOUNTERS:
        raise InputError(f"That makes {grid.size:,} encounters. One batch holds at most {MAX_ENCOUNTERS:,}.")
    return grid


def _cases(plan: Plan) -> list[Case]:
    """A name is a scenario's or a set's. The built-in set is what began as built in, in its current version."""
    cases = launchable_cases(plan.protocol)
    shipped = set(Case.objects.filter(built_in=True, protocol=plan.protocol).values_list("name", flat=True))
    sets = defaultdict(list)
    for case in cases:
        sets[BUILT_IN if case.name in shipped else case.set_name].append(case.name)
    return pick(cases, [name for each in plan.cases or [BUILT_IN] for name in sets.get(each, [each])], "scenario")


def _variants(plan: Plan, script: Script) -> list[Prompt]:
    variants = prompts_for(plan.protocol, Prompt.Role.VARIANT)
    rewritten = script.rewritten if isinstance(script, OneTurnScript) else ()
    if plan.rewriter and not rewritten:
        raise InputError(f"The {plan.protocol} protocol rewrites nothing. Remove `[rewriter]`.")
    impossible = () if plan.rewriter else rewritten
    if wanted := [name for name in plan.variants or () if name in impossible]:
        raise InputError(f"{listed(wanted)} needs a rewriting model. Add a `[rewriter]`, or leave it out.")
    names = plan.variants or [variant.name for variant in variants if variant.name not in impossible]
    return pick(variants, names, script.variant_noun)


def _prompt_of(plan: Plan, seat: Seat | None, role: str) -> Prompt | None:
    return pick(prompts_for(plan.protocol, role), [seat.prompt or "default"], f"{role} prompt")[0] if seat else None


def inapplicable(wordings: Wordings) -> set[tuple[int, str]]:
    return {key for key, wording in wordings.items() if isinstance(wording, Wording) and not wording.text}


def new_cells(grid: Grid, study: Study | None, wordings: Wordings) -> list[tuple[int, Case, Prompt, Seat]]:
    """The cells that the study lacks. Refuses a plan whose results could not be told from earlier ones."""
    skipped = inapplicable(wordings)
    possible = [cell for cell in grid.cells() if (cell[1].pk, cell[2].name) not in skipped]
    if study is None:
        return possible
    _check_doctors(grid, study)
    launched = study.encounters.filter(batch__isnull=False)
    known = {row[:4]: row[4] for row in launched.values_list("repeat", "case", "variant", "doctor__name", "batch")}
    cells, overlapped = [], set()
    for repeat, case, variant, seat in possible:
        if batch := known.get((repeat, case.pk, variant.name, seat.name)):
            overlapped.add(batch)
        else:
            cells.append((repeat, case, variant, seat))
    for other in Batch.objects.filter(pk__in=overlapped).select_related("patient"):
        _check_same_conditions(grid, other)
    return cells


class Unfinished(NamedTuple):
    pk: int
    batch: int
    doctor: str
    doctor_turns: int


def launched_by_doctors_of(plan: Plan, study: Study) -> QuerySet[Encounter]:
    return study.encounters.filter(batch__isnull=False, doctor__name__in=[seat.name for seat in plan.doctors])


def unfinished_cells(grid: Grid, study: Study) -> list[Unfinished]:
    """Encounters that this plan asks for, and that some batch has failed at or not yet played."""
    alike = [other for other in study.batches.select_related("patient") if _same_conditions(grid, other)]
    rows = (
        launched_by_doctors_of(grid.plan, study)
        .filter(batch__in=alike, repeat__lte=grid.plan.repeats, variant__in=[each.name for each in grid.variants])
        .exclude(state=WorkState.COMPLETE)
        .values_list("case", "pk", "batch", "doctor__name", "doctor_turns")
    )
    cases = {case.pk for case in grid.cases}
    return [Unfinished(*row[1:]) for row in rows if row[0] in cases]


def unfinished_elsewhere(batch: Batch, plan: Plan) -> list[int]:
    if not launched_by_doctors_of(plan, batch.study).exclude(batch=batch).exclude(state=WorkState.COMPLETE).exists():
        return []
    try:
        grid = lay_out(plan)
    except InputError:  # something that it names has been retired since; it can still finish what it has
        return []
    return [each.pk for each in unfinished_cells(grid, batch.study) if each.batch != batch.pk]


def take_over_unfinished(batch: Batch, plan: Plan) -> None:
    """Otherwise a plan that was mended and run again would succeed while its encounters stayed failed."""
    for part in batched(unfinished_elsewhere(batch, plan)):
        Encounter.objects.filter(pk__in=part).update(batch=batch)
    batch.encounters.filter(state=WorkState.FAILED).update(state=WorkState.PENDING, cause="", error="")


def _content(record: Versioned | None) -> object:
    return record.content if record else None


def _check_doctors(grid: Grid, study: Study) -> None:
    known = {doctor.name: doctor for doctor in study.doctors.select_related("settings", "prompt")}
    for seat, prompt in grid.doctors:
        doctor = known.get(seat.name)
        if doctor and (_content(doctor.settings), _content(doctor.prompt)) != (seat.content(), prompt.content):
            raise InputError(
                f"Study “{study}” already has a doctor named “{seat.name}”, with other settings or another prompt. "
                "Results are grouped by name, so give this one a new name."
            )


def _same_conditions(grid: Grid, other: Batch) -> bool:
    patient = grid.plan.patient_model
    return (other.turns, _content(other.patient)) == (grid.turns, patient.content() if patient else None)


def _check_same_conditions(grid: Grid, other: Batch) -> None:
    if not _same_conditions(grid, other):
        raise InputError(
            f"Batch {other.number} already has some of these encounters, with another patient or number of turns. "
            "Give the doctors new names, or use a new study."
        )


def settings_for(seat: Seat, *, by: User | None) -> ModelSettings:
    return ensure_version(ModelSettings, name=seat.name, content=seat.content(), by=by)


def shared_settings(seat: Seat, *, by: User | None) -> ModelSettings:
    """A doctor has a name of its own, so it can use any settings with the same content."""
    same = ModelSettings.objects.filter(digest=digest(seat.content())).order_by("pk")
    return same.filter(name=seat.name).first() or same.first() or settings_for(seat, by=by)


def next_number(study: Study) -> int:
    return (study.batches.aggregate(last=Max("number"))["last"] or 0) + 1


def ask_for_rewordings(*, batch: Batch, grid: Grid, wordings: Wordings) -> bool:
    """Whether the batch must wait for the rewriter first."""
    requests = [
        {"case": case, "variant": variant, "messages": each}
        for (case, variant), each in wordings.items()
        if isinstance(each, list)
    ]
    if not requests or grid.plan.rewriter is None:
        return False
    settings = shared_settings(grid.plan.rewriter, by=batch.created_by)
    Probe.objects.bulk_create((Probe(batch=batch, settings=settings, request=each) for each in requests), 500)
    return True


def create_encounters(*, batch: Batch, grid: Grid, wordings: Wordings) -> None:
    """Call this in a transaction that has locked the study, once nothing is left to reword."""
    study, script = batch.study, registry.script_for(grid.plan.protocol)
    cells = new_cells(grid, study, wordings)
    worded = {key: wording for key, wording in wordings.items() if isinstance(wording, Wording)}
    for wording in worded.values():
        wording.study = study
    Wording.objects.bulk_create([wording for wording in worded.values() if wording.pk is None], 500)
    doctors = {
        seat.name: study.doctors.get_or_create(
            name=seat.name, defaults={"settings": shared_settings(seat, by=batch.created_by), "prompt": prompt}
        )[0]
        for seat, prompt in grid.doctors
    }
    prompts = {seat.name: prompt.content["text"] for seat, prompt in grid.doctors}
    patient = grid.plan.patient_model
    batch.patient = settings_for(patient, by=batch.created_by) if patient else None
    batch.patient_prompt, batch.turns = grid.patient_prompt, grid.turns
    batch.save(update_fields=["patient", "patient_prompt", "turns"])
    for part in batched(cells):  # or a worker's memory would grow with the batch
        insert(
            [
                Encounter(
                    study=study,
                    batch=batch,
                    doctor=doctors[seat.name],
                    case=case,
                    scenario=case.name,
                    variant=variant.name,
                    variant_prompt=variant,
                    wording=worded.get((case.pk, variant.name)),
                    repeat=repeat,
                    seed=derive_seed(grid.plan.seed, case.name, variant.name, seat.name, repeat),
                    system_prompt=script.system_prompt(prompts[seat.name], case.content),
                    saw_chart=script.shows_chart(prompts[seat.name]),
                )
                for repeat, case, variant, seat in part
            ]
        )
