from pathlib import Path

import pytest

from support import verified


@pytest.fixture
def verify():
    """Verifies a solution that is given as a path or as code; by default the baseline."""

    def run(problem, solution=None, *options):
        if isinstance(solution, str):
            Path("candidate").write_text(solution)
            solution = "candidate"
        return verified(*filter(None, (problem, solution)), *options)

    return run
