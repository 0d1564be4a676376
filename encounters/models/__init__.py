from .base import Leased, Versioned, WorkState, in_flight_index, one_of
from .endpoints import Endpoint
from .jobs import Job, JobKind, Staged
from .library import Case, ModelSettings, Prompt
from .runs import Batch, BatchState, Doctor, ModelCall, Probe, SentSettings, WorkerHost
from .studies import AuditEvent, Member, Role, Study
from .transcripts import Encounter, Speaker, Turn, Wording

__all__ = [
    "AuditEvent",
    "Batch",
    "BatchState",
    "Case",
    "Doctor",
    "Encounter",
    "Endpoint",
    "Job",
    "JobKind",
    "Leased",
    "Member",
    "ModelCall",
    "ModelSettings",
    "Probe",
    "Prompt",
    "Role",
    "SentSettings",
    "Speaker",
    "Staged",
    "Study",
    "Turn",
    "Versioned",
    "Wording",
    "WorkState",
    "WorkerHost",
    "in_flight_index",
    "one_of",
]
