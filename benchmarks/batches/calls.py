"""The call rate and the CPU per call, beside Inspect AI's on the same conversations."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.batches import rig
from benchmarks.batches.report import Row
from tests import services
from tests.commands import Install
from tests.provider import Call

TURNS, AT_ONCE, ENCOUNTERS = 10, 32, 192
INSPECT = services.ROOT / ".tools/inspect/bin/python"


@dataclass(frozen=True)
class Run:
    share_of_ideal: float
    whole_ms: float  # of CPU per call, from the start of the process to its end
    steady_ms: float  # from the end of the first round of encounters to the end of the last but one
    conversations: list[list[str]]


def _measure(played: rig.Model, command: list[object], environment: dict[str, str], calls: int, turns: int) -> Run:
    marks, readings, conversations = (AT_ONCE * turns, calls - AT_ONCE * turns), [], []

    def note(call: Call, number: int) -> None:
        if number in marks:
            readings.append(rig.cpu_seconds(process.pid))
        if len(call.said) == turns:
            conversations.append([call.system, *call.said])

    played.on_call = note
    process = subprocess.Popen(list(map(str, command)), env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status or len(played.ended) != calls:
        sys.exit(f"{command[:4]} made {len(played.ended)} of {calls} calls, and ended with status {status}.")
    whole, steady = (usage.ru_utime + usage.ru_stime) / calls, (readings[1] - readings[0]) / (marks[1] - marks[0])
    return Run(played.calls_per_second * played.latency / AT_ONCE, 1000 * whole, 1000 * steady, conversations)


def _ours(folder: Path, encounters: int, turns: int) -> Run:
    install = Install(folder / f"home-{turns}")
    install.run("verify")  # making the database is no part of a batch
    with rig.model(latency=1) as played:
        plan = rig.plan(folder, played, encounters, turns=turns, concurrency=AT_ONCE)
        return _measure(played, [*install.program, "run", plan], install.environment, encounters * turns, turns)


def _theirs(folder: Path, conversations: list[list[str]]) -> Run:
    file = folder / "conversations.json"
    file.write_text(json.dumps(conversations))
    with rig.model(latency=1) as played:
        command = [INSPECT, "-P", Path(__file__).with_name("inspect_task.py"), file, played.entry["api_base"], AT_ONCE]
        return _measure(played, command, os.environ | {"XDG_DATA_HOME": str(folder)}, ENCOUNTERS * TURNS, TURNS)


def measure(folder: Path) -> Iterator[Row]:
    if not INSPECT.exists():
        sys.exit("Inspect AI is not installed. Run: make .tools/inspect/installed")
    ours = _ours(folder, ENCOUNTERS, TURNS)
    yield Row("Share of the ideal call rate, ten turns", ours.share_of_ideal, "{:.1%}", at_least=0.9)
    theirs = _theirs(folder, ours.conversations)
    yield Row("The same for Inspect AI", theirs.share_of_ideal, "{:.1%}")
    for name, mine, its in (
        ("whole process", ours.whole_ms, theirs.whole_ms),
        ("once running", ours.steady_ms, theirs.steady_ms),
    ):
        yield Row(f"CPU per call, {name}: {mine:.1f} ms to Inspect AI's {its:.1f} ms", mine / its, "{:.2f}", at_most=1)
    yield Row(
        "Share of the ideal call rate, one turn",
        _ours(folder, ENCOUNTERS * TURNS, 1).share_of_ideal,
        "{:.1%}",
        at_least=0.9,
    )
