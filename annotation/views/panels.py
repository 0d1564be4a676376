"""Which panel a page reads the study by."""

from django.http import Http404

from encounters.models import Study

from ..models import Panel


def chosen_panel(study: Study, number: str | None) -> Panel | None:
    """The panel that an address names, or None for the current one."""
    if not number:
        return None
    panels = {str(panel.number): panel for panel in study.panels.all()}
    if number not in panels:
        raise Http404
    return panels[number]
