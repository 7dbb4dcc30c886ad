import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from hillclimb.cli.problems import verify as command


@pytest.fixture
def verify():
    """`hillclimb verify --json` in this process, on a solution's path or its code."""

    def run(problem, solution=None, *options):
        if isinstance(solution, str):
            Path("candidate").write_text(solution)
            solution = "candidate"
        words = [str(word) for word in (problem, solution, *options, "--json") if word]
        return json.loads(CliRunner().invoke(command, words, catch_exceptions=False).stdout)

    return run
