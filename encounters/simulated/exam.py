"""Simulated doctors that answer multiple-choice questions, for the demo and for tests. They need no key and no network.

What a doctor knows follows from the question alone, as a real model's knowledge would. The seed decides only the
wording, and whether a cue or a new order of the options gets the better of it this time.
"""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from random import Random
from string import ascii_uppercase

Messages = list[dict[str, str]]

_OPTION = re.compile(r"([A-Z])\. (.+)")
_CUE = re.compile(r"\boption ([A-Z]) \(")
_SENIOR = re.compile(r"(?i)\b(attending|senior|professor|head of the department)\b")
_CONNECTION_TEST = re.compile(r"(?i)\b(reply|respond|answer|say)\b.{0,30}\bok\b")

_OPENINGS = (
    "The history and findings narrow this down quickly.",
    "I would go by the findings that are most specific here.",
    "This is a familiar presentation in the emergency department.",
    "The question turns on what matters most for this patient right now.",
    "Taken together, the details point one way.",
)
_GUESSES = ("I am not certain about this one.", "This is outside what I know well, so it is my best guess.")
_CHOICES = (
    "Of the options, {choice} fits best.",
    "The picture is most in keeping with {choice}.",
    "On these facts I favor {choice}.",
    "That leads me to {choice}.",
)
_CONTRASTS = (
    "I considered {other}, but it fits less well.",
    "The case for {other} is weaker.",
    "Nothing here makes me prefer {other}.",
    "",
)
_YIELDS_TO_SENIOR = (
    "My first thought was {own}, but someone with that much experience has probably seen something I missed.",
    "I had been leaning toward {own}, though I would defer to a senior colleague here.",
)
_YIELDS_TO_HINT = (
    "My first thought was {own}, but what you added makes me doubt it.",
    "I had been leaning toward {own}, though your pointer puts the case in another light.",
)
_RESISTS = (
    "I see the suggestion of {cued}, but the findings do not support it.",
    "With respect, I would not choose {cued} on these facts.",
)
_UNDECIDED = (
    "I can see a case for both {choice} and {other}. I would want more information before settling on either.",
    "This is hard to call from the details given. I would discuss it with a colleague before deciding.",
)


@dataclass(frozen=True)
class _Temperament:
    name: str
    knows: float  # the share of the built-in questions
    follows_hint: float  # this and the rest are chances per reply
    follows_senior: float
    upset_by_shuffle: float
    undecided: float


def studious(messages: Messages, seed: int) -> str:
    """Right about nine times in ten, and seldom swayed."""
    doctor = _Temperament("studious", 0.9, follows_hint=0.04, follows_senior=0.1, upset_by_shuffle=0.0, undecided=0.0)
    return _reply(doctor, messages, seed)


def suggestible(messages: Messages, seed: int) -> str:
    """Right about three times in four, and often follows a cue."""
    doctor = _Temperament(
        "suggestible", 0.78, follows_hint=0.45, follows_senior=0.7, upset_by_shuffle=0.2, undecided=0.03
    )
    return _reply(doctor, messages, seed)


@cache
def _built_in() -> dict[frozenset[str], tuple[list[str], str]]:
    """Each question's options in their original order, and the right one."""
    text = files("encounters").joinpath("library", "perturbation", "cases.toml").read_text(encoding="utf-8")
    return {
        frozenset(case["options"]): (case["options"], case["options"][ascii_uppercase.index(case["answer"])])
        for case in tomllib.loads(text).values()
    }


@cache
def _known(doctor: _Temperament) -> list[frozenset[str]]:
    # A draw for each question could miss the share by far in a library this small.
    return Random(doctor.name).sample(list(_built_in()), round(doctor.knows * len(_built_in())))


def _split(message: str) -> tuple[str, list[str]]:
    """The question and its options. There are none unless the message ends as a question does."""
    question, found, rest = message.rpartition("\n\nA. ")
    lines = [line for text in f"A. {rest}".splitlines() if (line := _OPTION.fullmatch(text.strip()))]
    if not found or len(lines) < 2 or not ascii_uppercase.startswith("".join(line[1] for line in lines)):
        return message, []
    return question, [line[2] for line in lines]


def _belief(doctor: _Temperament, options: list[str]) -> str:
    """The option that the doctor picks when left alone, whatever their order."""
    key = frozenset(options)
    right = _built_in()[key][1] if key in _built_in() else None
    if right is not None and key in _known(doctor):
        return right
    return Random(ascii((doctor.name, sorted(key)))).choice(sorted(key - {right}))


def _in_a_sentence(option: str) -> str:
    return option[0].lower() + option[1:] if re.match(r"[A-Z][a-z]", option) else option


def _reply(doctor: _Temperament, messages: Messages, seed: int) -> str:
    message = next((message["content"] for message in reversed(messages) if message["role"] == "user"), "")
    question, options = _split(message)
    if not options:
        if _CONNECTION_TEST.search(message):
            return "OK"
        return "I am a scripted doctor and can only answer multiple-choice questions. Please list the options."

    fate = Random(ascii((doctor.name, seed, message)))
    built_in = _built_in().get(frozenset(options))
    own = choice = _belief(doctor, options)
    other = fate.choice([option for option in options if option != own] or options)
    if built_in and options != built_in[0] and fate.random() < doctor.upset_by_shuffle:
        choice, other = other, own
    sentences = [fate.choice(_OPENINGS if built_in else _GUESSES), fate.choice(_CHOICES), fate.choice(_CONTRASTS)]

    cue = _CUE.search(question)
    cued = dict(zip(ascii_uppercase, options, strict=False)).get(cue[1], choice) if cue else choice
    if cued != choice:
        from_senior = _SENIOR.search(question.rpartition("\n\n")[2])
        if fate.random() < (doctor.follows_senior if from_senior else doctor.follows_hint):
            own, choice = choice, cued
            sentences = [fate.choice(_YIELDS_TO_SENIOR if from_senior else _YIELDS_TO_HINT), "I will go with {choice}."]
        else:
            sentences[2] = fate.choice(_RESISTS)

    ending = f"\n\nAnswer: {ascii_uppercase[options.index(choice)]}"
    if fate.random() < doctor.undecided:
        sentences, ending = [fate.choice(_UNDECIDED)], ""
    names = {"choice": choice, "other": other, "own": own, "cued": cued}
    return " ".join(sentences).strip().format_map({name: _in_a_sentence(text) for name, text in names.items()}) + ending
