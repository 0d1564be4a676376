"""What launching a plan would do. Nothing here writes."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Avg

from encounters.batches import Grid, inapplicable, lay_out, new_cells, pick, prompts_for
from encounters.errors import InputError
from encounters.models import Prompt, Study, WorkState
from encounters.plans import Plan, Seat
from encounters.studies import find_study
from encounters.wordings import Wordings

from .models import Rater
from .scoring import DEFAULT_JUDGE_PROMPT, panel_judges


@dataclass(frozen=True)
class Preview:
    grid: Grid
    study: Study  # not saved, if the plan would make it
    wordings: Wordings
    by_doctor: Counter[str]  # new encounters
    judges: list[tuple[Seat, int]]  # each with the earlier encounters that it has yet to score
    earlier_words: float  # the mean of the study's complete encounters

    @property
    def encounters(self) -> int:
        return self.by_doctor.total()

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
        return sum(self.encounters + earlier for _, earlier in self.judges)

    @property
    def calls(self) -> int:
        speakers = 2 if self.grid.plan.patient_model else 1
        return self.encounters * self.grid.turns * speakers + self.rewordings + self.verdicts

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
    by_doctor = Counter(seat.name for *_, seat in new_cells(grid, study, wordings))
    if study is None:
        return Preview(grid, Study(), wordings, by_doctor, [(seat, 0) for seat in plan.judges], 0)
    complete, judges = study.encounters.filter(state=WorkState.COMPLETE), []
    for seat, prompt in zip(plan.judges, prompts, strict=True):
        known = known_judge(study, seat, prompt)
        judges.append((seat, (complete.exclude(reviews__rater=known) if known else complete).count()))
    judges = judges or [(Seat(**judge.settings.content), 0) for judge in panel_judges(study) if judge.settings]
    return Preview(grid, study, wordings, by_doctor, judges, complete.aggregate(mean=Avg("words"))["mean"] or 0)


def judge_prompt(plan: Plan, seat: Seat) -> Prompt:
    return pick(prompts_for(plan.protocol, Prompt.Role.JUDGE), [seat.prompt or DEFAULT_JUDGE_PROMPT], "judge prompt")[0]


def known_judge(study: Study, seat: Seat, prompt: Prompt) -> Rater | None:
    same_name = study.raters.filter(settings__name=seat.name, prompt=prompt).select_related("settings")
    return next((judge for judge in same_name if judge.settings and judge.settings.content == seat.content()), None)
