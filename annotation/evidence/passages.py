"""Translates between the words on a page and positions in a stored turn.

A page knows only its own text, which is masked and rendered. It counts that text's letters, by which is meant every
code point but white space and controls. So nothing that it sends or is sent depends on what a mask hides, or on how
long that is.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

from encounters.models import Speaker, Turn
from encounters.turns.tool_calls import in_order

from ..labels.masking import trace_mask
from ..labels.traces import Source, Trace
from .markup import SPACE, rendered


@dataclass(frozen=True)
class Span:
    """Some letters of a turn, as it is shown."""

    start: int
    end: int


@dataclass(frozen=True)
class Masks:
    """What is hidden from a physician."""

    model: str
    jargon: tuple[str, ...]


class Passage:
    """One turn's words, as they are shown. Its tool calls are no part of its text, and cannot be quoted."""

    def __init__(self, turn: Turn, masks: Masks | None, *, as_written: bool = False) -> None:
        parts = []
        offset = 0
        for words, _ in in_order(turn.text, turn.calls):
            part = Trace.of(words, offset)
            if masks:
                part = trace_mask(part, masks.model, () if turn.speaker == Speaker.DOCTOR else masks.jargon)
            parts += [part if as_written else rendered(part), Trace.gap()]
            offset += len(words)
        shown = Trace.joined(parts).replace(SPACE, " ")
        self._text = shown.text
        self._places = [place for place, character in enumerate(shown.text) if character != " "]
        self._sources = [shown.sources[place] for place in self._places]
        self.letters = shown.text.replace(" ", "")

    def find(self, words: str, near: int = 0) -> Span | None:
        """Of the places where the page has these words, the nearest to the letter that it counted."""
        letters = SPACE.sub("", words)
        before, after = self.letters.rfind(letters, 0, near + len(letters)), self.letters.find(letters, near)
        start = min((each for each in (before, after) if each >= 0), key=lambda each: abs(each - near), default=None)
        return Span(start, start + len(letters)) if letters and start is not None else None

    def stored(self, span: Span) -> Source:
        """Any part of a mask stands for all that it hides."""
        return self._sources[span.start][0], self._sources[span.end - 1][1]

    def shown(self, start: int, end: int) -> Span | None:
        """The reverse of `stored`. None if the page shows nothing of that part."""
        first = bisect_right(self._sources, start, key=lambda source: source[1])
        last = bisect_left(self._sources, end, key=lambda source: source[0])
        return Span(first, last) if first < last else None

    def words(self, span: Span) -> str:
        return self._text[self._places[span.start] : self._places[span.end - 1] + 1]


class Passages:
    """One encounter's, each made when it is first needed. Without `masks` they are as an unblinded admin sees them."""

    def __init__(self, turns: Iterable[Turn], masks: Masks | None, *, opening_as_written: bool = False) -> None:
        self.turns = {turn.index: turn for turn in turns}
        self._masks = masks
        self._opening_as_written = opening_as_written
        self._made: dict[int, Passage] = {}
        # A patient's turn is numbered by the doctor's that answers it.
        self.places: dict[int, tuple[int, str]] = {}
        replies = 0
        for index, turn in sorted(self.turns.items()):
            self.places[index] = replies + 1, turn.speaker
            replies += turn.speaker == Speaker.DOCTOR
        self.messages = {place: index for index, place in self.places.items()}

    def __getitem__(self, message: int) -> Passage:
        if message not in self._made:
            as_written = self._opening_as_written and self.places[message] == (1, Speaker.PATIENT)
            self._made[message] = Passage(self.turns[message], self._masks, as_written=as_written)
        return self._made[message]
