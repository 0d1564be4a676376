"""When a link must stop working. Whoever made a link may still hold it, so it opens no more than they can."""

from django.db.models import Q, QuerySet
from django.utils import timezone

from encounters import audit
from encounters.models import Member, Role
from encounters.permissions import role_in

from .models import Ending, Link, Purpose, User


def outstanding_links() -> QuerySet[Link]:
    return Link.objects.filter(used_at=None, ending="", expires_at__gt=timezone.now())


def may_hand_over(user: User, by: User | None) -> bool:
    """Whether `by` can already open everything that this account does."""
    if by is None or by.is_site_admin:
        return True
    if user.is_site_admin or (user.is_physician and not by.is_physician):
        return False
    theirs = Member.objects.filter(user=by, role=Role.ADMIN, is_active=True).values("study")
    return not user.memberships.exclude(study__in=theirs).exists()


def why_ended(link: Link) -> Ending | None:
    """Why this link lets nobody in, or None if it works."""
    if link.used_at:
        return Ending.USED
    if link.ending:
        return Ending(link.ending)
    if link.expires_at <= timezone.now():
        return Ending.EXPIRED
    if link.user is None:
        return None if User.objects.needs_first_admin() else Ending.SET_UP
    if not link.user.is_active:
        return Ending.DEACTIVATED
    if link.purpose == Purpose.INVITATION and link.study_slug:
        return _why_invitation_ended(link, link.user)
    if link.made_by and not (link.made_by.is_active and link.made_by.is_site_admin):
        return Ending.MAKER_LEFT
    return None


def _why_invitation_ended(link: Link, user: User) -> Ending | None:
    study = link.study
    if study is None:
        return Ending.STUDY_DELETED
    if role_in(study, user) is None:
        return Ending.NOT_IN_STUDY
    if link.made_by and role_in(study, link.made_by) != Role.ADMIN:
        return Ending.MAKER_LEFT
    if not may_hand_over(user, link.made_by):
        return Ending.OPENS_MORE
    return None


def end_unsafe_links(user: User, by: User | None) -> list[str]:
    """After a change to someone's access, end the links for them or by them that it has made unsafe.

    The end is stored, so that undoing the change revives nothing. Returns what to tell whoever made the change.
    """
    notices = []
    for link in outstanding_links().filter(Q(user=user) | Q(made_by=user)).order_by("pk"):
        if ending := why_ended(link):
            Link.objects.filter(pk=link.pk).update(ending=ending)
            audit.record("link.ended", link.user, by=by, new={"reason": ending.label})
            notices.append(_notice(link, ending))
    return notices


def _notice(link: Link, ending: Ending) -> str:
    notice = f"The unused link for {link.user} no longer works. {ending.label}"
    if ending in (Ending.MAKER_LEFT, Ending.OPENS_MORE):
        return f"{notice} Send them a new one."
    return notice


def on_member_changed(user: User, by: User | None, **signal: object) -> list[str]:
    return end_unsafe_links(user, by)
