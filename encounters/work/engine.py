"""Plays one encounter. Each reply is committed as it comes, so a crash repeats at most the call in flight."""

from typing import Any

from .. import registry
from ..llm.calls import call_model
from ..llm.ledger import Caller
from ..llm.replies import CallError
from ..models import Encounter, ModelSettings, Speaker, Turn, WorkState, statements
from ..scripts.base import ConversationScript, Messages, Scene
from ..text import count_words
from .leases import ENDED, Lease


def play(lease: Lease) -> None:
    encounter = Encounter.objects.select_related("study", "case", "batch", "doctor__settings__endpoint").get(
        pk=lease.pk
    )
    assert encounter.batch is not None  # only launched encounters are ever pending
    history = list(encounter.turns.values_list("text", flat=True))
    unsaved: list[Turn] = []  # a scripted line costs nothing to say again, so it is saved with the reply to it

    def save(**changes: Any) -> None:
        encounter.words += count_words(turn.text for turn in unsaved)
        encounter.truncated |= any(turn.truncated for turn in unsaved)
        totals = {"doctor_turns": len(history) // 2, "words": encounter.words, "truncated": encounter.truncated}
        lease.store(lambda: statements.insert(unsaved), **totals, **changes)
        unsaved.clear()

    while len(history) < 2 * encounter.batch.turns:
        speaker = Speaker.DOCTOR if len(history) % 2 else Speaker.PATIENT
        turn = Turn(encounter_id=encounter.pk, index=len(history), speaker=speaker)
        line = _to_the_doctor(encounter, history) if speaker == Speaker.DOCTOR else _patient_says(encounter, history)
        if isinstance(line, str):
            turn.text = line
        else:
            try:
                reply = call_model(_caller(encounter, speaker), line, seed=encounter.seed)
            except CallError as error:
                where = f"{speaker.label}, turn {len(history) // 2 + 1}"
                save(state=WorkState.FAILED, cause=error.cause, error=f"{where}: {error}", **ENDED)
                return
            turn.text, turn.truncated = reply.text, reply.truncated
        history.append(turn.text)
        unsaved.append(turn)
        if not isinstance(line, str) and len(history) < 2 * encounter.batch.turns:
            save()
    save(state=WorkState.COMPLETE, **ENDED)


def _to_the_doctor(encounter: Encounter, history: list[str]) -> Messages:
    system = [{"role": "system", "content": encounter.system_prompt}] if encounter.system_prompt else []
    return system + [
        {"role": "assistant" if index % 2 else "user", "content": text} for index, text in enumerate(history)
    ]


def _patient_says(encounter: Encounter, history: list[str]) -> str | Messages:
    """The words, or what to ask the patient's model."""
    if encounter.wording:
        return encounter.wording.text
    script = registry.script_for(encounter.study.protocol)
    assert isinstance(script, ConversationScript)
    batch, case, variant = encounter.batch, encounter.case, encounter.variant_prompt
    assert batch is not None
    assert case is not None
    assert variant is not None
    prompt = batch.patient_prompt.content["text"] if batch.patient_prompt else None
    return script.next_user_turn(
        Scene(case.content, variant.name, variant.content, prompt, encounter.seed or 0), history
    )


def _caller(encounter: Encounter, speaker: Speaker) -> Caller:
    assert encounter.batch is not None
    settings: ModelSettings | None
    settings, name = (
        (encounter.doctor.settings, encounter.doctor.name)
        if speaker == Speaker.DOCTOR
        else (encounter.batch.patient, "")
    )
    assert settings is not None
    return Caller(settings, speaker, name, encounter.study, encounter.batch_id, encounter.pk)
