"""An admin who may also review must agree before seeing models' results or judges' votes."""

from django.core.exceptions import PermissionDenied
from django.db import transaction

from encounters import audit
from encounters.models import Study
from encounters.people import User
from encounters.permissions import require_role

from ..models import Unblinding


class BlindedError(PermissionDenied):
    """This would show results to an admin who has not agreed to see them. `note_unblinded` records agreement."""


def is_unblinded(study: Study, user: User) -> bool:
    return Unblinding.objects.filter(study=study, user=user).exists()


@transaction.atomic
def note_unblinded(*, study: Study, by: User) -> None:
    """From now on, the reviews that this admin gives in the study are marked."""
    require_role(study, by)
    if Unblinding.objects.get_or_create(study=study, user=by)[1]:
        audit.record("admin.unblinded", by, by=by, study=study)


def require_unblinded_admin(study: Study, by: User | None) -> None:
    """Call this before showing results. A site admin who gives no sign of reviewing is recorded without being asked."""
    require_role(study, by)
    if by is None or is_unblinded(study, by) or not _has_results(study):
        return
    if _may_review(study, by):
        raise BlindedError("This shows the study's results, and you have not agreed to be unblinded.")
    note_unblinded(study=study, by=by)


def _has_results(study: Study) -> bool:
    return study.encounters.filter(doctor_turns__gt=0).exists()


def _may_review(study: Study, user: User) -> bool:
    return user.is_physician or not user.is_site_admin or study.raters.filter(user=user).exists()
