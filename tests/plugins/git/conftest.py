import subprocess
import sys
from pathlib import Path

import pytest

from support import hillclimb, hillclimb_json, require, write_files

# The benchmark prints a figure that the library sets, so no test depends on a clock.
FILES = {
    ".gitignore": "*.log\n__pycache__/\n",
    "lib.sh": "COST=10\nanswer() { echo 42; }\n",
    "bench.sh": '. ./lib.sh\necho "cost: $COST"\n',
    "tests/check.sh": '. ./lib.sh\n[ "$(answer)" = 42 ] && echo "1 passed"\n',
}
BY_COST = ["--bench", "sh bench.sh", "--metric", "cost", "--goal", "min"]


class Repository:
    def __init__(self, path, files):
        self.path = write_files(path, files)
        self.python = sys.executable
        self.run = None
        self.git("init", "-q", "-b", "main")
        self.commit()

    def git(self, *args, stdin=None):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        done = subprocess.run(
            [require("git"), *identity, *args], cwd=self.path, input=stdin, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-q", "-m", "Work")

    def write(self, files):
        write_files(self.path, files)

    def hillclimb(self, *args, **options):
        return hillclimb(*args, cwd=self.path, **options)

    def optimize(self, *args, agent=("--agent", "external"), **options):
        """Scored by the printed cost, unless the arguments name another benchmark."""
        scoring = [] if "--bench" in args else BY_COST
        summary = hillclimb_json("optimize", *scoring, *args, *agent, cwd=self.path, **options)
        self.run = self.path / summary["run_dir"]
        return summary

    def refusal(self, *args, agent=("--agent", "external")):
        """The message, after checking that nothing is left behind."""
        scoring = [] if "--bench" in args else BY_COST
        before = sorted(self.path.iterdir())
        error = self.hillclimb("optimize", *scoring, *args, *agent, status=2).stderr
        assert "Traceback" not in error.partition("The baseline does not pass")[0]
        assert sorted(self.path.iterdir()) == before
        return error

    def step(self):
        step = hillclimb_json("ask", self.run)
        return step | {"folder": Path(step["folder"])}

    def tell(self, step, files=None, summary=""):
        write_files(step["folder"], files or {})
        return hillclimb_json("tell", self.run, step["candidate_id"], "--summary", summary)

    def patch(self, *candidate):
        command = [sys.executable, "-m", "hillclimb", "best", self.run, *candidate, "--patch"]
        return subprocess.check_output(command)


@pytest.fixture
def make_repository(tmp_path):
    return lambda files=FILES: Repository(tmp_path / "my project", files)


@pytest.fixture
def repository(make_repository):
    return make_repository()
