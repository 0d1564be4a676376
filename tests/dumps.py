"""Everything that the tests' install has stored."""

from django.apps import apps
from django.conf import settings


def all_rows(*, but=()):
    models = [model for model in apps.get_models(include_auto_created=True) if model not in but]
    return {model._meta.label: list(model._base_manager.order_by("pk").values()) for model in models}


def release_files():
    return files_in(settings.RELEASES)


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
