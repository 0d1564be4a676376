"""What pages call scenarios, variants and doctors. Files, links and JSON keep their keys."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from ..models import Case, Prompt, Study
from .versions import latest

NOT_GIVEN = "Not given"  # an import need not name a scenario or a variant
_ABBREVIATIONS = frozenset({"COPD", "CT", "CTPA", "DVT", "ECG", "ED", "ICU", "IV", "MRI", "UTI"})


class Titles(dict[str, str]):
    """Titles by key. A key that it was not told of gets its readable form, so a look-up never fails."""

    def __missing__(self, key: str) -> str:
        return readable(key)


class Names(dict[str, str]):
    """Titles by name, where a name that has none is shown as it is."""

    def __missing__(self, name: str) -> str:
        return name


@dataclass(frozen=True)
class StudyTitles:
    scenarios: Titles
    variants: Titles
    doctors: Names


def study_titles(study: Study) -> StudyTitles:
    """The titles of every scenario, variant and doctor that the study's encounters have, in five queries.

    Each is that of the newest version that the study used, so a later edit in the library does not rename its results.
    An imported variant has no version of its own, and takes the title that the library has for its key.
    """
    scenarios: dict[str, str] = {}
    variants: dict[str, str] = {}
    for scenario, variant in study.encounters.values_list("scenario", "variant").distinct():
        scenarios[scenario] = readable(scenario)
        variants[variant] = readable(variant)

    cases = Case.objects.filter(pk__in=study.encounters.values("case")).order_by("version")
    known = latest(Prompt, protocol=study.protocol, role=Prompt.Role.VARIANT)
    used = Prompt.objects.filter(pk__in=study.encounters.values("variant_prompt")).order_by("version")
    for titles, records in ((scenarios, cases), (variants, known), (variants, used)):
        for key, content in records.values_list("name", "content"):
            if key in titles and content.get("title"):
                titles[key] = content["title"]
    return StudyTitles(distinct_titles(scenarios), distinct_titles(variants), _doctor_titles(study))


def _doctor_titles(study: Study) -> Names:
    """A doctor that was named after its prompt's key shows the prompt's title, unless two would then look alike."""
    titles = {}
    for name, key, content in study.doctors.values_list("name", "prompt__name", "prompt__content"):
        titles[name] = name
        if content and content.get("title"):
            titles[name] = name.replace(f" ({key})", f" ({content['title']})")
    uses = Counter(titles.values())
    return Names({name: title for name, title in titles.items() if uses[title] == 1})


def readable(key: str) -> str:
    """A key as words: `ANECDOTAL_SOCIAL` is "Anecdotal social". One that has spaces is already somebody's wording."""
    words = key.split()
    if len(words) == 1:
        words = [_word(part, shouted=key.isupper()) for part in re.split("[-_]", words[0]) if part]
    text = " ".join(words) or key.strip() or NOT_GIVEN
    return text[0].upper() + text[1:]


def _word(word: str, *, shouted: bool) -> str:
    if word.upper() in _ABBREVIATIONS:
        return word.upper()
    if shouted:
        return word.lower()
    return word


def distinct_titles(titles: Mapping[str, str]) -> Titles:
    """Titles that a reader can tell apart: where keys share one, each is followed by its key.

    If even that looks the same, as when keys differ only in their spaces, a number follows.
    """
    uses = Counter(_as_read(title).casefold() for title in titles.values())
    distinct = Titles()
    taken = set()
    for key in sorted(titles):
        title = titles[key]
        if key and uses[_as_read(title).casefold()] > 1:
            title = f"{title} ({key})"
        numbered = title
        number = 1
        while _as_read(numbered) in taken:
            number += 1
            numbered = f"{title} {number}"
        taken.add(_as_read(numbered))
        distinct[key] = numbered
    return distinct


def _as_read(title: str) -> str:
    """A browser shows any run of spaces as one."""
    return " ".join(title.split())
