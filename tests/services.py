"""Finds and starts the real programs that tests use. Run as a module, it lists the packages that are missing."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg
import pytest

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = {"chromium": "chromium", "initdb": "postgresql", "redis-server": "redis-server"}
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "Chromium", "Google Chrome")
_FOLDERS = (
    os.environ.get("PATH", ""),
    ROOT / ".tools/conda/bin",
    *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True),
    *Path("/Applications").glob("*Chrom*.app/Contents/MacOS"),
)


def find(program):
    names = _BROWSERS if program == "chromium" else (program,)
    return next(filter(None, (shutil.which(name, path=os.pathsep.join(map(str, _FOLDERS))) for name in names)), None)


def require(program):
    if path := find(program):
        return Path(path)
    message = f"{program} was not found; install the package {PACKAGES[program]}"
    return pytest.fail(message) if os.environ.get("CI") else pytest.skip(message)


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.05)
    return result


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def running(command, **options):
    process = subprocess.Popen([str(part) for part in command], **options)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextlib.contextmanager
def postgres(*, durable=False):
    """Yields the port of a throwaway server."""
    programs, port = require("initdb").resolve().parent, free_port()
    user = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses to run as root
    with tempfile.TemporaryDirectory(prefix="sycoreview-pg-") as folder:
        if user:
            shutil.chown(folder, "nobody")

        def run(program, *arguments):
            done = subprocess.run([programs / program, *arguments], cwd=folder, capture_output=True, text=True, **user)
            assert done.returncode == 0, done.stdout + done.stderr

        run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        # Autovacuum sees no row of a test's transaction, and plans made for its "empty" tables can take minutes.
        options = f"-h 127.0.0.1 -p {port} -k '' -c fsync={durable} -c autovacuum={durable}"
        run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)
        try:
            yield port
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "immediate")


def new_database(port, name, options=""):
    """Its URL, on a server that `postgres` started."""
    url = f"postgres://postgres@127.0.0.1:{port}"
    with psycopg.connect(url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name} {options}")
    return f"{url}/{name}"


@contextlib.contextmanager
def redis(port=None):
    """Yields the URL of a throwaway server."""
    port = port or free_port()
    command = [require("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with running(command, stdout=subprocess.DEVNULL):
        wait_until(lambda: listening(port))
        yield f"redis://127.0.0.1:{port}/0"


if __name__ == "__main__":
    print("\n".join(package for program, package in PACKAGES.items() if not find(program)))
