"""Who gave an imported answer: one spelling for each rater, and a question about a name such as `consensus`."""

from collections.abc import Iterable
from dataclasses import replace

from encounters.readers.columns import Basis, Column
from encounters.readers.mapping import LEAVE_OUT
from encounters.readers.rater_names import Doubt, doubt_of
from encounters.readers.tables import normal

from ..models import Rater, RaterKind, ReviewKind
from .answers import Answer
from .label_headings import ADJUDICATOR
from .vocabulary import ADJUDICATION, IGNORE, JUDGE, KEEP, Vocabulary

_CHOICES = {
    ADJUDICATION: "An adjudication",
    JUDGE: "A judge",
    KEEP: "A rater like the others",
    IGNORE: LEAVE_OUT.title,
}


class RaterNames:
    def __init__(self, vocabulary: Vocabulary, in_study: Iterable[str], kind: str, given: str) -> None:
        """`kind` is that of a rater of whom the file says nothing, and `given` a name that the user gave."""
        self.vocabulary, self.kind, self.given = vocabulary, kind, given
        self.exact = set(in_study)
        self._spellings = {name.casefold(): name for name in sorted(self.exact)}
        self._roles: dict[str, str] = {}
        self._asked: list[Column] = []

    def sign(self, answer: Answer, name: str) -> tuple[str, str, str]:
        """The rater's name, or IGNORE; the rater's kind; and the kind of review."""
        kind, review_kind = answer.rater_kind or self.kind, answer.review_kind or ReviewKind.INDEPENDENT
        role = "" if answer.rater_kind or answer.review_kind else self._role(name)
        if role == ADJUDICATION:
            name, kind, review_kind = ADJUDICATOR, RaterKind.PERSON, ReviewKind.ADJUDICATION
        elif role == JUDGE:
            kind = RaterKind.LLM
        name = IGNORE if role == IGNORE else self.vocabulary.rename(name)
        # People type their name in more than one way, and would seem to be two who agree. Models' names are exact.
        if kind in Rater.PHYSICIAN_KINDS and name not in self.exact:
            name = self._spellings.setdefault(name.casefold(), name)
        return name, kind, review_kind

    def settle(self, place: str) -> None:
        asked, self._asked = self._asked, []
        if asked:
            self.vocabulary.mapper.settle(place, asked)

    def _role(self, name: str) -> str:
        if name not in self._roles:
            self._roles[name] = normal(self.vocabulary.mapper.stated(name, lambda ours: normal(ours) in _CHOICES))
            column = Column(name, [], _CHOICES, kind="rater")
            if self._roles[name]:
                self._asked.append(replace(column, role=self._roles[name], basis=Basis.STATED))
            elif doubt := self._doubt(name):
                self._asked.append(column.opened(doubt))
        return self._roles[name]

    def _doubt(self, name: str) -> Doubt | None:
        if name == self.given or name in self.exact or self.vocabulary.rename(name) != name:
            return None
        doubt = doubt_of(name)
        is_odd = doubt == Doubt.SETTLED or (doubt == Doubt.MODEL and self.kind in Rater.PHYSICIAN_KINDS)
        return doubt if is_odd else None
