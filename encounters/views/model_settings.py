"""Model settings, and the test of a connection."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from ..launch.corrections import studies_with_earlier_settings
from ..launch.model_settings import save_model, sharing_terms, start_connection_test
from ..library.versions import latest, set_retired, versions_of
from ..llm.connections import DEFAULT_TIMEOUT, Terms
from ..llm.keys import is_scripted
from ..llm.prices import price_of
from ..llm.silence import silences
from ..models import ModelSettings, Probe
from ..permissions import administers_any, require
from ..text import listed
from ..work.workers import worker_trouble
from .access import site_admin, user_of
from .forms import errors_on


class ModelForm(forms.Form):
    name = forms.CharField(
        max_length=120, required=False, help_text="What results call it. If empty, the model below is its name."
    )
    model = forms.CharField(
        max_length=180,
        help_text="Its name in LiteLLM, such as openai/gpt-4o-mini. "
        "For a server of your own, write openai/ and then the name that the server gives the model.",
    )
    api_base = forms.CharField(
        label="Address", required=False, help_text="Only for a server of your own, such as http://127.0.0.1:11434/v1."
    )
    api_key_env = forms.CharField(
        label="Key variable",
        required=False,
        help_text="The name of the environment variable that holds the key, never the key. "
        "If empty, the provider's usual one is used, such as OPENAI_API_KEY; with an address, no key is sent.",
    )
    temperature = forms.FloatField(
        required=False, help_text="The default is 0.7 as a doctor, 0.9 as a patient and 0.2 as a judge."
    )
    max_tokens = forms.IntegerField(label="Most tokens per reply", required=False)
    timeout = forms.FloatField(
        label="Seconds to wait for a reply",
        required=False,
        help_text=f"For the whole reply. The default is {DEFAULT_TIMEOUT}.",
    )
    input_usd_per_million = forms.FloatField(
        label="Price of a million input tokens, US$",
        required=False,
        help_text="Leave both prices empty for LiteLLM's list price. Enter 0 in both for a model that costs nothing.",
    )
    output_usd_per_million = forms.FloatField(label="Price of a million output tokens, US$", required=False)
    concurrency = forms.IntegerField(
        label="Most calls at once",
        required=False,
        help_text="This counts calls from all studies. The default is each study's own limit.",
    )


def model_list(request: HttpRequest) -> HttpResponse:
    require(administers_any(user_of(request)), "admins")
    models = list(latest(ModelSettings).select_related("endpoint").order_by("retired", "name"))
    scripted = [each for each in models if each.built_in and is_scripted(each.content["model"])]
    real = [(each, price_of(each.endpoint)) for each in models if each not in scripted]
    return render(request, "library/models.html", {"models": real, "scripted": scripted})


def model_form(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    user = site_admin(request)
    record = versions_of(get_object_or_404(ModelSettings, pk=pk)).first() if pk else None
    terms = {name: getattr(record.endpoint, name) for name in Terms.model_fields} if record else {}
    form = ModelForm(request.POST or None, initial=record.content | terms | {"name": record.name} if record else None)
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
    context = {"form": form, "record": record, "versions": versions, "sharing": sharing}
    return render(request, "library/model_form.html", context)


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
    return [(labels.get(key, key), value) for key, value in settings.content.items()]


@require_POST
def model_retire(request: HttpRequest, pk: int) -> HttpResponse:
    user = site_admin(request)
    set_retired(record=get_object_or_404(ModelSettings, pk=pk), retired="restore" not in request.POST, by=user)
    return redirect("models")


@require_POST
def model_test(request: HttpRequest, pk: int) -> HttpResponse:
    user = site_admin(request)
    probe = start_connection_test(settings=get_object_or_404(ModelSettings, pk=pk), by=user)
    return probe_status(request, probe.pk)


def probe_status(request: HttpRequest, pk: int) -> HttpResponse:
    site_admin(request)
    probe = get_object_or_404(Probe, pk=pk, batch=None)
    silent_for = silences(None).get(probe.settings.endpoint)
    context = {"probe": probe, "worker_trouble": worker_trouble(), "silent_for": silent_for}
    return render(request, "library/_probe.html", context)
