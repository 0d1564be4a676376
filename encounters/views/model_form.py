"""The form for a model's settings. It shows the fields that suit the provider."""

import json
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from ..llm.catalog import Provider
from ..llm.connections import DEFAULT_TIMEOUT
from ..llm.params import PARAMS
from ..models.endpoints import HTTP
from ..text import listed
from .forms import Paragraphs

_OF_A_VENDOR = ("request", "reply", "version", "key_header")
_OF_A_MODEL = ("temperature", "max_tokens", "params", "cached_usd_per_million")
_EXAMPLE_REQUEST = {"session": "$conversation", "text": "$message"}


class JsonObject(Paragraphs):
    def to_python(self, value: Any) -> Any:
        if isinstance(value, dict):
            return value
        text = super().to_python(value)
        try:
            found = json.loads(text) if text else None
        except (ValueError, RecursionError) as error:
            raise ValidationError(f"This is not valid JSON: {error}.") from None
        if text and not isinstance(found, dict):
            raise ValidationError("This must be a JSON object, between { and }.")
        return found

    def prepare_value(self, value: Any) -> Any:
        return json.dumps(value, indent=2, ensure_ascii=False) if isinstance(value, dict) else value

    def has_changed(self, initial: Any, data: Any) -> bool:
        return (initial or None) != (self.to_python(data) or None)


class ModelForm(forms.Form):
    model = forms.CharField(
        max_length=180,
        help_text="Its name in LiteLLM, such as openai/gpt-4o-mini. "
        "For a server of your own, write openai/ and then the name that the server gives the model.",
        widget=forms.TextInput({"list": "model-names", "autocomplete": "off"}),
    )
    name = forms.CharField(
        max_length=120, required=False, help_text="What results call it. If empty, the model is its name."
    )
    api_base = forms.CharField(
        label="Address", required=False, help_text="Only for a server of your own, such as http://127.0.0.1:11434/v1."
    )
    request = JsonObject(
        rows=5,
        required=False,
        help_text="The JSON to post. $message is the patient's latest words, and $conversation an id under which the "
        "vendor keeps the history. If it keeps none, use $messages, the whole chat. $system is the doctor's prompt.",
    )
    reply = forms.CharField(
        label="Path to the reply",
        required=False,
        help_text="A JMESPath into the response, such as answer.text. Leave it empty to pick it with Test connection.",
    )
    version = forms.CharField(
        label="Path to the version",
        required=False,
        help_text="Where the response names the product's version or build, if it does. The default is model.",
    )
    api_key_env = forms.CharField(
        label="Key variable",
        required=False,
        help_text="The name of the environment variable that holds the key, never the key. "
        "If empty, the provider's usual one is used, such as OPENAI_API_KEY; with an address, no key is sent.",
    )
    key_header = forms.CharField(
        label="Header for the key", required=False, help_text="Such as X-API-Key. The default is a bearer token."
    )
    temperature = forms.FloatField(
        required=False, help_text="The default is 0.7 as a doctor, 0.9 as a patient and 0.2 as a judge."
    )
    max_tokens = forms.IntegerField(label="Most tokens per reply", required=False)
    params = JsonObject(
        label="Further settings",
        required=False,
        help_text=f'As JSON, such as {{"reasoning_effort": "low"}}. It takes {listed(sorted(PARAMS), len(PARAMS))}.',
    )
    timeout = forms.FloatField(
        label="Seconds to wait for a reply",
        required=False,
        help_text=f"For the whole reply. The default is {DEFAULT_TIMEOUT}.",
    )
    input_usd_per_million = forms.FloatField(
        label="Price of a million input tokens, US$",
        required=False,
        help_text="Leave the prices empty for LiteLLM's list price. Enter 0 in both for a model that costs nothing.",
    )
    output_usd_per_million = forms.FloatField(label="Price of a million output tokens, US$", required=False)
    cached_usd_per_million = forms.FloatField(
        label="Price of a million cached input tokens, US$",
        required=False,
        help_text="The default is the same share of the price of input as on LiteLLM's list, or else all of it.",
    )
    concurrency = forms.IntegerField(
        label="Most calls at once",
        required=False,
        help_text="This counts calls from all studies. The default is each study's own limit.",
    )

    def suit(self, provider: Provider | None, is_vendor: bool) -> None:
        for name in _OF_A_MODEL if is_vendor else _OF_A_VENDOR:
            del self.fields[name]
        if provider:
            self.fields["model"].initial = provider.prefix
            self.fields["model"].help_text = provider.hint
            self.fields["api_base"].initial = provider.address
        if is_vendor:
            self._suit_a_vendor()

    def _suit_a_vendor(self) -> None:
        self.fields["model"] = forms.CharField(initial=HTTP, widget=forms.HiddenInput)
        self.fields["request"].initial = _EXAMPLE_REQUEST
        help_texts = {
            "name": "The product's name. Results use it, and reviewers see it masked.",
            "api_base": "Where the request is posted, exactly as written.",
            "api_key_env": "The name of the environment variable that holds the key, never the key. If empty, no key "
            "is sent.",
            "input_usd_per_million": "Tokens are counted from the length of the text. Without a price, the budget "
            "cannot count these calls.",
        }
        for name, text in help_texts.items():
            self.fields[name].help_text = text
