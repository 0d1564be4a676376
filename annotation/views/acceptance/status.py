"""How a study's acceptance tests stand, and their memos."""

from csp.constants import UNSAFE_INLINE
from csp.decorators import csp_update
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from encounters.library.titles import StudyTitles
from encounters.models import Encounter, Study
from encounters.views.access import user_of
from encounters.views.refusals import refused_on, typed_before_refusal

from ...acceptance.locking import LONGEST_REMARKS, set_remarks, withdraw_test
from ...acceptance.memo import Memo, html_memo
from ...acceptance.plans import can_launch
from ...acceptance.summary import headline
from ...labels.acceptance import Pair, Standing, standing_of
from ...labels.setup import reviewers_of, rubric_of
from ...models import Acceptance, Review
from ...reviewing.locked_order import skipped_by_everyone
from ..access import unblinding
from ..transcripts import labeled_transcript


def _test(study: Study, number: int) -> Acceptance:
    return get_object_or_404(study.acceptances.select_related("doctor").defer("reading_order"), number=number)


@unblinding
def acceptance_list(request: HttpRequest, study: Study) -> HttpResponse:
    tests = study.acceptances.select_related("doctor").defer("reading_order").order_by("-number")
    context = {
        "study": study,
        "tests": [(standing, headline(standing)) for standing in map(standing_of, tests)],
        "has_models": study.doctors.exists(),
        "can_run_again": study.doctors.exclude(settings=None).exists(),
    }
    return render(request, "acceptance/list.html", context)


def _differing(standing: Standing) -> list[Pair]:
    """The comparison is looked at once, so its pairs are shown only when no more will be read."""
    comparison = standing.comparison
    return comparison.differing if comparison and (comparison.result or standing.test.ended_at) else []


def _title_of(encounter: Encounter, titles: StudyTitles) -> str:
    """Empty if its import named neither a scenario nor a variant."""
    parts = ((titles.scenarios, encounter.scenario), (titles.variants, encounter.variant))
    return " · ".join(names[key] for names, key in parts if key)


@unblinding
def acceptance(request: HttpRequest, study: Study, number: int) -> HttpResponse:
    memo = Memo(_test(study, number))
    standing, titles = memo.standing, memo.titles
    kept = study.queue.filter(encounter__in=standing.to_read, taken=0, kept_until__gt=timezone.now())
    typed = typed_before_refusal(request, reverse("acceptance-remarks", args=[study.slug, number]))
    context = {
        "study": study,
        "test": memo.test,
        "memo": memo,
        "standing": standing,
        "pairs": [(new, _title_of(new.encounter, titles)) for _, new in _differing(standing)],
        "has_reviewers": reviewers_of(study).exists(),
        "skipped_by_everyone": skipped_by_everyone(standing),
        "waits_for": sorted(set(kept.exclude(kept_for=None).values_list("kept_for__name", flat=True))),
        "can_run_again": can_launch(memo.test.doctor),
        "remarks": typed.get("remarks", memo.test.remarks),
        "longest_remarks": LONGEST_REMARKS,
    }
    return render(request, "acceptance/status.html", context)


@csp_update({"style-src": [UNSAFE_INLINE], "font-src": ["data:"], "img-src": ["data:"]})  # it is one file
@unblinding
def memo(request: HttpRequest, study: Study, number: int) -> HttpResponse:
    return HttpResponse(html_memo(_test(study, number)))


@unblinding
def pair(request: HttpRequest, study: Study, number: int, rank: int) -> HttpResponse:
    test = _test(study, number)
    standing = standing_of(test)
    pairs = _differing(standing)
    ranks = [new.rank for _, new in pairs]
    if rank not in ranks:
        raise Http404
    place = ranks.index(rank)
    sides = [
        {"item": item, "model": item.encounter.doctor.name}
        | labeled_transcript(item.encounter, rubric_of(study), Review.objects.filter(pk=item.review_id or 0), {})
        for item in pairs[place]
    ]
    context = {
        "study": study,
        "test": test,
        "comparison": standing.comparison,
        "sides": sides,
        "place": place + 1,
        "count": len(ranks),
        "previous": ranks[place - 1] if place else None,
        "next": ranks[place + 1] if place + 1 < len(ranks) else None,
    }
    return render(request, "acceptance/pair.html", context)


@require_POST
@refused_on("acceptance", "slug", "number")
@unblinding
def remarks(request: HttpRequest, study: Study, number: int) -> HttpResponse:
    text = request.POST.get("remarks", "").replace("\r\n", "\n")
    set_remarks(test=_test(study, number), remarks=text, by=user_of(request))
    messages.success(request, "The memo has your remarks.")
    return redirect("acceptance", study.slug, number)


@require_POST
@unblinding
def withdraw(request: HttpRequest, study: Study, number: int) -> HttpResponse:
    withdraw_test(test=_test(study, number), by=user_of(request))
    return redirect("acceptance", study.slug, number)
