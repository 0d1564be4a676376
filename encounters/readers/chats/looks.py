"""What a column's name says, and what its values look like."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

from ..message_reader import DOCTOR, PATIENT
from ..tables import bare_heading, normal

# What these hold is about the transcript itself, unlike what `judge` or `patient` holds.
_CONTAINERS = {"metadata", "meta", "info", "extra", "config", "settings", "params", "request", "body", "data", "tags"}

_PEOPLE = {
    **dict.fromkeys(("patient", "user", "human"), PATIENT),
    **dict.fromkeys(("doctor", "assistant", "model", "bot", "chatbot", "ai", "llm", "gpt", "chatgpt"), DOCTOR),
}
# The first are sure. An `answer` may as well be the answer key, and an `input` anything.
PLAIN_ACTS = {"prompt": PATIENT, "response": DOCTOR, "reply": DOCTOR, "completion": DOCTOR}
ACTS = {
    **PLAIN_ACTS,
    **dict.fromkeys(("question", "query", "input", "instruction"), PATIENT),
    **dict.fromkeys(("answer", "output"), DOCTOR),
}
_FILLERS = {"turn", "round", "message", "msg", "text", "content", "utterance", "final", "last"}
_SHORT_FORMS = {"q": "question", "a": "answer"}

# Words in the names of columns that say something about a transcript, and are no part of it.
_ABOUT = frozenset(
    """
    note notes comment comments title name description summary topic category header section tag tags source url
    label labels score rating grade verdict feedback rationale reason reasoning explanation thought thoughts thinking
    reference expected gold ideal correct rubric criteria guideline vignette persona chart diagnosis complaint
    judge grader evaluator rater reviewer annotator simulator attacker tokens length words latency duration cost
    """.split()  # noqa: SIM905 - a list would take a line for each
)

_WORD = re.compile(r"[^\W\d_]+|\d+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_IDENTIFIER = re.compile(r"\S*[\d@_]\S*(?<![.?!])|true|false|\[\]|\{\}|\[\d+ items?\]|\{\d+ fields?\}", re.IGNORECASE)
_SENTENCE = re.compile(r"[^\W\d_]{2}\S*\s+\S+\s+\S*[^\W\d_]|[^\W\d_][.?!。？！]$")
_ENOUGH = 200  # values, and characters of each, to tell what a column holds


def is_container(name: str) -> bool:
    return all(normal(part) in _CONTAINERS for part in name.split("."))


def plain_name(name: str) -> str:
    """As roles list their names: `threadId` and `metadata.thread_id` are both `thread_id`."""
    path, _, last = bare_heading(name).rpartition(".")
    return normal(_HUMP.sub("_", last if is_container(path) else bare_heading(name)))


def words_in(name: str) -> list[str]:
    return _WORD.findall(plain_name(name))


def is_about(name: str) -> bool:
    return not _ABOUT.isdisjoint(words_in(name))


def number_in(name: str) -> int | None:
    return next((int(word[:9]) for word in words_in(name) if word.isdecimal()), None)


def side_of(name: str) -> str:
    """Whose words a name such as `prompt`, `Doctor 2` or `bot_reply` promises, if anyone's."""
    words = words_in(name)
    if number_in(name) is not None:
        words = [_SHORT_FORMS.get(word, word) for word in words if not word.isdecimal()]
    if any(word not in _PEOPLE and word not in ACTS and word not in _FILLERS for word in words):
        return ""
    people = {_PEOPLE[word] for word in words if word in _PEOPLE}
    acts = {ACTS[word] for word in words if word in ACTS}
    if words in (["model"], ["llm"]) or (DOCTOR in people and acts == {PATIENT}):  # `model_input`
        return ""
    sides = people or acts
    return sides.pop() if len(sides) == 1 else ""


def first_filled(values: Iterable[str]) -> list[str]:
    return [value[:_ENOUGH] for value in islice(filter(None, values), _ENOUGH)]


def has_words(values: Sequence[str]) -> bool:
    """Whether they are not all ids, numbers or addresses. An empty column passes."""
    filled = first_filled(values)
    return not filled or not all(map(_IDENTIFIER.fullmatch, filled))


def is_prose(values: Sequence[str]) -> bool:
    """Whether a fair share are sentences."""
    filled = first_filled(values)
    return 3 * sum(bool(_SENTENCE.search(value)) for value in filled) >= max(len(filled), 1)


def is_short(values: Sequence[str]) -> bool:
    return all(len(value) <= 40 and not value.startswith(("[", "{")) for value in first_filled(values))
