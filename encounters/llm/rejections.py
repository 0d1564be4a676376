"""Goes without a sampling setting that a provider rejects by name. LiteLLM does so only for models on its list."""

from typing import Any

from ..models import Endpoint, ModelSettings
from ..models.statements import writing
from .faults import first_named
from .replies import CallError, Cause

SAMPLING = ("seed", "temperature", "top_p", "top_k", "min_p", "frequency_penalty", "presence_penalty")
_OLD_LIMIT, _NEW_LIMIT = "max_tokens", "max_completion_tokens"


def _label(name: str, options: dict[str, Any]) -> str:
    """With its value, since a model that rejects a temperature of 1.5 may take another doctor's 0.7."""
    return name if name in ("seed", _OLD_LIMIT) else f"{name} {options[name]}"


def without_rejected(options: dict[str, Any], rejected: list[str]) -> dict[str, Any]:
    """A limit on tokens is never dropped: it goes under its newer name."""
    kept = {name: value for name, value in options.items() if not (rejected and _label(name, options) in rejected)}
    if _OLD_LIMIT in options and _OLD_LIMIT not in kept:
        kept.setdefault(_NEW_LIMIT, options[_OLD_LIMIT])
    return kept


def rejected_by(error: CallError, options: dict[str, Any]) -> str | None:
    """The one of these options to go without, if the error names any."""
    if error.cause != Cause.BAD_REQUEST:
        return None
    suspects = [*SAMPLING, _OLD_LIMIT] if _NEW_LIMIT in str(error) else SAMPLING
    name = first_named([name for name in suspects if name in options], str(error))
    return _label(name, options) if name else None


def remember(settings: ModelSettings, rejected: list[str]) -> None:
    """Call it once a request has worked without them: an error may quote settings that it has no quarrel with."""
    with writing():
        row = Endpoint.objects.select_for_update(no_key=True).get(pk=settings.endpoint_id)
        row.rejected[settings.params_digest] = sorted({*row.rejected.get(settings.params_digest, ()), *rejected})
        row.save(update_fields=["rejected"])
    settings.endpoint.rejected = row.rejected


def forget(endpoint: Endpoint) -> None:
    Endpoint.objects.filter(pk=endpoint.pk).update(rejected={})
