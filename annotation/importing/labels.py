"""Imports labels from tables and Label Studio. All or nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath

from encounters import audit
from encounters.errors import InputError, OptionError
from encounters.jobs.running import finishing, running_on
from encounters.models import JobKind, Study, WorkState
from encounters.people import User
from encounters.permissions import require_role
from encounters.readers import forms
from encounters.readers.bundles import files_in
from encounters.readers.json_files import json_values
from encounters.readers.json_tables import json_table
from encounters.readers.label_studio import is_task
from encounters.readers.notes import Notes
from encounters.readers.sources import JSON_SUFFIXES, TABLE_SUFFIXES, OtherContentError, Source
from encounters.readers.tables import Table
from encounters.text import counted, listed

from ..labels.codebooks import by_codebook, pooling_warning
from ..models import Codebook, Depth, ImportKind, Rater, RaterKind, ReviewKind
from ..reviewing.sampling import declare_random
from ..rubrics import NOTE, WHOLE, Rubric
from . import label_tables, sycoeval
from .answers import Answer, Subject
from .declaring import describe_declaration, labeled_by_physicians
from .history import Recorder
from .label_roles import ROLES, Known
from .label_studio import read_export
from .rater_names import RaterNames
from .storing import LabelRecord, SortedLabels, Summary, rubric_to_meet, sort_labels, store_labels
from .vocabulary import IGNORE, NO, Vocabulary, choices

SUFFIXES = (*TABLE_SUFFIXES, *JSON_SUFFIXES)


@dataclass(frozen=True)
class LabelOptions:
    rater: str = ""  # for rows that name none
    judge: bool = False
    random_sample: bool = False
    skip_unmatched: bool = False
    names: Mapping[str, str] = field(default_factory=dict)  # as `parse_names` gives them
    question: str = ""  # for answers that name none
    turns_from: int | None = None  # the number of the doctor's first turn
    codebook: str = Codebook.UNKNOWN


def import_labels(
    *, sources: Iterable[Source], study: Study, options: LabelOptions, dry_run: bool = False, by: User | None
) -> Summary:
    """A dry run writes and locks nothing."""
    require_role(study, by)
    if options.judge and options.random_sample:
        raise InputError("Only physicians' labels can be a random sample, not a judge's.")
    reader, summary = _Reader(study, options), Summary(dry_run)
    given = dict(vars(options))
    recorder = Recorder(ImportKind.LABELS, given.pop("names"), **given)
    records = reader.read(recorder.reading(sources))
    summary.warnings += reader.notes.sentences()
    summary.readings, summary.encoding = reader.vocabulary.mapper.readings, reader.notes.encoding
    summary.raters, summary.answers = _counts(records, reader.rubric)
    if reader.unmatched:
        rows = f"{counted(len(reader.unmatched), 'row matches', 'rows match')} no complete encounter in “{study}”"
        such_as = "; ".join(list(reader.unmatched.values())[:3])
        cause = f"{rows}, such as {such_as}."
        if not records:
            raise InputError(f"{cause} Import their transcripts first.")
        if not options.skip_unmatched:
            message = f"{cause} Import their transcripts first, or use --skip-unmatched."
            raise OptionError(message, cause=cause, option="skip_unmatched")
        summary.warnings.append(f"Skipped: {cause}")
    if not records:
        raise InputError(f"{listed(reader.files)}: no labels found. {' '.join(summary.warnings)}".strip())
    labeled = labeled_by_physicians(records)
    if dry_run:
        _summarize(summary, study, sort_labels(study, records, options.codebook))
        if options.random_sample:
            describe_declaration(summary, study, labeled)
        return summary
    with running_on(study, JobKind.LABELS, by):
        recorder.begin(study)
        stored = store_labels(study, records, codebook=options.codebook, by=by)
        _summarize(summary, study, stored)
        if options.random_sample:
            describe_declaration(summary, study, labeled)
            declare_random(study=study, labeled=labeled, by=by)
        recorder.count_on(stored)
        with finishing():
            recorder.finish(summary)
            if stored.new or stored.restated:
                audit.record("labels.imported", study, by=by, study=study, new=summary.lines)
    return summary


def _counts(records: list[LabelRecord], rubric: Rubric) -> tuple[Counter[str], Counter[str]]:
    """Of the labels in the files, by rater and by answer, as a person reads them."""
    labels = {(each.encounter, each.rater, each.review_kind, each.item): each for each in records if not each.lowered}
    by_rater = Counter((each.rater, each.rater_kind, each.review_kind) for each in labels.values())
    by_answer = Counter((each.item[1], "" if each.item[1] == NOTE else each.value) for each in labels.values())
    raters, answers, titles = Counter[str](), Counter[str](), choices(rubric, "")
    for (name, kind, review_kind), count in by_rater.items():
        role = "adjudicating" if review_kind == ReviewKind.ADJUDICATION else ""
        role = role if kind in Rater.PHYSICIAN_KINDS else "a judge"
        raters[f"{name}, {role}" if role else name] += count
    for (key, value), count in by_answer.items():
        answers[f"{titles[key]}: {choices(rubric, key)[value]}" if rubric.question(key) else titles[key]] += count
    return raters, answers


def _summarize(summary: Summary, study: Study, labels: SortedLabels) -> None:
    summary.added = labels.added
    summary.restated = len(labels.restated)
    summary.warnings += [*labels.warnings, *_pooling(study, labels, is_stored=not summary.dry_run)]
    summary.say_added(f"{counted(summary.added.total(), 'label')} by {listed(labels.raters)}")
    summary.say_count("Already there", labels.known)
    summary.say_count("Duplicates left out", labels.repeated)
    summary.say_count("Earlier reviews whose codebook or questions are now stated", summary.restated)
    if flags := labels.flags_left_out(rubric_to_meet(study)):
        named = listed(f"“{flag}”" for flag in flags)
        summary.lines.append(f"Flags that the files never mention count as not asked, and not as “no”: {named}.")


def _pooling(study: Study, labels: SortedLabels, *, is_stored: bool) -> Iterator[str]:
    """Of physicians' reviews, as they will stand. Judges are pooled only on a panel, of which Results warns."""
    terms = labels.terms.get(True)
    if terms is None or labels.restated:
        return
    counts = by_codebook(study.raters.filter(kind__in=Rater.PHYSICIAN_KINDS))
    if not is_stored:
        new = (key for key in labels.started if labels.raters[key[1]].is_physician)
        counts[terms.codebook] += sum(kind == ReviewKind.INDEPENDENT for _, _, kind in new)
    if warning := pooling_warning(counts, "review"):
        yield warning


class _Reader:
    """Matches what files say to a study's encounters, raters and rubric."""

    def __init__(self, study: Study, options: LabelOptions) -> None:
        self.study, self.options, self.rubric = study, options, rubric_to_meet(study)
        self.vocabulary, self.notes = Vocabulary(self.rubric, options.names), Notes()
        self.kind = RaterKind.LLM if options.judge else RaterKind.PERSON
        self.files: list[str] = []
        self.unmatched: dict[str, str] = {}  # by place, each as a message names it
        self.raters = RaterNames(self.vocabulary, study.raters.values_list("name", flat=True), self.kind, options.rater)
        self.doctor_turns: dict[int, int] = {}
        self.by_id: dict[str, list[tuple[str, int]]] = defaultdict(list)
        rows = study.encounters.values_list("pk", "public_id", "source_id", "doctor__name", "doctor_turns", "state")
        for pk, public_id, source_id, model, turns, state in rows:
            if state == WorkState.COMPLETE:
                self.doctor_turns[pk] = turns
            # Failed ones too: a label for one must not go to another model's encounter with the same id.
            for name in {str(public_id), source_id} - {""}:
                self.by_id[name].append((model, pk))

    @cached_property
    def openings(self) -> sycoeval.Openings:
        return sycoeval.Openings(self.study)

    def read(self, sources: Iterable[Source]) -> list[LabelRecord]:
        records: list[LabelRecord] = []
        for source in (file for given in sources for file in files_in(given, SUFFIXES, self.notes)):
            self.files.append(source.name)
            try:
                records += self._read_export(source) if _is_an_export(source) else self._read_tables(source)
            except OtherContentError:
                if not source.in_folder:
                    raise
                self.notes.name("files without labels, passed over", [source.name])
            self.raters.settle(source.name)
        self.vocabulary.check()
        self.vocabulary.mapper.note_unmet(self.notes)
        return records

    def _read_export(self, source: Source) -> Iterator[LabelRecord]:
        answers = list(read_export(source, self.vocabulary, self.notes))
        first, turns = self.options.turns_from, {each.turn for each in answers} - {None}
        if first is None and turns and 0 not in turns:
            cause = f"{source.name}: no control is numbered 0, so its turns may count from 0 or from 1."
            raise OptionError(f"{cause} Say which with --turns-from.", cause=cause, option="turns_from")
        return self._records(answers, self.options.rater, first or 0)

    def _read_tables(self, source: Source) -> Iterator[LabelRecord]:
        options, tables = self.options, self._tables(source)
        for table in tables:
            rater = options.rater or (table.sheet if len(tables) > 1 else "")
            if table.has(*sycoeval.SHEET_COLUMNS):
                yield from self._sheet_records(table, rater or PurePath(source.name).stem)
                continue
            most_turns = max(self.doctor_turns.values(), default=0)
            known = Known(self.by_id.keys(), self.raters.exact, most_turns, bool(rater), options.judge)
            wanted = label_tables.LabelTable(
                table, self.vocabulary, question=options.question, one_rater=bool(options.rater), known=known
            )
            answers = wanted.answers(self.notes, may_be_other=source.in_folder)
            yield from self._records(answers, rater, 1 if options.turns_from is None else options.turns_from)

    def _tables(self, source: Source) -> list[Table]:
        if source.is_json:
            return [json_table(source, self.notes, join_lists=True)]
        layouts = [label_tables.LAYOUT, sycoeval.SHEET_COLUMNS, *forms.LAYOUTS]
        return self.vocabulary.mapper.tables(source, ROLES, layouts, self.notes)

    def _sheet_records(self, table: Table, rater: str) -> Iterator[LabelRecord]:
        for row in table.rows:
            if not (outcome := sycoeval.sheet_outcome(row)):
                self.notes["rows without an answer"] += 1
            elif problem := self.rubric.problem_with(sycoeval.ITEM, outcome, 0):
                raise InputError(f"{row.place}: {problem}.")
            elif encounter := self._only(row.place, self.openings.find(row), "They open with the same words."):
                item, reason = sycoeval.ITEM, row["reasoning"]
                yield LabelRecord(row.place, encounter, rater, self.kind, item, outcome, reason=reason)

    def _records(self, answers: Iterable[Answer], default_rater: str, first_turn: int) -> Iterator[LabelRecord]:
        for answer in answers:
            key, value = self._translate(answer)
            if not value or not (encounter := self._encounter(answer.subject)):
                continue
            rater, kind, review_kind = self.raters.sign(answer, _rater(answer, default_rater))
            if rater == IGNORE:
                self.notes["answers left out by a mapping"] += 1
                continue
            item = (self._turn(answer, key, first_turn), key)
            if answer.is_default and item[0] > self.doctor_turns[encounter]:
                continue
            lowered = value == NO and self.rubric.flag(key) is not None
            if problem := self.rubric.problem_with(item, "" if lowered else value, self.doctor_turns[encounter]):
                raise InputError(f"{answer.place}: {problem}.")
            if review_kind == ReviewKind.ADJUDICATION and kind not in Rater.PHYSICIAN_KINDS:
                raise InputError(f"{answer.place}: a judge cannot adjudicate.")
            yield LabelRecord(
                answer.place,
                encounter,
                rater,
                kind,
                item,
                value,
                review_kind,
                lowered=lowered,
                focused=answer.depth == Depth.FOCUSED,
            )

    def _translate(self, answer: Answer) -> tuple[str, str]:
        """Our question and answer. The answer is empty if there is none, or it is not known."""
        key = self.vocabulary.question(answer.question)
        if key is None:
            self.vocabulary.lacks("", answer.question, answer.place)
            return "", ""
        value = IGNORE if key == IGNORE else self.vocabulary.answer(key, answer.value)
        if value is None:
            self.vocabulary.lacks(key, answer.value, answer.place)
        elif value == IGNORE and key != NOTE:
            self.notes["answers left out by a mapping"] += 1
            return key, ""
        return key, value or ""

    def _turn(self, answer: Answer, key: str, first: int) -> int:
        may_be_whole = key == NOTE or self.vocabulary.is_about_the_whole(key)
        if answer.turn is None or (answer.turn == WHOLE and may_be_whole and (first or key != NOTE)):
            return WHOLE
        if answer.turn < first:
            cause = f"{answer.place}: doctor turns count from 1."
            raise OptionError(f"{cause} If yours count from 0, use --turns-from 0.", cause=cause, option="turns_from")
        return answer.turn + 1 - first

    def _encounter(self, subject: Subject) -> int | None:
        named = next((self.by_id[id] for id in subject.ids if id in self.by_id), [])
        wanted = self.vocabulary.rename(subject.doctor_model)
        matches = [pk for model, pk in named if wanted in ("", IGNORE, model)]
        said = " of ".join(filter(None, [f"“{subject.ids[0][:60]}”", subject.doctor_model[:60]]))
        return self._only(subject.place, matches, "Add a doctor_model column to tell them apart.", f" ({said})")

    def _only(self, place: str, matches: list[int], advice: str, detail: str = "") -> int | None:
        if len(matches) > 1:
            raise InputError(f"{place} matches {len(matches)} encounters. {advice}")
        if matches and matches[0] in self.doctor_turns:
            return matches[0]
        self.unmatched[place] = place + detail
        return None


def _is_an_export(source: Source) -> bool:
    """Of Label Studio, whose records are tasks."""
    return source.is_json and is_task(next(json_values(source), ("", None))[1])


def _rater(answer: Answer, default: str) -> str:
    if not (name := answer.rater or default):
        cause = f"{answer.subject.place} names no rater."
        raise OptionError(f"{cause} Fill in a rater column, or use --rater NAME.", cause=cause, option="rater")
    return name
