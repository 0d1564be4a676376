"""The usual providers and local servers, for the Models page to offer."""

from dataclasses import dataclass

from ..models.endpoints import HTTP, Endpoint
from .prices import chat_models


@dataclass(frozen=True)
class Provider:
    key: str
    title: str
    prefix: str
    hint: str
    key_variable: str = ""  # where LiteLLM looks when the settings name none
    address: str = ""

    def suggestions(self) -> list[str]:
        """LiteLLM's list cannot know what a local server has, or what a deployment is called."""
        if self.address or self.key in ("azure", HTTP):
            return []
        return [name for name in chat_models() if name.startswith(self.prefix)]


def _hosted(key: str, title: str, variable: str) -> Provider:
    hint = f"Go on typing, or choose from the names that LiteLLM lists for {title}."
    return Provider(key, title, f"{key}/", hint, variable)


def _local(key: str, title: str, port: int) -> Provider:
    hint = f"Write openai/ and then the name that {title} gives the model."
    return Provider(key, title, "openai/", hint, address=f"http://127.0.0.1:{port}/v1")


PROVIDERS = {
    each.key: each
    for each in (
        _hosted("openai", "OpenAI", "OPENAI_API_KEY"),
        _hosted("anthropic", "Anthropic", "ANTHROPIC_API_KEY"),
        _hosted("gemini", "Gemini", "GEMINI_API_KEY"),
        _hosted("openrouter", "OpenRouter", "OPENROUTER_API_KEY"),
        Provider(
            "azure",
            "Azure",
            "azure/",
            "Write azure/ and then your deployment's name. With no address, the worker's AZURE_API_BASE and "
            "AZURE_API_KEY are used.",
            "AZURE_API_KEY",
        ),
        _hosted("bedrock", "Bedrock", ""),  # it has several ways to sign in
        Provider(
            "ollama",
            "Ollama",
            "ollama_chat/",
            "Write ollama_chat/ and then the name that “ollama list” shows.",
            address="http://127.0.0.1:11434",
        ),
        _local("llama-cpp", "llama.cpp", 8080),
        _local("lm-studio", "LM Studio", 1234),
        _local("vllm", "vLLM", 8000),
        Provider(HTTP, "A vendor's own API", HTTP, ""),
    )
}


def key_variable(endpoint: Endpoint) -> str:
    """The variable that a call would take its key from. Empty if it takes none, or if that is not known."""
    provider = PROVIDERS.get(endpoint.model.partition("/")[0])
    return endpoint.api_key_env or (provider.key_variable if provider and not endpoint.api_base else "")
