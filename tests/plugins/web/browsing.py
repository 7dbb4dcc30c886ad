"""Making pages, and reading them as a user does."""

import re
import signal
import subprocess
from contextlib import contextmanager

from click.testing import CliRunner
from playwright.sync_api import expect

from hillclimb import Search
from hillclimb.sdk import RunFolder
from hillclimb_web import commands
from support import HILLCLIMB, hillclimb

MARKUP = '</script><img src=x onerror="document.title=1"><a href="#x">x</a><!--'
ONCE = ("--set", "remeasure=false")  # for a quick run with an exact verifier


def report(file, *args, env=None):
    """Writes a report, in this process unless it needs another environment, and gives its URL."""
    args = [*map(str, args), "-o", str(file)]
    if env:
        hillclimb("report", *args, env=env)
    else:
        assert CliRunner().invoke(commands.report, args, catch_exceptions=False).exit_code == 0
    return file.as_uri()


@contextmanager
def watching(*args):
    with subprocess.Popen(
        [*HILLCLIMB, "watch", *args], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0], server
        finally:
            server.send_signal(signal.SIGCONT)
            server.send_signal(signal.SIGINT)
    assert server.returncode == 130


def keep_prompt(run, candidate_id, text):
    path = RunFolder(run).prompt(candidate_id)
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


def scored(folder, scores, code=str, **settings):
    with Search(attempts=len(scores), run_dir=folder, **settings) as search:
        for score in scores:
            search.tell(search.ask(), code(score), score)
    return folder


def traces(page, section):
    return page.locator(f"{section} .plot").first.evaluate("node => node.data")


def trace(page, section, name):
    return next(trace for trace in traces(page, section) if trace.get("name") == name)


def dots(page, section):
    return {name for trace in traces(page, section) for name in trace.get("customdata", ())}


def rows(page, section):
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return page.locator(f"{section} tbody tr").evaluate_all(cells)


def spot(page, section, x, y):
    """Where a point of a chart is on the screen."""
    plot = page.locator(f"{section} .plot").first
    plot.scroll_into_view_if_needed()
    box = plot.locator(".nsewdrag").first.bounding_box()
    (x0, x1), (y0, y1) = plot.evaluate("n => [n.layout.xaxis.range, n.layout.yaxis.range]")
    across, down = (x - x0) / (x1 - x0), (y1 - y) / (y1 - y0)
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def press(page, section, name):
    page.locator(section).get_by_role("button", name=name, exact=True).click()


def expect_open(page, candidate_id):
    expect(page.locator("#inspector h2")).to_contain_text(candidate_id)


def type_id(page, candidate_id):
    page.get_by_placeholder("Open an id").fill(candidate_id)
    page.keyboard.press("Enter")
    expect_open(page, candidate_id)


def fact(page, name):
    """A row of the open candidate."""
    return page.locator(f'#inspector dt:text-is("{name}") + dd')


def figure(page, name):
    return page.locator(f'#summary dt:text-is("{name}") + dd')


def zoom(page, section, corner, opposite):
    page.mouse.move(*spot(page, section, *corner))
    page.mouse.down()
    page.mouse.move(*spot(page, section, *opposite), steps=4)
    page.mouse.up()
    expect(page.locator(f"{section} .zoomed")).to_be_visible()


def download(page):
    with page.expect_download() as started:
        page.locator("#inspector").get_by_role("button", name="Download").first.click()
    return started.value.path()
