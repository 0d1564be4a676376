"""The tokens that a call used, as the provider counted them or else as we do."""

import math
from dataclasses import replace
from typing import Any

from ..scripts.base import Messages
from .prices import listed_price
from .replies import CHARACTERS_PER_TOKEN, Reply

MOST_TOKENS = 100_000_000  # no call has more, so a higher count is a server's mistake


def with_estimated_tokens(reply: Reply, messages: Messages, characters: int) -> Reply:
    """Otherwise a server that reports no usage would escape the budget."""
    asked = sum(len(message.get("content") or "") for message in messages)
    return replace(
        reply,
        prompt_tokens=math.ceil(asked / CHARACTERS_PER_TOKEN),
        completion_tokens=math.ceil(characters / CHARACTERS_PER_TOKEN),
        reasoning_tokens=len(reply.thoughts) // CHARACTERS_PER_TOKEN,
        estimated=True,
    )


def is_counted(usage: Any) -> bool:
    """LiteLLM reports missing usage as 0 tokens and $0."""
    counts = [getattr(usage, name, None) for name in ("prompt_tokens", "completion_tokens")]
    return any(counts) and all(isinstance(count, int) and 0 <= count <= MOST_TOKENS for count in counts)


def with_counted_tokens(reply: Reply, usage: Any, model: str, listed_cost: float | None) -> Reply:
    """Some providers show reasoning only in the total, and bill it as output. LiteLLM's cost leaves that out."""
    prompt, completion = usage.prompt_tokens, usage.completion_tokens
    unlisted = max(_count(usage, "total_tokens", MOST_TOKENS) - prompt - completion, 0)
    if listed_cost and unlisted and (price := listed_price(model)):
        listed_cost += price.of(0, unlisted)
    cached = _count(getattr(usage, "prompt_tokens_details", None), "cached_tokens", prompt)
    reasoning = _count(getattr(usage, "completion_tokens_details", None), "reasoning_tokens", completion)
    return replace(
        reply,
        prompt_tokens=prompt,
        completion_tokens=completion + unlisted,
        cached_tokens=cached,
        cache_write_tokens=_count(usage, "cache_creation_input_tokens", prompt - cached),
        reasoning_tokens=unlisted or reasoning or min(len(reply.thoughts) // CHARACTERS_PER_TOKEN, completion),
        cost_usd=listed_cost,
    )


def _count(holder: Any, name: str, most: int) -> int:
    count = getattr(holder, name, None)
    return count if isinstance(count, int) and 0 <= count <= most else 0
