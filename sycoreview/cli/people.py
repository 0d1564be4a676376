from typing import Annotated, Literal

import typer

from encounters.errors import InputError

from ..setup import prepare
from .output import StudyOption, say, warn
from .sampling import sample as sample  # it was released from here

commands = typer.Typer()

BaseUrl = Annotated[
    str, typer.Option(metavar="URL", help="Where people reach the site. The default is where it was last served.")
]


def _base(given: str) -> str:
    from ..server import base_url

    if given and not given.startswith(("http://", "https://")):
        raise InputError("--base-url must start with http:// or https://.")
    return given.rstrip("/") or base_url()


@commands.command()
def invite(
    name: str,
    study: StudyOption,
    role: Annotated[Literal["reviewer", "adjudicator", "admin"], typer.Option()] = "reviewer",
    base_url: BaseUrl = "",
    new: Annotated[bool, typer.Option("--new", help="Refuse if an account has that name already.")] = False,
) -> None:
    """Add someone to a study, and print the link to give them. It never lowers a role."""
    prepare()
    from django.db import transaction

    from encounters.studies import open_study

    from ..accounts import people

    base = _base(base_url)
    with transaction.atomic():
        invitation = people.invite(name=name, study=open_study(slug=study, by=None), role=role, by=None, only_new=new)
    if not invitation.is_new:
        made = f"{invitation.user.created_at:%Y-%m-%d}"
        warn(f"This is the existing account “{invitation.user}”, made on {made}. Add --new to refuse a name in use.")
    for notice in invitation.notices:
        warn(notice)
    how = "It works once, and asks for a password." if invitation.sets_password else "They sign in as usual."
    warn(f"Give {invitation.user} this link. {how}")
    say(base + invitation.path)


@commands.command()
def reset_password(name: str, base_url: BaseUrl = "") -> None:
    """Print a link with which someone chooses a new password."""
    prepare()
    from ..accounts import people

    base, user = _base(base_url), people.user_named(name)
    notices = people.notices_of_reset(user)
    path = people.reset_password(user=user, by=None)
    for notice in notices:
        warn(notice)
    say(base + path)
