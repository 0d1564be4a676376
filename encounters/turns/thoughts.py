"""Parts a model's private thoughts from what it says. Calls, imports and verdicts all use this one splitter."""

import json
import re
from typing import NamedTuple

_TAGS = "think|thinking|thought|seed:think"
_OPENS = (
    rf"<(?:{_TAGS})>",
    r"\[THINK\]",  # Mistral
    r"<unused94>(?:thought)?",  # MedGemma
    r"<\|channel>thought",  # Gemma
    r"<\|channel\|>analysis<\|message\|>",  # gpt-oss
    r"<\|begin_of_thought\|>",
    "\u25c1think\u25b7",  # Kimi
)
_CLOSES = (
    rf"</(?:{_TAGS})>",
    r"\[/THINK\]",
    "<unused95>",
    r"<channel\|>",
    r"<\|end\|>\s*<\|start\|>assistant<\|channel\|>final<\|message\|>",
    r"<\|channel\|>final<\|message\|>",
    r"<\|end_of_thought\|>",
    "\u25c1/think\u25b7",
)
# Between backticks, a marker is being talked about and not used.
_QUOTED = f"`(?:{'|'.join(_OPENS + _CLOSES)})`"
# Each choice starts with a plain character, and none is a group, so that `re` can skip ahead. Imports search much text.
_MARKER = re.compile("|".join((_QUOTED, *_OPENS, *_CLOSES)))
_OPENING = re.compile("|".join(_OPENS))


class Parted(NamedTuple):
    speech: str
    thoughts: str


def split_thoughts(text: str) -> Parted:
    """Text without a marker comes back exactly as it is.

    A server may leave out the opening marker, which its template had already written, and a reply that is cut off lacks
    the closing one. So whatever comes before a closing marker, or after an opening one, is a thought.
    """
    markers = [marker for marker in _MARKER.finditer(text) if not marker[0].startswith("`")]
    if not markers or _is_json_object(text):
        return Parted(text, "")
    speech: list[str] = []
    thoughts: list[str] = []
    is_thinking = False
    position = 0
    for marker in markers:
        opens = bool(_OPENING.fullmatch(marker[0]))
        is_thought = is_thinking or not opens
        (thoughts if is_thought else speech).append(text[position : marker.start()])
        is_thinking = opens
        position = marker.end()
    (thoughts if is_thinking else speech).append(text[position:])
    return Parted(paragraphs(*speech), paragraphs(*thoughts))


def paragraphs(*pieces: str) -> str:
    return "\n\n".join(piece.strip() for piece in pieces if piece.strip())


def _is_json_object(text: str) -> bool:
    """A verdict may quote a marker in one of its strings."""
    try:
        return isinstance(json.loads(text, strict=False), dict)
    except (ValueError, RecursionError):
        return False
