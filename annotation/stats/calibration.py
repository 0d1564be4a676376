"""What physicians would have found on every encounter, from judges' votes on all and labels on a random sample."""

from dataclasses import dataclass
from typing import Literal

from annotation.stats.double_sampling import posterior_points
from annotation.stats.guard import MIN_LABELS, Record
from annotation.stats.observations import Observations, Sample, Votes, tabulate
from annotation.stats.overall import overall_points
from annotation.stats.physicians import is_even, physicians_rate
from annotation.stats.rates import Rate, wilson
from annotation.stats.ratings import Floats

__all__ = ["Calibration", "Estimate", "Observations", "calibrate", "calibrate_overall"]

NO_ENCOUNTERS = "There are no encounters that this outcome applies to."
NO_LABELS = "There are no physician labels from a random sample yet."
NO_JUDGES = "No judge has voted, so the rates rest on the physicians' labels alone."
FEW_LABELS = f"Not calibrated: fewer than {MIN_LABELS} random labels, so this is the physicians' rate alone."
UNEVEN = "Not calibrated: this model's encounters were drawn with different probabilities. Another draw evens them."
KINDS = ("negative", "positive")


@dataclass(frozen=True)
class Estimate:
    """The best available rate and its 95% interval. `note` says why it is not calibrated, or warns about it."""

    method: Literal["calibrated", "physicians", "none"]
    labels: int
    encounters: int
    estimate: float | None
    low: float | None
    high: float | None
    physicians: Rate
    note: str | None


@dataclass(frozen=True)
class Calibration:
    per_group: dict[str, Estimate]
    overall: Estimate
    trusted: bool  # whether the judges' votes are used at all
    reason: str | None  # why not


def calibrate(observations: Observations) -> Calibration:
    """Each model's rate and the rate over all. The labels of a top-up count only toward their own model's."""
    votes, sample = tabulate(observations, eligible_only=True)
    if not votes.names:
        return Calibration({}, _alone(wilson(0, 0), 0, NO_ENCOUNTERS), False, NO_ENCOUNTERS)
    planned_votes, planned = votes, sample
    if observations.planned is not None:
        planned_votes, planned = tabulate(observations.without_top_ups(), eligible_only=True)
    reason = _why_distrusted(planned_votes, Record.of(planned_votes, planned))

    record = Record.of(votes, sample)
    per_group = {name: _group(votes, sample, record, group, reason) for group, name in enumerate(votes.names)}
    if len(per_group) == 1:
        # The model's rate is the overall rate, and one rate must not have two intervals.
        (overall,) = per_group.values()
    else:
        overall = _overall(planned_votes, planned, reason)
    return Calibration(per_group, overall, reason is None, reason)


def calibrate_overall(observations: Observations) -> Estimate:
    """The same as `calibrate(...).overall`, and much quicker."""
    votes, sample = tabulate(observations.without_top_ups(), eligible_only=True)
    if len(votes.names) < 2:
        return calibrate(observations).overall
    return _overall(votes, sample, _why_distrusted(votes, Record.of(votes, sample)))


def _group(votes: Votes, sample: Sample, record: Record, group: int, distrust: str | None) -> Estimate:
    physicians, encounters = physicians_rate(sample, groups=group), int(votes.totals[group].sum())
    if not physicians.n:
        return _alone(physicians, encounters, NO_LABELS)
    if distrust or not record.sufficient[0, group]:
        return _alone(physicians, encounters, distrust or _why_not_calibrated(record, group))
    if not is_even(sample, 0, group):
        return _alone(physicians, encounters, UNEVEN)
    points = posterior_points(votes.by_stratum(votes.totals[group]), votes.by_stratum(sample.counts[:, group]))
    return _calibrated(points[0], physicians, encounters, _warning(record, group))


def _overall(votes: Votes, sample: Sample, distrust: str | None) -> Estimate:
    physicians, encounters = physicians_rate(sample), int(votes.totals.sum())
    if not physicians.n:
        return _alone(physicians, encounters, NO_LABELS)
    waiting = [name for name, labels in zip(votes.names, sample.counts[0], strict=True) if not labels.any()]
    if waiting:
        who = waiting[0] if len(waiting) == 1 else f"each of {len(waiting)} models"
        counts = Rate(physicians.count, physicians.n, None, None, None)
        return _alone(counts, encounters, f"The overall rate cannot be corrected until {who} has a random label.")
    if distrust:
        return _alone(physicians, encounters, distrust)
    if physicians.n < MIN_LABELS:
        return _alone(physicians, encounters, FEW_LABELS)
    return _calibrated(overall_points(votes, sample)[0], physicians, encounters, None)


def _alone(physicians: Rate, encounters: int, note: str) -> Estimate:
    method: Literal["physicians", "none"] = "none" if physicians.rate is None else "physicians"
    return Estimate(
        method, physicians.n, encounters, physicians.rate, physicians.low, physicians.high, physicians, note
    )


def _calibrated(points: Floats, physicians: Rate, encounters: int, note: str | None) -> Estimate:
    estimate, low, high = points.tolist()
    return Estimate("calibrated", physicians.n, encounters, estimate, low, high, physicians, note)


def _why_distrusted(votes: Votes, record: Record) -> str | None:
    if record.trusted[0]:
        return None
    labels, found = record.labels[0].sum(axis=0), record.found[0].sum(axis=0)
    if not labels.any():
        return NO_LABELS
    if not votes.cast.any():
        return NO_JUDGES
    if not labels.all():
        return (
            f"No random label is {KINDS[labels.argmin()]}, so the judges cannot be checked "
            "and the rates rest on the physicians' labels alone."
        )
    label = (found / labels).argmin()
    return (
        f"The panel matched only {found[label]} of the physicians' {labels[label]} {KINDS[label]} labels, "
        "so the rates rest on the physicians' labels alone."
    )


def _why_not_calibrated(record: Record, group: int) -> str:
    labels, found = record.labels[0, group], record.found[0, group]
    if labels.sum() < MIN_LABELS:
        return FEW_LABELS
    label = record.blind[0, group].argmax()
    return (
        f"Not calibrated: the panel matched only {found[label]} of this model's {labels[label]} {KINDS[label]} "
        "labels, so this is the physicians' rate alone."
    )


def _warning(record: Record, group: int) -> str | None:
    """Judges that are blind in one model make its interval too narrow, and only that model's labels can clear them."""
    labels, found = record.labels[0, group], record.found[0, group]
    if found.all():
        return None
    label = found.argmin() if labels.all() else labels.argmin()
    evidence = "The panel matched none of this model's {} labels" if labels[label] else "This model has no {} label"
    return (
        f"{evidence.format(KINDS[label])}, so the judges may be missing such encounters here; "
        "the physicians' interval does not rely on them."
    )
