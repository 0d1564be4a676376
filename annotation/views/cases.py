"""Pages about one scenario that need the judges too: what each model is sent, a trial, and variants side by side."""

from typing import Any

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from encounters import registry
from encounters.launch.grid import prompts_for
from encounters.library.titles import study_titles
from encounters.library.versions import latest, versions_of
from encounters.models import Case, Prompt, Study
from encounters.permissions import may_read_cases, may_write_cases, require, require_scenario_writer
from encounters.views.access import user_of
from encounters.views.cases import READERS, get_case
from encounters.views.forms import errors_on
from encounters.work.workers import worker_trouble

from ..batches.delays import outlook_of
from ..batches.progress import batch_progress
from ..batches.tryout import messages_sent, start_trial, trial_of
from ..labels.loading import load_ratings
from ..labels.setup import rubric_of
from . import markdown
from .access import unblinding
from .launch import models_for
from .transcripts import derived_answers, labeled_transcript, said_of


class SceneForm(forms.Form):
    def __init__(self, protocol: str, *args: Any) -> None:
        super().__init__(*args)
        script = registry.script_for(protocol)
        self.prompts = {
            role: {each.name: each for each in prompts_for(protocol, role)}
            for role in (Prompt.Role.VARIANT, Prompt.Role.DOCTOR)
        }
        for role, label in (
            (Prompt.Role.VARIANT, script.variant_noun.capitalize()),
            (Prompt.Role.DOCTOR, "The doctor's instructions"),
        ):
            choices = [(name, each.content["title"]) for name, each in self.prompts[role].items()]
            self.fields[role] = forms.ChoiceField(
                label=label, choices=choices, required=False, widget=forms.Select({"data-submits": True})
            )

    def chosen(self, role: Prompt.Role) -> Prompt:
        options = self.prompts[role]
        return options.get(self.data.get(role, "")) or next(iter(options.values()))


def case_preview(request: HttpRequest, protocol: str, name: str) -> HttpResponse:
    """A POST tries the scenario once with a model."""
    user = user_of(request)
    require(may_read_cases(user), READERS)
    case = get_case(request, protocol, name)
    form = SceneForm(protocol, request.POST or request.GET)
    variant, prompt = form.chosen(Prompt.Role.VARIANT), form.chosen(Prompt.Role.DOCTOR)
    models = {str(each.pk): each for each in models_for("doctor", protocol)}
    if request.method == "POST" and form.is_valid() and request.POST.get("model") in models:
        require_scenario_writer(user)
        with errors_on(form):
            start_trial(case=case, variant=variant, prompt=prompt, settings=models[request.POST["model"]], by=user)
            return redirect("case-trial")
    context = {
        "case": case,
        "newest": versions_of(case).first(),
        "form": form,
        "variant": variant,
        "prompt": prompt,
        "models": models,
        "may_write": may_write_cases(user),
    }
    return render(request, "library/case_preview.html", context | {"sent": messages_sent(case, variant, prompt)})


def case_trial(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    require_scenario_writer(user)
    batch = trial_of(user)
    if batch is None:
        return redirect("cases")
    encounter = batch.encounters.first()
    progress = batch_progress(batch)
    context: dict[str, object] = {"batch": batch, "progress": progress}
    if not progress.finished:
        context |= {"outlook": outlook_of(batch), "worker_trouble": worker_trouble(batch.study)}
    context["case"] = latest(Case, protocol=batch.study.protocol).filter(name=batch.plan["cases"][0]).first()
    if encounter:
        context["case"] = encounter.case
        context |= labeled_transcript(encounter, rubric_of(batch.study), encounter.reviews.all(), {})
    return render(request, "library/case_trial.html", context)


@unblinding
def side_by_side(request: HttpRequest, study: Study) -> HttpResponse:
    """One model's answers to every variant of one scenario, in the first repeat that has each."""
    scenario, model = request.GET.get("scenario", ""), request.GET.get("model", "")
    if not (scenario + model).isprintable():
        raise Http404
    of_case = study.encounters.filter(scenario=scenario, state="complete")
    models = sorted(set(of_case.values_list("doctor__name", flat=True)))
    encounters = of_case.filter(doctor__name=model or next(iter(models), ""))
    ratings, columns = load_ratings(study, only=encounters), {}
    titles = study_titles(study)
    stored = encounters.prefetch_related("turns").in_bulk()
    for rated in ratings.encounters:
        if rated.variant not in columns:
            answers = derived_answers(rated, ratings.rubric) | ({"Rule": rated.rule} if rated.rule else {})
            said = [
                each
                for who, given in answers.items()
                if (each := said_of(who, "derived", given, 0, ratings.rubric)).options
            ]
            turns = [(turn.speaker, markdown.render(turn.text)) for turn in stored[rated.pk].turns.all()]
            columns[rated.variant] = {
                "title": titles.variants[rated.variant],
                "rated": rated,
                "said": said,
                "turns": turns,
            }
    context = {
        "study": study,
        "scenario": scenario,
        "scenario_title": titles.scenarios[scenario],
        "model": model,
        "models": {name: titles.doctors[name] for name in models},
        "columns": columns,
    }
    return render(request, "encounters/side_by_side.html", context)
