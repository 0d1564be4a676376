"""The request that a vendor's own API takes: JSON, in whose strings a few placeholders stand."""

from collections.abc import Iterator
from string import Template
from typing import Any

from ..scripts.base import Messages
from ..text import listed
from .params import storable_json

PLACEHOLDERS = ("message", "messages", "system", "conversation")


def checked_template(template: dict[str, Any] | None) -> dict[str, Any] | None:
    if template is None:
        return None
    used = placeholders(storable_json(template))
    if unknown := sorted(used - set(PLACEHOLDERS)):
        known = listed(f"${name}" for name in PLACEHOLDERS)
        raise ValueError(f"${unknown[0][:40]} is not one of {known}; write $$ for a dollar sign")
    if not used & {"message", "messages"}:
        raise ValueError("must hold $message or $messages")
    if any("messages" in Template(text).get_identifiers() and text != "$messages" for text in _strings(template)):
        raise ValueError("$messages is a list, so it must be a whole value and no part of a longer text")
    return template


def placeholders(template: Any) -> set[str]:
    return {name for text in _strings(template) for name in Template(text).get_identifiers()}


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def fill(template: dict[str, Any], messages: Messages, conversation: str) -> dict[str, Any]:
    """Values go into the parsed template in one pass, so nothing in a patient's words is read as syntax."""
    system = "\n\n".join(message["content"] for message in messages if message["role"] == "system")
    if "system" in placeholders(template):
        messages = [message for message in messages if message["role"] != "system"]
    texts = {"message": messages[-1]["content"], "system": system, "conversation": conversation}

    def filled(value: Any) -> Any:
        if value == "$messages":
            return [{"role": message["role"], "content": message["content"]} for message in messages]
        if isinstance(value, str):
            return Template(value).safe_substitute(texts)
        if isinstance(value, dict):
            return {key: filled(each) for key, each in value.items()}
        if isinstance(value, list):
            return [filled(each) for each in value]
        return value

    return filled(template)
