"""What a model's tokens cost: the price that an admin entered, or else LiteLLM's list price."""

import json
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..models import Endpoint
from ..models.endpoints import SCRIPTED
from .dialects import is_claude
from .replies import Reply

CLAUDE_READS, CLAUDE_WRITES = 0.1, 1.25  # its cache, as shares of the price of input


@dataclass(frozen=True)
class Price:
    """US dollars per million tokens. Input that is read from a cache or written to one may have its own price."""

    input: float
    output: float
    cached: float | None = None
    cache_write: float | None = None

    def of(self, prompt_tokens: Any, completion_tokens: Any, cached: Any = 0, written: Any = 0) -> Any:
        """`cached` and `written` are among the prompt's tokens. Each count is a number, or a column in a query."""
        per_cached = self.input if self.cached is None else self.cached
        per_written = self.input if self.cache_write is None else self.cache_write
        prompt = (prompt_tokens - cached - written) * self.input + cached * per_cached + written * per_written
        return (prompt + completion_tokens * self.output) / 1e6

    @property
    def is_free(self) -> bool:
        return not (self.input or self.output or self.cached)

    def __str__(self) -> str:
        if self.is_free:
            return "free"
        cached = "" if self.cached is None else f", and ${self.cached:g} for cached input"
        return f"${self.input:g} in and ${self.output:g} out per million tokens{cached}"


@dataclass(frozen=True)
class _Listing:
    price: Price | None
    reasons: bool
    chat_name: str  # with its provider; empty if it is no chat model


FREE = Price(0, 0)


def entered_price(endpoint: Endpoint) -> Price | None:
    if endpoint.input_usd_per_million is None or endpoint.output_usd_per_million is None:
        return None
    return Price(endpoint.input_usd_per_million, endpoint.output_usd_per_million, endpoint.cached_usd_per_million)


def listed_price(model: str) -> Price | None:
    return _listings()[model].price if model in _listings() else None


def price_of(endpoint: Endpoint) -> Price | None:
    if endpoint.model == SCRIPTED:
        return FREE
    entered = entered_price(endpoint)
    return _with_cache_prices(entered, endpoint.model) if entered else listed_price(endpoint.model)


def _with_cache_prices(entered: Price, model: str) -> Price:
    """Where none was entered, the cache costs the same share of the price of input as it does on the list."""
    listed = listed_price(model) or (Price(1, 0, CLAUDE_READS, CLAUDE_WRITES) if is_claude(model) else FREE)
    if not listed.input:
        return entered
    scale = entered.input / listed.input
    if entered.cached is None and listed.cached is not None:
        entered = replace(entered, cached=listed.cached * scale)
    return replace(entered, cache_write=listed.cache_write and listed.cache_write * scale)


def cost_of(reply: Reply, endpoint: Endpoint) -> float | None:
    """Without an entered price it is LiteLLM's figure, which knows of dearer tiers for long prompts."""
    price = price_of(endpoint) if reply.estimated or entered_price(endpoint) else None
    if price is None:
        return reply.cost_usd
    if reply.prompt_tokens is None or reply.completion_tokens is None:
        return 0 if price.is_free else None
    return price.of(reply.prompt_tokens, reply.completion_tokens, reply.cached_tokens, reply.cache_write_tokens)


def reasons_unasked(model: str) -> bool:
    """Claude can reason, but only when asked to."""
    return model in _listings() and _listings()[model].reasons and not is_claude(model)


@cache
def chat_models() -> list[str]:
    return sorted({each.chat_name for each in _listings().values()} - {""})


@cache
def _listings() -> dict[str, _Listing]:
    """Read from LiteLLM's file, since the web process must not import it."""
    package = Path(str(getattr(find_spec("litellm"), "origin", ""))).parent
    try:
        entries = json.loads((package / "model_prices_and_context_window_backup.json").read_bytes())
    except OSError:  # a later LiteLLM may move it; every price is then unknown until entered
        return {}
    listings = {}
    for name, entry in entries.items():
        provider = entry.get("litellm_provider", "").partition("-")[0].removesuffix("_converse")
        full_name = name if name.startswith(f"{provider}/") else f"{provider}/{name}"
        is_chat = entry.get("mode") in ("chat", "responses") and not name.startswith("ft:")
        listing = _Listing(_price_in(entry), entry.get("supports_reasoning") is True, full_name if is_chat else "")
        if listing.price or name not in listings:
            listings[name] = listing
        listings.setdefault(full_name, listing)
    return listings


def _price_in(entry: dict[str, Any]) -> Price | None:
    """The list gives some unknown prices as 0."""

    def per_million(key: str) -> float | None:
        return round(entry[key] * 1e6, 6) if isinstance(entry.get(key), float) else None

    per_input, per_output = per_million("input_cost_per_token"), per_million("output_cost_per_token")
    if per_input is None or per_output is None or not (per_input or per_output):
        return None
    cached, written = per_million("cache_read_input_token_cost"), per_million("cache_creation_input_token_cost")
    return Price(per_input, per_output, cached or None, written or None)
