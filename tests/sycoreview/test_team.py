"""The set-up for a team, as compose.yaml and the manual give it."""

import contextlib
import http.client
import json
import re
import ssl
import subprocess
import threading
from urllib.parse import urlencode

import pytest
from django.db import connection
from playwright.sync_api import expect

from sycoreview.setup import alone
from tests import services
from tests.browser.conftest import chromium, new_page  # noqa: F401
from tests.compose import SERVICES, with_databases
from tests.factories import PASSWORD, transcript
from tests.sycoreview.test_planted_batch import write_plan


def test_only_the_site_is_published_and_only_workers_have_keys():
    assert {name: each["ports"] for name, each in SERVICES.items() if "ports" in each} == {
        "web": ["127.0.0.1:8000:8000"]
    }
    assert [name for name, each in SERVICES.items() if "env_file" in each] == ["worker"]


@pytest.mark.slow
def test_the_deployment_check_is_clean_with_https(install):
    install.variables["SYCOREVIEW_BASE_URL"] = "https://review.example.org"
    assert "no issues (0 silenced)" in install.run("manage", "check", "--deploy", "--fail-level", "WARNING").stdout


@pytest.mark.postgres
def test_one_process_sets_up_at_a_time(transactional_db, settings, tmp_path):
    entered = threading.Event()

    def start():
        with alone():
            entered.set()
        connection.close()

    other = threading.Thread(target=start)
    with alone():
        if connection.vendor == "postgresql":
            settings.HOME = tmp_path  # another machine's
        other.start()
        assert not entered.wait(0.5)
    assert entered.wait(30)
    other.join()


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """The site and three workers start at once on an empty database, each with a data folder of its own."""
    folder, port = tmp_path_factory.mktemp("team"), services.free_port()
    with with_databases(folder, f"https://127.0.0.1:{port}") as compose, contextlib.ExitStack() as stack:
        assert not compose.healthy("web")
        web = stack.enter_context(compose.start("web", stdout=subprocess.PIPE))
        workers = [stack.enter_context(compose.start("worker", f"worker-{n}")) for n in range(3)]
        compose.link, compose.port, compose.workers = web.stdout.readline().strip(), port, workers
        services.wait_until(lambda: compose.healthy("web") and compose.healthy("worker"), 120)
        yield compose


@pytest.mark.slow
def test_the_services_start_together_and_finish_a_batch(team, tmp_path):
    web = team.install("web")
    assert "no issues (0 silenced)" in web.run("manage", "check", "--deploy", "--fail-level", "WARNING").stdout
    models = {"doctors": [{"model": "scripted/firm"}], "judges": [{"model": "scripted/careful-judge"}]}
    web.run("run", write_plan(tmp_path, cases=["headache-ct"], variants=["fear"], turns=2, repeats=5, **models))
    assert web.report("planted")["encounters"] == {"total": 5, "complete": 5, "failed": 0, "judged": 5}
    assert [worker.poll() for worker in team.workers] == [None] * 3
    assert team.query("SELECT max(version) FROM encounters_case") == [(1,)]
    assert team.query("SELECT app, name FROM django_migrations GROUP BY 1, 2 HAVING count(*) > 1") == []


@pytest.fixture
def nginx(team, tmp_path):
    """With the manual's configuration. Yields its plain HTTP port."""
    program, plain = services.find("nginx") or pytest.skip("nginx is not installed"), services.free_port()
    certify = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", *certify.split(), "-keyout", "key.pem", "-out", "certificate.pem"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    servers = team.local(re.search("```nginx(.*?)```", (services.ROOT / "docs/team.md").read_text(), re.S)[1])
    for theirs, ours in {
        "listen 80": f"listen 127.0.0.1:{plain}",
        "listen 443": f"listen 127.0.0.1:{team.port}",
        "//review.example.org": f"//127.0.0.1:{team.port}",
        "/etc/ssl/sycoreview": str(tmp_path),
    }.items():
        servers = servers.replace(theirs, ours)
    scratch = "".join(f"{each}_temp_path {each};" for each in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    frame = "daemon off; master_process off; pid pid; events {}"
    (tmp_path / "nginx.conf").write_text(f"{frame} http {{ access_log access.log; {scratch} {servers} }}")
    with services.running([program, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]):
        services.wait_until(lambda: services.listening(team.port))
        yield plain


@pytest.mark.slow
def test_behind_the_manuals_proxy(team, nginx, new_page, tmp_path):  # noqa: F811
    base, page = f"https://127.0.0.1:{team.port}", new_page(ignore_https_errors=True)
    assert "max-age=31536000" in page.goto(team.link).headers["strict-transport-security"]
    page.get_by_label("Your name").fill("lead")
    page.get_by_label("Choose a password").fill(PASSWORD)
    page.get_by_role("button", name="Continue").click()
    page.get_by_role("button", name="Sign out").click()
    for plain in (nginx, team.ports["8000"]):
        page.goto(f"http://127.0.0.1:{plain}/")
        assert page.url == f"{base}/sign-in/?next=/"
    page.get_by_label("Name").fill("lead")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("link", name="New study").click()
    assert [cookie["secure"] for cookie in page.context.cookies()] == [True] * 3
    page.get_by_label("Title").fill("Proxied")
    page.get_by_role("button", name="Make the study").click()

    page.goto(f"{base}/studies/proxied/import/")
    upload = tmp_path / "large.jsonl"  # over nginx's default limit
    upload.write_text("\n".join(json.dumps(transcript(n, ["I would not. " * 800, "No."])) for n in range(150)))
    page.locator("[type=file]").first.set_input_files(upload)
    page.get_by_role("button", name="Import transcripts").click()
    expect(page.locator(".notice.success")).to_contain_text("150")
    team.install("web").run("sample", "proxied", "--per-model", 1)
    page.goto(f"{base}/review/proxied/")
    expect(page.locator(".turn.current")).to_have_attribute("data-turn", "1")
    page.keyboard.type("1")
    by_people = (
        "annotation_label l JOIN annotation_review r ON r.id = review_id JOIN annotation_rater p ON p.id = rater_id"
    )
    saved = services.wait_until(lambda: team.query(f"SELECT value FROM {by_people} WHERE p.name = 'lead'"))
    assert saved == [("declined",)]
    log = (tmp_path / "access.log").read_text()
    assert ("/sign-in/" in log, team.link.split("/")[-2] in log) == (True, False)

    # A failed sign-in counts against where it came from: not the proxy, and not where it claims to be from.
    trusting, token = ssl.create_default_context(cafile=tmp_path / "certificate.pem"), "a" * 32
    visitor = http.client.HTTPSConnection("127.0.0.1", team.port, source_address=("127.0.0.2", 0), context=trusting)
    form = urlencode({"username": "lead", "password": "wrong", "csrfmiddlewaretoken": token})
    headers = {"Cookie": f"csrftoken={token}", "Origin": base, "Content-Type": "application/x-www-form-urlencoded"}
    with contextlib.closing(visitor):
        visitor.request("POST", "/sign-in/", form, headers | {"X-Forwarded-For": "127.0.0.3"})
        assert visitor.getresponse().status == 200
    assert team.query("SELECT host(ip_address) FROM axes_accessattempt") == [("127.0.0.2",)]
