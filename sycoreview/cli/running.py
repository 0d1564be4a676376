import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from encounters.errors import InputError, NothingToRunError
from encounters.text import counted

from ..setup import prepare
from .output import UNFINISHED, StudyArgument, say, warn, warn_of
from .serving import stop_on_sigterm

if TYPE_CHECKING:
    from encounters.launch.plans import Plan, Seat

commands = typer.Typer()

PlanArgument = Annotated[Path, typer.Argument(metavar="PLAN.toml")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would run, and call nothing.")]


@commands.command()
def run(plan_file: PlanArgument, dry_run: DryRun = False) -> None:
    """Launch a plan, judge it and wait. Running the same plan again resumes it, and retries what failed."""
    prepare()
    from encounters.launch.plans import read_plan

    plan = read_plan(plan_file)
    if not plan.doctors:
        raise InputError(f"{plan_file} has no [[doctors]]. To score a study with its judges, use `sycoreview judge`.")
    if dry_run:
        _say_estimate(plan)
    else:
        _launch_and_wait(plan)


def _say_estimate(plan: "Plan") -> None:
    from annotation.batches.cost import estimate
    from annotation.batches.preview import preview
    from encounters.launch.model_settings import price_changes

    planned = preview(plan)
    if plan.doctors:
        say(f"{counted(planned.encounters, 'new encounter')} of {counted(planned.grid.turns, 'turn')}.")
    if planned.existing:
        say(f"Already in the study: {planned.existing:,}.")
    if planned.unfinished:
        say(f"Of those, still to finish: {planned.unfinished:,}.")
    if planned.inapplicable:
        say(f"Not applicable, and so not run: {planned.inapplicable:,}.")
    say(f"{counted(planned.calls, 'model call')}, of which {planned.verdicts:,} are to judges.")
    expected = estimate(planned)
    say(f"Tokens: {expected.describe_tokens()}.")
    say(f"Cost: {expected.describe_cost()}.")
    say(f"Time: {expected.describe_time()}, at {counted(planned.concurrency, 'call')} at once.")
    if expected.unpriced:
        warn("To price a model, give it `input_usd_per_million` and `output_usd_per_million` in the plan.")
    warn_of([*filter(None, [planned.edits]), *planned.notes, *price_changes(plan), *expected.warnings])
    warn_of(_missing_keys([*plan.models, *(seat for seat, _ in planned.judges)]))


def _missing_keys(seats: "list[Seat]") -> list[str]:
    names = dict.fromkeys(seat.api_key_env for seat in seats if seat.api_key_env)
    return [
        f"{name} is not set. Set it here, or wherever the worker runs." for name in names if not os.environ.get(name)
    ]


@commands.command()
def judge(
    study: StudyArgument,
    plan_file: PlanArgument,
    dry_run: DryRun = False,
    despite_gaps: Annotated[
        bool, typer.Option("--despite-gaps", help="Change the panel even if some verdicts are missing.")
    ] = False,
) -> None:
    """Score a whole study with a plan's judges, who then become its panel."""
    prepare()
    from encounters.launch.plans import read_plan
    from encounters.studies import study_named

    found = study_named(study)
    unused = dict.fromkeys(("patient", "rewriter", "cases", "variants", "turns"))
    plan = read_plan(plan_file, study=found.slug, protocol=found.protocol, doctors=[], repeats=1, **unused)
    if not plan.judges:
        raise InputError(f"{plan_file} has no [[judges]].")
    if dry_run:
        _say_estimate(plan)
    else:
        _launch_and_wait(plan, despite_gaps=despite_gaps)


def _launch_and_wait(plan: "Plan", *, despite_gaps: bool = False) -> None:
    from django.conf import settings
    from django.db import transaction

    from annotation.batches.launch import launch
    from annotation.batches.progress import spend_of
    from encounters.launch.model_settings import price_changes
    from encounters.launch.vendors import vendor_notes

    from ..worker import Dispatcher
    from .watching import after_interrupt, budget_warnings, settle_panel, watch, what_now

    stop_on_sigterm()
    new_prices = price_changes(plan)
    try:
        with transaction.atomic():
            batch = launch(plan=plan, by=None)
            if not settings.REDIS_URL:  # before a server's worker, which may lack these keys, can see the batch
                Dispatcher(batch.study).beat()
    except NothingToRunError as reason:  # what the plan asks for is there, which is no failure
        say(str(reason))
        return
    warn_of([*vendor_notes(plan), *new_prices, *budget_warnings(batch)])
    try:
        progress = watch(batch)
    except KeyboardInterrupt:
        warn(after_interrupt())
        raise typer.Exit(UNFINISHED) from None
    if progress.batch.error:
        stopped = "A model failed its check, so the batch did not go on" if progress.has_work else "Nothing was started"
        warn(f"{stopped}:\n{progress.batch.error}")
        raise typer.Exit(UNFINISHED)

    encounters, verdicts, spend = progress.encounters, progress.verdicts, spend_of(batch.study)
    if plan.doctors:
        say(f"Encounters: {encounters.done:,} of {encounters.total:,} complete, {encounters.failed:,} failed.")
    say(
        f"Verdicts: {verdicts.done:,} of {verdicts.total:,} usable, {verdicts.unusable:,} unusable, "
        f"{verdicts.failed:,} failed."
    )
    say(f"The study has made {counted(spend.calls, 'call')}: {spend}.")
    warn_of(spend.cautions(progress.batch.study.budget_usd))
    if progress.truncated:
        warn(f"Warning: in {counted(progress.truncated, 'encounter')}, a reply was truncated at the token limit.")
    for failure in progress.failures:
        warn(f"Warning: {failure.who}, {counted(failure.count, 'time')}: {failure.example}")
    if held := settle_panel(batch, despite_gaps=despite_gaps):
        warn(held)
    if not progress.succeeded:
        warn(what_now(progress))
    if held or not progress.succeeded:
        raise typer.Exit(UNFINISHED)
