"""The views that selectors add."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from hillclimb import Search
from plugins.web.browsing import MARKUP, dots, expect_open, fact, rows, spot
from support import fake_install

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


@pytest.mark.long
def test_a_selectors_views_are_data_and_its_faults_cost_only_them(tmp_path, run, visit):
    env = fake_install(tmp_path / "site", "views", VIEWS, selectors={"views": "Views"})
    run = shutil.copytree(run, tmp_path / "run")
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


def test_a_grid_has_real_values_on_its_axes_and_a_candidate_shows_its_own_cell(visit):
    params = {"feature_dimensions": ["ms", "mb"], "num_islands": 1, "num_drafts": 0}
    with Search("map-elites", selector_params=params, run_dir="run") as search:
        search.add("a", 1, metrics={"ms": 100, "mb": 7})
        search.tell(search.ask(), "b", 0.5, metrics={"ms": 200, "mb": 7})
    page = visit("run")
    ticks = ["100", "120", "140", "160", "180", "200"]
    expect(page.locator("#panels g.xtick")).to_have_text(ticks)
    expect(page.locator("#panels g.ytick")).to_have_text(["7"])
    page.mouse.click(*spot(page, "#panels", 9, 5), delay=100)
    expect(fact(page, "Its cell")).to_have_text("Island 0: ms 190 to 200, mb 7")
    expect(fact(page, "Selector's note")).to_contain_text("parent's cell [5,5]")
    expect(page.locator("#panels .annotation-text")).to_have_text("c001")
