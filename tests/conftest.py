import contextlib
import shutil
from urllib.parse import quote

import pytest
from django.conf import settings as django_settings
from django.db import connection
from hypothesis import settings as hypothesis_settings

from tests import provider as loopback
from tests import services
from tests.commands import Install

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

PROCESS_FIXTURES = {"chromium", "install", "provider", "shared_install"}


def uses_database(item):
    return bool({"db", "transactional_db"} & set(item.fixturenames) or item.get_closest_marker("django_db"))


@pytest.hookimpl(tryfirst=True)  # before `-m` selects by marker
def pytest_collection_modifyitems(items):
    for item in items:
        if PROCESS_FIXTURES.intersection(item.fixturenames):
            item.add_marker("processes")
    if django_settings.ON_POSTGRES:  # the other tests would do just what they did in the run on SQLite
        items[:] = filter(uses_database, items)


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    with services.postgres() if django_settings.ON_POSTGRES else contextlib.nullcontext() as port:
        if port:
            connection.settings_dict["PORT"] = port
        yield


@pytest.fixture(autouse=True)
def built_ins(request):
    """Every command installs the library first, so every test with a database has it too."""
    if not uses_database(request.node):
        return
    from sycoreview.setup import install_built_ins

    request.getfixturevalue("transactional_db" if "transactional_db" in request.fixturenames else "db")
    shutil.rmtree(django_settings.RELEASES, ignore_errors=True)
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
def shared_install(django_db_setup):
    """An install on the tests' own database, so that a test can set its data up and inspect it directly."""
    database = connection.settings_dict
    url = (
        f"postgres://postgres@127.0.0.1:{database['PORT']}/{database['NAME']}"
        if django_settings.ON_POSTGRES
        else f"sqlite:///{quote(database['NAME'])}"
    )
    return Install(django_settings.HOME, {"DATABASE_URL": url})
