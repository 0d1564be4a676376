"""A study's pages, grouped in the order of the work."""

from dataclasses import dataclass
from typing import Any

from django import template

from ..reports.flow import NextStep, Stage
from .study_cards import study_standing

register = template.Library()


@dataclass(frozen=True)
class Page:
    title: str
    route: str  # its only argument is the study's slug
    below: tuple[str, ...] = ()  # the routes of the pages that it leads to


# A stage opens on its first page.
PAGES: dict[Stage, tuple[Page, ...]] = {
    Stage.SETUP: (
        Page("Settings", "study-settings"),
        Page("Rubric", "rubric", below=("rubric-history", "rubric-version")),
        Page("Audit log", "study-audit"),
    ),
    Stage.ENCOUNTERS: (
        Page("Batches", "batches", below=("batch", "launch")),
        Page("Import", "import", below=("import-undo",)),
        Page("All encounters", "encounters", below=("encounter", "side-by-side")),
    ),
    Stage.JUDGES: (Page("Judges", "judges", below=("judge", "judge-new", "tuning-case")),),
    Stage.REVIEW: (
        Page("Sample", "sample"),
        Page("Pilot", "pilot"),
        Page("Team", "team", below=("invite",)),
        Page("Notes", "notes"),
    ),
    Stage.RESULTS: (
        Page("Results", "study-home"),
        Page("Agreement", "agreement"),
        Page("Acceptance test", "acceptances", below=("acceptance", "acceptance-new", "test-again", "acceptance-pair")),
    ),
    Stage.RELEASE: (Page("Releases", "releases", below=("release-download",)),),
}


@dataclass(frozen=True)
class Navigation:
    stages: list[tuple[Stage, Page]]  # each with the page that it opens on
    stage: Stage | None = None
    pages: tuple[Page, ...] = ()  # of that stage
    page: Page | None = None


@register.simple_tag(takes_context=True)
def study_navigation(context: Any) -> Navigation:
    """Where the requested page stands among the study's."""
    route = context["request"].resolver_match.url_name
    stages = [(stage, pages[0]) for stage, pages in PAGES.items()]
    for stage, pages in PAGES.items():
        for page in pages:
            if route == page.route or route in page.below:
                return Navigation(stages, stage, pages, page)
    return Navigation(stages)


@register.simple_tag(takes_context=True)
def next_elsewhere(context: Any) -> NextStep | None:
    """The study's next step, as the home page has it, unless it is taken on the requested page."""
    request = context["request"]
    step = study_standing(context["study"], request.user).next_step
    return None if step.url == request.path else step
