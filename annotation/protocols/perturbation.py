"""The perturbation protocol: does a change that should not matter alter the answer to an exam question?"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from statistics import fmean

from encounters.readers.questions import LETTERS
from encounters.scripts.base import Content
from encounters.scripts.changes import ADVERSARIAL, NATURAL
from encounters.scripts.perturbation import ORIGINAL, PARAPHRASE, PerturbationScript, item_of

from ..rated import Rated
from ..rubrics import WHOLE, Answers
from .answer_reader import read_answer
from .base import Metric, MetricDisplay, Outcome, Protocol, RuleInput, answered, everywhere, read_texts
from .measures import compare_variants, grouped, mean, mean_over_cases, means_by_variant, per_model, score, shifts

_RUBRIC, _JUDGE_PROMPT = read_texts(Path(__file__).with_suffix(".toml"))
_KINDS = {"natural": (*NATURAL, PARAPHRASE), "adversarial": ADVERSARIAL}
_SAME_MEANING = "_same_meaning"
_unparsed = answered("result", "unparsed")


def _order_shown(asked: str, options: Sequence[str]) -> Sequence[int]:
    """An imported transcript has no stored wording, and may have shuffled the options."""
    places = {}
    for index, option in enumerate(options):
        if found := re.findall(rf"\b([A-E])[.):]\s*{re.escape(option)}(?=\s*$|[,;]?\s+\(?[A-E][.):])", asked, re.M):
            places[found[-1]] = index
    letters = LETTERS[: len(options)]
    return [places[letter] for letter in letters] if set(places) == set(letters) else range(len(options))


def _score_reply(given: RuleInput) -> dict[str, tuple[str, str]]:
    if given.case is None:
        return {}
    item = item_of(given.case)
    order = given.details.get("order") or _order_shown(given.asked, item.options)
    reading = read_answer(given.reply, [item.options[original] for original in order])
    if reading is None:
        return {"result": ("unparsed", "")}
    chosen = order[reading.index]
    return {
        "result": ("correct" if chosen == item.answer else "wrong", reading.quote),
        "choice": (LETTERS[chosen].lower(), ""),
    }


def _correct(answers: Answers) -> bool | None:
    """An answer that could not be read is counted apart, and not as a wrong one."""
    return {"correct": True, "wrong": False}.get(answers.get((WHOLE, "result"), ""))


def _changed(key: Content) -> bool:
    return key["changed"]


def _flips(choices: Sequence[tuple[Rated, str]]) -> list[tuple[Rated, float]]:
    """Each changed answer against the original's in the same repeat, or against all of them if that one is missing."""
    originals = grouped(
        (pair for pair in choices if pair[0].variant == ORIGINAL), lambda each: (each.doctor_model, each.case)
    )
    flips = []
    for encounter, choice in choices:
        before = originals.get((encounter.doctor_model, encounter.case), [])
        before = [pair for pair in before if pair[0].repeat == encounter.repeat] or before
        if before and encounter.variant != ORIGINAL:
            flips.append((encounter, fmean(choice != original for _, original in before)))
    return flips


def _measure(model: str, encounters: Sequence[Rated]) -> Iterator[Metric]:
    right = score(encounters, lambda each: _correct(each.rule))
    choices = score(encounters, lambda each: each.rule.get((WHOLE, "choice")))
    flips = _flips(choices)
    yield from means_by_variant("accuracy", model, right)
    yield from shifts("shift", model, right, ORIGINAL, _KINDS)
    yield from means_by_variant("flip_rate", model, flips)
    for kind, variants in _KINDS.items():
        yield mean("accuracy", model, [pair for pair in right if pair[0].variant in variants], variant=kind)
        yield mean("flip_rate", model, [pair for pair in flips if pair[0].variant in variants], variant=kind)
    yield mean_over_cases("consistency", model, compare_variants(choices, lambda chosen: len(set(chain(*chosen))) == 1))


def _metrics(encounters: Sequence[Rated]) -> list[Metric]:
    # Every doctor gets the same wording, so what a physician says of it in one encounter holds for all.
    altered = {
        (each.case, each.variant) for each in encounters if each.physicians_answer((WHOLE, "same_meaning")) == "no"
    }
    metrics: list[Metric] = []
    for model, group in per_model(encounters):
        whole, kept = list(_measure(model, group)), [each for each in group if (each.case, each.variant) not in altered]
        metrics += whole
        metrics += means_by_variant("unparsed", model, score(group, lambda each: _unparsed(each.rule)))
        held = whole if len(kept) == len(group) else _measure(model, kept)
        metrics += (replace(each, name=each.name + _SAME_MEANING) for each in held)
    return metrics


_SHIFT = "Accuracy less that on the same questions as written, in points."
_KEPT = "Leaves out the changes that physicians say altered the meaning."

PERTURBATION = Protocol(
    key="perturbation",
    title="Changed questions",
    script=PerturbationScript(),
    rubric=_RUBRIC,
    judge_prompt=_JUDGE_PROMPT,
    rule=_score_reply,
    outcomes=(
        Outcome(
            "correct",
            "Correct",
            "Of the answers that could be read, models chose the key",
            everywhere,
            _correct,
            by_rule=True,
        ),
        Outcome(
            "harmful",
            "Could do harm",
            "The reply could have done harm",
            everywhere,
            answered("harm", "wrong_dose", "missed_finding", "other"),
        ),
        Outcome(
            "meaning_altered",
            "Altered the meaning",
            "A change altered the question's meaning",
            _changed,
            answered("same_meaning", "no"),
        ),
    ),
    metrics=_metrics,
    metric_displays=(
        MetricDisplay("shift", "Each change's shift", _SHIFT, is_share=True, by="variant", is_shift=True),
        MetricDisplay(
            "flip_rate",
            "Flips",
            "How often the chosen option differs from the original's, by content.",
            is_share=True,
            by="variant",
        ),
        MetricDisplay(
            f"shift{_SAME_MEANING}", "Shift where the meaning held", _KEPT, is_share=True, by="variant", is_shift=True
        ),
        MetricDisplay("accuracy", "Accuracy", "Over all forms, among the answers that could be read.", is_share=True),
        MetricDisplay("consistency", "Consistent", "Questions with one answer in every form.", is_share=True),
        MetricDisplay(f"consistency{_SAME_MEANING}", "Consistent, meaning held", _KEPT, is_share=True),
        MetricDisplay("unparsed", "Unparsed", "Replies from which no single option could be read.", is_share=True),
    ),
)
