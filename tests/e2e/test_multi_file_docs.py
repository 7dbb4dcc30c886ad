"""The examples on the pages about problem folders and clusters."""

import re
import shlex

import pytest

from support import ROOT, hillclimb, require, write_files


@pytest.mark.parametrize("name", ["problems.md", "tutorial.md", "from-openevolve.md", "dask.md"])
@pytest.mark.long
def test_each_command_prints_what_the_page_says(name, tmp_path):
    require("cc")
    page = (ROOT / "docs" / name).read_text()
    write_files(tmp_path, dict(re.findall(r'```\w+ title="(.*?)"\n(.*?)```', page, re.DOTALL)))
    sessions = "".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL))
    commands = re.findall(r"\$ hillclimb (.*)\n([^$]*)", sessions)
    assert commands
    for command, printed in commands:
        assert hillclimb(*shlex.split(command)).stdout.startswith(printed)
