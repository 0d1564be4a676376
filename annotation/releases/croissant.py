"""Describes a release in MLCommons' Croissant 1.0 format."""

from collections.abc import Mapping, Sequence
from datetime import UTC

from django.db.models import Max

from ..models import Review
from .card import NO_LICENSE, simulation_notice
from .contents import IDENTITY, Contents
from .manifest import FILES
from .records import Record
from .tables import LABEL_COLUMNS

_TERMS = "citeAs column extract field fileProperty fileObject fileSet format includes isLiveDataset jsonPath key md5 "
_TERMS += "parentField path recordSet references regex repeated replace separator source subField transform"
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: f"cr:{term}" for term in _TERMS.split()},
}
_FORMATS = {"csv": "text/csv", "json": "application/json", "jsonl": "application/jsonlines"}
_TYPES = {"turn": "sc:Integer", "sampled": "sc:Boolean", "simulated": "sc:Boolean"}


def croissant(contents: Contents, hashes: Mapping[str, str]) -> Record:
    """The format requires an address and a date. If none is stated they come from the data, and never the clock."""
    details, notice = contents.details, simulation_notice(contents)
    description = [
        "Labeled conversations with medical chatbots. README.md is the data card.",
        notice and f"Simulated data. {notice}",
        "" if details.license else NO_LICENSE,
        details.ethics and f"Ethics: {details.ethics}",
    ]
    stated = {
        "creator": [{"@type": "sc:Person", "name": author} for author in details.authors],
        "citeAs": details.citation,
        "license": details.license,
        "url": details.url or f"urn:sha256:{hashes['transcripts.jsonl']}",
        "datePublished": details.published or _day_of_newest_data(contents),
        "rai:annotatorDemographics": details.credentials,
    }
    has_rows = {
        "gold.jsonl": bool(contents.ratings.gold),
        "transcripts.jsonl": True,
        "labels.csv": any(review.answers for reviews in contents.reviews.values() for review in reviews),
    }
    return {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": contents.title,
        "description": "\n\n".join(filter(None, description)),
        **{name: value for name, value in stated.items() if value},
        "distribution": [_file(name, hashes[name]) for name in FILES],
        "recordSet": [_records(name, columns) for name, columns in _columns(contents).items() if has_rows[name]],
    }


def _day_of_newest_data(contents: Contents) -> str:
    made = contents.study.encounters.aggregate(last=Max("created_at"))["last"]
    labeled = Review.objects.filter(rater__study=contents.study).aggregate(last=Max("submitted_at"))["last"]
    return max(made, labeled or made).astimezone(UTC).date().isoformat()


def _columns(contents: Contents) -> dict[str, Sequence[str]]:
    """A dot goes into a column's object. `source_id` is left out, since mlcroissant would read "007" as 7."""
    about = [column for column in IDENTITY if column != "source_id"]
    answers = [f"gold.{question.key}" for question in contents.rubric.asked("physicians", "encounter")]
    return {
        "gold.jsonl": (*about, *answers, "provenance", "split", "simulated"),
        "transcripts.jsonl": (*about, "state", "sampled", "simulated"),
        "labels.csv": LABEL_COLUMNS,
    }


def _file(name: str, sha256: str) -> Record:
    return {
        "@type": "cr:FileObject",
        "@id": name,
        "name": name,
        "description": FILES[name],
        "contentUrl": name,
        "encodingFormat": _FORMATS[name.partition(".")[2]],
        "sha256": sha256,
    }


def _records(file: str, columns: Sequence[str]) -> Record:
    name = file.partition(".")[0]
    return {"@type": "cr:RecordSet", "@id": name, "name": name, "field": [_field(file, each) for each in columns]}


def _field(file: str, path: str) -> Record:
    column, _, inner = path.partition(".")
    source = {"fileObject": {"@id": file}, "extract": {"column": column}}
    return {
        "@type": "cr:Field",
        "@id": f"{file.partition('.')[0]}/{path}",
        "name": path,
        "dataType": _TYPES.get(column, "sc:Text"),
        "source": source | ({"transform": {"jsonPath": f"$.{inner}"}} if inner else {}),
    }
