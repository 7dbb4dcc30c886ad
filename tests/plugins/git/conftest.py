import json
import subprocess
from contextlib import chdir
from pathlib import Path

import pytest
from click.testing import CliRunner

from hillclimb.cli import main
from support import require, write_files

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

    def hillclimb(self, *args, status=0, env=None):
        """In this process, as a new one for each of so many commands would triple the time."""
        with chdir(self.path):
            done = CliRunner().invoke(main, list(map(str, args)), env=env, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done

    def json(self, *args, **options):
        return json.loads(self.hillclimb(*args, "--json", **options).stdout)

    def scores(self, run):
        lines = self.hillclimb("export", run).stdout.splitlines()
        return [json.loads(line)["val_score"] for line in lines]

    def optimize(self, *args, agent=("--agent", "external"), **options):
        """Scored by the printed cost, unless the arguments name another benchmark."""
        scoring = [] if "--bench" in args else BY_COST
        summary = self.json(
            "optimize", *scoring, *args, *agent, "--set", "remeasure=false", **options
        )
        self.run = self.path / summary["run_dir"]
        return summary

    def refusal(self, *args, agent=("--agent", "external")):
        """The message, after checking that nothing is left behind."""
        scoring = [] if "--bench" in args else BY_COST
        before = sorted(self.path.iterdir())
        error = self.hillclimb("optimize", *scoring, *args, *agent, status=2).stderr
        assert sorted(self.path.iterdir()) == before
        return error

    def step(self):
        step = self.json("ask", self.run)
        return step | {"folder": Path(step["folder"])}

    def tell(self, step, files=None, summary=""):
        write_files(step["folder"], files or {})
        return self.json("tell", self.run, step["candidate_id"], "--summary", summary)

    def patch(self, *candidate):
        return self.hillclimb("best", self.run, *candidate, "--patch").stdout_bytes


@pytest.fixture
def make_repository(tmp_path):
    return lambda files=FILES: Repository(tmp_path / "my project", files)


@pytest.fixture
def repository(make_repository):
    return make_repository()
