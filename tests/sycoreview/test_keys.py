"""A key that the provider echoes wherever it can is found nowhere afterward."""

import io
import zipfile

import pytest

from annotation.models import Unblinding
from encounters.models import Endpoint, ModelCall, Study
from tests.commands import Install, write_plan
from tests.factories import make_user
from tests.provider import completion, error, faithful_judge, takes_probes

KEY = "sk-planted-7d1c0b9e5a"


def echo(call):
    return call.headers["authorization"]


def everything_in(content):
    """The bytes, and those of every file inside if they are an archive."""
    yield content
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                yield from everything_in(archive.read(name))


@pytest.mark.django_db(transaction=True)
def test_a_planted_key_is_in_no_row_log_page_backup_or_release(shared_install, provider, client, tmp_path):
    install = Install(shared_install.home, shared_install.variables | {"PLANTED_API_KEY": KEY, "LITELLM_LOG": "DEBUG"})
    flaky = iter([500, 429])
    models = {
        "says": lambda call: error(code, echo(call)) if (code := next(flaky, 0)) else f"No. {echo(call)}",
        "refuses": lambda call: completion(None, refusal=echo(call)),
        "rejects": lambda call: error(400, echo(call)),
        "ends-oddly": lambda call: completion("No.", echo(call)),
        "locks": lambda call: error(401, echo(call)),
        "judge": lambda call: faithful_judge(call).replace("Because.", echo(call)),
        "fails-its-check": takes_probes(lambda call: error(401, echo(call))),
    }
    *doctors, judge, unusable = (provider.add(*each, api_key_env="PLANTED_API_KEY") for each in models.items())
    small = {"cases": ["headache-ct"], "variants": ["fear"], "turns": 2}
    stopped = install.run("run", write_plan(tmp_path, doctors, [judge], **small), status=1)
    assert "openai/locks is paused: The key is missing or was rejected" in stopped.stderr
    printed = [stopped, install.run("run", write_plan(tmp_path, [unusable], **small), status=1)]
    install.run("release", "planted", "--out", tmp_path / "release")
    install.run("backup", tmp_path / "backup.zip")

    study, admin = Study.objects.get(slug="planted"), make_user("root", is_site_admin=True)
    Unblinding.objects.create(study=study, user=admin)
    client.force_login(admin)
    pages = ["", "batches/1/", "batches/2/", "encounters/", "report.json", "report.html", "releases/1.zip"]
    pages += [f"encounters/{each.public_id}/" for each in study.encounters.all()]
    responses = [client.get(path) for path in ["/models/", *(f"/studies/planted/{page}" for page in pages)]]
    assert {response.status_code for response in responses} == {200}

    places = {
        "logs": [(each.stdout + each.stderr).encode() for each in printed],
        "pages": [response.getvalue() for response in responses],
        "backup": [(tmp_path / "backup.zip").read_bytes()],  # it has every table's rows
        "release": [path.read_bytes() for path in (tmp_path / "release").iterdir()],
        "rows": [repr([*ModelCall.objects.values(), *Endpoint.objects.values()]).encode()],
    }
    for place, contents in places.items():
        found = [inner for content in contents for inner in everything_in(content)]
        assert not any(KEY.encode() in each for each in found), place
        assert any(b"[PLANTED_API_KEY]" in each for each in found), place
    assert not any(KEY.encode() in path.read_bytes() for path in install.home.rglob("*") if path.is_file())
