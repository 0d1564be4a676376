import contextlib
import shutil
from urllib.parse import quote

import pytest
from django.conf import settings as django_settings
from django.db import OperationalError, connection
from hypothesis import settings as hypothesis_settings
from psycopg.errors import DeadlockDetected

from tests import provider as loopback
from tests import services
from tests.commands import Install

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

PROCESS_FIXTURES = {"chromium", "install", "provider", "shared_install"}
# These go first, so that no process is left working long after the others.
LONG_RUNNING = ("tests/sycoreview/", "tests/promises/", "tests/browser/")


def uses_database(item):
    return bool({"db", "transactional_db"} & set(item.fixturenames) or item.get_closest_marker("django_db"))


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:  # before `-m` selects by marker
        if PROCESS_FIXTURES.intersection(item.fixturenames):
            item.add_marker("processes")
    if django_settings.ON_POSTGRES:  # the other tests would do just what they did in the run on SQLite
        items[:] = filter(uses_database, items)
    yield
    items.sort(key=lambda item: not item.nodeid.startswith(LONG_RUNNING))


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    with services.postgres() if django_settings.ON_POSTGRES else contextlib.nullcontext() as port:
        if port:
            connection.settings_dict["PORT"] = port
        yield


@pytest.fixture(autouse=True, scope="class")  # outside a class that is once a test, and before its transaction begins
def built_ins(request, django_db_blocker):
    """Every command installs the library first, so every test with a database has it too."""
    if not uses_database(request.node):
        return
    from encounters.models import Case
    from sycoreview.setup import install_built_ins

    request.getfixturevalue("django_db_setup")
    shutil.rmtree(django_settings.RELEASES, ignore_errors=True)
    with django_db_blocker.unblock():  # the next test finds it there, unless this one empties the database
        if not Case.objects.exists():
            install_built_ins()


@pytest.fixture
def provider(monkeypatch):
    with loopback.serving() as server:
        monkeypatch.setenv("OLLAMA_API_BASE", server.host)  # so that nothing can reach a real Ollama on this machine
        yield server


@pytest.fixture
def install(tmp_path):
    """A new, empty install, used only through its commands."""
    return Install(tmp_path / "home")


@pytest.fixture(scope="session")
def patient_flush():
    """A request that outlives its test can deadlock with the emptying of PostgreSQL, which is then tried again."""
    operations = type(connection.ops)
    flush = operations.execute_sql_flush

    def went_through(*arguments):
        try:
            flush(*arguments)
        except OperationalError as error:
            if isinstance(error.__cause__, DeadlockDetected):
                return False
            raise
        return True

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(operations, "execute_sql_flush", lambda *given: services.wait_until(lambda: went_through(*given)))
        yield


@pytest.fixture(scope="session")
def shared_install(django_db_setup, patient_flush):
    """An install on the tests' own database, so that a test can set its data up and inspect it directly."""
    database = connection.settings_dict
    url = (
        f"postgres://postgres@127.0.0.1:{database['PORT']}/{database['NAME']}"
        if django_settings.ON_POSTGRES
        else f"sqlite:///{quote(database['NAME'])}"
    )
    return Install(django_settings.HOME, {"DATABASE_URL": url})
