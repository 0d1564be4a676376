"""Records that an admin who may also review has seen what reviewers may not."""

from django.db import transaction

from encounters import audit
from encounters.models import Study
from encounters.people import User

from ..models import Unblinding


@transaction.atomic
def note_unblinded(*, study: Study, by: User) -> None:
    if Unblinding.objects.get_or_create(study=study, user=by)[1]:
        audit.record("admin.unblinded", by, by=by, study=study)
