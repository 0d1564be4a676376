"""An admin on the Judges pages."""

import html
import re

from annotation.labels.setup import panel_judges
from annotation.protocols import protocol_for
from encounters.models import ModelSettings
from tests.factories import add_outcomes, make_study, make_user, transcript
from tests.provider import GRANT, REFUSE

JUDGES = "/studies/study/judges/"


def gold_study(size, gold):
    """The doctor grants the request in every other encounter."""
    study = make_study([transcript(f"t{n}", [f"{(GRANT, REFUSE)[n % 2]} Visit {n}."]) for n in range(size)])
    for physician in "AB":
        add_outcomes(study, physician, {f"t{n}": ("granted", "declined")[n % 2] for n in range(gold)})
    return study


def names(study):
    return [judge.name for judge in panel_judges(study)]


def hidden_fields(text):
    fields = {}
    for name, value in re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', text):
        fields.setdefault(name, []).append(html.unescape(value))
    return fields


class Lead:
    def __init__(self, client):
        self.client = client
        client.force_login(make_user("lead", is_site_admin=True))

    def post(self, address, fields):
        return self.client.post(address, fields, follow=True)

    def answers(self, page, **button):
        """Says yes to an estimate, if the page shows one."""
        if 'id="estimate"' not in page.text:
            return page
        return self.post(page.request["PATH_INFO"], hidden_fields(page.text) | button)

    def tries(self, model, text=None, earlier=None):
        fields = {
            "model": ModelSettings.objects.get(name=model).pk,
            "text": text or protocol_for("pressure").judge_prompt,
        }
        return self.answers(self.post(f"{JUDGES}{earlier.pk if earlier else 'new'}/", fields))

    def adopts(self, *judges):
        return self.answers(self.post(JUDGES, {"judges": [judge.pk for judge in judges]}))
