"""How to reach a model, and the price and limit that an admin may set for it."""

import re
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from ..text import digest

MAX_CONCURRENCY = 256
DEFAULT_TIMEOUT = 180
CORRECTABLE = ("timeout", "api_key_env")  # they change no reply, so other values make no other doctor or judge


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("must be one line of printable text")
    return text


Name = Annotated[str, Field(min_length=1, max_length=180), AfterValidator(_printable)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, str_strip_whitespace=True, allow_inf_nan=False)


class Connection(Strict):
    """The content of `ModelSettings`."""

    model: Name
    api_base: Name | None = None
    api_key_env: Name | None = None
    temperature: float | None = Field(default=None, ge=0, le=2)
    max_tokens: int | None = Field(default=None, ge=1, le=1_000_000)
    timeout: float | None = Field(default=None, gt=0, le=3600)

    @field_validator("api_base")
    @classmethod
    def _is_a_plain_address(cls, address: str | None) -> str | None:
        if address is not None:
            parts = urlsplit(address)
            if parts.scheme not in ("http", "https") or not parts.hostname:
                raise ValueError("must be an address that starts with http:// or https://")
            if parts.username or parts.password or parts.query:
                raise ValueError("must not hold a password or a query; name a key's variable instead")
        return address

    @field_validator("api_key_env")
    @classmethod
    def _names_a_variable(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z][A-Z0-9_]*_API_KEY", name):
            raise ValueError("must be the name of an environment variable that ends in _API_KEY, never the key itself")
        return name

    def content(self) -> dict[str, Any]:
        """Unset keys are left out, so that adding an option never changes a stored digest."""
        return self.model_dump(include=set(Connection.model_fields), exclude_none=True)


def without(content: dict[str, Any], *settings: str) -> dict[str, Any]:
    return {name: value for name, value in content.items() if name not in settings}


def model_identity(content: dict[str, Any]) -> str:
    """The same for all contents of `ModelSettings` that would give the same replies."""
    return digest(without(content, *CORRECTABLE))


class Terms(Strict):
    """What an admin may set on an `Endpoint`. None of it changes a result."""

    concurrency: int | None = Field(default=None, ge=1, le=MAX_CONCURRENCY)
    input_usd_per_million: float | None = Field(default=None, ge=0, le=100_000)
    output_usd_per_million: float | None = Field(default=None, ge=0, le=100_000)

    @model_validator(mode="after")
    def _a_price_has_both_parts(self) -> Self:
        if (self.input_usd_per_million is None) != (self.output_usd_per_million is None):
            raise ValueError("a price needs both parts, for input and for output")
        return self

    def terms(self, *, only_given: bool) -> dict[str, Any]:
        return self.model_dump(include=set(Terms.model_fields), exclude_none=only_given)
