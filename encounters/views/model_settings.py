"""Model settings, and the test of a connection."""

import json
from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from ..errors import InputError
from ..launch.corrections import studies_with_earlier_settings
from ..launch.model_settings import choose_reply_path, save_model, sharing_terms, start_connection_test
from ..library.versions import latest, set_retired, versions_of
from ..llm.catalog import PROVIDERS, key_variable
from ..llm.connections import Terms
from ..llm.keys import is_scripted
from ..llm.prices import price_of
from ..llm.silence import silences
from ..models import ModelSettings, Probe
from ..models.endpoints import HTTP
from ..permissions import administers_any, require
from ..text import listed
from ..work.workers import key_variables_by_worker, worker_trouble
from .access import site_admin, user_of
from .forms import errors_on
from .model_form import ModelForm
from .refusals import refused_on


@dataclass(frozen=True)
class KeyStatus:
    variable: str
    workers: int
    lacking: str  # the workers that have not reported it as set


def _key_status(variable: str, reported: dict[str, list[str]]) -> KeyStatus:
    return KeyStatus(variable, len(reported), listed(host for host in reported if variable not in reported[host]))


def model_list(request: HttpRequest) -> HttpResponse:
    require(administers_any(user_of(request)), "admins")
    models = list(latest(ModelSettings).select_related("endpoint").order_by("retired", "name"))
    scripted = [each for each in models if each.built_in and is_scripted(each.content["model"])]
    reported = key_variables_by_worker()
    real = [
        (each, price_of(each.endpoint), _key_status(key_variable(each.endpoint), reported))
        for each in models
        if each not in scripted
    ]
    return render(request, "library/models.html", {"models": real, "scripted": scripted})


def model_form(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    user = site_admin(request)
    record = versions_of(get_object_or_404(ModelSettings, pk=pk)).first() if pk else None
    terms = {name: getattr(record.endpoint, name) for name in Terms.model_fields} if record else {}
    form = ModelForm(request.POST or None, initial=record.content | terms | {"name": record.name} if record else None)
    provider = None if record else PROVIDERS.get(request.GET.get("provider", ""))
    model = record.content["model"] if record else request.POST.get("model") or (provider and provider.prefix)
    form.suit(provider, is_vendor=model == HTTP)
    form.fields["name"].disabled = record is not None
    if form.is_valid():
        with errors_on(form):
            saved = save_model(fields=form.cleaned_data, record=record, by=user)
            messages.success(request, _what_was_saved(saved, record) if form.has_changed() else "Nothing changed.")
            return redirect("models")
    if form.has_error("api_key_env"):  # it may be a key, pasted by mistake
        form.data = {**request.POST.dict(), "api_key_env": ""}
    versions = [(each.version, _labeled(each)) for each in versions_of(record)] if record else []
    sharing = listed(sharing_terms(record.endpoint, record.name)) if record else ""
    context = {"form": form, "record": record, "versions": versions, "sharing": sharing, "is_vendor": model == HTTP}
    variable = key_variable(record.endpoint) if record else provider and provider.key_variable
    context |= {
        "providers": PROVIDERS.values(),
        "provider": provider,
        "suggestions": provider.suggestions() if provider else _usual_models(),
        "key": _key_status(variable or "", key_variables_by_worker()),
    }
    return render(request, "library/model_form.html", context)


def _usual_models() -> list[str]:
    return [name for provider in PROVIDERS.values() for name in provider.suggestions()]


def _what_was_saved(saved: ModelSettings, before: ModelSettings | None) -> str:
    sentences = [f"Saved “{saved.name}”." if saved == before else f"Saved version {saved.version} of “{saved.name}”."]
    if others := sharing_terms(saved.endpoint, saved.name):
        sentences.append(f"The price and limit also hold for {listed(others)}.")
    if saved != before and (studies := [f"“{each.title}”" for each in studies_with_earlier_settings(saved)]):
        keep = "keeps" if len(studies) == 1 else "keep"
        sentences.append(
            f"{listed(studies)} {keep} the earlier settings that could change replies. "
            "Launched there again, this model is a new doctor or judge."
        )
    return " ".join(sentences)


def _labeled(settings: ModelSettings) -> list[tuple[str, object]]:
    """Each setting under the label that the form gives it."""
    labels = {field.name: str(field.label) for field in ModelForm()}
    return [
        (labels.get(key, key), json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else value)
        for key, value in settings.content.items()
    ]


@require_POST
def model_retire(request: HttpRequest, pk: int) -> HttpResponse:
    user = site_admin(request)
    set_retired(record=get_object_or_404(ModelSettings, pk=pk), retired="restore" not in request.POST, by=user)
    return redirect("models")


@require_POST
def model_test(request: HttpRequest, pk: int) -> HttpResponse:
    user = site_admin(request)
    try:
        probe = start_connection_test(settings=get_object_or_404(ModelSettings, pk=pk), by=user)
    except InputError as error:  # it shows where the result would have
        return render(request, "library/_probe.html", {"probe": {"error": str(error)}})
    return probe_status(request, probe.pk)


@require_POST
@refused_on("models")
def model_reply_path(request: HttpRequest, pk: int) -> HttpResponse:
    user = site_admin(request)
    probe = get_object_or_404(Probe, pk=pk, batch=None)
    saved = choose_reply_path(probe=probe, path=request.POST.get("path", ""), by=user)
    messages.success(request, _what_was_saved(saved, probe.settings))
    return redirect("models")


def probe_status(request: HttpRequest, pk: int) -> HttpResponse:
    site_admin(request)
    probe = get_object_or_404(Probe, pk=pk, batch=None)
    silent_for = silences(None).get(probe.settings.endpoint)
    context = {"probe": probe, "worker_trouble": worker_trouble(), "silent_for": silent_for}
    return render(request, "library/_probe.html", context)
