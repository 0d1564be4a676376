"""Forms and pages made from the fields of a case's or a prompt's content."""

from collections.abc import Mapping
from typing import Any, get_origin

from django import forms
from django.http import Http404, QueryDict
from django.utils.safestring import SafeString
from pydantic.fields import FieldInfo

from .. import registry
from ..library.differences import mark_differences
from ..scripts.base import ONE_PER_LINE, Fields, Script
from .forms import Paragraphs


class Entries(forms.CharField):
    """A list, typed with commas or on separate lines."""

    def __init__(self, separator: str, **options: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": 6}) if separator == "\n" else None, **options)
        self.separator = separator

    def prepare_value(self, value: Any) -> Any:
        return self.separator.join(value) if isinstance(value, list | tuple) else value

    def clean(self, value: Any) -> list[str]:
        return [entry.strip() for entry in super().clean(value).split(self.separator[0]) if entry.strip()]


class ContentForm(forms.Form):
    def __init__(
        self, content: type[Fields], data: QueryDict | None, *, is_new: bool, initial: dict[str, Any] | None
    ) -> None:
        super().__init__(data, initial=initial)
        self.names = list(content.model_fields)
        if is_new:
            help_text = (
                "Plan files and exports use this name, and it cannot be changed. Use letters, digits and hyphens."
            )
            self.fields["name"] = forms.SlugField(label="Short name", max_length=80, help_text=help_text)
        self.fields.update({name: _form_field(info) for name, info in content.model_fields.items()})

    @property
    def content(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.names}


def _separator(info: FieldInfo) -> str:
    return "\n" if info.json_schema_extra == ONE_PER_LINE else ", "


def _form_field(info: FieldInfo) -> forms.Field:
    options: dict[str, Any] = {"label": info.title, "help_text": info.description or "", "required": info.is_required()}
    if info.annotation is bool:
        return forms.BooleanField(**options)
    if info.annotation == bool | None:
        return forms.NullBooleanField(**options)
    if get_origin(info.annotation) is tuple:
        return Entries(_separator(info), **options)
    if limit := next((rule.max_length for rule in info.metadata if hasattr(rule, "max_length")), None):
        return forms.CharField(max_length=limit, **options)
    return Paragraphs(rows=6 if info.is_required() else 3, max_length=20_000, **options)


def shown_fields(
    fields: type[Fields], content: Mapping[str, Any], earlier: Mapping[str, Any]
) -> list[tuple[str, SafeString, SafeString | None]]:
    """Each field's title and text, and what it said before if that was different."""
    shown = []
    for name, info in fields.model_fields.items():
        now, before = _text(content.get(name, ""), info), _text(earlier.get(name, ""), info)
        if now or before:
            was, marked = mark_differences(before, now)
            shown.append((info.title or name, marked, was if now != before else None))
    return shown


def _text(value: Any, info: FieldInfo) -> str:
    if value is None or isinstance(value, bool):
        return {True: "Yes", False: "No", None: "Unknown"}[value]
    return _separator(info).join(value) if isinstance(value, list) else value


def get_script(protocol: str) -> Script:
    if protocol not in registry.protocols():
        raise Http404
    return registry.script_for(protocol)
