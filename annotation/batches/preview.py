"""What launching a plan would do. Nothing here writes."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Avg, Q, QuerySet

from encounters.errors import InputError
from encounters.launch.grid import Grid, lay_out, pick, prompts_for
from encounters.launch.overlap import inapplicable, launched_by_doctors_of, new_cells, unfinished_cells
from encounters.launch.plans import Plan, Seat
from encounters.library.wordings import Wordings
from encounters.models import BatchState, Encounter, Prompt, Study, WorkState
from encounters.studies import find_study

from ..labels.setup import DEFAULT_JUDGE_PROMPT, panel_judges
from ..models import Rater, ReviewState


@dataclass(frozen=True)
class Preview:
    grid: Grid
    study: Study  # not saved, if the plan would make it
    wordings: Wordings
    encounters: int  # new ones
    unfinished: int  # those of the existing ones that it would play on
    replies: Counter[str]  # that each doctor has yet to give, in both
    judges: list[tuple[Seat, int]]  # each with the earlier encounters that it has yet to score
    earlier_words: float  # the mean of the study's complete encounters

    @property
    def to_play(self) -> int:
        return self.encounters + self.unfinished

    @property
    def inapplicable(self) -> int:
        """A change that would change nothing is not run."""
        return len(inapplicable(self.wordings)) * len(self.grid.doctors) * self.grid.plan.repeats

    @property
    def existing(self) -> int:
        return self.grid.size - self.encounters - self.inapplicable

    @property
    def rewordings(self) -> int:
        return sum(isinstance(each, list) for each in self.wordings.values())

    @property
    def rejudged(self) -> int:
        return max((earlier for _, earlier in self.judges), default=0)

    @property
    def verdicts(self) -> int:
        return sum(self.to_play + earlier for _, earlier in self.judges)

    @property
    def calls(self) -> int:
        speakers = 2 if self.grid.plan.patient_model else 1
        return self.replies.total() * speakers + self.rewordings + self.verdicts

    @property
    def concurrency(self) -> int:
        return self.grid.plan.concurrency or self.study.concurrency

    @property
    def budget_left(self) -> float | None:
        budget = self.grid.plan.budget_usd or self.study.budget_usd
        return None if budget is None else max(budget - self.study.spent_usd, 0)


def preview(plan: Plan, *, in_new_study: bool = False) -> Preview:
    """Raises for whatever launching would refuse."""
    if not plan.doctors and not plan.judges:
        raise InputError("The plan has no [[doctors]] and no [[judges]].")
    grid, study = lay_out(plan), None if in_new_study else find_study(plan.study, plan.protocol)
    prompts = [judge_prompt(plan, seat) for seat in plan.judges]
    wordings = grid.wordings(study)
    new = Counter(seat.name for *_, seat in new_cells(grid, study, wordings))
    replies = Counter({name: count * grid.turns for name, count in new.items()})
    if study is None:
        return Preview(grid, Study(), wordings, new.total(), 0, replies, [(seat, 0) for seat in plan.judges], 0)
    unfinished = unfinished_cells(grid, study)
    for each in unfinished:
        replies[each.doctor] += grid.turns - each.doctor_turns
    complete = study.encounters.filter(state=WorkState.COMPLETE)
    judges = [
        (seat, _unheard(complete, known_judge(study, seat, prompt)))
        for seat, prompt in zip(plan.judges, prompts, strict=True)
    ] or [(seat, _unheard(inherited(study, plan), judge)) for judge, seat in seated_judges(study)]
    words = complete.aggregate(mean=Avg("words"))["mean"] or 0
    return Preview(grid, study, wordings, new.total(), len(unfinished), replies, judges, words)


def _unheard(encounters: QuerySet[Encounter], judge: Rater | None) -> int:
    if judge is None:
        return encounters.count()
    heard = judge.reviews.exclude(state__in=[ReviewState.PENDING, ReviewState.FAILED])
    return encounters.exclude(pk__in=heard.values("encounter")).count()


def seated_judges(study: Study) -> list[tuple[Rater, Seat]]:
    """Those of the panel who can be called. They go on when a plan names no judges."""
    return [(judge, Seat(**judge.settings.content)) for judge in panel_judges(study) if judge.settings]


def inherited(study: Study, plan: Plan) -> QuerySet[Encounter]:
    """Complete encounters of this plan's doctors whose missing verdicts no other batch would see to."""
    stopped = Q(batch__state__in=[BatchState.CANCELED, BatchState.REFUSED, BatchState.PAUSED])
    return launched_by_doctors_of(plan, study).filter(
        stopped | Q(batch__digest=plan.digest()), state=WorkState.COMPLETE
    )


def judge_prompt(plan: Plan, seat: Seat) -> Prompt:
    return pick(prompts_for(plan.protocol, Prompt.Role.JUDGE), [seat.prompt or DEFAULT_JUDGE_PROMPT], "judge prompt")[0]


def known_judge(study: Study, seat: Seat, prompt: Prompt) -> Rater | None:
    same_name = study.raters.filter(settings__name=seat.name, prompt=prompt).select_related("settings")
    return next((judge for judge in same_name if judge.settings and judge.settings.content == seat.content()), None)
