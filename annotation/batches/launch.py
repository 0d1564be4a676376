"""Makes a batch and its panel together. Nothing is added to the study until every model has answered a probe."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from django.core.exceptions import ObjectDoesNotExist
from django.db import OperationalError, transaction
from django.db.models import QuerySet

from encounters import audit
from encounters.errors import ConflictError, InputError, NothingToRunError, UnknownNameError
from encounters.jobs.running import BusyError, finishing, running_on, when_finishing
from encounters.launch.checks import send_checks
from encounters.launch.corrections import correct_from_plan
from encounters.launch.creation import ask_for_rewordings, create_encounters, next_number
from encounters.launch.grid import lay_out
from encounters.launch.overlap import take_over_unfinished, unfinished_elsewhere
from encounters.launch.plans import Plan, Seat, parse_plan
from encounters.launch.resuming import batch_of_plan, has_begun, supersede
from encounters.launch.seats import require_known_models, settings_for
from encounters.llm.endpoints import set_terms
from encounters.llm.keys import redact
from encounters.models import Batch, BatchState, Endpoint, JobKind, Prompt, Study, WorkState
from encounters.models.statements import batched, writing
from encounters.people import User
from encounters.permissions import require_role, require_scenario_writer
from encounters.studies import change_study, lock_study, open_study, require_admin_of
from encounters.work.leases import requeue

from ..judging.panels import judges_for, propose_panel, wait_again
from ..judging.rules import rule_raters
from ..judging.run import ask_judges, unheard
from ..judging.starting import own_judging, start_judging
from ..labels.setup import free_name
from ..models import JudgingKind, Rater, RaterKind, ReviewState
from .controls import cancel_rival_panels
from .preview import inherited, judge_prompt, known_judge, preview, seated_judges
from .progress import batch_progress

logger = logging.getLogger(__name__)


@transaction.atomic
def launch(*, plan: Plan, by: User | None, without_budget: bool = False) -> Batch:
    """Start a plan, or resume the batch that already holds all it asks for. `without_budget` removes the study's."""
    require_admin_of(plan.study, by)
    for seat in plan.models:  # before the study is locked, which is the order that workers keep
        if terms := seat.terms(only_given=True):
            set_terms(endpoint=Endpoint.of(seat.content()), terms=terms, by=by)
    study = open_study(slug=plan.study, protocol=plan.protocol, by=by)
    correct_from_plan(study=study, plan=plan, by=by)
    lock_study(study)
    batch = _batch_to_resume(study, plan)
    limits = plan.model_dump(include={"concurrency", "budget_usd"}, exclude_none=True)
    if without_budget:
        limits["budget_usd"] = None
    change_study(study=study, changes=limits, by=by)
    if batch:
        retry_batch(batch=batch, by=by)
        return batch
    _displace_other_panels(study, plan, None, by)
    return add_batch(study=study, plan=plan, by=by)


def _displace_other_panels(study: Study, plan: Plan, batch: Batch | None, by: User | None) -> None:
    """If starting this batch will propose a panel, no other may go on being paid for."""
    judges: Sequence[Rater | None] = []
    if batch and (judging := own_judging(batch)):
        if judging.kind == JudgingKind.ADOPTION and not batch.verdicts.exists():
            judges = list(judging.judges.all())
    elif not (batch and batch.encounters.exists()):
        judges = [known_judge(study, seat, judge_prompt(plan, seat)) for seat in plan.judges]
    if judges:
        cancel_rival_panels(study=study, judges=judges, sparing=batch, by=by)


def _batch_to_resume(study: Study, plan: Plan) -> Batch | None:
    """None if the plan needs a new one. Raises for a plan that cannot be launched."""
    earlier = batch_of_plan(study, plan)
    try:
        planned = preview(plan)
    except UnknownNameError:
        if earlier and earlier.encounters.exists():  # something has been retired since; it can finish what it has
            return earlier
        raise
    if planned.nothing_to_run and not (planned.resumes and has_begun(planned.resumes)):
        raise NothingToRunError(planned.nothing_to_run)
    if earlier and not planned.resumes:
        supersede(earlier)
    return planned.resumes


def add_batch(*, study: Study, plan: Plan, by: User | None, resumable: bool = True) -> Batch:
    """If it is not `resumable`, launching the same plan makes another batch."""
    if study.internal:  # a scenario's trial
        require_scenario_writer(by)
    else:
        require_role(study, by)
    require_known_models(plan.models, by)
    number = next_number(study)
    digest = plan.digest() if resumable else f"once-{number}"
    batch = Batch.objects.create(study=study, number=number, plan=plan.content(), digest=digest, created_by=by)
    _send_probes(batch, plan)
    audit.record("batch.launched", f"batch {batch.number}", by=by, study=study, new=batch.plan)
    return batch


@transaction.atomic
def retry_batch(*, batch: Batch, by: User | None) -> None:
    """Check the models again, then go on with what is unfinished and retry what failed."""
    require_role(batch.study, by)
    lock_study(batch.study)
    batch.refresh_from_db()
    if batch.state == BatchState.CANCELED:
        raise ConflictError(f"Batch {batch.number} was canceled. Launch its plan again to add what it did not run.")
    plan = parse_plan(batch.plan)
    _displace_other_panels(batch.study, plan, batch, by)
    if batch.state == BatchState.STARTED and batch_progress(batch).succeeded and not unfinished_elsewhere(batch, plan):
        if plan.doctors or own_judging(batch):
            return
        if _has_every_verdict(batch.study, plan):  # otherwise the study has grown, and a worker adds the rest
            _seat_judges(batch, plan)  # it may have chosen another panel since
            if batch_progress(batch).succeeded:
                return
    batch.state, batch.error = BatchState.CHECKING, ""
    batch.save(update_fields=["state", "error"])
    batch.probes.all().delete()
    _send_probes(batch, plan)
    audit.record("batch.resumed", f"batch {batch.number}", by=by, study=batch.study)


def _send_probes(batch: Batch, plan: Plan) -> None:
    seated = [] if plan.judges else [("judge", seat) for _, seat in seated_judges(batch.study)]
    send_checks(batch, plan.seats() + seated)


class _OvertakenError(Exception):
    """The batch or the panel changed while the batch's work was being stored. The next look starts afresh."""


def start_checked_batches(study: Study) -> None:
    """Workers call this as they look for work. A batch waits for any other job on its study."""
    for batch in _checked(study.batches.all()):
        with suppress(ObjectDoesNotExist, BusyError, _OvertakenError):  # the study may be deleted meanwhile
            _start_or_refuse(batch)


def _checked(batches: QuerySet[Batch]) -> QuerySet[Batch]:
    return batches.filter(state=BatchState.CHECKING).exclude(probes__state=WorkState.PENDING)


def _start_or_refuse(batch: Batch) -> None:
    failed = batch.probes.filter(state=WorkState.FAILED).select_related("settings").order_by("pk")
    problems = list(dict.fromkeys(f"{probe.settings.content['model']}: {probe.error}" for probe in failed))[:10]
    if not problems:
        try:
            with running_on(batch.study, JobKind.LAUNCH, batch.created_by, wait=False):
                _start(batch)
            return
        except (OperationalError, BusyError, _OvertakenError):
            raise  # the next look tries again
        except InputError as error:  # the library or the study changed while the models were being checked
            problems = [str(error)]
        except Exception as error:
            # Left waiting, the batch would meet the same bug at every look, and hold up every other study's work.
            logger.exception("Cannot start batch %s of %s", batch.number, batch.study)
            problems = [redact(f"{type(error).__name__}: {error}")]
    with writing():
        lock_study(batch.study)
        if _is_as_checked(batch):
            Batch.objects.filter(pk=batch.pk).update(state=BatchState.REFUSED, error="\n".join(problems))


def _is_as_checked(batch: Batch) -> bool:
    """Whether nobody has started, canceled, corrected or retried it since it was read."""
    return list(_checked(Batch.objects.filter(pk=batch.pk)).values_list("plan", flat=True)) == [batch.plan]


def _start(batch: Batch) -> None:
    """Call this in a job. If the batch must first wait for the rewriter, the job is left unfinished."""
    if not _is_as_checked(batch):
        return
    when_finishing(lambda: _require(_is_as_checked(batch)))
    when_finishing(lambda: wait_again(batch))
    if judging := own_judging(batch):
        start_judging(judging)
    elif not _add_work(batch):
        return
    with finishing():
        Batch.objects.filter(pk=batch.pk).update(state=BatchState.STARTED, error="")


def _require(unchanged: bool) -> None:
    if not unchanged:
        raise _OvertakenError


def _add_work(batch: Batch) -> bool:
    """False if it must go on waiting, now for the rewriter."""
    plan, seated = parse_plan(batch.plan), []
    if batch.encounters.exists():
        when_finishing(lambda: requeue(batch.verdicts.all()))
    else:
        grid = lay_out(plan)
        wordings = grid.wordings(batch.study)
        if ask_for_rewordings(batch=batch, grid=grid, wordings=wordings):
            return False
        create_encounters(batch=batch, grid=grid, wordings=wordings)
        seated = _seat_judges(batch, plan)
    taken_over = take_over_unfinished(batch, plan)
    # Whichever batch first asked for the verdicts on its encounters, this one is not done until they are in.
    judges = [*rule_raters(batch.study), *seated] if seated else judges_for(batch)
    when_finishing(lambda: _require(set(judges_for(batch)) <= set(judges)))
    ask_judges(judges, batch.encounters.all(), batch)
    ask_judges(judges, inherited(batch.study, plan).exclude(batch=batch), batch)
    for part in batched(taken_over):
        ask_judges(judges, batch.study.encounters.filter(pk__in=part), batch)
    return True


def _seat_judges(batch: Batch, plan: Plan) -> list[Rater]:
    """A plan's judges score the whole study, or its rates would cover only a part. With none, the panel goes on."""
    study = batch.study
    judges = [judge_for(study, seat, judge_prompt(plan, seat), by=batch.created_by) for seat in plan.judges]
    # Verdicts that another batch is still waiting for stay with that batch.
    for judge in judges:
        awaited = judge.reviews.filter(state=ReviewState.PENDING, batch__state=BatchState.STARTED).values("encounter")
        encounters = study.encounters.exclude(pk__in=awaited) if plan.doctors else study.encounters.all()
        ask_judges([judge], encounters, batch)
    if judges:
        when_finishing(lambda: propose_panel(batch, judges))
    return judges


def _has_every_verdict(study: Study, plan: Plan) -> bool:
    judges = (known_judge(study, seat, judge_prompt(plan, seat)) for seat in plan.judges)
    return not any(unheard(judge, study.encounters.exclude(state=WorkState.FAILED)).exists() for judge in judges)


def judge_for(study: Study, seat: Seat, prompt: Prompt, *, by: User | None) -> Rater:
    """Other settings or another prompt make another judge."""
    return known_judge(study, seat, prompt) or Rater.objects.create(
        study=study,
        name=free_name(study, seat.name),
        kind=RaterKind.LLM,
        settings=settings_for(seat, by=by),
        prompt=prompt,
        tuned=not prompt.built_in and study.raters.filter(prompt=prompt, tuned=True).exists(),
    )
