"""Doctors' instructions and variants, which users can add to."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from ..library.cases import prompt_fields, save_prompt
from ..library.versions import latest, set_retired
from ..models import Prompt
from ..permissions import require_scenario_writer
from .access import user_of
from .content_forms import ContentForm, get_script
from .forms import errors_on
from .refusals import refused_on


def prompt_form(request: HttpRequest, protocol: str, role: str, name: str | None = None) -> HttpResponse:
    user, script = user_of(request), get_script(protocol)
    require_scenario_writer(user)
    fields = prompt_fields(script, role)
    if fields is None:
        raise Http404
    prompt = get_object_or_404(latest(Prompt, protocol=protocol, role=role), name=name) if name else None
    form = ContentForm(fields, request.POST or None, is_new=prompt is None, initial=prompt.content if prompt else None)
    if form.is_valid():
        with errors_on(form):
            saved = save_prompt(
                protocol=protocol,
                role=role,
                name=name or form.cleaned_data["name"],
                content=form.content,
                is_new=prompt is None,
                by=user,
            )
            done = f"Saved version {saved.version} of “{saved.content['title']}”."
            messages.success(request, "Nothing changed." if saved == prompt else done)
            return redirect("cases-of", protocol)
    noun, advice = ("prompt", script.prompt_help) if role == Prompt.Role.DOCTOR else (script.variant_noun, "")
    return render(
        request,
        "library/content_form.html",
        {"form": form, "record": prompt, "noun": noun, "protocol": protocol, "advice": advice},
    )


@require_POST
@refused_on("cases-of", "protocol")
def prompt_retire(request: HttpRequest, protocol: str, role: str, name: str) -> HttpResponse:
    user = user_of(request)
    require_scenario_writer(user)
    listed = latest(Prompt, protocol=protocol, role__in=[Prompt.Role.VARIANT, Prompt.Role.DOCTOR])
    prompt = get_object_or_404(listed, role=role, name=name)
    retired = "restore" not in request.POST
    set_retired(record=prompt, retired=retired, by=user)
    title = prompt.content["title"]
    messages.success(request, f"Retired “{title}”. New batches cannot use it." if retired else f"Restored “{title}”.")
    return redirect("cases-of", protocol)
