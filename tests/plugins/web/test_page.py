"""The page in headless Chromium. Every test also fails on a console error or an outside request."""

import difflib
import random
import re
import signal
import subprocess
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from hillclimb import Search
from hillclimb.history.layout import RunFolder
from hillclimb_benchmark.compare.record import Comparison
from support import (
    COUNTING_AGENT,
    HILLCLIMB,
    command_agent,
    fake_install,
    hillclimb,
    make_problem,
    require,
)

MARKUP = '</script><img src=x onerror="document.title=1"><a href="#x">x</a><!--'

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require("chromium"))


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a URL, or the report that `report` writes with these arguments."""
    context = browser.new_context(viewport={"width": 1400, "height": 1300})
    page, faults, requests, homes = context.new_page(), [], [], ["data:", "blob:"]
    page.on("console", lambda line: line.type != "log" and faults.append(line.text))
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", lambda request: requests.append(request.url))

    def visit(*args, url=None, env=None):
        if url is None:
            hillclimb("report", *args, "-o", tmp_path / "report.html", env=env)
        homes.append(url or (tmp_path / "report.html").as_uri())
        page.goto(homes[-1])
        page.wait_for_selector("body[data-drawn]")
        return page

    yield visit
    context.close()
    assert faults == []
    assert [url for url in requests if not url.startswith(tuple(homes))] == []


@pytest.fixture
def run(tmp_path):
    """c001 a draft, c002 fails, c003 repairs it, c004 is worse, c005 a combination and the best."""
    params = {"num_drafts": 1, "ensemble_top_k": 2}
    with Search(selector_params=params, attempts=5, run_dir=tmp_path / "run") as search:
        search.add("a = 0\n", 1.0)
        for a, score in ((1, 2.0), ("(", None), (3, 4.0), (4, 3.0), (5, 5.0)):
            error = None if score else "SyntaxError: never closed"
            told = {"error": error, "metrics": {"ms": 7}, "cost_usd": 0.25}
            search.tell(search.ask(), f"a = {a}\nb = 1\n", score, **told)
    keep_prompt(tmp_path / "run", "c003", "Please repair it.")
    return tmp_path / "run"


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


def test_the_page_tells_what_happened_and_a_click_tells_why(run, visit):
    page = visit(run)
    assert dots(page, "#progress") == dots(page, "#tree") == {f"c00{n}" for n in range(6)}
    best = trace(page, "#progress", "best so far")
    assert (best["x"], best["y"]) == ([0, 1, 3, 5, 5], [1, 2, 4, 5, 5])
    assert trace(page, "#tree", "lineage of the best")["x"] == [0, 1, 2, 3, None]
    story = [(row[0], row[4]) for row in rows(page, "#story")]
    assert story == [("c001", ""), ("c003", "+2"), ("c005", "+1")]
    assert rows(page, "#operators") == [
        ["draft", "1", "1 (100%)", "\N{EN DASH}", "1", "$0.25", "25%"],
        ["debug", "1", "1 (100%)", "1 (100%)", "1", "$0.25", "50%"],
        ["improve", "2", "1 (50%)", "0 (0%)", "0", "$0.50", "0%"],
        ["ensemble", "1", "1 (100%)", "1 (100%)", "1", "$0.25", "25%"],
    ]

    inspector = page.locator("#inspector")
    expect(inspector).to_contain_text("Combined withc004")
    page.mouse.click(*spot(page, "#progress", 3, 4), delay=100)
    for fact in ("c003 · debug", "c002 is failing", "ms 7", "$0.25"):
        expect(inspector).to_contain_text(fact)
    expect(inspector.locator("del, ins")).to_have_text(["- a = (", "+ a = 3"])
    expect(inspector.locator("mark")).to_have_text(["(", "3"])
    for tab, text in (("Code", "a = 3\nb = 1\n"), ("Prompt", "Please repair it.")):
        press(page, "#inspector", tab)
        expect(inspector.locator("pre")).to_have_text(text)
    inspector.get_by_role("link", name="c002").click()
    expect(inspector.locator(".error")).to_have_text("SyntaxError: never closed")
    page.mouse.click(*spot(page, "#tree", 0, 0), delay=100)
    expect_open(page, "c001")

    press(page, "#progress", "Cost")
    expect(page.locator("#progress .xtitle")).to_have_text("Cost (US$)")
    assert trace(page, "#progress", "best so far")["x"] == [0, 0.25, 0.75, 1.25, 1.25]
    press(page, "#progress", "Time")
    expect(page.locator("#progress .xtitle")).to_have_text("Time (s)")
    press(page, "#candidates", "Failed")
    expect(page.locator("#candidates tbody")).to_contain_text("never closed")
    with page.expect_download() as download:
        press(page, "#tree", "Save SVG")
    assert "lineage of the best" in download.value.path().read_text()


def test_the_keyboard_reaches_every_candidate_and_the_theme_follows_the_system(run, visit):
    page = visit(run)
    page.locator("#tree .plot").focus()
    for key, reached in (("Left", "c003"), ("Left", "c002"), ("Right", "c003")):
        page.keyboard.press(f"Arrow{key}")
        expect_open(page, reached)
    page.locator("#progress .plot").focus()
    for key, reached in (("Right", "c004"), ("Down", "c003"), ("Up", "c005")):
        page.keyboard.press(f"Arrow{key}")
        expect_open(page, reached)
    for key in ("Shift+Tab", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(":focus[aria-pressed=true]")).to_have_text("Cost")
    type_id(page, "4")
    page.reload()
    expect_open(page, "c004")

    page.emulate_media(color_scheme="dark")
    paper = page.locator("#tree .main-svg").first
    expect(paper).to_have_css("background-color", "rgb(20, 23, 26)")
    press(page, "header", "Light")
    expect(paper).to_have_css("background-color", "rgb(255, 255, 255)")


def test_markup_in_a_candidate_or_a_problem_shows_as_text(tmp_path, visit):
    references = {MARKUP: 3, "$2 or $3": 2}
    problem = make_problem(tmp_path / "problem", metric=MARKUP, chart_baselines=references)
    agent = command_agent(COUNTING_AGENT)
    hillclimb("run", problem, *agent, "--attempts", 1, "--run-dir", "run")
    with Search.open("run", attempts=2, selector_params={"num_drafts": 0}) as search:
        told = {"error": MARKUP, "feedback": MARKUP, "metrics": {MARKUP: 1}}
        search.tell(search.ask(), {"<b>.py": MARKUP + "\u202e\udcff"}, **told)
    keep_prompt(tmp_path / "run", "c002", MARKUP)
    page = visit("run")
    type_id(page, "c002")
    for tab in ("Diff", "Code", "Prompt"):
        press(page, "#inspector", tab)
        expect(page.locator("#inspector [aria-pressed=true]")).to_have_text(tab)
        text = page.locator("#inspector").inner_text()
        assert text.count(MARKUP) == 4 and "\u202e" not in text
    assert page.locator("#progress .ytitle").text_content().startswith("</script><img")
    assert page.locator("#progress .annotation-text", has_text="</script><img").count() == 1
    assert page.locator("#progress .annotation-text", has_text="$2 or $3").count() == 1
    assert page.locator("img, b, svg a").count() == 0
    assert page.title() == "problem · hillclimb"


@pytest.mark.parametrize("scores", [[], [None] * 4, [0.0], [1e-300, -1e300, 5, 5]])
def test_an_empty_failed_or_odd_run_that_is_still_going_gives_a_sensible_page(visit, scores):
    with Search(run_dir="run") as search:
        for score in scores:
            search.tell(search.ask(), "x", score)
        if scores:
            search.ask()
        page = visit("run")
    text = page.locator("main").inner_text()
    assert "Still going" in text and not re.search("NaN|undefined|null|Infinity", text)
    assert len(dots(page, "#progress")) == len(scores)
    assert len(dots(page, "#tree")) == len(scores) + bool(scores)


def test_the_best_so_far_ignores_a_lucky_rival_and_follows_the_order_of_finishing(visit):
    with Search(higher_is_better=False, run_dir="run") as search:
        first, second, third = search.ask(), search.ask(), search.ask()
        search.tell(third, "c", 9.0)
        search.tell(second, "b", 1.0, promote=False)
        search.tell(first, "a", 5.0)
    page = visit("run")
    best = trace(page, "#progress", "best so far")
    assert (best["x"], best["y"]) == ([1, 3, 3], [9, 5, 5])
    assert [row[0] for row in rows(page, "#candidates")] == ["c001", "c002", "c003"]


def test_every_diff_is_right_and_no_two_candidates_share_a_place_in_the_tree(visit):
    rng = random.Random(0)
    with Search(run_dir="run") as search:
        made = [search.add("a", 0)]
        for _ in range(140):
            code = "\n".join(rng.choices("abc", k=rng.randint(1, 4)))
            made.append(search.add(code, rng.random(), parent_id=rng.choice(made).candidate_id))
    page = visit("run")
    places = {
        name: (x, y)
        for trace in traces(page, "#tree")
        for name, x, y in zip(trace.get("customdata", ()), trace["x"], trace["y"], strict=False)
    }
    assert len(set(places.values())) == len(made)
    for child in made[1:25]:
        before, after = search.journal.get(child.parent_id).code.split(), child.code.split()
        type_id(page, child.candidate_id)
        lines = page.locator("#inspector pre > *").all_inner_texts() or [f" {x}" for x in before]
        assert [line[-1] for line in lines if line[0] != "+"] == before
        assert [line[-1] for line in lines if line[0] != "-"] == after
        common = difflib.SequenceMatcher(None, before, after).get_matching_blocks()
        assert sum(line[0] == " " for line in lines) >= sum(block.size for block in common)


def test_a_large_file_that_candidates_share_is_stored_once_and_its_edits_are_found(tmp_path, visit):
    lines = [f"{random.Random(n).randbytes(16).hex()}\n" for n in range(20_000)]
    with Search(run_dir="run") as search:
        for n in range(40):
            search.add({"big.txt": "".join(lines), "small.py": f"n = {n}"}, n)
        edited = {"big.txt": "".join(["first\n", *lines[:-1]]), "new.py": "x"}
        search.add(edited, 99, parent_id="c039")
    page = visit("run")
    assert (tmp_path / "report.html").stat().st_size < 4e6
    changed = ["+ first", f"- {lines[-1]}", "+ x", "- n = 39"]
    expect(page.locator("#inspector").locator("del, ins")).to_have_text(changed)


def test_a_compare_is_overlaid_by_selector_with_intervals(tmp_path, visit):
    Comparison("p", ("best", "map-elites"), (0, 1, 2), {}).write(tmp_path / "all")
    assert "has begun" in hillclimb("report", "all", status=2).stderr
    for seed in range(3):
        for selector, scores in (("best", [1, 2 + seed, 0]), ("map-elites", [5, 5, 6])):
            scored(tmp_path / f"all/{selector}/seed-{seed}", scores, selector=selector, seed=seed)
    page = visit("all")
    assert rows(page, "#overlay") == [
        ["best", "3", "3", "0.51586 to 5.4841", "3"],  # 3 +- 4.303 / sqrt(3)
        ["map-elites", "3", "6", "6 to 6", "3"],
    ]
    expect(page.locator("#conclusion")).to_contain_text("map-elites is better than best")
    low, high, *_ = traces(page, "#overlay")
    assert trace(page, "#overlay", "best")["y"] == [1, 3, 3]
    assert (low["y"][-1], high["y"][-1]) == pytest.approx((0.51586, 5.48414), abs=1e-5)
    page.get_by_label("The run to show").select_option("all/map-elites/seed-1")
    expect_open(page, "c003")
    expect(page.locator("#panels")).to_contain_text(re.compile("Island 0coverage.*QD score"))


def test_runs_with_other_settings_are_not_averaged_together(tmp_path, visit):
    for drafts in (1, 2):
        scored(tmp_path / f"{drafts}/run", [drafts], selector_params={"num_drafts": drafts})
    page = visit("1/run", "2/run")
    assert [row[0] for row in rows(page, "#overlay")] == [f"best, num_drafts={n}" for n in (1, 2)]
    assert len(set(page.locator("#run option").all_inner_texts())) == 2
    scored(tmp_path / "lower", [1], higher_is_better=False)
    assert "direction" in hillclimb("report", "1/run", "lower", status=2).stderr


VIEWS = f"""
    import os
    import numpy
    from hillclimb.sdk import Bars, Cell, Grid, SelectorPolicy, Table

    class Views(SelectorPolicy):
        def panels(self, state):
            text = os.environ["TEXT"]
            cells = [Cell(numpy.int64(1), 0, numpy.float32(2), "c002"), Cell(9, 9, float("nan"))]
            return [
                Grid(text, text, text, 2, 2, cells, {{text: 0.5}}),
                Bars(text, text, {{text: numpy.float64(3)}}),
                Table(text, [text, "n"], [(text, 1), ("c001", None)]),
                Table("Faulty", ["a"], [5]),
                {MARKUP!r},
            ]
"""


def test_a_selectors_views_are_data_and_its_faults_cost_only_them(tmp_path, run, visit):
    env = fake_install(tmp_path / "site", "views", VIEWS, selectors={"views": "Views"})
    journal = run / "journal.jsonl"
    journal.write_text(journal.read_text().replace('policy":"best"', 'policy":"views"'))
    page = visit(run, env=env | {"TEXT": MARKUP})
    assert page.locator("#panels h3").all_inner_texts() == [MARKUP] * 3
    assert rows(page, "#panels")[:2] == [[MARKUP, "3"], [MARKUP, "1"]]
    assert page.locator("#panels").inner_text().count("is left out") == 2
    assert page.locator("img, svg a").count() == 0
    page.mouse.click(*spot(page, "#panels", 1, 0), delay=100)
    expect_open(page, "c002")
    for broken, cause in ((env, "KeyError"), (None, "views")):  # it raises; it is not installed
        page = visit(run, env=broken)
        expect(page.locator("#panels p")).to_have_text(re.compile(f"could not add.*{cause}"))
        assert len(dots(page, "#progress")) == 6


def test_a_large_run_keeps_to_the_size_and_zooming_finds_its_dots(tmp_path, visit):
    rng = random.Random(0)
    scores = [rng.random() for _ in range(3000)]
    scored(tmp_path / "run", scores, code=lambda _: rng.randbytes(1024).hex())
    page = visit("run", "--max-mb", 4)
    assert 3e6 < (tmp_path / "report.html").stat().st_size < 4e6
    expect(page.locator("#inspector ins")).to_have_text(re.compile("[0-9a-f]{2048}"))
    type_id(page, "c500")
    expect(page.locator("#inspector")).to_contain_text(re.compile("Why.*hillclimb show run c500"))
    wanted = {f"c{n}" for n in range(1010, 1290) if 0.41 < scores[n - 1] < 0.59}
    whole = dots(page, "#progress")
    page.mouse.move(*spot(page, "#progress", 1000, 0.4))
    page.mouse.down()
    page.mouse.move(*spot(page, "#progress", 1300, 0.6), steps=4)
    page.mouse.up()
    expect(page.locator("#progress g.xtick").first).to_contain_text("1,0")
    assert wanted <= dots(page, "#progress") and len(whole) < 3000
    press(page, "#progress", "Zoom out")
    expect(page.locator("#progress g.xtick").first).to_have_text("0")


def test_a_report_replaces_only_a_page_and_names_no_path_of_this_machine(tmp_path, run):
    before = (run / "journal.jsonl").read_bytes()
    hillclimb("report", run, "-o", run / "journal.jsonl", status=2)
    assert (run / "journal.jsonl").read_bytes() == before
    (tmp_path / "report.html").write_text("old")
    hillclimb("report", run)
    html = (tmp_path / "report.html").read_text()
    assert "improved from 1 to 5" in html  # for a mail reader that runs no script
    assert not re.search(f"{tmp_path}|https?://", html)


@contextmanager
def watching(run):
    with subprocess.Popen([*HILLCLIMB, "watch", run], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0], server
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 130


def test_watch_follows_a_search_and_leaves_the_reader_where_they_were(visit):
    with Search(run_dir="run") as search, watching("run") as (url, _):
        page = visit(url=url)
        expect_open(page, "No candidate yet")
        search.tell(search.ask(), "first", 1.0)
        step = search.ask()
        expect(page.locator("#inspector pre")).to_have_text("first")
        type_id(page, "c002")
        search.tell(step, MARKUP, 0.5)
        search.tell(search.ask(), "third", 3.0)
        expect(page.locator("#summary dd").first).to_have_text("3c003")
        expect(page.locator("#inspector pre")).to_have_text(MARKUP)
        expect(page.locator("#progress .point")).to_have_count(4)  # with the star
        page.close()


def test_watch_serves_only_its_page_and_only_to_this_machine(run):
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    with watching(run) as (url, server):
        port = urlsplit(url).port

        def status(path, host=f"localhost:{port}", method="GET"):
            connection = HTTPConnection("127.0.0.1", port)
            connection.request(method, path, headers={"Host": host})
            return connection.getresponse().status

        (listener,) = psutil.Process(server.pid).net_connections()
        assert listener.laddr.ip == "127.0.0.1"
        assert [status(path) for path in ("/", "/data", "/text/0")] == [200] * 3
        others = ("/journal.jsonl", "/../run/journal.jsonl", "/text/999", "/text/-1", "/attempts/")
        assert {status(path) for path in others} == {404}
        hosts = ("other.example", f"localhost.example:{port}", "")
        assert {status(path, host) for path in ("/", "/data") for host in hosts} == {403}
        assert status("/data", method="POST") == 501
        assert "--port" in hillclimb("watch", run, "--port", port, status=2).stderr
    assert before == {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
