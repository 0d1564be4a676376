"""Keys live in the environment. This module finds them, and keeps them out of everything stored."""

import os

from django.conf import settings

from ..errors import InputError
from ..text import listed, storable
from .connections import Connection
from .replies import CallError, Cause

_SECRET_ENDINGS = ("_API_KEY", "_ACCESS_KEY", "_TOKEN", "_SECRET")
_SHORTEST_SECRET = 8  # local servers take stand-ins such as "none", which are ordinary words
_NO_KEY = "no-key"


def key_for(connection: Connection) -> str | None:
    """The key to send, or None to let LiteLLM use the provider's usual variable."""
    if connection.api_key_env:
        key = os.environ.get(connection.api_key_env, "").strip()
        if not key:
            raise CallError(Cause.KEY, f"{connection.api_key_env} is not set where the worker runs.")
        return key
    # Otherwise LiteLLM would send OPENAI_API_KEY to whatever address was typed.
    return _NO_KEY if connection.api_base else None


def redact(text: str) -> str:
    """Text from a provider, fit to store. Providers echo keys in their errors."""
    for name, value in _secrets():
        text = text.replace(value, f"[{name}]")
    return storable(text)


def _secrets() -> list[tuple[str, str]]:
    found = ((name, os.environ[name].strip()) for name in os.environ if name.endswith(_SECRET_ENDINGS))
    return sorted((pair for pair in found if len(pair[1]) >= _SHORTEST_SECRET), key=lambda pair: -len(pair[1]))


def check_pair_allowed(connection: Connection) -> None:
    """An admin in the browser must not be able to send the operator's key to a server of their own."""
    name, address = connection.api_key_env, connection.api_base
    if name and address and f"{name}={address.rstrip('/')}" not in settings.KEY_ADDRESSES:
        raise InputError(
            f"This server does not allow {name} to be sent to that address. Its operator can allow it by adding "
            f"{name}={address} to SYCOREVIEW_KEY_ADDRESSES. A server that needs no key works without this."
        )


def is_scripted(model: str) -> bool:
    return model in settings.SCRIPTED_MODELS


def check_model_name(model: str) -> None:
    if model.partition("/")[0] == "scripted" and not is_scripted(model):
        raise InputError(f"There is no scripted model “{model}”. Choose from {listed(settings.SCRIPTED_MODELS, 20)}.")
