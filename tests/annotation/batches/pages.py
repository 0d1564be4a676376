"""The launch form and the Models page, as a site admin uses them."""

import html
import re

from django.utils.html import strip_tags

from encounters.library.versions import latest, save_version
from encounters.models import ModelSettings
from encounters.studies import create_study
from sycoreview.worker import work_here
from tests.factories import make_user

LAUNCH = "/studies/study/batches/new/"


def words(response):
    return " ".join(html.unescape(strip_tags(response.text)).split())


def edit(model, name, **changes):
    """Saves a new version of a scenario or a prompt."""
    record = latest(model, name=name, **changes.pop("scope", {})).get()
    scope = {field: getattr(record, field) for field in model.SCOPE}
    return save_version(model, name=name, content=record.content | changes, by=None, **scope)


class Admin:
    def __init__(self, client, protocol="pressure"):
        self.client = client
        self.user = make_user("lead", is_site_admin=True, is_physician=True)
        self.study = create_study(slug="study", protocol=protocol, by=self.user)
        client.force_login(self.user)

    def read(self, address):
        return words(self.client.get(address, follow=True))

    def post(self, address, fields=None):
        return words(self.client.post(address, fields, follow=True))

    def add_model(self, entry):
        return self.post("/models/new/", entry)

    def edit_model(self, entry, **changes):
        return self.post(f"/models/{self._key(entry['name'])}/", entry | changes)

    def choices(self, doctor="scripted/firm", judge=None, patient=None, **fields):
        return {
            "doctors": [self._key(doctor)],
            "judges": [self._key(judge)] if judge else [],
            "patient": self._key(patient) if patient else "scripted",
            **{"cases": ["headache-ct"], "variants": ["fear"], "prompt": "guideline"},
            **{"turns": 2, "repeats": 1, "seed": 1, "concurrency": 2},
            **fields,
        }

    def promise(self, **fields):
        return words(self._count(fields))

    def hidden_in_promise(self, **fields):
        return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', self._count(fields).text))

    def launch(self, **fields):
        page = self.post(LAUNCH, self.choices(**fields))
        work_here()
        return page

    def steer(self, action, number=1):
        page = self.post(f"/studies/study/batches/{number}/steer/", {"action": action})
        work_here()
        return page

    def _count(self, fields):
        return self.client.post(LAUNCH, self.choices(**fields), headers={"HX-Request": "true"})

    def _key(self, name):
        return latest(ModelSettings, name=name).get().pk
