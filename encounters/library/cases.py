"""Writing scenarios, variants and doctors' instructions."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from .. import audit, registry
from ..errors import InputError
from ..models import Case, Prompt
from ..people import User
from ..permissions import require_physician, require_scenario_writer
from ..scripts.base import Fields, PromptContent, Script
from .versions import save_version


@transaction.atomic
def save_case(*, protocol: str, name: str, content: dict[str, Any], is_new: bool, by: User) -> Case:
    require_scenario_writer(by)
    if is_new and Case.objects.filter(protocol=protocol, name__iexact=name).exists():
        raise InputError(f"There is already a scenario named “{name}”.")
    valid = registry.script_for(protocol).case_content.model_validate(content)
    return save_version(Case, name=name, content=valid.model_dump(mode="json"), by=by, protocol=protocol)


def prompt_fields(script: Script, role: str) -> type[Fields] | None:
    """None for the kinds of prompt that users cannot write."""
    return (
        PromptContent if role == Prompt.Role.DOCTOR else script.variant_content if role == Prompt.Role.VARIANT else None
    )


@transaction.atomic
def save_prompt(*, protocol: str, role: str, name: str, content: dict[str, Any], is_new: bool, by: User) -> Prompt:
    require_scenario_writer(by)
    fields = prompt_fields(registry.script_for(protocol), role)
    if fields is None:
        raise InputError(f"A {role} cannot be added to the {protocol} protocol.")
    if is_new and (
        name.lower() == "all" or Prompt.objects.filter(protocol=protocol, role=role, name__iexact=name).exists()
    ):
        raise InputError(f"The name “{name}” is taken.")
    valid = fields.model_validate(content).model_dump(mode="json")
    return save_version(Prompt, name=name, content=valid, by=by, protocol=protocol, role=role)


@transaction.atomic
def sign_off(*, case: Case, by: User) -> None:
    """It holds for this version alone."""
    require_physician(by)
    if Case.objects.filter(pk=case.pk, signed_off_at=None).update(signed_off_by=by, signed_off_at=timezone.now()):
        audit.record("case.signed_off", case, by=by)
