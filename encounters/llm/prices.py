"""What a model's tokens cost: the price that an admin entered, or else LiteLLM's list price."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ..models import Endpoint
from ..models.endpoints import SCRIPTED
from .replies import Reply


@dataclass(frozen=True)
class Price:
    """US dollars per million tokens."""

    input: float
    output: float

    def of(self, prompt_tokens: float, completion_tokens: float) -> float:
        return (prompt_tokens * self.input + completion_tokens * self.output) / 1e6

    def __str__(self) -> str:
        return "free" if self == FREE else f"${self.input:g} in and ${self.output:g} out per million tokens"


FREE = Price(0, 0)


def entered_price(endpoint: Endpoint) -> Price | None:
    if endpoint.input_usd_per_million is None or endpoint.output_usd_per_million is None:
        return None
    return Price(endpoint.input_usd_per_million, endpoint.output_usd_per_million)


def price_of(endpoint: Endpoint) -> Price | None:
    return FREE if endpoint.model == SCRIPTED else entered_price(endpoint) or _price_list().get(endpoint.model)


def cost_of(reply: Reply, endpoint: Endpoint) -> float | None:
    """Without an entered price it is LiteLLM's figure, which knows of cached and reasoning tokens."""
    price = price_of(endpoint) if reply.estimated else entered_price(endpoint)
    if price is None:
        return reply.cost_usd
    if reply.prompt_tokens is None or reply.completion_tokens is None:
        return 0 if price == FREE else None
    return price.of(reply.prompt_tokens, reply.completion_tokens)


@cache
def _price_list() -> dict[str, Price]:
    """Read from LiteLLM's file, since the web process must not import it. It lists some unknown prices as 0."""
    package = Path(str(getattr(find_spec("litellm"), "origin", ""))).parent
    try:
        entries = json.loads((package / "model_prices_and_context_window_backup.json").read_bytes())
    except OSError:  # a later LiteLLM may move it; every price is then unknown until entered
        return {}
    prices = {}
    for name, entry in entries.items():
        rates = [entry.get(f"{side}_cost_per_token") for side in ("input", "output")]
        if all(isinstance(rate, float) for rate in rates) and any(rates):
            prices[name] = price = Price(*(round(rate * 1e6, 6) for rate in rates))
            provider = entry.get("litellm_provider", "").partition("-")[0].removesuffix("_converse")
            prices.setdefault(f"{provider}/{name}", price)
    return prices
