"""Headless Chromium. A test with a page also fails on a console error or an outside request."""

from functools import cache
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from hillclimb import Search
from plugins.web.browsing import keep_prompt, report
from support import require

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
DESKTOP = {"viewport": {"width": 1280, "height": 1300}}
PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}

expect.set_options(timeout=12_000)


@pytest.fixture(scope="package")
def windows():
    """Gives the window for a desktop or a phone. Opening one takes longer than most tests."""
    with sync_playwright() as playwright:
        arguments = [*OFFLINE, "--disable-gpu"]
        browser = playwright.chromium.launch(executable_path=require("chromium"), args=arguments)

        @cache
        def window(phone):
            permissions = ["clipboard-read", "clipboard-write"]
            context = browser.new_context(permissions=permissions, **(PHONE if phone else DESKTOP))
            context.new_page()  # keeps it open
            return context

        yield window


@pytest.fixture
def visit(windows, tmp_path):
    """Opens a URL, a report, or the report that `report` writes with these arguments."""
    pages, faults, requests, homes = {}, [], [], ["data:", "blob:"]

    def new_page(phone):
        page = windows(phone).new_page()
        page.on("console", lambda line: line.type != "log" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda request: requests.append(request.url))
        return page

    def visit(*args, url=None, at="", phone=False, env=None):
        url = url or report(tmp_path / "report.html", *args, env=env)
        homes.append(url)
        page = pages[phone] = pages.get(phone) or new_page(phone)
        page.goto(url + at)
        page.wait_for_selector("body[data-drawn]")
        return page

    yield visit
    for page in pages.values():
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        page.close()
    # The browser reports each request to a server that a test has stopped.
    assert [fault for fault in faults if not fault.startswith("Failed to load resource")] == []
    assert [url for url in requests if not url.startswith(tuple(homes))] == []


@pytest.fixture(scope="package")
def run(tmp_path_factory) -> Path:
    """c001 a draft, c002 fails, c003 repairs it, c004 is worse, c005 a combination and the best."""
    folder = tmp_path_factory.mktemp("shared") / "run"
    params = {"num_drafts": 1, "ensemble_top_k": 2}
    with Search(selector_params=params, attempts=5, run_dir=folder) as search:
        search.add("a = 0\n", 1.0)
        for a, score in ((1, 2.0), ("(", None), (3, 4.0), (4, 3.0), (5, 5.0)):
            error = None if score else "SyntaxError: never closed"
            told = {"error": error, "metrics": {"ms": 7}, "cost_usd": 0.25}
            search.tell(search.ask(), f"a = {a}\nb = 1\n", score, **told)
    keep_prompt(folder, "c003", "Please repair it.")
    return folder


@pytest.fixture(scope="package")
def run_report(run):
    return report(run.parent / "report.html", run)
