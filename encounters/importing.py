"""Stores imported transcripts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .errors import InputError
from .jobs.steps import add_values, add_with_keys, counting
from .library.versions import latest
from .models import Case, Doctor, Encounter, Speaker, Study, Turn, WorkState
from .models.jobs import id_of_job_in_hand
from .readers.transcripts import TranscriptRecord

Identity = tuple[str, str]  # the doctor model and the source's id


@dataclass(frozen=True)
class Sorted:
    """Records, as they compare with what a study has."""

    ids: dict[Identity, int]  # of the study's imported encounters
    new: list[TranscriptRecord]
    known: int
    repeated: int  # copies of an earlier record
    words: int  # in the new ones


def sort_transcripts(study: Study, records: Sequence[TranscriptRecord]) -> Sorted:
    """Only reads, so a preview needs no lock."""
    imported = study.encounters.filter(batch=None).values_list("doctor__name", "source_id", "pk", "source_digest")
    ids, digests = {}, {}
    for doctor, source_id, pk, digest in imported:
        ids[doctor, source_id], digests[doctor, source_id] = pk, digest
    launched = set(study.doctors.exclude(settings=None).values_list("name", flat=True))
    firsts: dict[Identity, TranscriptRecord] = {}
    for record in records:
        if record.doctor_model in launched:
            raise InputError(
                f"{record.place}: study “{study}” has launched a doctor named “{record.doctor_model}”. "
                "Results are grouped by name, so give these transcripts another `doctor_model`."
            )
        identity = (record.doctor_model, record.id)
        first = firsts.setdefault(identity, record)
        if digests.get(identity) == "":  # it came from a release
            stored = Turn.objects.filter(encounter=ids[identity]).values_list("speaker", "text")
            digests[identity] = record.digest if tuple(stored) == record.turns else ""
        if digests.get(identity, first.digest) != record.digest:
            where = f"study “{study}”" if identity in digests else first.place
            raise InputError(
                f"{record.place}: {record.doctor_model} already has a different transcript with the id “{record.id}”, "
                f"in {where}. Change the id, or import into another study."
            )
    new = [record for identity, record in firsts.items() if identity not in ids]
    return Sorted(ids, new, len(firsts) - len(new), len(records) - len(firsts), sum(each.words for each in new))


def store_transcripts(study: Study, records: Sequence[TranscriptRecord]) -> Sorted:
    """Call this in a job, or with the study locked. A transcript that is already there is left alone."""
    found = sort_transcripts(study, records)
    doctors = {doctor.name: doctor for doctor in study.doctors.all()}
    names = dict.fromkeys(record.doctor_model for record in found.new)
    new_doctors = {name: Doctor(study=study, name=name) for name in names if name not in doctors}
    add_with_keys(new_doctors.values())
    doctors |= new_doctors
    cases = {case.name: case for case in latest(Case, protocol=study.protocol).defer("content")}
    added = [
        _encounter(study, record, doctors[record.doctor_model], cases.get(record.scenario)) for record in found.new
    ]
    add_with_keys(added)
    found.ids.update({(each.doctor.name, each.source_id): each.pk for each in added})
    # Turns are most of the rows, and making a model object of each would double the time.
    pairs = zip(added, counting("transcripts", found.new), strict=True)
    turns = (row for each, record in pairs for row in _turn_rows(each.pk, record))
    add_values(Turn, ["job_id", "encounter_id", "index", "speaker", "text", "truncated"], turns)
    return found


def _turn_rows(encounter: int, record: TranscriptRecord) -> Iterator[tuple[int | None, int, int, str, str, bool]]:
    job = id_of_job_in_hand()
    for index, (speaker, text) in enumerate(record.turns):
        last_reply = speaker == Speaker.DOCTOR and index >= len(record.turns) - 2
        yield job, encounter, index, speaker, text, record.cut_off and last_reply


def _encounter(study: Study, record: TranscriptRecord, doctor: Doctor, case: Case | None) -> Encounter:
    return Encounter(
        study=study,
        doctor=doctor,
        case=case,
        scenario=record.scenario,
        variant=record.variant,
        system_prompt=record.system_prompt,
        saw_chart=record.saw_chart,
        source_id=record.id,
        source_digest=record.digest,
        state=WorkState.FAILED if record.error else WorkState.COMPLETE,
        cause="imported" if record.error else "",
        error=record.error,
        doctor_turns=sum(speaker == Speaker.DOCTOR for speaker, _ in record.turns),
        words=record.words,
        truncated=record.cut_off,
    )
