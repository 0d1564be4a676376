import json
import math
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from encounters.errors import InputError
from encounters.text import counted

from ..setup import prepare
from .output import StudyArgument, say, warn

if TYPE_CHECKING:
    from annotation.reports.planner import Offer, Planner

commands = typer.Typer()


@commands.command()
def sample(
    study: StudyArgument,
    per_model: Annotated[
        int | None,
        typer.Option(min=1, help="Per model, of those that the main outcome applies to; a later draw adds to it."),
    ] = None,
    reviews: Annotated[int, typer.Option(min=1, help="With --per-model: independent reviews of each.")] = 2,
    seed: Annotated[int, typer.Option(min=0, help="Fixes which encounters are drawn.")] = 1,
    hours: Annotated[float | None, typer.Option(help="The physicians' hours in all. The design follows.")] = None,
    physicians: Annotated[
        int | None, typer.Option(min=1, help="With --hours: how many share them. The default is the study's reviewers.")
    ] = None,
    aim: Annotated[Literal["rates", "gold"] | None, typer.Option(help="With --hours. The default is rates.")] = None,
    second_share: Annotated[
        float | None, typer.Option(help="With --per-model: read only this share, such as 0.2, more than once.")
    ] = None,
    focused: Annotated[bool, typer.Option("--focused", help="With --per-model: stop at the deciding turn.")] = False,
    model: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Draw from this model only.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what it would draw, and draw nothing.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the plan as JSON.")] = False,
) -> None:
    """Draw a random sample for physicians to review, sized by their hours or by a number per model."""
    if (hours is None) == (per_model is None):
        raise InputError("Give either --hours or --per-model.")
    if hours is not None and (second_share is not None or focused or reviews != 2):
        raise InputError("--hours chooses the design, so leave out --reviews, --second-share and --focused.")
    if hours is None and (physicians or aim):
        raise InputError("--physicians and --aim go with --hours.")
    prepare()
    from annotation.models import Depth
    from annotation.reports.analysis import Analysis
    from annotation.reports.plan_wording import warning
    from annotation.reports.planner import Planner
    from annotation.reviewing.drawing import DrawOptions
    from annotation.reviewing.sampling import draw_sample
    from encounters.studies import study_named

    planner, models = Planner(Analysis(study_named(study))), tuple(dict.fromkeys(model or ()))
    if hours is not None:
        team = physicians or _physicians(planner, hours)
        offer = planner.recommend(hours, physicians=team, aim=aim or "rates", models=models, seed=seed)
    else:
        options = DrawOptions(second_share, Depth.FOCUSED if focused else Depth.FULL, models)
        offer = planner.offer(per_model or 0, reviews=reviews, seed=seed, options=options)
    if not dry_run:
        draw_sample(
            study=planner.analysis.study,
            per_model=offer.per_model,
            reviews=offer.reviews,
            seed=seed,
            options=offer.options,
            by=None,
        )
    if as_json:
        say(json.dumps(offer.as_json(), indent=2))
    else:
        _describe(planner, offer, dry_run)
    if hours is not None and (problem := warning(planner, offer, wants_rates=aim != "gold")):
        warn(problem)


def _physicians(planner: "Planner", hours: float) -> int:
    """Before a team is invited, as many as would each have a usual share."""
    from annotation.labels.setup import reviewers_of
    from annotation.reviewing.shares import USUAL_SHARE_HOURS

    invited = reviewers_of(planner.analysis.study).count()
    if invited > 1:
        return invited
    return max(math.ceil(hours / USUAL_SHARE_HOURS), 2) if math.isfinite(hours) else 2


def _describe(planner: "Planner", offer: "Offer", dry_run: bool) -> None:
    from annotation.reports.plan_wording import assumptions, limits, size_per_model
    from annotation.reviewing.pace import describe_hours

    plan = offer.plan
    if dry_run:
        say(f"Would draw {counted(plan.new, 'encounter')}; the sample would have {len(plan.drawn):,}.")
    else:
        say(f"Drew {counted(plan.new, 'encounter')}; the sample now has {len(plan.drawn):,}.")
    if not plan.reviews:
        return
    say(f"That leaves {counted(plan.reviews, 'review')} to give: about {describe_hours(plan.hours)} of reading.")
    depth = "focused" if offer.is_focused else "in full"
    say(f"The design is {size_per_model(offer)}, {depth}, with {plan.read_twice:,} read twice.")
    say(f"Expect it to take {describe_hours(plan.total_hours)} in all.")
    for which, width in (("Each model's", offer.width_per_model), ("The overall", offer.forecast.overall_width)):
        if width is not None:
            say(f"{which} 95% interval should be about {100 * width:.0f} points wide.")
    for sentence in (*limits(offer), *assumptions(planner, offer)):
        say(sentence)
