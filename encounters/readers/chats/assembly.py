"""Makes transcripts from entries whose roles are known."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...errors import InputError
from ..message_reader import DOCTOR, PATIENT
from ..notes import Notes
from ..tables import normal
from ..transcripts import ID_KEYS, MODEL_KEYS, TranscriptRecord, make_record, read_name
from . import wholes
from .endings import UNFINISHED, YES, error_in, is_cut_off, is_failure, is_finished, says_no
from .entries import FIELD, Entry
from .exchanges import alternatives, spoken_order
from .factors import factor_columns, factor_value
from .grouping import Grouping, Line, short_place
from .identities import THOUGHT_MARKS
from .layouts import Layout
from .proposal import Proposal, first_value, is_given
from .replies import read_reply
from .roles import (
    CONTENT,
    ERROR,
    ID,
    MESSAGES,
    MODEL,
    REPLY_OF_MODEL,
    ROLES,
    RUN,
    SAW_CHART,
    SCENARIO,
    SPEAKER,
    STATE,
    SYSTEM_PROMPT,
    THOUGHT,
    VARIANT,
)
from .speakers import Speakers

_DETAILS = (ID, MODEL, SCENARIO, VARIANT, SYSTEM_PROMPT)
_READ_BY_VERSION_1 = {*ID_KEYS, "conversation", "transcript", *MODEL_KEYS, SCENARIO, VARIANT}
_PARTS_OF_A_MESSAGE = ("tool_calls", "tool_call_id", "function_call", "refusal", "reasoning_content")


@dataclass
class Draft:
    """What is known of a transcript from its words."""

    entries: Sequence[Entry]
    messages: Any = field(default_factory=list)
    run: str = ""
    model: Any = None
    error: str = ""
    cut_off: bool = False


class Assembly:
    """What it meets on the way, such as an unknown speaker, it adds to the proposal's questions."""

    def __init__(self, proposal: Proposal, layout: Layout, notes: Notes) -> None:
        self._proposal = proposal
        self._layout = layout
        self._notes = notes
        self._speakers = Speakers(proposal, notes)
        order = spoken_order(proposal, notes)
        self._sides = {name: proposal.columns[name].key for name in proposal.names(PATIENT, DOCTOR)}
        self._spoken = [name for name in order if name in self._sides]  # without those that it has asked about
        self._alternatives = alternatives(proposal)
        self._factors = factor_columns(proposal.columns.values(), proposal.entries.place)
        self._beside = wholes.Beside(proposal)
        self._names = {role: proposal.names(role) for role in ROLES}
        self._former_names = {
            role: [name for name in self._names[role] if _was_read_by_version_1(name, proposal.entries.kind)]
            for role in _DETAILS
        }
        # Where a column says that some runs finished, or is our own, whatever else it says is a failure.
        self._strict = [n for n in self._names[STATE] if n == STATE or any(map(is_finished, set(proposal.contents[n])))]

    def records(self) -> list[TranscriptRecord]:
        found = [
            (self._record(draft), draft.run or self._shared(draft.entries, self._names[RUN]))
            for draft in self._drafts()
        ]
        self._speakers.finish()
        return _with_runs_apart(found, always=any(map(self._proposal.is_stated, self._names[RUN])))

    def _drafts(self) -> Iterator[Draft]:
        wanted = {name for names in self._names.values() for name in names} | {*_PARTS_OF_A_MESSAGE}
        is_whole = self._layout == Layout.WHOLE
        lines = self._lines(wanted | set(self._beside.doubted) if is_whole else wanted)
        groups = (
            (([line], "") for line in lines) if is_whole else Grouping(self._proposal, self._notes).transcripts(lines)
        )
        for group, run in groups:
            for reply in self._alternatives or [""]:
                draft = Draft([line.entry for line in group], run=run)
                for line in group:
                    self._add_words(draft, line, reply)
                if reply and self._proposal.columns[reply].role == REPLY_OF_MODEL:
                    draft.model = reply
                elif reply:
                    draft.run = ":".join(filter(None, [run, str(self._alternatives.index(reply) + 1)]))
                yield draft

    def _lines(self, wanted: set[str]) -> Iterator[Line]:
        names = self._names
        said = sorted(self._sides, key=lambda name: self._sides[name] != PATIENT)
        said = [*names[MESSAGES], *names[CONTENT], *said]
        for number, entry in enumerate(self._proposal.entries.read(wanted)):
            if self._layout == Layout.WHOLE and self._proposal.entries.kind == FIELD:
                yield Line(entry, number, "", ())
            elif first_value(entry, [*names[SPEAKER], *said]) is None and not self._error_in([entry]):
                self._notes["rows without a message left out"] += 1
            else:
                yield Line(entry, number, self._speaker(entry), tuple(entry[name] for name in said))

    def _speaker(self, entry: Entry) -> str:
        if self._layout != Layout.MESSAGE:
            return ""
        name, words = first_value(entry, self._names[SPEAKER]), first_value(entry, self._names[CONTENT])
        if name is None and words is not None:
            raise InputError(f"{entry.at(self._names[SPEAKER][0])}: empty. Say who is speaking, or remove the row.")
        role = self._speakers.role_of(name or "", words) or "unknown"
        mark = str(first_value(entry, self._names[THOUGHT])).lower()
        return THOUGHT if role == DOCTOR and mark in THOUGHT_MARKS | YES else role

    def _add_words(self, draft: Draft, line: Line, reply: str) -> None:
        """`reply` is the one to take, of replies that stand side by side."""
        entry = line.entry
        spoken = [reply if name in self._alternatives else name for name in self._spoken]
        if self._layout != Layout.EXCHANGE:
            spoken = [name for name in spoken if is_given(entry[name])]
        while spoken[2:] and not is_given(entry[spoken[-1]]):  # a short conversation leaves the last columns empty
            spoken.pop()
        beside = {name: self._messages_in(draft, entry, name) for name in spoken}
        if self._layout == Layout.WHOLE:
            messages = self._whole(entry)
            draft.messages = self._beside.joined(entry.place, messages, beside) if beside else messages
            return
        if self._layout == Layout.MESSAGE and (name := first_value(entry, self._names[SPEAKER])) is not None:
            words = first_value(entry, self._names[CONTENT])
            more = {key: entry[key] for key in _PARTS_OF_A_MESSAGE if self._proposal.entries.kind == FIELD}
            message = self._speakers.message(name, words, more | {CONTENT: words, THOUGHT: line.speaker == THOUGHT})
            draft.messages += [message] if message else []
        draft.messages += [message for messages in beside.values() for message in messages]

    def _whole(self, entry: Entry) -> Any:
        name = next((name for name in self._names[MESSAGES] if is_given(entry[name])), None)
        if name is None and self._error_in([entry]):
            return []
        if name is None:
            raise InputError(f"{entry.place}: a transcript is a JSON object with a list of `messages`.")
        place = entry.at(name) if isinstance(entry[name], str) else entry.place
        return wholes.in_order(self._proposal, place, self._speakers.messages_in(place, entry[name]), self._notes)

    def _messages_in(self, draft: Draft, entry: Entry, name: str) -> list[Any]:
        if self._sides[name] == PATIENT:
            return [{"role": PATIENT, CONTENT: entry[name]}]
        reply = read_reply(entry.at(name), entry[name])
        draft.model = reply.model or draft.model
        draft.error = draft.error or reply.error
        draft.cut_off = reply.cut_off
        return reply.messages

    def _record(self, draft: Draft) -> TranscriptRecord:
        place = draft.entries[0].place
        details = self._details(draft, self._names)
        if self._alternatives and self._proposal.columns[self._alternatives[0]].role == REPLY_OF_MODEL:
            details[MODEL] = draft.model
        details[MODEL] = details[MODEL] or draft.model or _named_in(draft.messages)
        saw_chart = first_value(draft.entries[0], self._names[SAW_CHART])
        record = make_record(
            place,
            self._notes,
            **details,
            messages=draft.messages,
            error=self._error_in(draft.entries) or draft.error or _error_among(draft.messages),
            saw_chart={"true": True, "false": False}.get(str(saw_chart).lower()),
        )
        if self._layout == Layout.WHOLE and self._beside.doubted and not self._error_in(draft.entries):
            self._beside.doubt(draft.entries[0], list(record.turns))
        return replace(
            record,
            cut_off=draft.cut_off or any(is_cut_off(draft.entries[-1][name]) for name in self._names[STATE]),
            factors=self._factors_of(draft.entries),
            former=self._as_version_1_read(draft, details),
        )

    def _details(self, draft: Draft, names: dict[str, list[str]]) -> dict[str, Any]:
        details: dict[str, Any] = {role: self._shared(draft.entries, names[role]) for role in _DETAILS[:-1]}
        prompts = [value for entry in draft.entries if (value := first_value(entry, names[SYSTEM_PROMPT]))]
        if any(prompt != prompts[0] for prompt in prompts):
            raise InputError(
                f"{draft.entries[0].at(names[SYSTEM_PROMPT][0])}: it differs between one transcript's rows."
            )
        prompt = prompts[0] if prompts else None
        return details | {SYSTEM_PROMPT: prompt.get("parts", prompt) if isinstance(prompt, dict) else prompt}

    def _as_version_1_read(self, draft: Draft, details: dict[str, Any]) -> TranscriptRecord | None:
        """It knew fewer names, so a study that it filled has the transcript without what the others give."""
        former = self._details(draft, self._former_names)
        if former == details or self._alternatives:
            return None
        return make_record(draft.entries[0].place, Counter(), **former, messages=draft.messages)

    def _shared(self, entries: Sequence[Entry], names: list[str]) -> str:
        return _the_one([given for entry in entries if (given := _first_name(entry, names))]) if names else ""

    def _factors_of(self, entries: Sequence[Entry]) -> dict[str, str]:
        found = {
            factor: _the_one(
                [(text, entry, name) for entry in entries if (text := factor_value(entry.at(name), entry[name]))]
            )
            for name, factor in self._factors.items()
        }
        return {factor: value for factor, value in found.items() if value}

    def _error_in(self, entries: Sequence[Entry]) -> str:
        errors = (error_in(entry[name]) for entry in entries for name in self._names[ERROR])
        states = ((name, entry[name]) for entry in entries for name in self._names[STATE] if is_given(entry[name]))
        failed = any(not is_finished(state) if name in self._strict else says_no(state) for name, state in states)
        return next(filter(None, errors), UNFINISHED if failed else "")


def _was_read_by_version_1(name: str, kind: str) -> bool:
    if kind == FIELD:
        return name in _READ_BY_VERSION_1 or name in ("system_prompt", "system")
    return normal(name) in _READ_BY_VERSION_1


def _first_name(entry: Entry, names: list[str]) -> tuple[str, Entry, str] | None:
    for name in names:
        if text := entry.id(name):
            return text, entry, name
    return None


def _the_one(given: list[tuple[str, Entry, str]]) -> str:
    """Of texts, each with its entry and column. It is enough for one row of a transcript to give it."""
    for text, entry, name in given:
        if text != given[0][0]:
            raise InputError(
                f"{entry.at(name)}: “{text[:40]}”, but “{given[0][0][:40]}” in {short_place(given[0][1])} of the same "
                "transcript. Make them the same, or give each transcript its own id."
            )
    return given[0][0] if given else ""


def _replies_among(messages: Any) -> list[dict[str, Any]]:
    if not isinstance(messages, list):
        return []
    return [each for each in messages if isinstance(each, dict) and each.get("role") == DOCTOR]


def _error_among(messages: Any) -> str:
    for reply in _replies_among(messages):
        if error := error_in(reply.get("error")):
            return error
        if any(reply.get(key) and is_failure(reply[key]) for key in ("status", "finish_reason")):
            return UNFINISHED
    return ""


def _named_in(messages: Any) -> str:
    """If several models answered, the transcript is no one model's."""
    models = (each.get("model") for each in _replies_among(messages))
    return " + ".join(dict.fromkeys(model for model in models if isinstance(model, str) and model))


def _with_runs_apart(found: list[tuple[TranscriptRecord, str]], *, always: bool) -> list[TranscriptRecord]:
    """A run's number is added to the ids only if they need it, or if the user has said what numbers the runs."""
    runs = defaultdict(set)
    for record, run in found:
        runs[record.doctor_model, record.id].add(run)
    if not always and all(len(each) == 1 for each in runs.values()):
        return [record for record, _ in found]
    return [_of_run(record, run) if run else record for record, run in found]


def _of_run(record: TranscriptRecord, run: str) -> TranscriptRecord:
    id = read_name(record.place, ID, f"{record.id}:{run}")
    return replace(record, id=id, first_version_id=id, former=None)
