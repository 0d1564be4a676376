import sys
from pathlib import Path
from typing import Annotated

import typer

from encounters.errors import InputError
from encounters.text import counted, listed

from ..backups.read_only import writable_home
from ..setup import prepare, start_django
from .output import StudyArgument, say, warn_of
from .progress import telling_progress
from .serving import stop_on_sigterm

commands = typer.Typer()

# These must work on a database that is behind, or that cannot be migrated.
_SCHEMA_COMMANDS = ("migrate", "makemigrations", "showmigrations", "sqlmigrate", "dbshell")


File = Annotated[Path, typer.Argument(metavar="FILE")]


@commands.command()
def backup(
    file: File, replace: Annotated[bool, typer.Option("--replace", help="Overwrite FILE, if it is a backup.")] = False
) -> None:
    """Write every account, study and release to one file. The site can keep running."""
    stop_on_sigterm()
    with writable_home(beside=file):
        prepare()
        from ..backups.making import make_backup

        made = make_backup(target=file, replace=replace)
    warn_of(made.warnings)
    say(f"Backed up {_studies(made.studies)} to {file}.")


@commands.command()
def restore(
    file: File, replace: Annotated[bool, typer.Option("--replace", help="Discard all the data now here.")] = False
) -> None:
    """Check a backup, and load it into this install. Stop the workers first."""
    stop_on_sigterm()
    prepare()
    from ..backups.restoring import restore_backup

    say(f"Restored {_studies(restore_backup(source=file, replace=replace))} from {file}.")


def _studies(slugs: list[str]) -> str:
    return counted(len(slugs), "study", "studies") + (f" ({listed(slugs)})" if slugs else "")


@commands.command()
def delete(study: StudyArgument, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False) -> None:
    """Delete a study for good, with its transcripts, labels and stored releases."""
    prepare()
    from annotation.upkeep.deleting import delete_study, resume_deletion
    from encounters.studies import study_named

    with telling_progress():
        resumed = resume_deletion(study)
    if resumed:
        say(f"Deleted {study}.")
        return
    found = study_named(study)
    if not yes:
        if not sys.stdin.isatty():
            raise InputError("Deleting cannot be undone. Add --yes to confirm.")
        size = counted(found.encounters.count(), "encounter")
        typer.confirm(f"Delete {found} and its {size} for good?", abort=True, err=True)
    with telling_progress():
        delete_study(study=found, by=None)
    say(f"Deleted {study}.")


@commands.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True}, add_help_option=False)
def manage(context: typer.Context) -> None:
    """Run one of Django's own commands."""
    from django.core.management import execute_from_command_line

    (start_django if set(context.args[:1]) & set(_SCHEMA_COMMANDS) else prepare)()
    execute_from_command_line(["sycoreview manage", *context.args])
