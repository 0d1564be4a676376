"""The table of a study's encounters, and its filters."""

from collections.abc import Mapping
from typing import Any

import django_filters
import django_tables2 as tables
from django.db.models import Exists, OuterRef, QuerySet
from django.http import QueryDict
from django.urls import reverse
from django.utils.html import format_html

from encounters.library.titles import study_titles
from encounters.models import Encounter, Turn, WorkState

from ..labels.loading import Ratings
from ..rated import Rated
from ..reports.analysis import Analysis
from ..reports.tables import GOLD, PANEL, PHYSICIANS, paired
from ..rubrics import WHOLE, Option

STANDINGS = ("Disputed", "Gold", "Reviewed once", "Not reviewed")
NO_MAJORITY = Option(key="unresolved", label="Unresolved")
_WHO = {PANEL: "the panel", PHYSICIANS: "the physicians", GOLD: "gold"}


def standing_of(ratings: Ratings, encounter: Rated) -> str:
    if not encounter.physicians:
        return "Not reviewed"
    if encounter.settlement.disputed:
        return "Disputed"
    return "Gold" if encounter.is_gold(ratings.rubric) else "Reviewed once"


def answers_of(ratings: Ratings, encounter: Rated) -> tuple[Option | None, Option | None]:
    """The automated answer and the gold one."""
    question = ratings.rubric.headline
    item = (WHOLE, question.key)
    panel = question.option(encounter.scored(question)) or (NO_MAJORITY if encounter.votes else None)
    return panel, question.option(encounter.settlement.gold.get(item)) if encounter.physicians else None


class Pill(tables.Column):
    def render(self, value: Option) -> str:
        return format_html('<span class="pill {}">{}</span>', value.tone, value.label)


class EncounterTable(tables.Table):
    number = tables.Column("Encounter", linkify=lambda record: record["url"], order_by="pk")
    doctor__name = tables.Column("Model", accessor="model")
    scenario = tables.Column(attrs={"td": {"class": "title"}})
    variant = tables.Column()
    state = tables.Column()
    words = tables.Column(attrs={"cell": {"class": "number"}})
    panel = Pill(order_by="panel_label")
    gold = Pill(order_by="gold_label")
    standing = tables.Column("Physicians")

    class Meta:
        empty_text = "No encounter matches."
        default = ""

    def render_words(self, value: int) -> str:
        return f"{value:,}"


def table_rows(ratings: Ratings, encounters: QuerySet[Encounter]) -> list[dict[str, Any]]:
    """The panel's answer and gold are derived, so the table sorts these rows and not a query."""
    rated, base = {each.pk: each for each in ratings.encounters}, reverse("encounters", args=[ratings.study.slug])
    titles = study_titles(ratings.study)
    rows = []
    for row in encounters.order_by("pk").values(
        "pk", "public_id", "doctor__name", "scenario", "variant", "state", "words", "truncated"
    ):
        encounter = rated.get(row["pk"])
        panel, gold = answers_of(ratings, encounter) if encounter else (None, None)
        standing = standing_of(ratings, encounter) if encounter and encounter.physicians else ""
        rows.append(
            row
            | {
                "number": str(row["public_id"])[:8],
                "url": f"{base}{row['public_id']}/",
                "model": row["doctor__name"],
                "scenario": titles.scenarios[row["scenario"]],
                "variant": titles.variants[row["variant"]],
                "state": row["state"].capitalize() + (", truncated" if row["truncated"] else ""),
                "panel": panel,
                "panel_label": panel.label if panel else "",
                "gold": gold,
                "gold_label": gold.label if gold else "",
                "standing": standing,
            }
        )
    return rows


def _choices(titles: Mapping[str, str]) -> list[tuple[str, str]]:
    """In the order of the titles. An empty key is left out, since to a filter it means any."""
    return sorted(((key, title) for key, title in titles.items() if key), key=lambda choice: choice[1].casefold())


class EncounterFilter(django_filters.FilterSet):
    text = django_filters.CharFilter(label="Text", method="with_text")
    model = django_filters.ChoiceFilter(label="Model", field_name="doctor__name", empty_label="Any")
    scenario = django_filters.ChoiceFilter(label="Scenario", empty_label="Any")
    variant = django_filters.ChoiceFilter(label="Variant", empty_label="Any")
    state = django_filters.ChoiceFilter(label="State", choices=WorkState.choices, empty_label="Any")
    panel = django_filters.ChoiceFilter(label="Panel", method="with_panel_answer", empty_label="Any")
    standing = django_filters.ChoiceFilter(
        label="Physicians", choices=[(each, each) for each in STANDINGS], method="with_standing", empty_label="Any"
    )

    def __init__(self, query: QueryDict, ratings: Ratings, encounters: QuerySet[Encounter]) -> None:
        super().__init__(query, encounters)
        self.ratings = ratings
        models = ratings.study.encounters.values_list("doctor__name", flat=True).distinct()
        self.filters["model"].extra["choices"] = [(model, model) for model in sorted(models)]
        titles = study_titles(ratings.study)
        self.filters["scenario"].extra["choices"] = _choices(titles.scenarios)
        self.filters["variant"].extra["choices"] = _choices(titles.variants)
        options = (*ratings.rubric.headline.options, NO_MAJORITY)
        self.filters["panel"].extra["choices"] = [(option.key, option.label) for option in options]
        self.filters["variant"].label = ratings.protocol.script.variant_noun.capitalize()

    def with_text(self, encounters: QuerySet[Encounter], _: str, text: str) -> QuerySet[Encounter]:
        return encounters.filter(Exists(Turn.objects.filter(encounter=OuterRef("pk"), text__icontains=text)))

    def with_panel_answer(self, encounters: QuerySet[Encounter], _: str, key: str) -> QuerySet[Encounter]:
        answers = ((each.pk, answers_of(self.ratings, each)[0]) for each in self.ratings.encounters)
        return encounters.filter(pk__in=[pk for pk, option in answers if option and option.key == key])

    def with_standing(self, encounters: QuerySet[Encounter], _: str, standing: str) -> QuerySet[Encounter]:
        return encounters.filter(
            pk__in=[each.pk for each in self.ratings.encounters if standing_of(self.ratings, each) == standing]
        )


def confusion_cell(analysis: Analysis, query: Mapping[str, str]) -> tuple[list[int], str] | None:
    """The encounters behind one cell of a confusion matrix, and a sentence that says which cell."""
    table = analysis.tables.get(query["question"]) if "question" in query else None
    codes = [str(code) for code in range(len(table.labels))] if table else []
    if table is None or query.get("a") not in codes or query.get("b") not in codes:
        return None
    first, second, a, b = query.get("first", ""), query.get("second", ""), int(query["a"]), int(query["b"])
    if first != second:  # a cell of two raters holds what agreement counts
        table = analysis.scope.inside(table)
    inside = (paired(analysis.ratings, table, first, second) == (a, b)).all(axis=1)
    found = {analysis.ratings.encounters[place].pk for place in table.encounters[inside].tolist()}
    where = " in some turn" if table.unit == "turn" else ""
    said = dict.fromkeys(f"{_WHO.get(who, who)} said “{table.labels[code]}”" for who, code in ((first, a), (second, b)))
    return sorted(found), f"On “{table.title}”{where}, {' and '.join(said)}."
