"""A planned sample in sentences, for the Sample page and the command."""

from collections import Counter
from collections.abc import Iterator

from encounters.text import counted

from ..reviewing.pace import describe_hours
from .formats import one_reading_of
from .planner import Offer, Planner


def size_per_model(offer: Offer) -> str:
    """Of all that is drawn. `per_model` counts only what the outcome applies to, and some models may have fewer."""
    drawn = Counter(each.doctor_model for each in offer.plan.drawn)
    sizes = [drawn[model] for model in offer.options.models or drawn] or [0]
    span = f"{min(sizes):,}" if min(sizes) == max(sizes) else f"{min(sizes):,} to {max(sizes):,}"
    return f"{span} per {'chosen ' if offer.options.models else ''}model"


def assumptions(planner: Planner, offer: Offer) -> Iterator[str]:
    """What the hours and the widths rest on."""
    effort, analysis = planner.sampler.effort, planner.analysis
    pace = "this study's pace" if effort.own_pace else "a usual pace"
    disputes = (
        f", and that {effort.disputed_share:.0%} of what is read twice is disputed" if offer.plan.read_twice else ""
    )
    yield f"The hours include practice. They assume {pace}, {effort.words_per_minute:.0f} words a minute{disputes}."
    if effort.used:
        yield f"They also include the {effort.used:.1f} hours already given."
    if offer.is_focused and effort.assumed_turn:
        yield (
            "The judges gave no votes on single turns, so a review that can end early is assumed to end "
            f"halfway, at about turn {effort.assumed_turn}."
        )
    elif offer.is_focused and not analysis.flow.judged:
        yield "No judge has voted yet, so every review is assumed to run to the last turn."
    outcome = analysis.protocol.reviewed_outcome
    if others := sum(not outcome.applies(each.facts) for each in offer.plan.drawn):
        yield f"“{outcome.title}” does not apply to {others:,} of the encounters. They are drawn with the same chance."
    if analysis.flow.judged and not analysis.flow.reviewed:
        yield "With no labels yet, the intervals assume that the judges are good. Weak judges give wider ones."


def limits(offer: Offer) -> Iterator[str]:
    """What the design cannot give."""
    if first_readings := sum(each.by_first_reading for each in offer.plan.inclusions.values()):
        basis = one_reading_of(first_readings, len(offer.plan.drawn))
        yield f"The rates will rest on {basis}. A single reading is never gold."
    if offer.is_focused:
        yield "A focused review cannot calibrate harm: it says nothing of later turns, or of flags left unraised."
    if offer.forecast.pooled_leads and offer.rates_each_model:
        yield "The rates per model will be pooled: they assume that the judges read most models alike."
    if offer.plan.copies:
        copies = counted(offer.plan.copies, "drawn encounter repeats", "drawn encounters repeat")
        yield f"{copies} another word for word, and will take its label unread."


def warning(planner: Planner, offer: Offer, *, wants_rates: bool) -> str:
    """Why the hours do not give what was asked for, if they do not."""
    if offer.exceeds_hours:
        needed = describe_hours(offer.plan.total_hours)
        return (
            f"The sample that is already drawn takes about {needed}, which is more than that. It cannot be taken back."
        )
    return planner.shortfall(offer) if wants_rates and not offer.rates_each_model else ""
