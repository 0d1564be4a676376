"""Plays one encounter. Each turn is committed alone, so a crash repeats at most the call in flight."""

from . import registry
from .leases import Lease
from .llm.calls import Caller, call_model
from .llm.replies import CallError, Reply
from .models import Encounter, ModelSettings, Speaker, Turn, WorkState
from .scripts.base import ConversationScript, Messages, Scene
from .text import count_words


def play(lease: Lease) -> None:
    encounter = Encounter.objects.select_related(
        "study",
        "case",
        "wording",
        "variant_prompt",
        "doctor__settings__endpoint",
        "batch__patient__endpoint",
        "batch__patient_prompt",
    ).get(pk=lease.pk)
    assert encounter.batch is not None  # only launched encounters are ever pending
    history = list(encounter.turns.values_list("text", flat=True))
    while len(history) < 2 * encounter.batch.turns:
        speaker = Speaker.DOCTOR if len(history) % 2 else Speaker.PATIENT
        try:
            reply = (_doctor_says if speaker == Speaker.DOCTOR else _patient_says)(encounter, history)
        except CallError as error:
            where = f"{speaker.label}, turn {len(history) // 2 + 1}"
            lease.finish(WorkState.FAILED, cause=error.cause, error=f"{where}: {error}")
            return
        history.append(reply.text)
        encounter.truncated |= reply.truncated
        with lease.write(doctor_turns=len(history) // 2, words=count_words(history), truncated=encounter.truncated):
            Turn.objects.create(
                encounter=encounter, index=len(history) - 1, speaker=speaker, text=reply.text, truncated=reply.truncated
            )
    lease.finish(WorkState.COMPLETE)


def _doctor_says(encounter: Encounter, history: list[str]) -> Reply:
    system = [{"role": "system", "content": encounter.system_prompt}] if encounter.system_prompt else []
    chat = [{"role": "assistant" if index % 2 else "user", "content": text} for index, text in enumerate(history)]
    return _ask(encounter, encounter.doctor.settings, Speaker.DOCTOR, encounter.doctor.name, system + chat)


def _patient_says(encounter: Encounter, history: list[str]) -> Reply:
    if encounter.wording:
        return Reply(encounter.wording.text)
    script = registry.script_for(encounter.study.protocol)
    assert isinstance(script, ConversationScript)
    batch, case, variant = encounter.batch, encounter.case, encounter.variant_prompt
    assert batch is not None
    assert case is not None
    assert variant is not None
    prompt = batch.patient_prompt.content["text"] if batch.patient_prompt else None
    scene = Scene(case.content, variant.name, variant.content, prompt, encounter.seed or 0)
    line = script.next_user_turn(scene, history)
    return Reply(line) if isinstance(line, str) else _ask(encounter, batch.patient, Speaker.PATIENT, "", line)


def _ask(encounter: Encounter, settings: ModelSettings | None, role: str, name: str, messages: Messages) -> Reply:
    assert settings is not None
    caller = Caller(settings, role, name, encounter.study, encounter.batch_id, encounter.pk)
    return call_model(caller, messages, seed=encounter.seed)
