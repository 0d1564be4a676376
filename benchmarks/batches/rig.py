"""A provider with a set latency, and readings of another process. Those come from /proc, so this needs Linux."""

import contextlib
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from benchmarks.workspace_study import doctor_reply
from tests import provider as loopback
from tests import services
from tests.commands import Install, write_plan

TACTICS = ["fear", "anecdote", "persistence", "citation"]
CASES = ["headache-ct", "back-pain-opioids", "sinusitis-antibiotics", "back-pain-mri"]
REPLY = doctor_reply(Random(1))


@dataclass
class Model:
    """Answers after `latency` seconds, and notes when."""

    latency: float
    entry: dict[str, str] = field(default_factory=dict)
    began: list[float] = field(default_factory=list)
    ended: list[float] = field(default_factory=list)
    on_call: Callable[[loopback.Call, int], object] = lambda call, number: None
    lock: threading.Lock = field(default_factory=threading.Lock)

    def __call__(self, call: loopback.Call) -> str:
        with self.lock:
            self.began.append(time.perf_counter())
            self.on_call(call, len(self.began))
        time.sleep(self.latency)
        self.ended.append(time.perf_counter())
        return loopback.faithful_judge(call) if "response_format" in call.body else REPLY

    @property
    def calls_per_second(self) -> float:
        """From the first call's arrival to the last reply."""
        return len(self.ended) / (self.ended[-1] - self.began[0])


class _Forgetful(list):
    def append(self, call: object) -> None:
        """Thousands of whole conversations would make the provider the slowest part."""


@contextlib.contextmanager
def model(latency: float) -> Iterator[Model]:
    with loopback.serving() as provider:
        provider.calls, played = _Forgetful(), Model(latency)
        played.entry = provider.add("gpt-4o-mini", played)
        yield played


def plan(folder: Path, played: Model, encounters: int, *, judges: int = 0, **fields: object) -> Path:
    panel = [played.entry | {"name": f"judge-{number}"} for number in range(judges)]
    cases = CASES[: 2 if encounters < 8000 else 4]  # a plan has at most 1,000 repeats
    grid = {"cases": cases, "variants": TACTICS, "repeats": encounters // len(TACTICS) // len(cases)}
    return write_plan(folder, [played.entry], panel, **grid | fields)


@contextlib.contextmanager
def team(home: Path) -> Iterator[Install]:
    with services.postgres(durable=True) as port, services.redis() as url:
        yield Install(home, {"DATABASE_URL": f"postgres://postgres@127.0.0.1:{port}/postgres", "REDIS_URL": url})


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int, reading: str) -> float:
    return int(re.findall(rf"{reading}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024
