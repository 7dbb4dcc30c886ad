"""The examples of docs/viewing.md."""

import os
import subprocess
import sys
from pathlib import Path

from hillclimb import Search
from support import doc_blocks

COMMANDS, SELECTOR, READING = (block.text for block in doc_blocks("viewing.md", "sh", "python"))


def test_the_commands_run_as_written_and_python_reads_their_run(tmp_path, capsys):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(["sh", "-ec", COMMANDS], env=os.environ | {"PATH": path}, check=True)
    assert "def priority" in (tmp_path / "winner/solution.py").read_text()
    assert "c006" in (tmp_path / "run.csv").read_text()
    assert "6 attempts" in (tmp_path / "report.html").read_text()
    exec(READING, {})
    printed = capsys.readouterr().out
    assert printed.startswith("finished ") and "c006" in printed and "def priority" in printed


def test_the_selector_adds_its_view():
    exec(SELECTOR, names := {})
    search = Search(names["Oldest"], attempts=5, selector_params={"ensemble": False})
    while step := search.ask():
        search.tell(step, step.candidate_id, 1.0)
    assert [panel.values for panel in search.panels()] == [{"c001": 2}]
