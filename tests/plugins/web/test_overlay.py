"""Several runs on one page."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from hillclimb import Search
from hillclimb.sdk import ConfigError
from hillclimb_benchmark.compare.record import Comparison
from plugins.web.browsing import (
    ONCE,
    expect_open,
    fact,
    figure,
    report,
    rows,
    scored,
    trace,
    traces,
    watching,
)
from support import (
    COUNTING_AGENT,
    command_agent,
    export,
    hillclimb,
    hillclimb_json,
    make_problem,
    wait_until,
)


def groups(page):
    """The rows of the overlay, each with its group's name alone."""
    names = page.locator("#overlay tbody strong").all_inner_texts()
    return [[name, *row[1:]] for name, row in zip(names, rows(page, "#overlay"), strict=True)]


def compared(folder, selector, seed):
    scores = [1, 2 + seed, 0] if selector == "best" else [5, 5, 6]
    scored(folder / f"{selector}/seed-{seed}", scores, selector=selector, seed=seed)


@pytest.mark.long
def test_a_compare_averages_only_finished_runs_and_its_addresses_outlast_watch(tmp_path, visit):
    folder = tmp_path / "all"
    Comparison("p", ("best", "map-elites"), (0, 1, 2), {}).write(folder)
    with pytest.raises(ConfigError, match="has begun"):
        report(tmp_path / "report.html", folder)
    for seed in range(2):
        for selector in ("best", "map-elites"):
            compared(folder, selector, seed)
    with watching("all") as (url, _):
        page = visit(url=url)
        with Search("best", attempts=3, seed=2, run_dir="all/best/seed-2") as search:
            search.tell(search.ask(), "1", 1)
        expect(page.locator("#overlay .state")).to_have_text("Runs: 4 finished, 1 stopped")
        expect(page.locator("#unfinished")).to_have_text(hillclimb("show", "all").stdout)
        assert groups(page)[0][:3] == ["best", "2 of 3", "2.5"]
        assert trace(page, "#overlay", "best")["y"] == [1, 2.5, 2.5]
        page.get_by_label("The run to show").select_option("all/map-elites/seed-1")
        expect(page).to_have_url(f"{url}#all/map-elites/seed-1/")
        expect(page.locator("#panels")).to_contain_text(re.compile("Island 0coverage.*QD score"))

    with Search.open("all/best/seed-2") as search:
        for score in (4, 0):
            search.tell(search.ask(), str(score), score)
    compared(folder, "map-elites", 2)
    with watching("all"):
        expect(page.locator("#conclusion")).to_contain_text("map-elites is better than best")
        expect(page.locator("#setup")).to_contain_text("run all/map-elites/seed-1")
        assert groups(page) == [
            ["best", "3", "3", "0.515862 to 5.48414", "3"],  # 3 +- 4.303 / sqrt(3)
            ["map-elites", "3", "6", "6 to 6", "3"],
        ]
        wait_until(lambda: trace(page, "#overlay", "best")["y"] == [1, 3, 3])
        low, high, *_ = traces(page, "#overlay")
        assert (low["y"][-1], high["y"][-1]) == pytest.approx((0.51586, 5.48414), abs=1e-5)
        page.locator("#overlay").get_by_role("link", name="seed 2").first.click()
        expect(page.locator("#run")).to_have_value("all/best/seed-2")
        expect(figure(page, "Best")).to_have_text("4c002")
        page.go_back()
        expect(page.locator("#run")).to_have_value("all/map-elites/seed-1")
        page.goto(f"{url}#all/best/seed-9/c001")
        expect(page.locator("#no-run")).to_contain_text("no run all/best/seed-9")
        expect_open(page, "No candidate")


def test_settings_and_budgets_name_their_groups_and_a_copy_counts_once(tmp_path, visit):
    for seed in (0, 1):
        scored(tmp_path / f"{seed}/run", [seed], seed=seed)
    shutil.copytree("1/run", "my #1 copy+100%")
    scored(tmp_path / "drafts", [5], selector_params={"num_drafts": 1})
    scored(tmp_path / "longer", [7, 8], selector="map-elites")
    page = visit("0/run", "1/run", "my #1 copy+100%", "drafts", "longer", phone=True)
    assert [row[:3] for row in groups(page)] == [
        ["best, 1 attempts", "2 of 3", "0.5"],
        ["best, 1 attempts, num_drafts=1", "1", "5"],
        ["map-elites, 2 attempts", "1", "8"],
    ]
    expect(page.locator("#overlay tbody")).to_contain_text("(a copy of 1/run)")
    page.locator("#overlay").get_by_role("link", name="my #1 copy+100%").tap()
    expect(page.locator("#run")).to_have_value("my #1 copy+100%")
    expect(page.locator("#run")).to_be_in_viewport()


def test_runs_of_different_problems_are_refused_by_name(tmp_path):
    def searched(name, problem):
        agent = command_agent(COUNTING_AGENT)
        hillclimb("run", problem, *agent, *ONCE, "--attempts", 1, "--run-dir", name)

    searched("old", make_problem(tmp_path / "problem"))
    searched("moved", make_problem(tmp_path / "elsewhere", {"result.json": "{}"}))
    searched("data", make_problem(tmp_path / "more", {"data/new.csv": "1"}))
    with Path("problem/verifier.sh").open("a") as verifier:
        verifier.write('echo 60.7 > "$HILLCLIMB_RESULT"\n')
    searched("new", "problem")
    scored(tmp_path / "python", [1])
    scored(tmp_path / "lower", [1], higher_is_better=False)

    report(tmp_path / "report.html", "old", "moved")
    error = hillclimb("report", "old", "moved", "new", status=2).stderr
    assert "old and new cannot be compared: their problems differ in verifier.sh" in error
    causes = {"python": "only one of them", "lower": "opposite directions", "data": "data/new.csv"}
    for other, cause in causes.items():
        with pytest.raises(ConfigError, match=f"old and {other} .*{cause}"):
            report(tmp_path / "report.html", "old", other)


@pytest.mark.long
def test_with_a_noisy_score_each_figure_says_which_it_is(tmp_path, visit):
    noisy = "import random\nprint({} + random.random())\n"
    problem = make_problem(tmp_path / "problem", {"baseline.py": noisy.format(0)})
    agent = command_agent(f"echo '{noisy.format(100)}' > solution.py")
    for name in ("best", "map-elites"):
        hillclimb("run", problem, *agent, "--selector", name, "--attempts", 1, "--run-dir", name)
    searched, final = export("best")[1]["val_score"], hillclimb_json("show", "best")["best_score"]
    page = visit("best", "map-elites")
    assert trace(page, "#overlay", "best")["y"][-1] == searched != final
    headings = page.locator("#overlay th").all_inner_texts()
    row = dict(zip(headings, groups(page)[0], strict=True))
    for shown, score in (
        (row["Mean best in the search"], searched),
        (row["Mean best, measured again"], final),
        (fact(page, "Score in the search").locator("strong").inner_text(), searched),
        (fact(page, "Measured again").locator("strong").inner_text(), final),
    ):
        assert float(shown) == pytest.approx(score, abs=1e-3)
    expect(figure(page, "Best, measured again")).to_contain_text(" in the search")
    expect(page.locator("#conclusion")).to_contain_text("The chart has the scores in the search")
