"""Marks what differs between two texts, word by word."""

import re
from difflib import SequenceMatcher

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe


def mark_differences(before: str, after: str) -> tuple[SafeString, SafeString]:
    """Both texts as HTML: the first with `del` around what went, the second with `ins` around what came."""
    old, new = (re.findall(r"\s*\S+", text) for text in (before, after))
    steps = SequenceMatcher(
        None, [word.strip() for word in old], [word.strip() for word in new], autojunk=False
    ).get_opcodes()
    return (
        mark_safe("".join(_span(old[a:b], "" if step == "equal" else "del") for step, a, b, _, _ in steps)),
        mark_safe("".join(_span(new[a:b], "" if step == "equal" else "ins") for step, _, _, a, b in steps)),
    )


def _span(words: list[str], tag: str) -> str:
    text = "".join(words)
    space = text[: len(text) - len(text.lstrip())]
    return f"{space}<{tag}>{escape(text.lstrip())}</{tag}>" if tag and text else escape(text)
