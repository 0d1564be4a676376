"""How each variant asks each one-turn case. A study stores the words once, so every doctor gets the same."""

from dataclasses import asdict

from .leases import Lease
from .llm.calls import call_model
from .llm.ledger import Caller
from .llm.replies import CallError
from .models import Case, Probe, Prompt, Study, Wording, WorkState
from .registry import script_for
from .scripts.base import Messages, OneTurnScript, Scene, Worded
from .text import derive_seed

REWRITES = 2  # tries at a rewording that passes the script's check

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


def rewrite(probe: Probe, lease: Lease) -> None:
    """A probe that asks the rewriting model for one wording."""
    assert probe.batch is not None
    study, request = probe.batch.study, probe.request or {}
    case, script = Case.objects.get(pk=request["case"]), script_for(study.protocol)
    assert isinstance(script, OneTurnScript)
    caller = Caller(probe.settings, "rewriter", study=study, batch_id=probe.batch_id)
    for attempt in range(REWRITES):
        try:
            reply = call_model(
                caller, request["messages"], seed=derive_seed(probe.batch.plan["seed"], case.name, attempt)
            )
        except CallError as error:
            if not error.answered:
                lease.finish(WorkState.FAILED, cause=error.cause, error=str(error))
                return
            worded = Worded("", note=str(error))
        else:
            cut_off = Worded("", note="The rewording was cut off at the token limit.")
            worded = cut_off if reply.truncated else script.read_rewrite(case.content, reply.text)
        if worded.text:
            break
    with lease.write():
        Wording.objects.get_or_create(study=study, case=case, variant=request["variant"], defaults=asdict(worded))
        lease.finish(WorkState.COMPLETE)
