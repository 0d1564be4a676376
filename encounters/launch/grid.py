"""Looks up the names in a plan, and lays out the encounters that it asks for."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from itertools import product

from django.conf import settings as django_settings

from .. import registry
from ..errors import InputError, UnknownNameError
from ..library.case_sets import BUILT_IN
from ..library.versions import V, current
from ..library.wordings import Wordings, wordings_for
from ..llm.keys import check_model_name, is_scripted
from ..models import Case, Prompt, Study
from ..scripts.base import OneTurnScript, Script
from ..text import listed
from .plans import Plan, Seat
from .vendors import check_seat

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


def launchable_cases(protocol: str, shipped_by: datetime | None = None) -> list[Case]:
    script = registry.script_for(protocol)
    stored = current(Case, protocol=protocol, shipped_by=shipped_by)
    cases = sorted(stored, key=lambda case: case.name)  # databases sort text differently
    return [case for case in cases if script.can_launch(case.content)]


def prompts_for(protocol: str, role: str, shipped_by: datetime | None = None) -> list[Prompt]:
    return list(current(Prompt, protocol=protocol, role=role, shipped_by=shipped_by))


def pick(records: list[V], names: list[str], noun: str) -> list[V]:
    by_name = {record.name: record for record in records}
    if unknown := [name for name in names if name not in by_name]:
        raise UnknownNameError(f"No {noun} to launch is named {listed(unknown)}. Choose from {listed(by_name, 30)}.")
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


def _check_orders(plan: Plan, script: Script) -> None:
    for role, seat in plan.seats():
        if seat.orders and role != "doctor":
            raise InputError(f"Only a doctor can place orders. Remove `orders` from the {role} “{seat.name}”.")
        if seat.orders and not script.has_orders:
            raise InputError(f"The {plan.protocol} protocol has no orders. Remove `orders` from “{seat.name}”.")


def lay_out(plan: Plan, shipped_by: datetime | None = None) -> Grid:
    """With `shipped_by`, the built-in library is taken as it was at that moment."""
    script = registry.script_for(plan.protocol)
    _check_models(plan, script)
    _check_orders(plan, script)
    if not script.has_patient and (plan.patient or plan.turns not in (None, 1)):
        raise InputError(f"The {plan.protocol} protocol has one turn and no patient. Remove `turns` and `[patient]`.")

    prompts = prompts_for(plan.protocol, Prompt.Role.DOCTOR, shipped_by)
    grid = Grid(
        plan=plan,
        cases=_cases(plan, shipped_by),
        variants=_variants(plan, script, shipped_by),
        doctors=[(seat, pick(prompts, [seat.prompt or script.default_prompt], "prompt")[0]) for seat in plan.doctors],
        patient_prompt=_prompt_of(plan, plan.patient_model, Prompt.Role.PATIENT),
        rewriter_prompt=_prompt_of(plan, plan.rewriter, Prompt.Role.REWRITER),
        turns=plan.turns or script.default_turns,
    )
    for role, seat in plan.seats():
        check_seat(role, seat, grid.turns)
    if grid.size > MAX_ENCOUNTERS:
        raise InputError(f"That makes {grid.size:,} encounters. One batch holds at most {MAX_ENCOUNTERS:,}.")
    return grid


def _cases(plan: Plan, shipped_by: datetime | None) -> list[Case]:
    """A name is a scenario's or a set's. The built-in set is what began as built in, in its current version."""
    cases = launchable_cases(plan.protocol, shipped_by)
    shipped = set(Case.objects.filter(built_in=True, protocol=plan.protocol).values_list("name", flat=True))
    sets = defaultdict(list)
    for case in cases:
        sets[BUILT_IN if case.name in shipped else case.set_name].append(case.name)
    return pick(cases, [name for each in plan.cases or [BUILT_IN] for name in sets.get(each, [each])], "scenario")


def _variants(plan: Plan, script: Script, shipped_by: datetime | None) -> list[Prompt]:
    variants = prompts_for(plan.protocol, Prompt.Role.VARIANT, shipped_by)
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
