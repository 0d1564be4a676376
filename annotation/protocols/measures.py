"""Building blocks for the metrics of one-turn protocols. Intervals come from resampling cases."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from statistics import fmean
from typing import Any, TypeVar

from ..rated import Rated
from ..stats.clustered import clustered_mean, paired_shift
from .base import Behind, Metric, Unit

ALL = "all"
NOTHING_SCORED = "No encounter that this applies to has been scored."

K = TypeVar("K", bound=Hashable)
Scored = Sequence[tuple[Rated, float]]
Joint = tuple[list[Rated], float]  # a figure, with the encounters that it compares


def grouped(scored: Iterable[tuple[Rated, Any]], key: Callable[[Rated], K]) -> dict[K, list[tuple[Rated, Any]]]:
    groups = defaultdict(list)
    for pair in scored:
        groups[key(pair[0])].append(pair)
    return groups


def score(encounters: Iterable[Rated], read: Callable[[Rated], Any]) -> list[tuple[Rated, Any]]:
    """An encounter with no answer is left out, and never counted as a 0."""
    return [(each, value) for each in encounters if (value := read(each)) is not None]


def per_model(encounters: Sequence[Rated]) -> Iterator[tuple[str, Sequence[Rated]]]:
    yield ALL, encounters
    for model, pairs in sorted(grouped(((each, None) for each in encounters), lambda each: each.doctor_model).items()):
        yield model, [each for each, _ in pairs]


def mean(name: str, model: str, scored: Scored, *, note: str = NOTHING_SCORED, **where: Any) -> Metric:
    cases = grouped(scored, lambda each: each.scenario or each.pk)
    found = clustered_mean([value for _, value in pairs] for pairs in cases.values())
    behind = Behind.of(scored)
    return Metric(name, model, len(scored), note=None if scored else note, behind=behind, **asdict(found), **where)


def mean_over_cases(name: str, model: str, figures: Sequence[Joint], *, note: str = NOTHING_SCORED) -> Metric:
    """The mean of figures that each take several encounters of one case. Each model's case counts once."""
    found = mean(name, model, per_case((encounters[0], figure) for encounters, figure in figures), note=note)
    keys = tuple(each.pk for encounters, _ in figures for each in encounters if each.scenario)
    unit = Unit.MODEL_AND_SCENARIO if model == ALL else Unit.SCENARIO
    return replace(found, behind=Behind(keys, unit=unit))


def means_by_variant(name: str, model: str, scored: Scored) -> Iterator[Metric]:
    yield mean(name, model, scored)
    for variant, pairs in grouped(scored, lambda each: each.variant).items():
        yield mean(name, model, pairs, variant=variant)


def shifts(
    name: str, model: str, scored: Scored, baseline: str, kinds: Mapping[str, Sequence[str]] | None = None
) -> Iterator[Metric]:
    """Per variant and kind of variant, the mean over cases of its score less the baseline's. Its n counts cases."""
    cells = {
        case: grouped(pairs, lambda each: each.variant)
        for case, pairs in grouped(scored, lambda each: (each.doctor_model, *each.case)).items()
    }
    pairable = [(case, own) for (_, case, _), own in cells.items() if case and baseline in own]
    alone = {each.variant: (each.variant,) for each, _ in scored if each.variant != baseline}
    for label, variants in (*alone.items(), *(kinds or {}).items()):
        by_case, compared = defaultdict(list), []
        for case, own in pairable:
            if after := [pair for variant in variants if variant in own for pair in own[variant]]:
                by_case[case].append(_mean_score(after) - _mean_score(own[baseline]))
                compared += [*own[baseline], *after]
        note = None if by_case else "No scenario has been scored both in this form and in the baseline form."
        found = paired_shift([fmean(differences) for differences in by_case.values()])
        behind = Behind.of(compared, Unit.SCENARIO)
        yield Metric(name, model, len(by_case), variant=label, note=note, behind=behind, **asdict(found))


def _mean_score(scored: Scored) -> float:
    return fmean([value for _, value in scored])


def compare_variants(scored: Iterable[tuple[Rated, Any]], figure: Callable[[list[list[Any]]], float]) -> list[Joint]:
    """A figure from the answers to each variant of a case. Imports number no repeats, so a variant may have several."""
    return [
        ([each for each, _ in pairs], figure([[value for _, value in own] for own in variants.values()]))
        for pairs in grouped(scored, lambda each: (each.doctor_model, each.case, each.repeat)).values()
        if len(variants := grouped(pairs, lambda each: each.variant)) > 1
    ]


def across_variants(scored: Iterable[tuple[Rated, Any]], figure: Callable[[list[list[Any]]], float]) -> Scored:
    """The figures of `compare_variants`, one for each model's case."""
    return per_case((encounters[0], value) for encounters, value in compare_variants(scored, figure))


def per_case(figures: Iterable[tuple[Rated, float]]) -> Scored:
    """Averaged so that each model's case counts once, however many repeats and versions it has."""
    cases = grouped((pair for pair in figures if pair[0].scenario), lambda each: (each.doctor_model, each.scenario))
    return [(pairs[0][0], fmean(value for _, value in pairs)) for pairs in cases.values()]
