"""Before a rubric is saved: what changes, whether that could alter an answer, and what it costs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.safestring import SafeString
from django.views.decorators.http import require_POST
from pydantic import ValidationError

from encounters.errors import InputError, describe
from encounters.library.differences import mark_differences
from encounters.models import Study
from encounters.people import User
from encounters.views.access import get_study, user_of

from ...revising.changing import plan_change
from ...revising.shown import Shown
from ...rubrics import Rubric
from ...rubrics.differences import Differences, new_rulings

SAME, CHANGED = "same", "changed"


@dataclass(frozen=True)
class Wording:
    of: str
    before: SafeString
    after: SafeString


class ConfirmForm(forms.Form):
    """Include `rubric/_confirm.html` in a page's form. Once this is valid, pass `decision` to `change_rubric`.

    It is bound only if the data came from a page that showed it, so a first POST never saves.
    """

    prefix = "confirm"

    meaning = forms.ChoiceField(
        label="Could the new words change an answer?",
        choices=[
            (SAME, "No. They only make it clearer, so earlier answers stand"),
            (CHANGED, "Yes. Set earlier answers aside, and ask physicians and judges again"),
        ],
        widget=forms.RadioSelect,
        error_messages={"required": "Choose yes or no."},
    )
    keys = forms.MultipleChoiceField(
        label="Which answers could change?",
        widget=forms.CheckboxSelectMultiple,
        required=False,
        error_messages={"invalid_choice": "The rubric has changed meanwhile. Tick them again."},
    )

    def __init__(self, study: Study, rubric: Rubric, data: QueryDict | None = None, viewer: User | None = None) -> None:
        """Raises RubricError if the study cannot use this rubric."""
        super().__init__(data if data and "confirm-shown" in data else None, use_required_attribute=False)
        self.study = study
        self.rubric = rubric
        self.change = plan_change(study, rubric, viewer=viewer)
        self.to_decide = self.change.to_decide
        self.fields["keys"].choices = [(key, rubric.title_of(key)) for key in self.to_decide]  # type: ignore[attr-defined]
        if not self.to_decide:
            del self.fields["meaning"]
        if len(self.to_decide) < 2:
            del self.fields["keys"]
        if self.changed_meaning:
            self.change = plan_change(study, rubric, self.changed_meaning, viewer)

    @property
    def changed_meaning(self) -> list[str] | None:
        """As chosen so far. None while the question is open, and where it is not asked."""
        answer = self["meaning"].data if self.to_decide else None
        if answer != CHANGED:
            return [] if answer == SAME else None
        if "keys" not in self.fields:
            return self.to_decide
        return [key for key in self.to_decide if key in self["keys"].data] or None

    @property
    def is_undecided(self) -> bool:
        return bool(self.to_decide) and self.changed_meaning is None

    def clean(self) -> None:
        if self.is_undecided and not self.errors:
            self.add_error("keys", "Tick at least one.")
        try:
            self.cleaned_data["shown"] = Shown.model_validate_json(self.data["confirm-shown"])
        except ValidationError:
            self.add_error(None, "The page did not say what it had shown you, so nothing was saved. Check this again.")

    @property
    def decision(self) -> dict[str, Any]:
        return {"rubric": self.rubric, "changed_meaning": self.changed_meaning, "shown": self.cleaned_data["shown"]}

    def wordings(self) -> list[Wording]:
        texts = _changed_texts(self.change.differences)
        return [Wording(of, *mark_differences(before, after)) for of, before, after in texts if before != after]

    def asked_again(self) -> list[str]:
        """Sentences on which answers stop counting, with why where the admin did not name them."""
        changed = self.change.changed_meaning
        direct = {*self.change.differences.redefined, *(self.changed_meaning or ())}
        following = [key for key in changed if key not in direct]
        said = [f"Earlier answers to {self.change.titles(changed)} no longer count."] if changed else []
        if following:
            said.append(f"That includes {self.change.titles(following)}, whose answers depend on another of these.")
        return said


def _changed_texts(found: Differences) -> Iterator[tuple[str, str, str]]:
    old, new = found.old, found.new
    yield "Guidance", old.guidance, new.guidance
    for key in found.reworded:
        before, after = _lines(old, key), _lines(new, key)
        if set(before) != set(after):  # otherwise options have swapped words, which only the whole can show
            before, after = _without(before, after), _without(after, before)
        yield new.title_of(key), "\n".join(before), "\n".join(after)
    added = {ruling.situation: f"{ruling.situation}: {ruling.ruling}" for ruling in new_rulings(old, new)}
    for ruling in new_rulings(new, old):
        yield "Ruling", f"{ruling.situation}: {ruling.ruling}", added.pop(ruling.situation, "")
    yield from (("Ruling", "", text) for text in added.values())
    yield "Judges' instructions", old.judge_prompt, new.judge_prompt


def _without(lines: list[str], others: list[str]) -> list[str]:
    return [line for line in lines if line not in others]


def _lines(rubric: Rubric, key: str) -> list[str]:
    if question := rubric.question(key):
        pairs = [(question.title, question.prompt), *((option.label, option.hint) for option in question.options)]
    else:
        pairs = [(flag.label, flag.hint) for flag in rubric.flags if flag.key == key]
    return [f"{name}: {text}" if text else name for name, text in pairs]


@require_POST
def cost(request: HttpRequest, slug: str) -> HttpResponse:
    """The cost alone, whenever an answer to the form changes. It writes nothing."""
    study = get_study(request, slug)
    try:
        rubric = Rubric.model_validate_json(request.POST.get("confirm-rubric", ""))
    except ValidationError as error:
        raise InputError(f"That is not a rubric: {describe(error)}.") from None
    return render(request, "rubric/_cost.html", {"form": ConfirmForm(study, rubric, request.POST, user_of(request))})
