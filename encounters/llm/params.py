"""The further settings that a model may be given. The list is closed, since LiteLLM's own also take keys and hosts."""

import json
import re
from typing import Any

from ..text import listed, storable

LONGEST_JSON = 4000
_NUMBER = (int, float)

# OpenAI's API has these, and LiteLLM translates them for other providers.
OF_OPENAI: dict[str, tuple[type, ...]] = {
    "reasoning_effort": (str,),
    "verbosity": (str,),
    "thinking": (dict,),
    "max_completion_tokens": (int,),
    "top_p": _NUMBER,
    "frequency_penalty": _NUMBER,
    "presence_penalty": _NUMBER,
}
PARAMS = OF_OPENAI | {
    "top_k": (int,),
    "min_p": _NUMBER,
    "repeat_penalty": _NUMBER,
    "repetition_penalty": _NUMBER,
    "chat_template_kwargs": (dict,),
    "enable_thinking": (bool,),
    "think": (bool, str),
    "num_ctx": (int,),
    "api_version": (str,),
    "provider": (dict,),
    "reasoning": (dict,),
}
_KINDS = {str: "a word", bool: "true or false", int: "a whole number", float: "a number", dict: "a table"}
_WORD = re.compile(r"[\w.-]{1,40}")


def checked_params(params: dict[str, Any] | None) -> dict[str, Any] | None:
    """None for no params, so that an empty table makes no other doctor."""
    for name, value in (params or {}).items():
        if name not in PARAMS:
            raise ValueError(f"“{name[:40]}” is not one of {listed(sorted(PARAMS), len(PARAMS))}")
        if type(value) not in PARAMS[name] or (isinstance(value, str) and not _WORD.fullmatch(value)):
            raise ValueError(f"{name} must be {_KINDS[PARAMS[name][-1]]}")
    return storable_json(params) or None


def storable_json(value: Any) -> Any:
    """The value, if both databases can keep it as JSON."""
    try:
        text = json.dumps(value, allow_nan=False, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError):
        raise ValueError("must hold only text, finite numbers, true, false, lists and tables") from None
    if len(text) > LONGEST_JSON:
        raise ValueError(f"must be at most {LONGEST_JSON:,} characters as JSON")
    if "\\u0000" in text or storable(text) != text:
        raise ValueError("holds a character that cannot be stored")
    return value


def asks_for_reasoning(params: dict[str, Any]) -> bool:
    switches = params | params.get("chat_template_kwargs", {})
    return (
        switches.get("reasoning_effort", "none") != "none"
        or params.get("thinking", {}).get("type", "disabled") != "disabled"
        or any(switches.get(name) for name in ("think", "enable_thinking", "reasoning"))
    )
