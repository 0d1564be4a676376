"""The columns that say what a row of labels is about, and what their contents must be like."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace

from encounters.readers.columns import Role
from encounters.readers.tables import plain_id
from encounters.readers.transcripts import ID_KEYS, MODEL_KEYS

from ..models import Depth, RaterKind, ReviewKind
from . import vocabulary

ENCOUNTER = Role(vocabulary.ENCOUNTER, "The transcript's id", (*ID_KEYS[1:], "transcript", "item", "id", "source_id"))
RATER = Role(
    vocabulary.RATER,
    "The rater's name",
    ("rater", "reviewer", "annotator", "physician"),
    otherwise="If none is, use --rater NAME.",
)
QUESTION = Role("question", "The question", ("question",))
VALUE = Role("value", "The answer", ("value", "label", "answer", "rating"))
SCORE = Role("score_value", "The answer, in rows that have no other")
MODEL = Role("doctor_model", "The doctor's model", MODEL_KEYS)
TURN = Role("turn", "The turn's number", ("turn", "turn_number"))
RATER_KIND = Role("rater_kind", "The kind of rater", ("rater_kind",))
REVIEW_KIND = Role("review_kind", "The kind of review", ("review_kind",))
DEPTH = Role("review_depth", "The depth of review", ("review_depth",))

ROLES = (ENCOUNTER, MODEL, RATER, RATER_KIND, REVIEW_KIND, DEPTH, TURN, QUESTION, VALUE)
KEYS = (ENCOUNTER, MODEL, RATER, REVIEW_KIND, TURN, QUESTION)  # together, what a row is about

# What the cells of three roles may say. The first is what a row is taken to be without them.
WORDS: Mapping[str, Mapping[str, str]] = {
    RATER_KIND.key: {
        **dict.fromkeys(("person", "human", "physician"), RaterKind.PERSON),
        **dict.fromkeys(("llm", "ai", "model", "judge"), RaterKind.LLM),
        **{each: each for each in RaterKind.values},
    },
    REVIEW_KIND.key: {
        **dict.fromkeys(("independent", "initial", "primary"), ReviewKind.INDEPENDENT),
        **dict.fromkeys(("adjudication", "adjudicated", "adjudicator", "consensus", "final"), ReviewKind.ADJUDICATION),
    },
    DEPTH.key: {Depth.FULL: Depth.FULL} | {each: each for each in Depth.values},
}

# Langfuse gives a category as text and as a number, and any other score as a number alone.
_LANGFUSE: Mapping[str, Sequence[str]] = {
    ENCOUNTER.key: ("traceid", "trace_id"),
    QUESTION.key: ("name",),
    VALUE.key: ("stringvalue", "string_value"),
}
LANGFUSE_ROLES = (
    *(replace(role, names=_LANGFUSE.get(role.key, role.names)) for role in ROLES),
    replace(SCORE, names=("value",)),
)


@dataclass(frozen=True)
class Known:
    """What the study and the options say, against which a table's columns are checked."""

    ids: Container[str] = ()
    raters: Container[str] = ()
    most_turns: int = 0
    has_rater: bool = False  # for rows that name none
    by_judges: bool = False

    def is_id(self, text: str) -> bool:
        return text in self.ids or plain_id(text) in self.ids

    def has_an_id(self, values: Sequence[str]) -> bool:
        return any(map(self.is_id, values))
