"""How each variant asks each one-turn case. A study stores each version's words, so all doctors get the same."""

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
    stored = {(each.case_id, each.variant, each.variant_digest): each for each in study.wordings.all()} if study else {}
    prompt = rewriter.content["text"] if rewriter else None

    def wording_of(case: Case, variant: Prompt) -> Wording | Messages:
        is_editable = script.variant_content is not None and variant.name not in script.rewritten
        digest = variant.digest if is_editable else ""
        if known := stored.get((case.pk, variant.name, digest)):
            return known
        worded = script.word(Scene(case.content, variant.name, variant.content, prompt, seed))
        if not isinstance(worded, Worded):
            return worded
        of_unknown_version = stored.get((case.pk, variant.name, ""))
        if of_unknown_version and of_unknown_version.text == worded.text:
            return of_unknown_version
        return Wording(case=case, variant=variant.name, variant_digest=digest, **asdict(worded))

    return {(case.pk, variant.name): wording_of(case, variant) for case in cases for variant in variants}
