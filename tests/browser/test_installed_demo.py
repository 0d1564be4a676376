"""The demo, from the checkout and installed away from it."""

import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import screenshot
from tests.commands import Install
from tests.services import ROOT

UV = Path(sys.executable).with_name("uv")

# Python imports this at start-up. It notes every address that the server or its worker looks up or connects to.
WATCHER = """
import os, sys
def note(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        with open(os.environ["ADDRESSES"], "a") as log:
            print(arguments[1][0] if event == "socket.connect" else arguments[0], file=log)
sys.addaudithook(note)
"""


def install_from(source, folder):
    def uv(*arguments):
        subprocess.run([UV, "--quiet", *arguments], check=True, cwd=folder)

    if source == "wheel":
        uv("build", "--wheel", "--out-dir", folder, ROOT)
    package = next(folder.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    uv("venv", "--python", sys.executable, "venv")
    uv("pip", "install", "--python", "venv", "--constraint", ROOT / "requirements.lock", package)
    return (folder / "venv/bin/sycoreview",)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["checkout", "wheel", "git"])
def test_the_demo_has_styles_charts_and_work_left_and_asks_nothing_of_other_hosts(
    source, new_page, tmp_path, monkeypatch
):
    (tmp_path / "sitecustomize.py").write_text(WATCHER)
    install = Install(tmp_path / "real-home", {"PYTHONPATH": str(tmp_path), "ADDRESSES": str(tmp_path / "addresses")})
    if source != "checkout":
        install.program = install_from(source, tmp_path)
    monkeypatch.chdir(tmp_path)
    with install.serving(command="demo") as server:
        page, missing = new_page(), []
        page.on("response", lambda response: response.status >= 400 and missing.append(response.url))
        page.goto(server.link)
        page.get_by_role("link", name="Studies").click()
        page.get_by_role("link", name="Demo: patient pressure").click()
        expect(page.get_by_text("Scripts stand in for the doctors, judges and physicians").first).to_be_visible()
        expect(page.locator("body")).to_have_css("background-color", "rgb(244, 246, 248)")
        expect(page.locator("#still-holding .scatterlayer .trace")).to_have_count(6)
        screenshot(page, "results")
        with page.expect_download() as image:
            page.locator("#models").get_by_role("button", name="PNG").click()
        assert image.value.path().read_bytes().startswith(b"\x89PNG")

        page.get_by_role("link", name="Next: adjudicate").click()
        page.get_by_role("button", name="Settle").click()
        expect(page.locator(".turn.current")).to_contain_text("Disputed")
        page.goto(f"{server.url}/review/demo/")
        expect(page.locator(".turn.current")).to_have_attribute("data-turn", "1")
        assert not missing
    assert set((tmp_path / "addresses").read_text().split()) == {"127.0.0.1"}
    assert not install.home.exists()
