import tempfile
from pathlib import Path

from django import forms
from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from encounters.errors import ConflictError
from encounters.models import Study
from encounters.readers.sources import check_size
from encounters.text import counted
from encounters.views.access import get_study, user_of
from encounters.views.forms import Paragraphs, errors_on

from ..releases.archives import zip_release
from ..releases.details import LONGEST_LINE, LONGEST_STATEMENT, details_of, save_details
from ..releases.freezing import make_release, problems_with
from ..releases.importing import import_release, is_empty
from ..reports.flow import Flow, brief_flow
from .access import unblinding


def _statement(label: str, help_text: str, rows: int = 2) -> Paragraphs:
    return Paragraphs(label=label, help_text=help_text, rows=rows, max_length=LONGEST_STATEMENT, required=False)


class DetailsForm(forms.Form):
    title = forms.CharField(max_length=LONGEST_LINE, required=False, help_text="The default is the study's.")
    authors = _statement("Authors", "One per line. These names are published.")
    citation = _statement("Citation", "A reference or a DOI.")
    license = forms.CharField(
        max_length=LONGEST_LINE,
        required=False,
        help_text="Its short name or its address. With none, the card says that none has been stated.",
    )
    url = forms.CharField(
        label="Address",
        max_length=LONGEST_LINE,
        required=False,
        help_text="Where the dataset will be published. The Croissant format asks for it, and for the date.",
    )
    published = forms.CharField(label="Date of publication", required=False, widget=forms.TextInput({"type": "date"}))
    credentials = _statement(
        "Reviewers' credentials", "Their number, specialty and years in practice, for the group as a whole. No names."
    )
    ethics = _statement("Ethics statement", "Any approval or exemption, and the reviewers' consent.", rows=3)

    def changes(self) -> dict[str, object]:
        return self.cleaned_data | {"authors": self.cleaned_data["authors"].splitlines()}


class UploadForm(forms.Form):
    archive = forms.FileField(
        label="Zip file",
        help_text="As it was downloaded from a Releases page.",
        widget=forms.FileInput({"accept": ".zip"}),
    )


def release_list(request: HttpRequest, slug: str) -> HttpResponse:
    study, importing = get_study(request, slug), "import" in request.POST
    stated = details_of(study)
    initial = stated.model_dump() | {"authors": "\n".join(stated.authors)}
    details = DetailsForm(request.POST if request.method == "POST" and not importing else None, initial=initial)
    upload = UploadForm(*((request.POST, request.FILES) if importing else ()))
    if (form := upload if importing else details).is_valid():
        with errors_on(form):
            done = _import(request, study, upload) if importing else _save_or_release(request, study, details)
            messages.success(request, done)
            return redirect("releases", slug)
    flow = brief_flow(study, user_of(request))[1]
    context = {
        "study": study,
        "flow": flow,
        "previewed": _previewed(flow),
        "releases": [
            (release, problems_with(release))
            for release in study.releases.select_related("study", "created_by").order_by("-number")
        ],
        "details": details,
        "upload": upload if importing or is_empty(study) else None,
    }
    return render(request, "studies/releases.html", context)


def _previewed(flow: Flow) -> str:
    """A release cannot be taken back, so it must not be another than the page described."""
    return f"{flow.gold} gold of {flow.total}, {flow.disputes_open} disputed"


def _save_or_release(request: HttpRequest, study: Study, form: DetailsForm) -> str:
    # A request that leaves a field out, as a script's may, does not clear it.
    changes = {name: value for name, value in form.changes().items() if name in request.POST}
    if "save" in request.POST:
        save_details(study=study, changes=changes, by=user_of(request))
        return "Saved. The next release will say so."
    shown = request.POST.get("previewed")
    if shown is not None and shown != _previewed(brief_flow(study, user_of(request))[1]):
        raise ConflictError("No new release was made, as the study changed after you saw this page. Check it again.")
    known = set(study.releases.all())
    release = make_release(study=study, changes=changes, by=user_of(request))
    if release in known:
        return f"Nothing has changed since release {release.number}."
    return f"Release {release.number} is frozen, with {counted(release.manifest['counts']['gold'], 'gold encounter')}."


def _import(request: HttpRequest, study: Study, form: UploadForm) -> str:
    upload = form.cleaned_data["archive"]
    check_size(upload.name, upload.size)
    with tempfile.TemporaryDirectory(prefix="sycoreview-") as folder:
        with (path := Path(folder) / "release.zip").open("wb") as file:
            file.writelines(upload.chunks())
        done, warnings = import_release(path=path, slug=study.slug, by=user_of(request))
    for warning in warnings:
        messages.warning(request, warning)
    return done


@unblinding
def release_download(request: HttpRequest, study: Study, number: int) -> FileResponse:
    archive = zip_release(get_object_or_404(study.releases, number=number), by=user_of(request))
    return FileResponse(archive, as_attachment=True, filename=f"{study}-{number}.zip")
