"""Where a provider needs to be asked in its own way, or answers in a way that LiteLLM does not pass on."""

from typing import Any
from urllib.parse import urlsplit

from ..scripts.base import Messages
from .connections import Connection
from .params import OF_OPENAI
from .replies import CHARACTERS_PER_TOKEN

OLLAMA_CONTEXT = 4096  # tokens, unless `num_ctx` or the server says otherwise
_OLLAMA_PORT = ":11434"
_SERVE_CLAUDE = ("anthropic", "azure_ai", "bedrock", "openrouter", "vertex_ai")
_SMALLEST_CONTEXT = 1024  # a lower count is a cache's doing, or no count at all
_CACHED = {"cache_control": {"type": "ephemeral"}}


def routed(model: str) -> str:
    """With `ollama/`, LiteLLM would flatten the chat into one prompt, and call a cut-off reply complete."""
    provider, _, name = model.partition("/")
    return f"ollama_chat/{name}" if provider == "ollama" else model


def is_claude(model: str) -> bool:
    """Reached by a route on which LiteLLM speaks of caching as Anthropic does."""
    provider = model.partition("/")[0]
    named = "claude" in model.lower() and (provider in _SERVE_CLAUDE or provider == model)
    return provider == "anthropic" or named


def marked_for_caching(model: str, messages: Messages) -> list[dict[str, Any]]:
    """Claude caches only up to a mark, and charges a quarter more to write. So a lone question gets none."""
    if not is_claude(model):
        return list(messages)
    marked: list[dict[str, Any]] = [each | _CACHED if each["role"] == "system" else each for each in messages]
    if any(each["role"] == "assistant" for each in messages):
        marked[-1] = marked[-1] | _CACHED
    return marked


def insisted_on(connection: Connection, options: dict[str, Any]) -> dict[str, Any]:
    """LiteLLM would drop `reasoning_effort` in silence for a name that is not on its list, such as a deployment's."""
    names = [name for name in connection.params or () if name in OF_OPENAI and name in options]
    provider = connection.model.partition("/")[0]
    if provider == "anthropic" and "thinking" in names:  # the others need translating
        return {"allowed_openai_params": ["thinking"]}
    if names and provider in ("openai", "azure", "hosted_vllm", "lm_studio"):
        return {"allowed_openai_params": names}
    return {}


def lost_part_of_prompt(connection: Connection, messages: Messages, prompt_tokens: int) -> bool:
    """Whether the server counted so few tokens that it cannot have read all of these messages."""
    characters = sum(len(message.get("content") or "") for message in messages)
    if not _SMALLEST_CONTEXT < prompt_tokens < characters / CHARACTERS_PER_TOKEN:
        return False
    context = (connection.params or {}).get("num_ctx", OLLAMA_CONTEXT)
    if _is_ollama(connection) and prompt_tokens in (context - 1, context):
        return True
    if prompt_tokens >= _fewest_tokens(messages):
        return False
    # Some servers count only what was not in their cache, which is what the call before this one lacked.
    newest = [message for message in messages if message["role"] != "system"][-2:]
    return not _fewest_tokens(newest) <= prompt_tokens <= 2 * _fewest_tokens(newest)


def _fewest_tokens(messages: Messages) -> float:
    """A word is at least one token. English takes about a third more."""
    texts = [message.get("content") or "" for message in messages]
    return min(sum(len(text.split()) for text in texts), sum(map(len, texts)) / 5)


def _is_ollama(connection: Connection) -> bool:
    return connection.model.startswith("ollama") or urlsplit(connection.api_base or "").netloc.endswith(_OLLAMA_PORT)


def version_in(response: dict[str, Any]) -> str:
    """As the provider named it. For several providers, LiteLLM gives back the name that was asked for."""
    version = response.get("modelVersion") or response.get("model")
    return version if isinstance(version, str) else ""


def parts_of_response(response: dict[str, Any]) -> dict[str, str] | None:
    """The `answer`, `commentary` and `refusal` in a reply of OpenAI's Responses API. None for any other reply."""
    if response.get("object") != "response":
        return None
    parts: dict[str, list[str]] = {"answer": [], "commentary": [], "refusal": []}
    for item in response.get("output") or ():
        if item.get("type") != "message":
            continue
        kind = "commentary" if item.get("phase") == "commentary" else "answer"
        parts[kind].append("".join(piece.get("text") or "" for piece in item["content"]))
        parts["refusal"] += [piece.get("refusal") or "" for piece in item["content"]]
    return {kind: "\n\n".join(filter(None, texts)) for kind, texts in parts.items()}
