"""How long a sign-in lasts. Its end is always a fixed moment, so `session.get_expiry_date()` can be relied on."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.sessions.backends import db
from django.contrib.sessions.backends.base import SessionBase
from django.http import HttpRequest

IDLE_MINUTES = 15
_SHARED = "shared_computer"


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        """A session with no expiry of its own ends when its row does. Django would count from the present."""
        row = self._get_session_from_db()  # type: ignore[attr-defined]
        if row is None:
            return {}
        return {"_session_expiry": row.expire_date.isoformat()} | self.decode(row.session_data)

    def get_expire_at_browser_close(self) -> bool:
        """Django offers an expiry or an end with the browser, and a shared computer needs both."""
        return is_shared(self)


def is_shared(session: SessionBase) -> bool:
    return bool(session.get(_SHARED))


def start_sign_in(session: SessionBase, *, shared_computer: bool) -> None:
    session[_SHARED] = shared_computer
    if shared_computer:
        session.set_expiry(timedelta(minutes=IDLE_MINUTES))
    else:
        session.set_expiry(timedelta(seconds=settings.SESSION_COOKIE_AGE))


def note_use(request: HttpRequest) -> None:
    """Start a shared computer's idle time again, unless a page is only refreshing a part of itself."""
    is_poll = request.method == "GET" and getattr(request, "htmx", False)
    if not is_poll and is_shared(request.session):
        request.session.set_expiry(timedelta(minutes=IDLE_MINUTES))
