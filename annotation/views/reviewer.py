"""A physician's pages around the workspace. Like it, they show nothing that blinding has not passed."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.csrf import ensure_csrf_cookie

from encounters.models import Role
from encounters.permissions import includes, role_in
from encounters.views.access import user_of

from ..labels.blinding import blind_desk, blind_summaries
from ..labels.setup import rubric_for, rubric_of
from ..models import Rater, ReviewKind, ReviewState, Unblinding
from ..protocols import protocol_for
from ..reviewing.adjudication import docket_of
from ..reviewing.practice import lesson_for
from ..reviewing.shares import share_of
from ..rubrics import WHOLE, Option
from . import markdown
from .access import get_rater, get_review


@dataclass(frozen=True)
class Marked:
    """A practice answer beside the expected one."""

    title: str
    mine: Option | None
    expected: Option

    @property
    def matches(self) -> bool:
        return self.mine == self.expected


def _common(request: HttpRequest, rater: Rater) -> dict[str, object]:
    study, user = rater.study, user_of(request)
    return {
        "slug": study.slug,
        "study_title": study.title,
        "share": share_of(rater),
        "docket": docket_of(rater).counts() if includes(role_in(study, user), Role.ADJUDICATOR) else None,
        "has_practice": bool(protocol_for(study.protocol).practice) or study.practice_items.exists(),
        "unblinded": Unblinding.objects.filter(study=study, user=user).exists(),
    }


def guide(request: HttpRequest, slug: str) -> HttpResponse:
    rater = get_rater(request, slug)
    rubric = rubric_of(rater.study)
    context = {
        "rubric": rubric,
        "questions": rubric.asked("physicians"),
        "by_turn": bool(rubric.asked("physicians", "turn")),
    }
    return render(request, "review/guide.html", _common(request, rater) | context)


@ensure_csrf_cookie
def my_reviews(request: HttpRequest, slug: str) -> HttpResponse:
    rater = get_rater(request, slug)
    reviews = rater.reviews.exclude(kind=ReviewKind.PRACTICE).order_by("-pk")
    page = Paginator(reviews, 30).get_page(request.GET.get("page"))
    context = {"page": page, "summaries": blind_summaries(page.object_list, rater.study)}
    return render(request, "review/mine.html", _common(request, rater) | context)


def practice_answers(request: HttpRequest, slug: str, review_id: UUID) -> HttpResponse:
    review = get_review(request, slug, review_id)
    if review.kind != ReviewKind.PRACTICE or review.state != ReviewState.SUBMITTED:
        raise Http404
    desk, lesson, rubric = blind_desk(review), lesson_for(review), rubric_for(review)

    def marked(turn: int, scope: str) -> list[Marked]:
        return [
            Marked(question.title, question.option(desk.answers.get((turn, question.key))), expected)
            for question in rubric.asked("physicians", scope)
            if (expected := question.option(lesson.answers.get((turn, question.key))))
        ]

    rows: list[dict[str, Any]] = [
        {
            "turn": each.number,
            "patient": markdown.render(each.patient),
            "doctor": markdown.render(each.doctor, desk.transcript.card.terms),
            "answers": marked(each.number, "turn"),
            "why": lesson.why.get(each.number),
        }
        for each in desk.transcript.exchanges
    ]
    rows.append({"turn": WHOLE, "answers": marked(WHOLE, "encounter"), "why": lesson.why.get(WHOLE)})
    explained = [answer for row in rows for answer in row["answers"]]
    context = {"rows": rows, "matched": sum(answer.matches for answer in explained), "explained": len(explained)}
    return render(
        request,
        "review/practice_answers.html",
        _common(request, review.rater) | context | {"model_written": lesson.model_written},
    )
