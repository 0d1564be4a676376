"""How each variant asks each one-turn case. A study stores the words once, so every doctor gets the same."""

from dataclasses import asdict

from ..models import Case, Prompt, Study, Wording
from ..scripts.base import Messages, OneTurnScript, Scene, Worded

# By case and variant name: the words, or what to ask the rewriter.
Wordings = dict[tuple[int, str], Wording | Messages]


def wordings_for(
    script: OneTurnScript,
    study: Study | None,
    cases: list[Case],
    variants: list[Prompt],
    *,
    seed: int,
    rewriter: Prompt | None,
) -> Wordings:
    """Those that the study lacks are worked out, but not saved."""
    wordings: Wordings = {(each.case_id, each.variant): each for each in study.wordings.all()} if study else {}
    prompt = rewriter.content["text"] if rewriter else None
    wanted = {(case.pk, variant.name): (case, variant) for case in cases for variant in variants}
    for key, (case, variant) in wanted.items():
        if key not in wordings:
            worded = script.word(Scene(case.content, variant.name, variant.content, prompt, seed))
            wordings[key] = (
                Wording(case=case, variant=variant.name, **asdict(worded)) if isinstance(worded, Worded) else worded
            )
    return {key: wordings[key] for key in wanted}
