import re

import yaml

from hillclimb import Search
from support import ROOT

PAGE = (ROOT / "docs" / "map-elites.md").read_text()


def example(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_the_pages_configuration_gives_the_grids_that_it_describes():
    climber = yaml.safe_load(example("yaml"))["climber"]
    search = Search(climber["selector_policy"], selector_params=climber["selector_params"])
    *grids, _ = search.panels()
    assert [(grid.columns, grid.rows) for grid in grids] == [(5, 10)] * 4


def test_the_pages_script_prints_what_the_page_says(capsys):
    exec(example("python"), {})
    assert capsys.readouterr().out == example("text")
