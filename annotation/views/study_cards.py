"""For the home page: where each of a person's studies stands, and what they can do next in it."""

from dataclasses import dataclass

from django.db.models import F
from django.urls import reverse

from encounters.models import Role, Study
from encounters.people import User
from encounters.permissions import includes, role_in
from encounters.studies import visible_studies
from encounters.text import counted

from ..discussion.waiting import cases_for
from ..labels.acceptance import open_tests
from ..labels.unblinding import is_unblinded
from ..models import Rater
from ..reports.cache import counts
from ..reports.flow import Flow, NextStep, Stage, brief_flow, next_step
from ..reviewing.adjudication import docket_of
from ..reviewing.piloting import in_open_round
from ..reviewing.shares import Share, share_of


@dataclass(frozen=True)
class OwnWork:
    """A physician's part in a study, and the one button that goes on with it."""

    share: Share | None = None  # None before their first visit
    button: str = ""
    url: str = ""


@dataclass(frozen=True)
class Standing:
    """How far a study has got, for its admins."""

    flow: Flow
    next_step: NextStep
    is_testing: bool  # an acceptance test is being read, so the reviews to come have no total

    @property
    def stages(self) -> list[tuple[Stage, bool]]:
        """Each stage, and whether the study is past it."""
        reached = list(Stage).index(self.next_step.stage)
        return [(stage, place < reached) for place, stage in enumerate(Stage)]


@dataclass(frozen=True)
class StudyCard:
    study: Study
    role: str
    standing: Standing | None
    work: OwnWork | None


def cards_for(user: User) -> list[StudyCard]:
    studies = visible_studies().order_by("-created_at")
    if not user.is_site_admin:
        studies = studies.filter(pk__in=user.memberships.filter(is_active=True).values("study"))
    return [_card(study, user) for study in studies]


def _card(study: Study, user: User) -> StudyCard:
    role = role_in(study, user) or ""
    rater = study.raters.filter(user=user).first()
    if role != Role.ADMIN:
        return StudyCard(study, role, None, _own_work(study, rater, role))
    standing = study_standing(study, user)
    has_reviewed = rater is not None and rater.reviews.exists()
    has_work = standing.flow.reviews_owed or standing.is_testing or in_open_round(study).exists()
    could_review = has_work and user.is_physician and not is_unblinded(study, user)
    return StudyCard(study, role, standing, _own_work(study, rater, role) if has_reviewed or could_review else None)


def study_standing(study: Study, viewer: User) -> Standing:
    return counts(study, _standing, viewer)


def _standing(study: Study, viewer: User) -> Standing:
    ratings, flow = brief_flow(study, viewer)
    return Standing(flow, next_step(ratings, flow), open_tests(study).exists())


def _own_work(study: Study, rater: Rater | None, role: str) -> OwnWork:
    def address(route: str) -> str:
        return reverse(route, args=[study.slug])

    if rater is None:
        if study.queue.filter(taken__lt=F("wanted")).exists() or in_open_round(study).exists():
            return OwnWork(None, "Start reviewing", address("guide"))
        return OwnWork(None, "Read the guide", address("guide"))
    share = share_of(rater)
    if share.left and rater.reviews.exists():
        return OwnWork(share, "Continue reviewing", address("review"))
    if share.left:
        return OwnWork(share, "Start reviewing", address("guide"))
    if role == Role.REVIEWER and rater.user and (cases := _to_join(study, rater.user)):
        return OwnWork(share, f"Discuss {counted(cases, 'hard case')}", address("my-reviews"))
    if not includes(role, Role.ADJUDICATOR):
        return OwnWork(share)
    docket = docket_of(rater)
    if docket.free:
        return OwnWork(share, f"Settle {counted(len(docket.free), 'dispute')}", address("my-reviews"))
    if role == Role.ADMIN:  # the study's next step leads to the rest
        return OwnWork(share)
    if disputes := len(docket.consensus) + len(docket.passed):
        return OwnWork(share, f"Settle {counted(disputes, 'dispute')}", address("my-reviews"))
    if docket.withheld.lockable:
        return OwnWork(share, "Lock your reviews", address("my-reviews"))
    return OwnWork(share)


def _to_join(study: Study, user: User) -> int:
    return sum(case.is_ready and not case.joined for case in cases_for(study, user))
