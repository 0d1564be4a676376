"""The columns of one table of ratings, while their roles are being worked out."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from .columns import Basis, Column, Role
from .forms import Form, FormColumns
from .rating_labels import RatingLabels
from .tables import normal

ITEM_COLUMNS = ("item", "id", "item_id", "encounter", "case", "case_id", "subject", "unit")
_MORE_ITEMS = ("case_no", "encounter_id", "transcript", "transcript_id", "conversation_id", "record_id")
_MORE_RATERS = ("rater_id", "reviewer", "annotator", "coder", "reader", "observer", "judge", "physician")

ITEM = Role("item", "The item", (*ITEM_COLUMNS, *_MORE_ITEMS))
RATER = Role("rater", "The rater's name", ("rater", *_MORE_RATERS))
LABEL = Role("label", "The rating", ("label", "rating", "score", "grade", "value", "answer"))
ROLES = (ITEM, RATER, LABEL)


def repeats(values: Sequence[str]) -> bool:
    filled = [value for value in values if value]
    return len(set(filled)) < len(filled)


def all_of(role: Role, heading: str) -> str:
    """The role of a column that has all the ratings by one rater, or of one item. OURS can hold no `=`."""
    return f"{role.key}:{' '.join(heading.replace('=', ' ').split())}"


class RatingSheet(FormColumns):
    """It starts with the roles that are stated, or sure from a heading alone."""

    def __init__(self, form: Form, labels: RatingLabels, raters: Collection[str] = ()) -> None:
        """If `raters` are given, no other column is a rater's."""
        self.form, self.labels, self.raters = form, labels, {normal(name) for name in raters}
        self.contents = form.contents
        labels.headings |= set(map(normal, self.contents))
        self.columns = self._assign()
        self.first = next(iter(self.columns))

    def each_one(self, role: Role) -> list[str]:
        """The columns that are each one rater's, or each one item's."""
        return [name for name, column in self.columns.items() if column.key == role.key and column.argument]

    def is_stated(self, name: str) -> bool:
        return self.columns[name].basis == Basis.STATED

    def labels_in(self, name: str) -> list[str]:
        spelled = {text: self.labels.roughly(text) for text in set(self.contents[name])}
        return [spelled[text] for text in self.contents[name]]

    def take(self, name: str, role: str) -> None:
        self.columns[name] = self.columns[name].taken_as(role)

    def ask(self, name: str, why: str, *likely: str) -> None:
        self.columns[name] = self.columns[name].opened(why, likely)

    def with_choices(self) -> list[Column]:
        titles = [(RATER, "One rater's ratings"), (ITEM, "The ratings of one item")]
        return [
            replace(column, choices={**column.choices, **{all_of(role, name): title for role, title in titles}})
            for name, column in self.columns.items()
        ]

    def _assign(self) -> dict[str, Column]:
        """Headings such as `physician` and `score` are a long table's only if an item has several rows."""
        named = [name for name in self.contents if normal(name) in self.raters]
        columns = self.form.assign([replace(ITEM, fits=repeats), RATER, LABEL], named)
        holders = {column.role: name for name, column in columns.items()}
        if not (RATER.key in holders and ITEM.key in holders and repeats(self.contents[holders[ITEM.key]])):
            strictly = [ITEM, replace(RATER, names=(RATER.key,)), replace(LABEL, names=(LABEL.key,))]
            columns = self.form.assign(strictly, named)
        # `rater` is the column that names the raters, or, if it is said of several, each is one rater's.
        called = self.called(RATER)
        for name in [*named, *(called if len(called) > 1 else ())]:
            columns[name] = columns[name].taken_as(all_of(RATER, name), basis=Basis.STATED)
        return columns
