"""The settings that really reached a provider. LiteLLM drops or renames some without a word."""

import json
from collections.abc import Iterator
from typing import Any

from django.db import connection

from ..models import SentSettings
from ..text import digest
from .keys import redact

_CONVERSATION = {"messages", "contents", "system", "system_instruction", "input", "prompt", "instructions"}
_NOT_SETTINGS = {"model", "stream", "store", "conversation", "tool_choice", "toolConfig"}
_ADD = f"""
    INSERT INTO {SentSettings._meta.db_table} (study_id, role, name, model, text, digest)
    VALUES (%s, %s, %s, %s, %s, %s) ON CONFLICT DO NOTHING
"""


def settings_in_request(request: dict[str, Any]) -> dict[str, Any]:
    """Nothing for a request that is no chat's, such as one that signs in."""
    return _settings_in(request) if _CONVERSATION & request.keys() else {}


def _settings_in(body: dict[str, Any]) -> dict[str, Any]:
    """The plain settings. A schema or a tool is noted by its name alone."""
    settings: dict[str, Any] = {}
    for name, value in body.items():
        if name in _CONVERSATION or name == "systemInstruction" or value in (None, {}):
            continue
        is_schema = "schema" in name.lower() or (isinstance(value, dict) and "properties" in value)
        if isinstance(value, dict) and not is_schema:
            settings[name] = _settings_in(value)
        elif isinstance(value, list) and all(isinstance(each, str) for each in value):
            settings[name] = value
        else:
            settings[name] = value if isinstance(value, str | int | float) else "…"
    return settings


def describe_sent(sent: dict[str, Any]) -> str:
    """Such as “max_tokens 50, seed, temperature 0.7”. It is the same for every encounter, so the seed has no value."""
    return ", ".join(sorted(_phrases({name: sent[name] for name in sent.keys() - _NOT_SETTINGS}, "")))


def _phrases(settings: dict[str, Any], prefix: str) -> Iterator[str]:
    for name, value in settings.items():
        if name == "response_format":
            yield name
        elif isinstance(value, dict):
            yield from _phrases(value, prefix if name in ("generationConfig", "options") else f"{prefix}{name}.")
        elif name.endswith("seed") or value == "…":
            yield prefix + name
        else:
            yield f"{prefix}{name} {value if isinstance(value, str) else json.dumps(value)}"


def note_sent(study_id: int, role: str, name: str, model: str, text: str) -> None:
    """It runs for every call, and adds a row only for settings that are new."""
    row = [role, name, model, redact(text)]
    with connection.cursor() as cursor:
        cursor.execute(_ADD, [study_id, *row, digest(row)])
