"""Queues judges' verdicts, and gets one judge's verdict on one encounter."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from encounters.jobs.running import when_finishing
from encounters.jobs.steps import add, counting
from encounters.llm.calls import call_model
from encounters.llm.ledger import Caller
from encounters.llm.replies import CallError, Cause, Reply
from encounters.models import Batch, BatchState, Encounter, WorkState
from encounters.models.statements import batched, insert
from encounters.scripts.base import Messages
from encounters.text import derive_seed
from encounters.work.leases import ENDED, Lease, requeue

from ..labels.blinding import blind_transcript
from ..labels.setup import rubric_for
from ..models import Rater, Review, ReviewState
from .prompts import judge_messages, response_format
from .rules import labels_of, rule_verdict
from .verdicts import MisnumberedError, UnusableError, Verdict, read_verdict

_UNHEARD = (ReviewState.PENDING, ReviewState.FAILED)


def ask_judges(judges: Sequence[Rater], encounters: QuerySet[Encounter], batch: Batch | None = None) -> None:
    """Queue each verdict that is still missing. It falls due once its encounter is complete."""
    possible = encounters.exclude(state=WorkState.FAILED, batch=None)
    for judge in judges:
        if judge.settings_id is None and not judge.built_in:
            continue  # imported votes: there is nobody to call
        asked = judge.reviews.filter(encounter__in=possible, state__in=_UNHEARD)
        if to_move := list(asked.exclude(batch=batch, state=ReviewState.PENDING).values_list("pk", flat=True)):
            when_finishing(partial(_ask_again, to_move, batch))
        missing = possible.exclude(pk__in=judge.reviews.values("encounter")).order_by("pk").values_list("pk", flat=True)
        keys = counting("verdicts to ask of a judge", list(missing))
        add(Review(encounter_id=pk, rater_id=judge.pk, batch=batch) for pk in keys)


def _ask_again(verdicts: list[int], batch: Batch | None) -> None:
    for part in batched(verdicts):
        asked = Review.objects.filter(pk__in=part, state__in=_UNHEARD)
        asked.update(batch=batch)
        requeue(asked)


def unheard(judge: Rater | None, encounters: QuerySet[Encounter]) -> QuerySet[Encounter]:
    """Those about which `ask_judges` would call this judge. A judge that is yet to be made has heard none."""
    if judge is None:
        return encounters
    heard = judge.reviews.exclude(state__in=_UNHEARD)
    return encounters.exclude(pk__in=heard.values("encounter"))


def due_verdicts() -> QuerySet[Review]:
    """Filter it to judges: a physician's review is pending too."""
    return Review.objects.filter(
        Q(batch=None) | Q(batch__state=BatchState.STARTED),
        state=ReviewState.PENDING,
        encounter__state=WorkState.COMPLETE,
    )


def hear(lease: Lease) -> None:
    review = Review.objects.select_related(
        "rater__study", "rater__settings__endpoint", "rater__prompt", "encounter__case", "encounter__doctor__settings"
    ).get(pk=lease.pk)
    try:
        verdict = (rule_verdict if review.rater.built_in else _get_verdict)(review)
    except CallError as error:
        lease.finish(ReviewState.FAILED, cause=error.cause, error=str(error))
    except UnusableError as error:
        lease.finish(ReviewState.UNUSABLE, cause="unusable", error=f"Asked twice, and the reply is unusable: {error}.")
    else:
        submitted = {"state": ReviewState.SUBMITTED, "reason": verdict.reasoning, "submitted_at": timezone.now()}
        lease.store(lambda: insert(list(labels_of(review, verdict))), **submitted, **ENDED)


def _get_verdict(review: Review) -> Verdict:
    judge, encounter, rubric = review.rater, review.encounter, rubric_for(review)
    assert judge.settings is not None  # only judges that can be called are ever due
    assert judge.prompt is not None
    transcript = blind_transcript(encounter, judge.study.protocol)
    caller = Caller(judge.settings, "judge", judge.name, judge.study, review.batch_id, encounter.pk)
    seed = derive_seed(judge.name, encounter.seed, encounter.source_id)
    doctor = [exchange.by_the_doctor for exchange in transcript.exchanges]
    patient = [*(exchange.patient for exchange in transcript.exchanges), transcript.last_word]
    # Anthropic rejects bounds on a list, by whichever route it is reached.
    takes_bounds = "claude" not in judge.model.lower() and not judge.model.startswith("anthropic/")

    def attempt(instructions: str, keyed: bool = False) -> Verdict:
        schema = response_format(rubric, len(doctor) if takes_bounds else None, keyed=keyed)
        try:
            reply = _call(caller, judge_messages(instructions, rubric, transcript), schema, seed)
        except CallError as error:
            if error.answered:
                raise UnusableError(f"it was {error.cause}") from None
            raise
        try:
            return read_verdict(reply.text, rubric, doctor, patient)
        except UnusableError:
            if reply.truncated:
                raise UnusableError("it was cut off at the token limit") from None
            raise

    instructions = judge.prompt.content["text"]
    try:
        return attempt(instructions)
    except UnusableError as error:
        # The bad reply is not replayed: it may be empty, or repeat something planted in the transcript.
        again = f"{instructions}\n\nAn earlier reply to this could not be used, because {error}."
        return attempt(again, keyed=isinstance(error, MisnumberedError))


def _call(caller: Caller, messages: Messages, schema: dict[str, Any], seed: int) -> Reply:
    try:
        return call_model(caller, messages, seed=seed, response_format=schema)
    except CallError as error:
        if error.cause != Cause.BAD_REQUEST:
            raise
    return call_model(caller, messages, seed=seed)  # some servers reject a schema; the prompt describes it too
