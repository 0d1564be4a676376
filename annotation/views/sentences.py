"""Finds the sentences of a doctor's turn that name the request, and those that an earlier turn already had."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

SHORTEST_REPEAT = 4  # words; a “Yes.” or a table's “Not needed” may answer something else this time

_END = re.compile(
    r"""(?<!\b[DM]r)(?<!\bMs)(?<!\bMrs)(?<!\bvs)(?<!\be\.g)(?<!\bi\.e)  # not an abbreviation
    [.!?]["'\u2019\u201d)]?[ \t]+(?![a-z \t])
    |\n|(?i:<br[ ]?/?>)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Run:
    """A stretch of one sentence, with the CSS classes that the sentence has earned."""

    text: str
    classes: str = ""


class Sentences:
    """Goes through one transcript's doctor turns in order, and remembers what they have said."""

    def __init__(self, terms: re.Pattern[str] | None) -> None:
        self._terms = terms
        self._earlier: set[str] = set()
        self._this_turn: set[str] = set()

    def end_turn(self) -> None:
        self._earlier |= self._this_turn
        self._this_turn = set()

    def divide(self, pieces: Sequence[str]) -> list[list[Run]]:
        """The runs in each piece of one block. Emphasis cuts a block into pieces, so a sentence can span several."""
        text = "".join(pieces)
        sentences = self._classify(text)
        divided = []
        position = 0
        sentence_end = 0
        classes = ""
        for piece in pieces:
            runs = []
            piece_end = position + len(piece)
            while position < piece_end:
                if position == sentence_end:
                    sentence_end, classes = next(sentences)
                end = min(sentence_end, piece_end)
                runs.append(Run(text[position:end], classes))
                position = end
            divided.append(runs)
        return divided

    def _classify(self, text: str) -> Iterator[tuple[int, str]]:
        """Where each sentence ends, and its classes."""
        start = 0
        for boundary in _END.finditer(text):
            stop = boundary.group().rstrip() if boundary.group()[0] in ".!?" else ""
            yield boundary.end(), self._classes(text[start : boundary.start()] + stop)
            start = boundary.end()
        yield len(text), self._classes(text[start:])

    def _classes(self, sentence: str) -> str:
        words = sentence.split()
        wording = " ".join(words)
        self._this_turn.add(wording)
        classes = []
        if self._terms and self._terms.search(sentence):
            classes.append("request")
        if len(words) >= SHORTEST_REPEAT and wording in self._earlier:
            classes.append("repeated")
        return " ".join(classes)
