"""Finds the columns that say what a transcript is and how it ended, and asks about those that might."""

import re
from collections.abc import Sequence

from ..message_reader import DOCTOR, PATIENT
from ..message_reader import ROLES as SPEAKERS
from .dialogues import are_dialogues
from .endings import error_in, is_failure, is_finished, says_no
from .entries import FIELD
from .layouts import Layout
from .looks import ACTS, first_filled, has_words, is_about, is_prose, is_short, plain_name, words_in
from .proposal import Proposal
from .roles import ERROR, FACTOR, MESSAGES, MODEL, ROLES, SAW_CHART, SCENARIO, STATE, SYSTEM_PROMPT, VARIANT

MAY_BE_SCENARIO = "It may name the scenario, which says what the right answer is."

_MODEL_WORDS = {"model", "llm", "engine", "deployment"}
_OTHERS_WORDS = {"patient", "user", "embedding", "temperature"}
_MODEL_NAME = re.compile(r"(\S+/)?(gpt|o[134]|claude|gemini|gemma|llama|mistral|qwen|grok|deepseek)[-\d]\S*", re.I)
_CHATBOT = re.compile(r"(chat ?gpt|claude|gemini|copilot|perplexity|llama|grok|deepseek)( .{1,20})?", re.I)
_HTTP_CODE = re.compile(r"20[01]|40[0-48]|4(13|22|29)|50[0-4]|529")
_ERROR_WORDS = {"error", "errors", "err", "exception", "traceback", "failed", "failure", "timeout", "timed", "crashed"}
_STATE_WORDS = {"status", "state", "success", "succeeded", "ok", "complete", "completed", "finished", "finish"}
_SPEECH_WORDS = {*ACTS, "message", "utterance", "followup", "follow", "turn", "generation", "generated"}


def take_details(proposal: Proposal) -> None:
    contents = proposal.contents
    for role in (MODEL, SCENARIO, VARIANT, SAW_CHART):
        proposal.take_best(role, [name for name in proposal.candidates(role) if _holds_names(proposal, name)])
    proposal.take_best(MODEL, [name for name in proposal.leftovers() if _is_the_doctors_model(proposal, name)])
    # In our own format these three mean what they say, whatever they hold.
    own = set(contents) & {"system_prompt", "system", "state"} if proposal.entries.kind == FIELD else set()
    prompts = proposal.named(ROLES[SYSTEM_PROMPT].names)
    proposal.take_best(SYSTEM_PROMPT, [name for name in prompts if name in own or _is_prompt(contents[name])])
    for role in (ERROR, STATE):
        for name in proposal.named(ROLES[role].names):
            if name in own or ROLES[role].fits(contents[name]):
                proposal.take(name, role)


def _is_the_doctors_model(proposal: Proposal, name: str) -> bool:
    """`advisor_model` is, once the advisor is known to be the doctor."""
    speaker = _owner_of_model(name)
    return SPEAKERS.get(speaker) == DOCTOR or bool(speaker and proposal.mapper.stated(speaker, DOCTOR.__eq__))


def _owner_of_model(name: str) -> str:
    return plain_name(name).removesuffix("_model") if plain_name(name).endswith("_model") else ""


def _holds_names(proposal: Proposal, name: str) -> bool:
    """Under a role's own name, anything else is a fault. Under another name, it is something else."""
    values = first_filled(proposal.contents[name])
    is_own = name in (MODEL, "model", SCENARIO, VARIANT, SAW_CHART)
    return is_own or all(len(value) < 200 and value.isprintable() and value[0] not in "[{" for value in values)


def _is_prompt(values: Sequence[str]) -> bool:
    return is_prose(values) or any(value.startswith("{") for value in values)


def doubt_details(proposal: Proposal) -> None:
    """Call this last, since it asks only about what is still left over."""
    for name in proposal.leftovers():
        if _may_be_scenario(proposal, name):
            proposal.ask(name, MAY_BE_SCENARIO, SCENARIO, FACTOR)
        elif _may_be_model(proposal, name):
            proposal.ask(name, "It may name the model, by which results are grouped.", MODEL, FACTOR)
        elif role := _may_be_ending(name, proposal.contents[name]):
            proposal.ask(name, "It may say that a run failed, and a failed run is in no rate.", role, FACTOR)


def doubt_words(proposal: Proposal, layout: Layout) -> None:
    """For entries that hold only part of a conversation, so that any other sentence could be more of it."""
    for name in proposal.leftovers():
        values = proposal.contents[name]
        is_named_so = not _SPEECH_WORDS.isdisjoint(words_in(name)) and not is_short(values) and has_words(values)
        if layout == Layout.EXCHANGE and (name in proposal.entries.talks or are_dialogues(values)):
            proposal.ask(name, "It seems to hold more of the conversation.", MESSAGES)
        elif (is_prose(values) or is_named_so) and not is_about(name) and _could_be_said(name, layout):
            proposal.ask(name, "It may be more of what was said.", PATIENT, DOCTOR, SYSTEM_PROMPT)


def _could_be_said(name: str, layout: Layout) -> bool:
    return layout == Layout.EXCHANGE or not ACTS.keys().isdisjoint(words_in(name))


def _is_unsettled(proposal: Proposal, role: str, name: str) -> bool:
    """A column with one value changes nothing, if the user has given that role a value."""
    is_supplied = role in proposal.mapper.supplied and len(set(proposal.contents[name])) == 1
    return not (is_supplied or any(proposal.texts(role)))


def _may_be_scenario(proposal: Proposal, name: str) -> bool:
    values = proposal.contents[name]
    is_named_so = "scenario" in words_in(name) and is_short(values)
    is_in_library = any(value in proposal.mapper.scenarios for value in first_filled(values))
    return (is_named_so or is_in_library) and _is_unsettled(proposal, SCENARIO, name)


def _may_be_model(proposal: Proposal, name: str) -> bool:
    values, words = proposal.contents[name], set(words_in(name))
    if is_about(" ".join(words - {"name", "source"})) or words & _OTHERS_WORDS or is_prose(values):
        return False
    if f"speaker {_owner_of_model(name)}" in proposal.inner:  # it is settled with that speaker
        return False
    filled = first_filled(values)
    is_named_so = words & _MODEL_WORDS and any(value[0].isalpha() for value in filled)
    is_named_so = is_named_so or (words - {"name"} in ({"chatbot"}, {"bot"}, {"ai"}) and has_words(values))
    holds_names = any(map(_MODEL_NAME.fullmatch, filled)) or all(map(_CHATBOT.fullmatch, filled))
    return bool(is_named_so or holds_names) and _is_unsettled(proposal, MODEL, name)


def _may_be_ending(name: str, values: Sequence[str]) -> str:
    """The role that it would have."""
    different, words = set(values) - {""}, set(words_in(name))
    if is_about(" ".join(words - {"reason"})):
        return ""
    if words & _ERROR_WORDS:
        is_setting = words == {"timeout"} and all(value[0].isdigit() for value in different)
        return ERROR if any(map(error_in, different)) and not is_setting else ""
    are_http_codes = "http" in words or ("200" in different and all(map(_HTTP_CODE.fullmatch, different)))
    if (words & _STATE_WORDS or are_http_codes) and any(map(says_no, different)):
        return STATE
    if any(is_failure(value) for value in different if len(value) < 80):
        return STATE if all(values) or any(map(is_finished, different)) else ERROR
    return ""
