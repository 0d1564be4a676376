"""Shows how far the imports, launches and deletions that are under way have got."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from encounters.jobs.running import jobs_under_way
from encounters.models import Job, Role
from encounters.people import User
from encounters.permissions import role_in
from encounters.views.access import user_of


def jobs_for(user: User) -> list[Job]:
    """Those that this person started, and those of the studies that they run."""
    return [job for job in jobs_under_way() if _may_see(job, user)]


def _may_see(job: Job, user: User) -> bool:
    if user.is_site_admin or job.created_by_id == user.pk:
        return True
    return job.study is not None and role_in(job.study, user) == Role.ADMIN


def under_way(request: HttpRequest) -> HttpResponse:
    """A part of a page. With `?study=` it is for a form that is waiting for its answer."""
    jobs = jobs_for(user_of(request))
    if slug := request.GET.get("study"):
        return render(request, "studies/_job_progress.html", {"jobs": [job for job in jobs if job.slug == slug]})
    return render(request, "studies/_under_way.html", {"jobs": jobs})
