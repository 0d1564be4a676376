"""Keys live in the environment. This module finds them, and keeps them out of everything stored."""

import os

from django.conf import settings

from ..errors import InputError
from ..text import listed, storable
from .connections import Connection
from .replies import CallError, Cause

_SECRET_ENDINGS = ("_API_KEY", "_ACCESS_KEY", "_TOKEN", "_SECRET", "_TOKEN_BEDROCK", "AZURE_PASSWORD")
_SHORTEST_SECRET = 8  # local servers take stand-ins such as "none", which are ordinary words
_NO_KEY = "no-key"
_CLOUDS = ("azure", "bedrock", "vertex_ai")
_ENTRA = ("AZURE_AD_TOKEN", "AZURE_CLIENT_ID")


def key_for(connection: Connection) -> str | None:
    """The key to send, or None to let LiteLLM use the provider's usual variable."""
    if connection.api_key_env:
        key = os.environ.get(connection.api_key_env, "").strip()
        if not key:
            raise CallError(Cause.KEY, f"{connection.api_key_env} is not set where the worker runs.")
        return key
    # Otherwise LiteLLM would send OPENAI_API_KEY to whatever address was typed.
    return _NO_KEY if connection.api_base and not sends_sign_in(connection) else None


def _may_send_sign_in(connection: Connection) -> bool:
    return bool(connection.api_base) and not connection.api_key_env and connection.model.partition("/")[0] in _CLOUDS


def sends_sign_in(connection: Connection) -> bool:
    """Whether this worker's own sign-in to a cloud goes to the address. A stand-in key would take its place."""
    has_one = not connection.model.startswith("azure/") or any(os.environ.get(name) for name in _ENTRA)
    return _may_send_sign_in(connection) and has_one


def entra_token(connection: Connection) -> dict[str, str]:
    """As LiteLLM's argument. It reads the variable too, but does not hand it to its client."""
    token = os.environ.get("AZURE_AD_TOKEN", "").strip()
    is_due = connection.model.startswith("azure/") and sends_sign_in(connection)
    return {"azure_ad_token": token} if token and is_due else {}


def set_key_variables() -> list[str]:
    """The names, and never the values, of the keys that this process has."""
    return sorted(name for name in os.environ if name.endswith("_API_KEY") and os.environ[name].strip())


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


def check_address_allowed(connection: Connection) -> None:
    """For settings from the browser. The operator says where a sign-in may go, and whose responses may be shown."""
    address = (connection.api_base or "").rstrip("/")
    if address in settings.ALLOWED_ADDRESSES:
        return
    how = f"Its operator can allow it by adding {address} to SYCOREVIEW_ALLOWED_ADDRESSES."
    if _may_send_sign_in(connection):
        raise InputError(f"This server does not allow its sign-in to the cloud to be sent to that address. {how}")
    has_a_key_for_it = any(pair.partition("=")[2] == address for pair in settings.KEY_ADDRESSES)
    if connection.is_vendor and settings.BASE_URL and not has_a_key_for_it:
        raise InputError(f"This shared server calls a vendor's own API only at an address that is allowed. {how}")


def is_scripted(model: str) -> bool:
    return model in settings.SCRIPTED_MODELS


def check_model_name(model: str) -> None:
    if model.endswith("/"):
        raise InputError(f"Write the model's own name after “{model}”.")
    if model.partition("/")[0] == "scripted" and not is_scripted(model):
        raise InputError(f"There is no scripted model “{model}”. Choose from {listed(settings.SCRIPTED_MODELS, 20)}.")
