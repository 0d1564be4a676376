"""A rubric laid out for reading, one row to a part."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from ...protocols.base import Protocol
from ...protocols.own_outcomes import describe_outcome, under_rubric
from ...revising.drafts import LISTS, Draft, Place, title_of
from ...revising.limits import MOST_PARTS
from ...rubrics import Flag, Question, Rubric
from .faults import Faults, within

_AUDIENCES = {"physicians": "Asked only of physicians", "judges": "Asked only of judges", "rule": "Answered by a rule"}
_FIELDS = {
    "title": "Title",
    "label": "Name",
    "prompt": "The question",
    "hint": "When to raise it",
    "shortcut": "Keyboard shortcut",
    "situation": "When the doctor…",
    "ruling": "The ruling",
    "options": "Options",
    "shown_if": "Ask only if…",
}


@dataclass(frozen=True)
class Row:
    place: Place
    title: str
    part: Any
    notes: list[str]
    problems: list[str]
    is_fixed: bool  # only its words can change
    is_first: bool
    is_last: bool


def lay_out_rubric(rubric: Rubric, protocol: Protocol, fixed: Collection[str], faults: Faults) -> dict[str, Any]:
    """The context of `rubric/_outline.html`."""
    draft = Draft.of(rubric)
    rows = {
        section: [
            _row(draft, Place(section, position), rubric, fixed, faults)
            for position in range(len(draft.content[section]))
        ]
        for section in LISTS
    }
    return {
        "rubric": rubric,
        "standard_instructions": protocol.judge_prompt,
        "built_in_outcomes": under_rubric(protocol, rubric.model_copy(update={"outcomes": ()})).outcomes,
        "rows": rows,
        "turn_rows": [row for row in rows["questions"] if row.part.scope == "turn"],
        "encounter_rows": [row for row in rows["questions"] if row.part.scope == "encounter"],
        "has_room": {section: len(rows[section]) < most for section, most in MOST_PARTS.items()},
        "problems": {path[0]: sentence for path, sentence in faults.items() if len(path) == 1},
    }


def _row(draft: Draft, place: Place, rubric: Rubric, fixed: Collection[str], faults: Faults) -> Row:
    part = getattr(rubric, place.section)[place.position]
    is_asked = isinstance(part, Question | Flag)
    notes = describe_asking(part, rubric) if is_asked else []
    if place.section == "outcomes" and part.values:
        notes = [describe_outcome(part, rubric)]
    problems = [
        f"{_FIELDS[str(path[0])]}: {sentence}" if path and path[0] in _FIELDS else sentence
        for path, sentence in within(faults, place.path).items()
    ]
    return Row(
        place,
        title_of(draft.part(place)) or "Untitled",
        part,
        notes,
        list(dict.fromkeys(problems)),
        is_fixed=is_asked and part.key in fixed,
        is_first=draft.neighbor(place, -1) is None,
        is_last=draft.neighbor(place, 1) is None,
    )


def describe_asking(part: Question | Flag, rubric: Rubric) -> list[str]:
    """Of whom and when it is asked, unless that is of everyone and always."""
    said = ["Only for the encounters that it applies to"] if part.only_if else []
    if isinstance(part, Flag):
        return said
    if part.asked_of:
        said.append(_AUDIENCES[part.asked_of])
    if part.shown_if and part.shown_if.values:
        read = rubric.question(part.shown_if.question)
        state = "raised"
        if read:
            state = " or ".join(f"“{option.label}”" for option in read.options if option.key in part.shown_if.values)
        on_some_turn = part.scope == "encounter" and (read is None or read.scope == "turn")
        said.append(
            f"Asked only if “{rubric.title_of(part.shown_if.question)}” is {state}{' on some turn' * on_some_turn}"
        )
    return said
