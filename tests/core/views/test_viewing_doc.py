"""The examples of docs/viewing.md."""

import os
import re
import subprocess
import sys
from pathlib import Path

from hillclimb import Search
from support import ROOT

EXAMPLES = dict(re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/viewing.md").read_text(), re.S))


def test_the_commands_run_as_written(tmp_path):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(["sh", "-ec", EXAMPLES["sh"]], env=os.environ | {"PATH": path}, check=True)
    assert "def priority" in (tmp_path / "winner/solution.py").read_text()
    assert "c006" in (tmp_path / "run.csv").read_text()
    assert "6 attempts" in (tmp_path / "report.html").read_text()


def test_the_selector_adds_its_view():
    exec(EXAMPLES["python"], names := {})
    search = Search(names["Oldest"], attempts=5, selector_params={"ensemble": False})
    while step := search.ask():
        search.tell(step, step.candidate_id, 1.0)
    assert [panel.values for panel in search.panels()] == [{"c001": 2}]
