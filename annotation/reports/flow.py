"""Where a study's encounters have got to, from launched to gold, and what to do next."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime

from django.db.models import Count, F, Q, QuerySet, Sum, TextChoices
from django.urls import reverse

from encounters.models import BatchState, Study, WorkState
from encounters.people import User
from encounters.text import counted

from ..discussion.waiting import left_to_talk_over, step_in_discussion, step_in_pilot
from ..judging.run import due_verdicts, verdicts_of
from ..labels.acceptance import open_tests
from ..labels.follow_ups import goes_by_answers
from ..labels.loading import Ratings, load_ratings
from ..labels.setup import reviewers_of
from ..labels.unblinding import is_unblinded
from ..models import Review, ReviewKind, ReviewState, SampleEntry
from ..reviewing.assignments import physician_reviews
from ..reviewing.inclusions import latest_sample
from ..reviewing.locking import withheld_from
from ..revising.cost import awaited_reviews
from ..rubrics import Rubric


@dataclass(frozen=True)
class Flow:
    total: int
    complete: int
    failed: int
    pending: int
    truncated: int
    inapplicable: int  # pairs of a scenario and a variant that were not run
    judged: int  # complete, with at least one usable vote from the panel
    sampled: int
    reviewed: int
    gold: int
    disputes_open: int
    disputes_resolved: int
    reviews: int
    reviews_owed: int
    unblinded_reviews: int
    votes: int
    unusable_verdicts: int
    failed_verdicts: int


@dataclass(frozen=True)
class BlindedFlow(Flow):
    """For a blinded admin who also reviews."""

    withheld: int  # encounters left out of the counts of gold and disputes, until their reviews are locked


class Stage(TextChoices):
    """The parts of a study, in the order of the work."""

    SETUP = "setup"
    ENCOUNTERS = "encounters"
    JUDGES = "judges"
    REVIEW = "review"
    RESULTS = "results"
    RELEASE = "release"


@dataclass(frozen=True)
class NextStep:
    label: str  # it follows "Next:"
    url: str
    stage: Stage = Stage.SETUP


def flow_of(ratings: Ratings) -> Flow:
    study, encounters = ratings.study, ratings.encounters
    states = study.encounters.aggregate(
        failed=Count("pk", filter=Q(state=WorkState.FAILED)),
        pending=Count("pk", filter=Q(state=WorkState.PENDING)),
        truncated=Count("pk", filter=Q(state=WorkState.COMPLETE, truncated=True)),
    )
    verdicts = dict(verdicts_of(ratings.panel).values_list("state").annotate(Count("pk")))
    # What an acceptance test still needs follows the answers, and an admin who reviews sees these counts.
    unclaimed = study.queue.filter(for_acceptance=False).aggregate(places=Sum(F("wanted") - F("taken")))["places"] or 0
    reviews = physician_reviews(study)
    in_hand = reviews.filter(state=ReviewState.PENDING).exclude(encounter__queue_entry__for_acceptance=True)
    return Flow(
        total=len(encounters) + states["failed"] + states["pending"],
        complete=len(encounters),
        **states,
        inapplicable=study.wordings.filter(text="").count(),
        judged=sum(bool(each.votes) for each in encounters),
        sampled=SampleEntry.objects.filter(sample=latest_sample(study), drawn=True).count(),
        reviewed=sum(bool(each.physicians) for each in encounters),
        **_settled(ratings),
        reviews=sum(len(each.physicians) for each in encounters),
        reviews_owed=unclaimed + in_hand.count(),
        unblinded_reviews=reviews.filter(state=ReviewState.SUBMITTED, unblinded=True).count(),
        votes=sum(len(each.votes) for each in encounters),
        unusable_verdicts=verdicts.get(ReviewState.UNUSABLE, 0),
        failed_verdicts=verdicts.get(ReviewState.FAILED, 0),
    )


def _settled(ratings: Ratings) -> dict[str, int]:
    """The counts that depend on whether physicians agree."""
    resolved = [each for each in ratings.encounters if each.adjudications and not each.settlement.disputed]
    return {"gold": len(ratings.gold), "disputes_open": len(ratings.disputed), "disputes_resolved": len(resolved)}


def brief_flow(study: Study, viewer: User | None = None) -> tuple[Ratings, Flow]:
    """The flow without reading every judge's labels. The ratings hold only encounters that physicians have read.

    A page names its `viewer`, since gold and disputes are a sign to someone whose own reviews can still change.
    """
    read = physician_reviews(study).filter(state=ReviewState.SUBMITTED).values("encounter")
    ratings = load_ratings(study, only=study.encounters.filter(pk__in=read))
    flow = flow_of(ratings)
    complete = study.encounters.filter(state=WorkState.COMPLETE).count()
    given = verdicts_of(ratings.panel).filter(state=ReviewState.SUBMITTED, encounter__state=WorkState.COMPLETE)
    votes = given.aggregate(votes=Count("pk"), judged=Count("encounter", distinct=True))
    flow = replace(flow, total=complete + flow.failed + flow.pending, complete=complete, **votes)
    if withheld := withheld_from_admin(study, viewer):
        return ratings, _without(withheld, ratings, flow)
    return ratings, flow


def withheld_from_admin(study: Study, viewer: User | None) -> set[int]:
    """The encounters of which an admin who reviews, and is still blinded, may not learn how they stand."""
    if viewer is None or is_unblinded(study, viewer):
        return set()
    rater = study.raters.filter(user=viewer).first()
    return withheld_from(rater).encounters if rater else set()


def _without(withheld: set[int], ratings: Ratings, flow: Flow) -> BlindedFlow:
    shown = replace(ratings, encounters=[each for each in ratings.encounters if each.pk not in withheld])
    return BlindedFlow(**asdict(flow) | _settled(shown), withheld=len(withheld))


def next_step(ratings: Ratings, flow: Flow) -> NextStep:
    """The first thing left to do, in the order of the work."""
    study = ratings.study
    return (
        _step_to_encounters(study, flow)
        or _step_with_team(study, step_in_pilot(study))
        or _step_to_meeting(study)
        or _step_to_acceptance(study)
        or _step_to_verdicts(ratings, flow)
        or _step_with_team(study, step_in_discussion(study))
        or _step_to_labels(study, ratings.rubric, flow)
        or _step_to_memo(study, flow)
        or _step_to_release(study, flow)
    )


def _step(study: Study, stage: Stage, label: str, page: str) -> NextStep:
    return NextStep(label, reverse(page, args=[study.slug]), stage)


def _step_with_team(study: Study, step: tuple[str, str] | None) -> NextStep | None:
    return _step(study, Stage.REVIEW, *step) if step else None


def _step_to_encounters(study: Study, flow: Flow) -> NextStep | None:
    unfinished = Q(pk__in=study.encounters.filter(state=WorkState.PENDING).values("batch"))
    running = Q(state=BatchState.CHECKING) | (~Q(state=BatchState.REFUSED) & unfinished)
    if study.batches.filter(running).exists():
        return _step(study, Stage.ENCOUNTERS, "watch the batch", "batches")
    if flow.complete:
        return None
    if study.batches.exists():
        return _step(study, Stage.ENCOUNTERS, "look into the failures", "batches")
    return _step(study, Stage.ENCOUNTERS, "launch a batch", "launch")


def _step_to_meeting(study: Study) -> NextStep | None:
    """Before the judges, who would have to be asked again after a ruling."""
    if not (found := left_to_talk_over(study)):
        return None
    number, left = found
    label = f"talk over {counted(left, 'difference')} from the pilot"
    return NextStep(label, reverse("pilot-meeting", args=[study.slug, number]), Stage.REVIEW)


def _step_to_acceptance(study: Study) -> NextStep | None:
    if not open_tests(study).exists():
        return None
    if not reviewers_of(study).exists():
        return _step(study, Stage.REVIEW, "invite reviewers", "team")
    return _step(study, Stage.REVIEW, "collect the acceptance test's reviews", "team")


def _step_to_verdicts(ratings: Ratings, flow: Flow) -> NextStep | None:
    """Verdicts come before a draw, which sorts by them."""
    study = ratings.study
    if due_verdicts().filter(batch__study=study).exists():
        return _step(study, Stage.JUDGES, "watch the batch", "batches")
    if flow.sampled:
        return None
    if not flow.judged and not flow.reviewed:
        return _step(study, Stage.JUDGES, "have judges score it", "judges")
    if judges := [judge for judge in ratings.panel if judge.settings_id]:  # imported ones cannot be asked for more
        asked = Review.objects.filter(rater__in=judges).values("encounter")
        if unasked := study.encounters.filter(state=WorkState.COMPLETE).exclude(pk__in=asked).count():
            return _step(study, Stage.JUDGES, f"have judges score {counted(unasked, 'more encounter')}", "judges")
    return None


def _step_to_labels(study: Study, rubric: Rubric, flow: Flow) -> NextStep | None:
    if flow.disputes_open:
        return _step(study, Stage.REVIEW, f"adjudicate {counted(flow.disputes_open, 'dispute')}", "my-reviews")
    if follow_ups := awaited_reviews(study, rubric).count():
        how_many = "" if goes_by_answers(rubric) else f" on {counted(follow_ups, 'review')}"  # blinded admins see it
        return _step(study, Stage.REVIEW, f"collect new answers{how_many}", "team")
    if flow.reviews_owed and study.members.filter(is_active=True).count() > 1:
        return _step(study, Stage.REVIEW, f"collect {counted(flow.reviews_owed, 'review')}", "team")
    if flow.reviews_owed:
        return _step(study, Stage.REVIEW, "invite reviewers", "team")
    if isinstance(flow, BlindedFlow):
        return _step(study, Stage.REVIEW, "lock your reviews", "my-reviews")
    if not flow.reviewed:
        return _step(study, Stage.REVIEW, "draw a sample", "sample")
    if late := _models_since_the_draw(study):
        return _step(study, Stage.REVIEW, f"draw from {counted(late, 'new model')}", "sample")
    return None


def _models_since_the_draw(study: Study) -> int:
    """They have no labels, and hold back the overall rate. One that a draw left out, or a test reads, is not new."""
    if not (last := latest_sample(study)):
        return 0
    complete = study.encounters.filter(state=WorkState.COMPLETE)
    earlier = study.encounters.filter(created_at__lte=last.created_at).values("doctor")
    late = complete.exclude(doctor__in=earlier).exclude(doctor__in=study.acceptances.values("doctor"))
    return late.values("doctor").distinct().count()


def _step_to_memo(study: Study, flow: Flow) -> NextStep | None:
    """A committee's study has no sample, and ends with a memo sooner than a release."""
    if flow.sampled or not study.acceptances.exists() or study.releases.exists():
        return None
    return _step(study, Stage.RESULTS, "see the acceptance tests", "acceptances")


def _step_to_release(study: Study, flow: Flow) -> NextStep:
    last = study.releases.order_by("-number").first()
    given = Review.objects.filter(rater__study=study, state=ReviewState.SUBMITTED)
    given = given.exclude(kind__in=[ReviewKind.PRACTICE, ReviewKind.PILOT])
    if last and not _changed_since(last.created_at, given, study):
        return _step(study, Stage.RELEASE, f"download release {last.number}", "releases")
    what = counted(flow.gold, "gold encounter") if flow.gold else "the labels"
    return _step(study, Stage.RELEASE, f"release {what}", "releases")


def _changed_since(time: datetime, given: QuerySet[Review], study: Study) -> bool:
    return given.filter(submitted_at__gt=time).exists() or study.rubrics.filter(created_at__gt=time).exists()
