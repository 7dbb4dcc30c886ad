"""Reading one run: its figures, charts and lists, on a wide screen and on a phone."""

import os
import random
import re
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from hillclimb import Search
from plugins.web.browsing import (
    MARKUP,
    ONCE,
    dots,
    expect_open,
    fact,
    figure,
    keep_prompt,
    press,
    rows,
    scored,
    spot,
    trace,
    type_id,
    zoom,
)
from support import COUNTING_AGENT, HILLCLIMB, command_agent, hillclimb, make_problem


def test_the_page_tells_what_happened_and_a_click_tells_why(run_report, visit):
    page = visit(url=run_report)
    assert dots(page, "#progress") == dots(page, "#tree") == {f"c00{n}" for n in range(6)}
    best = trace(page, "#progress", "best so far")
    assert (best["x"], best["y"]) == ([0, 1, 3, 5, 5], [1, 2, 4, 5, 5])
    assert trace(page, "#tree", "lineage of the best")["x"] == [0, 1, 2, 3, None]
    assert [row[3] for row in rows(page, "#story")] == ["2", "failing", "4", "5"]
    press(page, "#story", "Gains")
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
    for words in ("c003 · debug", "c002 is failing", "ms 7", "$0.25"):
        expect(inspector).to_contain_text(words)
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


@pytest.mark.long
def test_the_keyboard_reaches_every_candidate_and_the_theme_follows_the_system(run_report, visit):
    page = visit(url=run_report)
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
    hillclimb("run", problem, *agent, *ONCE, "--attempts", 1, "--run-dir", "run")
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
@pytest.mark.long
def test_an_empty_failed_or_odd_run_that_is_still_going_gives_a_sensible_page(visit, scores):
    with Search(run_dir="run") as search:
        for score in scores:
            search.tell(search.ask(), "x", score)
        if scores:
            search.ask()
        page = visit("run")
    text = page.locator("main").inner_text()
    assert "Was running" in text and not re.search("NaN|undefined|null|Infinity", text)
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


@pytest.mark.long
def test_a_large_run_keeps_to_the_size_and_zooming_finds_its_dots(tmp_path, monkeypatch, visit):
    rng = random.Random(0)
    scores = [rng.random() for _ in range(3000)]
    monkeypatch.setenv("HOME", str(tmp_path))
    scored(tmp_path / "my runs/it's", scores, code=lambda _: rng.randbytes(1024).hex())
    page = visit("my runs/it's", "--max-mb", 4)
    assert 3e6 < (tmp_path / "report.html").stat().st_size < 4e6
    expect(page.locator("#inspector ins")).to_have_text(re.compile("[0-9a-f]{2048}"))
    type_id(page, "c500")
    printed = page.locator("#inspector code").inner_text()
    path = f"{Path(HILLCLIMB[0]).parent}:{os.environ['PATH']}"
    elsewhere = {"cwd": tmp_path / "my runs/it's", "env": os.environ | {"PATH": path}}
    shown = subprocess.check_output(printed, shell=True, text=True, **elsewhere)
    assert shown.startswith("c500: improve") and printed.startswith("hillclimb show ~/")
    wanted = {f"c{n}" for n in range(1010, 1290) if 0.41 < scores[n - 1] < 0.59}
    whole = dots(page, "#progress")
    zoom(page, "#progress", (1000, 0.4), (1300, 0.6))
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
    assert not re.search(f"{run.parent}|https?://", html)


def test_back_returns_to_the_previous_candidate_and_an_unknown_id_is_named(run_report, visit):
    page = visit(url=run_report, at="#c999")
    expect(page.locator("#inspector")).to_contain_text(
        re.compile("No candidate c999.*c000 to c005", re.S)
    )
    for name in ("c001", "c003", "c004"):
        page.locator("#candidates").get_by_role("link", name=name).first.click()
        expect_open(page, name)
    for name in ("c003", "c001", "No candidate c999"):
        page.go_back()
        expect_open(page, name)
    page.go_forward()
    expect_open(page, "c001")
    for typed, shown in (("#C2", "c002 · improve"), ("#100%", "No candidate 100%")):
        page.goto(run_report + typed)
        expect_open(page, shown)


def test_on_a_phone_each_link_and_tap_shows_its_candidate_and_a_swipe_scrolls(run_report, visit):
    page = visit(url=run_report, at="#c002", phone=True)
    title = page.locator("#inspector h2")
    expect(title).to_be_in_viewport()
    for name, x, y in (("c003", 3, 4), ("c001", 1, 2), ("c001", 1, 2)):
        point = spot(page, "#progress", x, y)
        expect(title).not_to_be_in_viewport()
        page.touchscreen.tap(*point)
        expect_open(page, name)
        expect(title).to_be_in_viewport()
    page.locator("#story").get_by_role("link", name="c005").tap()
    expect_open(page, "c005")
    expect(title).to_be_in_viewport()

    x, y = spot(page, "#progress", 2.5, 2)
    before = page.evaluate("scrollY")
    devtools = page.context.new_cdp_session(page)
    moves = [("touchMove", [{"x": x, "y": y - up}]) for up in (40, 80, 120)]
    for kind, points in [("touchStart", [{"x": x, "y": y}]), *moves, ("touchEnd", [])]:
        devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.wait_for_function(f"scrollY > {before + 50}")
    assert page.locator(".zoomed").count() == 0


def test_every_score_has_the_digits_to_tell_it_from_the_others(visit):
    scores = [1234567, 1234565, 2.6359825, 2.6359801, 1 / 3, 1.00000012e-9, 1.00000011e-9]
    with Search(higher_is_better=False, run_dir="run") as search:
        for score in scores:
            search.add(str(score), score, parent_id=search.best and search.best.candidate_id)
    page = visit("run")
    shown = [
        "1234567",
        "1234565",
        "2.635982",
        "2.63598",
        "0.333333",
        "1.00000012e-9",
        "1.00000011e-9",
    ]
    assert [row[3] for row in rows(page, "#story")] == shown
    assert [row[3] for row in rows(page, "#candidates")] == shown[::-1]
    expect(figure(page, "Baseline")).to_have_text("1234567c000")
    expect(fact(page, "Parent")).to_have_text("c005 1.00000012e-9")


def test_the_list_of_failures_gives_each_cause_and_what_came_of_its_repair(visit):
    traceback = 'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 3'
    long = f"The verifier exited with status 1: {'very ' * 30}wrong"
    with Search(selector_params={"num_drafts": 1, "ensemble": False}, run_dir="run") as search:
        for error in (None, traceback, "It timed out.\nstep 1\nstep 2", None, long, "Still."):
            search.tell(search.ask(), str(error), 1.0, error=error)
    page = visit("run", phone=True)
    press(page, "#candidates", "Failed")
    expect(page.locator("#candidates tbody .wide")).to_have_text(
        ["Still.", long, "It timed out. … step 2", "KeyError: 3"]
    )
    repairs = ["not tried", "not fixed by 1 repair", "fixed by c004", "fixed by c004"]
    assert [row[4] for row in rows(page, "#candidates")] == repairs
    cause = page.locator("#candidates tbody .wide").nth(1)
    assert cause.evaluate("cell => cell.scrollWidth <= cell.clientWidth")
