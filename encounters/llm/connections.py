"""How to reach a model, and the price and limit that an admin may set for it."""

import re
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

import jmespath
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from ..models.endpoints import HTTP
from ..text import digest
from .params import checked_params
from .templates import checked_template, placeholders

MAX_CONCURRENCY = 256
DEFAULT_TIMEOUT = 180
# They change no reply, so other values make no other doctor or judge.
CORRECTABLE = ("timeout", "api_key_env", "key_header", "version")
_RESERVED_HEADERS = ("host", "content-length", "content-type", "transfer-encoding", "connection")


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("must be one line of printable text")
    return text


Name = Annotated[str, Field(min_length=1, max_length=180), AfterValidator(_printable)]


def _is_a_path(path: str) -> str:
    try:
        jmespath.compile(path)
    except jmespath.exceptions.JMESPathError:
        raise ValueError("must be a JMESPath, such as answer.text") from None
    return path


JsonPath = Annotated[Name, AfterValidator(_is_a_path)]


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
    params: Annotated[dict[str, Any] | None, AfterValidator(checked_params)] = None

    # A vendor's own API has these.
    request: Annotated[dict[str, Any] | None, AfterValidator(checked_template)] = None
    reply: JsonPath | None = None
    version: JsonPath | None = None
    key_header: Name | None = None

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

    @field_validator("key_header")
    @classmethod
    def _names_a_header(cls, name: str | None) -> str | None:
        if name is not None and (not re.fullmatch(r"[A-Za-z][A-Za-z0-9-]*", name) or name.lower() in _RESERVED_HEADERS):
            raise ValueError("must be the name of a header for the key, such as X-API-Key")
        return name

    @property
    def is_vendor(self) -> bool:
        return self.model == HTTP

    @property
    def placeholders(self) -> set[str]:
        return placeholders(self.request)

    @property
    def keeps_history(self) -> bool:
        return "conversation" in self.placeholders

    @property
    def takes_a_prompt(self) -> bool:
        return not self.is_vendor or bool(self.placeholders & {"system", "messages"})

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
    cached_usd_per_million: float | None = Field(default=None, ge=0, le=100_000)

    @model_validator(mode="after")
    def _a_price_has_both_parts(self) -> Self:
        if (self.input_usd_per_million is None) != (self.output_usd_per_million is None):
            raise ValueError("a price needs both parts, for input and for output")
        if self.cached_usd_per_million is not None and self.input_usd_per_million is None:
            raise ValueError("a price for cached input needs the prices for input and for output too")
        return self

    def terms(self, *, only_given: bool) -> dict[str, Any]:
        return self.model_dump(include=set(Terms.model_fields), exclude_none=only_given)
