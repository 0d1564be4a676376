"""Chromium, and a real server on the tests' database."""

import os
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from django.conf import settings
from django.test import Client
from playwright.sync_api import expect, sync_playwright

from tests import services

DESKTOP, PHONE = {"width": 1440, "height": 860}, {"width": 390, "height": 780}
PATIENCE_MS = 60_000  # for a machine that is running other tests too, and measuring coverage
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def chromium():
    program = services.require("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_QUIET)
        yield browser
        browser.close()


@pytest.fixture
def new_page(chromium):
    """Opens a page in a browser profile of its own. A script error, or a request to another host, fails the test."""
    contexts, faults = [], []

    def watch(request):
        address = urlsplit(request.url)
        if address.scheme.startswith("http") and address.hostname != "127.0.0.1":
            faults.append(f"asked for {request.url}")

    def open_page(viewport=DESKTOP, **options):
        context = chromium.new_context(viewport=viewport, **options)
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        context.on("request", watch)
        contexts.append(context)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="module")
def module_server(shared_install):
    with shared_install.serving("--no-worker") as server:
        yield server


@pytest.fixture
def site(transactional_db, module_server):
    """The address of a server that shares this test's database."""
    return module_server.url


@pytest.fixture
def page_for(transactional_db, new_page):
    """Opens a page on which a user is signed in."""

    def open_page(user, *arguments, **options):
        client, name = Client(), settings.SESSION_COOKIE_NAME
        client.force_login(user)
        page = new_page(*arguments, **options)
        page.context.add_cookies(
            [{"name": name, "value": client.cookies[name].value, "domain": "127.0.0.1", "path": "/"}]
        )
        return page

    return open_page


def screenshot(page, name, **options):
    """With SYCOREVIEW_TEST_SCREENSHOTS set to a folder, saves one there. The manual's pictures are made this way."""
    if folder := os.environ.get("SYCOREVIEW_TEST_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png", **options)
