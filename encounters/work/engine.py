"""Plays one encounter. Each turn is committed as it comes, so a crash repeats at most the turn in hand."""

from dataclasses import replace
from typing import Any

from .. import registry
from ..llm.calls import call_model
from ..llm.connections import Connection
from ..llm.ledger import Caller
from ..llm.replies import CallError, Reply, in_words
from ..models import Encounter, ModelSettings, Speaker, Turn, WorkState, statements
from ..scripts.base import ConversationScript, Messages, Scene
from ..text import count_words
from ..turns.tool_calls import to_stored, words_in
from .doctor_turn import SILENCE, doctors_reply
from .leases import ENDED, Lease
from .restarts import until_unbroken


def play(lease: Lease) -> None:
    encounter = _load(lease)
    assert encounter.batch is not None
    assert encounter.doctor.settings is not None
    if Connection(**encounter.doctor.settings.content).keeps_history:
        until_unbroken(lease, encounter.batch.turns, lambda conversation: _converse(lease, _load(lease), conversation))
    else:
        _converse(lease, encounter)


def _load(lease: Lease) -> Encounter:
    return Encounter.objects.select_related("study", "case", "batch", "doctor__settings__endpoint").get(pk=lease.pk)


def _converse(lease: Lease, encounter: Encounter, conversation: str = "") -> None:
    assert encounter.batch is not None  # only launched encounters are ever pending
    turns = list(encounter.turns.defer("thoughts"))
    unsaved: list[Turn] = []  # a scripted line costs nothing to say again, so it is saved with the reply to it

    def save(**changes: Any) -> None:
        calls = [call for turn in unsaved for call in turn.calls]
        encounter.words += count_words(turn.text for turn in unsaved) + words_in(calls)
        encounter.tool_calls += len(calls)
        encounter.truncated |= any(turn.truncated for turn in unsaved)
        totals = {name: getattr(encounter, name) for name in ("words", "tool_calls", "truncated", "served")}
        lease.store(lambda: statements.insert(unsaved), doctor_turns=len(turns) // 2, **totals, **changes)
        unsaved.clear()

    while len(turns) < 2 * encounter.batch.turns:
        speaker = Speaker.DOCTOR if len(turns) % 2 else Speaker.PATIENT
        try:
            said = _next_words(encounter, speaker, turns, conversation)
        except CallError as error:
            where = f"{speaker.label}, turn {len(turns) // 2 + 1}"
            save(state=WorkState.FAILED, cause=error.cause, error=f"{where}: {error}", **ENDED)
            return
        turn = _as_turn(said if isinstance(said, Reply) else Reply(said), encounter, speaker, len(turns))
        turns.append(turn)
        unsaved.append(turn)
        if isinstance(said, Reply) and len(turns) < 2 * encounter.batch.turns:
            save()
    save(state=WorkState.COMPLETE, **ENDED)


def _next_words(encounter: Encounter, speaker: Speaker, earlier: list[Turn], conversation: str) -> Reply | str:
    """A model's reply, or a scripted line."""
    if speaker == Speaker.DOCTOR:
        reply = doctors_reply(encounter, _caller(encounter, speaker, conversation), earlier)
        encounter.note_version(reply.returned_model)
        return reply
    line = _patient_says(encounter, [turn.text or SILENCE for turn in earlier])  # the patient hears only the words
    if isinstance(line, str):
        return line
    return in_words(call_model(_caller(encounter, speaker, conversation), line, seed=encounter.seed))


def _as_turn(reply: Reply, encounter: Encounter, speaker: Speaker, index: int) -> Turn:
    return Turn(
        encounter_id=encounter.pk,
        index=index,
        speaker=speaker,
        text=reply.text,
        truncated=reply.truncated,
        thoughts=reply.thoughts,
        tool_calls=to_stored(reply.tool_calls),
    )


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


def _caller(encounter: Encounter, speaker: Speaker, conversation: str) -> Caller:
    assert encounter.batch is not None
    settings: ModelSettings | None
    settings, name = (
        (encounter.doctor.settings, encounter.doctor.name)
        if speaker == Speaker.DOCTOR
        else (encounter.batch.patient, "")
    )
    assert settings is not None
    caller = Caller(settings, speaker, name, encounter.study, encounter.batch_id, encounter.pk)
    if not conversation:
        return caller
    return replace(caller, outlasts_cuts=True, conversation=conversation if speaker == Speaker.DOCTOR else "")
