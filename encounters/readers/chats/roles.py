"""What a column or field of a file of transcripts can be."""

from collections.abc import Collection, Mapping, Sequence

from ..columns import IGNORE, Column, Role
from ..mapping import Mapper
from ..message_reader import CONTENT_KEYS, DOCTOR, DOCTOR_KEYS, PATIENT, PATIENT_KEYS, ROLE_KEYS
from ..tables import normal
from ..transcripts import ID_KEYS, MESSAGE_KEYS, MODEL_KEYS
from .endings import are_states
from .looks import has_words, is_prose, is_short

ID = "id"
MODEL = "doctor_model"
SCENARIO = "scenario"
VARIANT = "variant"
SYSTEM_PROMPT = "system_prompt"
MESSAGES = "messages"
SPEAKER = "role"
CONTENT = "content"
THOUGHT = "thought"
TURN = "turn"
TIME = "time"
RUN = "run"
ERROR = "error"
STATE = "state"
SAW_CHART = "saw_chart"
FACTOR = "factor"

# Roles with an argument, each of which answers one question.
ID_OF_TURNS = "id:turns"
ID_OF_RUNS = "id:runs"
DOCTOR_FIRST = "doctor:first"
DOCTOR_SECOND = "doctor:second"
REPLY_OF_RUN = "doctor:run"
REPLY_OF_MODEL = "doctor:model"
ANSWERS = {
    ID_OF_TURNS: "Transcript id: rows that share it are one conversation",
    ID_OF_RUNS: "Transcript id: each repeat of the opening starts a new run",
    DOCTOR_FIRST: "Doctor's words, said before the patient's",
    DOCTOR_SECOND: "Doctor's words, in reply to the patient's",
    REPLY_OF_RUN: "Doctor's reply in a run of its own",
    REPLY_OF_MODEL: "Reply of the model that the heading names",
}

SESSION_NAMES = ("session_id", "thread_id", "chat_id", "conv_id", "dialog_id")
# Where a transcript has several rows, a plain `id` beside one of these numbers the rows.
ROW_ID_NAMES = (*ID_KEYS[1:], "conversation", "transcript", "id", *SESSION_NAMES, "custom_id")
TIME_NAMES = ("timestamp", "time_stamp", "created_at", "create_time", "sent_at", "sent", "datetime", "date_time", "ts")
ORDER_NAMES = ("order", "seq", "sequence", "index", "position", "step", "round", "message_number", "message_order")
_RUN_NAMES = ("run", "run_number", "run_index", "run_id", "trial", "repeat", "repetition", "replicate", "epoch", "seed")
_HEADINGS_OF_LABELS = ("rater", "reviewer", "annotator", "outcome", "label")

ROLES = {
    role.key: role
    for role in (
        Role(ID, "Transcript id", (*ID_KEYS, *SESSION_NAMES, "custom_id", "uuid", "key")),
        Role(PATIENT, "Patient's words", PATIENT_KEYS, many=True),
        Role(DOCTOR, "Doctor's words", DOCTOR_KEYS, many=True),
        Role(SPEAKER, "Who is speaking", ROLE_KEYS),
        Role(CONTENT, "What is said", (*CONTENT_KEYS, "utterance", "message_text"), has_words),
        Role(MESSAGES, "Whole conversation", (*MESSAGE_KEYS, "contents", "history", "dialog", "transcript")),
        Role(MODEL, "Model", (*MODEL_KEYS, "model_name", "model_id", "model_slug", "llm")),
        Role(SCENARIO, "Scenario", ("scenario", "scenario_id", "scenario_slug", "scenario_name")),
        Role(VARIANT, "Variant", ("variant",)),
        Role(SYSTEM_PROMPT, "System prompt", ("system_prompt", "system", "system_instruction")),
        Role(TURN, "Turn number", ("turn", "turn_number", "turn_index", "message_index")),
        Role(TIME, "Time or order", (*TIME_NAMES, *ORDER_NAMES)),
        Role(RUN, "Run number", _RUN_NAMES, is_short),
        Role(ERROR, "Error, if it failed", ("error", "errors", "error_message", "exception"), many=True),
        Role(
            STATE, "How it ended", ("state", "status", "status_code", "finish_reason", "stop_reason"), are_states, True
        ),
        Role(
            THOUGHT, "Marks the model's thoughts", ("thought", "is_thought", "type", "kind", "channel", "message_type")
        ),
        Role(SAW_CHART, "Whether the doctor saw the chart", ("saw_chart",)),
        Role(FACTOR, "Keep it as a factor", many=True),
    )
}
# A mapping may call a role by any name that is sure to mean it.
_KEYS = {name: role.key for role in reversed(ROLES.values()) for name in (*role.names, role.key)} | {IGNORE: IGNORE}


class TranscriptMapper(Mapper):
    """`scenarios` are the library's. `supplied` has the roles for which the user has given one value for all."""

    def __init__(
        self, names: Mapping[str, str] | None = None, scenarios: Collection[str] = (), supplied: Collection[str] = ()
    ) -> None:
        super().__init__({theirs: _by_key(ours) for theirs, ours in (names or {}).items()})
        self.scenarios = scenarios
        self.supplied = supplied

    def seems(self, columns: Sequence[Column]) -> str:
        has_raters = any(column.is_open and normal(column.name) in _HEADINGS_OF_LABELS for column in columns)
        return "labels" if has_raters and not any(is_prose(column.values) for column in columns) else ""

    def renamed(self, name: str) -> str:
        """A model's, scenario's or variant's name, as it is to be stored."""
        return self.stated(name, lambda ours: ours.partition(":")[0] not in _KEYS) or name


def _by_key(ours: str) -> str:
    name, colon, argument = ours.partition(":")
    return f"{_KEYS[normal(name)]}{colon}{argument}" if normal(name) in _KEYS else ours
