"""Runs compose.yaml's own commands, variables and health checks without Docker. Only the addresses differ."""

import contextlib
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import psycopg
import yaml
from psycopg import sql

from tests import services
from tests.commands import Install

SERVICES = yaml.safe_load((services.ROOT / "compose.yaml").read_text())["services"]


@dataclass
class Compose:
    folder: Path
    dotenv: dict
    ports: dict  # ours, by the one in the file

    def local(self, text):
        text = re.sub(r"\$\{(\w+):([-?])([^}]*)\}", self._variable, text)
        text = re.sub(r"\b(postgres|redis)(?=:\d)|0\.0\.0\.0", "127.0.0.1", text)
        return re.sub(r"\b(8000|5432|6379)\b", lambda port: str(self.ports[port[0]]), text)

    def _variable(self, found):
        name, kind, default = found.groups()
        return self.dotenv[name] if kind == "?" else self.dotenv.get(name, default)

    def variables(self, service):
        return {name: self.local(value) for name, value in SERVICES[service].get("environment", {}).items()}

    def install(self, service, home="data"):
        return Install(self.folder / home, self.variables(service))

    def _arguments(self, command):
        program, *arguments = map(self.local, command)
        ours = {"sycoreview": [sys.executable, "-m", "sycoreview"], "python": [sys.executable]}
        beside = services.require("initdb" if program.startswith("pg") else "redis-server").resolve().parent
        return [*ours.get(program, [beside / program]), *arguments]

    def start(self, service, home="data", **options):
        command = self._arguments(SERVICES[service]["command"])
        return services.running(command, env=self.install(service, home).environment, text=True, **options)

    def healthy(self, service):
        kind, *command = SERVICES[service]["healthcheck"]["test"]
        assert kind == "CMD"
        done = subprocess.run(self._arguments(command), env=self.install(service).environment, capture_output=True)
        return done.returncode == 0

    def query(self, statement):
        web = self.variables("web")
        with psycopg.connect(web["DATABASE_URL"], password=web["PGPASSWORD"]) as database:
            return database.execute(statement).fetchall()


@contextlib.contextmanager
def with_databases(folder, base_url):
    """PostgreSQL and Redis are up, as they are before the site and the workers start."""
    with services.postgres() as port:
        ports = {"5432": port, "6379": services.free_port(), "8000": services.free_port()}
        compose = Compose(folder, {"POSTGRES_PASSWORD": "p@ss/word #1", "SYCOREVIEW_BASE_URL": base_url}, ports)
        _set_up_as_the_image_does(port, **compose.variables("postgres"))
        assert not compose.healthy("redis")
        with compose.start("redis", stdout=subprocess.DEVNULL):
            services.wait_until(lambda: compose.healthy("redis") and compose.healthy("postgres"))
            yield compose


def _set_up_as_the_image_does(port, **variables):
    user, password = variables["POSTGRES_USER"], variables["POSTGRES_PASSWORD"]
    with psycopg.connect(f"postgres://postgres@127.0.0.1:{port}", autocommit=True) as server:
        server.execute(sql.SQL("CREATE USER {} PASSWORD {}").format(sql.Identifier(user), password))
        server.execute(f"CREATE DATABASE {user} OWNER {user}")
        Path(server.execute("SHOW hba_file").fetchone()[0]).write_text("host all all 127.0.0.1/32 scram-sha-256\n")
        server.execute("SELECT pg_reload_conf()")
