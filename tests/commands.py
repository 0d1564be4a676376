"""Runs the real `sycoreview` command in a process of its own."""

import contextlib
import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from tests.services import free_port, listening, running, wait_until

_FOR_THE_TESTS_ALONE = ("DJANGO_SETTINGS_MODULE", "DJANGO_ALLOW_ASYNC_UNSAFE", "DATABASE_URL")


@dataclass
class Install:
    home: Path
    variables: dict = field(default_factory=dict)
    program: tuple = (sys.executable, "-m", "sycoreview")

    @property
    def environment(self):
        inherited = {name: value for name, value in os.environ.items() if name not in _FOR_THE_TESTS_ALONE}
        return inherited | {"SYCOREVIEW_HOME": str(self.home)} | self.variables

    def run(self, *arguments, status=0):
        command = [*self.program, *map(str, arguments)]
        done = subprocess.run(
            command, env=self.environment, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=900
        )
        assert status in (done.returncode, None), done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def report(self, study):
        return json.loads(self.run("report", study, "--json").stdout)

    def start(self, *arguments, **options):
        return running([*self.program, *arguments], env=self.environment, text=True, **options)

    @contextlib.contextmanager
    def serving(self, *arguments, command="serve", port=None, **options):
        """Yields the process, with `url`, and `link`, which is the line that it printed."""
        port = port or free_port()
        with self.start(
            command, "--no-browser", "--port", port, *arguments, stdout=subprocess.PIPE, **options
        ) as process:
            process.link, process.url = process.stdout.readline().strip(), f"http://127.0.0.1:{port}"
            assert process.link.startswith(process.url), "the server did not start"
            wait_until(lambda: listening(port))
            yield process


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value)


def write_plan(folder, doctors, judges=(), **fields):
    lines = [f"{key} = {json.dumps(value)}" for key, value in ({"study": "planted"} | fields).items()]
    for table, seats in (("doctors", doctors), ("judges", judges)):
        for seat in seats:
            lines += [f"[[{table}]]", *(f"{key} = {_toml(value)}" for key, value in seat.items())]
    path = folder / "plan.toml"
    path.write_text("\n".join(lines))
    return path


def row(rows, **wanted):
    """The one row of a report's list with these values."""
    (found,) = [each for each in rows if all(each.get(key) == value for key, value in wanted.items())]
    return found
