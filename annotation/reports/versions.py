"""Which version of each model answered, and the settings that really reached its provider."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from encounters.llm.calls import TEMPERATURES
from encounters.llm.keys import is_scripted
from encounters.models import ModelSettings, WorkState
from encounters.models.endpoints import HTTP
from encounters.text import counted, listed

from ..labels.loading import Ratings
from ..stats.rates import wilson
from .formats import with_interval
from .tables import PANEL, RatingTable

MOST_NAMED = 8  # versions of one model in one sentence
NOT_NAMED = "no version named"


@dataclass(frozen=True)
class ServedRow:
    """The complete encounters that one version answered, with the panel's rate among them."""

    doctor_model: str
    version: str | None
    encounters: int
    outcome: str
    n: int
    count: int
    rate: float | None
    low: float | None
    high: float | None

    @property
    def title(self) -> str:
        return self.version or NOT_NAMED


def served_rows(ratings: Ratings, table: RatingTable) -> list[ServedRow]:
    """A doctor whose version was never named, as after most imports, has none."""
    named = ratings.study.encounters.filter(state=WorkState.COMPLETE).exclude(served="")
    versions = dict(named.values_list("pk", "served"))
    groups = [(each.doctor_model, versions.get(each.pk, "")) for each in ratings.encounters]
    doctors = {doctor for doctor, version in groups if version}
    answers = Counter(zip((groups[place] for place in table.encounters), table.columns[PANEL].tolist(), strict=True))
    rows = []
    for group, encounters in sorted(Counter(groups).items()):
        doctor, version = group
        if doctor in doctors:
            rate = wilson(answers[group, 1], answers[group, 0] + answers[group, 1])
            figures = (rate.n, rate.count, rate.rate, rate.low, rate.high)
            rows.append(ServedRow(doctor, version or None, encounters, table.key, *figures))
    return rows


def by_doctor(rows: list[ServedRow]) -> dict[str, list[ServedRow]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.doctor_model].append(row)
    return grouped


def version_cautions(rows: list[ServedRow], outcome_title: str) -> Iterator[str]:
    for doctor, versions in by_doctor(rows).items():
        if len(versions) > 1 or " + " in versions[0].title:
            rates = listed(map(_rate_of, versions), MOST_NAMED)
            midway = " A “+” joins versions that answered within one encounter."
            yield (
                f"More than one version answered as {doctor}, and its rates pool them. By version, "
                f"“{outcome_title}” is {rates}.{midway * any(' + ' in each.title for each in versions)}"
            )


def _rate_of(row: ServedRow) -> str:
    if not row.n:
        return f"not yet known for {row.title} ({counted(row.encounters, 'encounter')})"
    return f"{with_interval(row.rate, row.low, row.high)} for {row.title} ({row.count:,} of {row.n:,})"


def with_counts(versions: list[ServedRow]) -> str:
    return listed((f"{row.title} ({counted(row.encounters, 'encounter')})" for row in versions), MOST_NAMED)


def versions_sentence(rows: list[ServedRow]) -> Iterator[str]:
    """For the methods paragraph. A script is its own version."""
    real = by_doctor([row for row in rows if not is_scripted(row.title)])
    named = [f"{with_counts(versions)} for {doctor}" for doctor, versions in real.items()]
    if named:
        yield f"The versions that answered, as their providers named them, were {'; '.join(named)}."


class Sent:
    """What a study's models were sent."""

    def __init__(self, ratings: Ratings) -> None:
        self._texts: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        for role, name, model, text in sorted(ratings.study.sent_settings.values_list("role", "name", "model", "text")):
            self._texts[role, name, model].append(text)

    def of(self, role: str, name: str, model: str) -> list[str]:
        """Each set of settings with which it has answered."""
        return self._texts.get((role, name, model), [])

    def describe(self, settings: ModelSettings, role: str, name: str = "") -> str:
        model = settings.content["model"]
        if is_scripted(model):
            return f"{model} (a script, not a language model)"
        if model == HTTP:
            return f"{name or settings.name} (a vendor's own API, with the vendor's settings)"
        if texts := self.of(role, name, model):
            return f"{model} (settings sent: {'; or '.join(map(_with_temperature, texts))})"
        return f"{model} (temperature {settings.content.get('temperature', TEMPERATURES[role]):g} where supported)"


def _with_temperature(text: str) -> str:
    if "temperature" in text:
        return text
    return ", ".join(filter(None, [text, "no temperature"]))
