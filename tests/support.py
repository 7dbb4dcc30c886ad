"""What the tests share: the command line as a process, problem folders and plugin packages."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections import namedtuple
from pathlib import Path
from textwrap import dedent

import psutil
import pytest
import yaml

Block = namedtuple("Block", "language title text")

ROOT = Path(__file__).parent.parent
HILLCLIMB = [sys.executable, "-m", "hillclimb"]

# The score is the first word that the solution prints.
VERIFIER = """\
#!/bin/sh
printed=$("$HILLCLIMB_PYTHON" -S "$HILLCLIMB_SOLUTION") || exit 1
echo "$printed" > "$HILLCLIMB_RESULT"
"""
# An agent whose candidate c007 scores 7.
COUNTING_AGENT = 'echo "print(int(\\"${HILLCLIMB_CANDIDATE_ID#c}\\"))" > solution.py'


def require(program):
    """The program's path. Without it a test skips on a user's machine, and fails in CI."""
    path = shutil.which(program)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path


def hillclimb(*args, status=0, env=None, cwd=None):
    """Runs the command line and checks its exit status (None: any). `env` is added to ours."""
    done = subprocess.run(
        [*HILLCLIMB, *map(str, args)],
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
        cwd=cwd,
        stdin=subprocess.DEVNULL,
    )
    assert status in (None, done.returncode), f"{done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def hillclimb_json(*args, **options):
    return json.loads(hillclimb(*args, "--json", **options).stdout)


def verified(*args):
    """What `hillclimb verify --json` prints. It runs in this process, which is far quicker."""
    from click.testing import CliRunner

    from hillclimb.cli.problems import verify

    done = CliRunner().invoke(verify, [*map(str, args), "--json"], catch_exceptions=False)
    result = json.loads(done.stdout)
    assert done.exit_code == bool(result["error"])
    return result


def export(run_dir):
    return [json.loads(line) for line in hillclimb("export", run_dir).stdout.splitlines()]


def command_agent(command):
    return ["--agent", "command", "--set", f"agent_params.command={json.dumps(command)}"]


def write_files(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text))
        if path.read_text().startswith("#!"):
            path.chmod(0o755)
    return folder


def make_problem(folder, files=None, **keys):
    """A problem that scores what the solution prints. A key that is None is left out."""
    keys = {"metric": "value", "higher_is_better": True, "baseline": "baseline.py", **keys}
    spec = yaml.safe_dump({key: value for key, value in keys.items() if value is not None})
    defaults = {"problem.yaml": spec, "verifier.sh": VERIFIER, "baseline.py": "print(0)\n"}
    return write_files(folder, {**defaults, **(files or {})})


def fake_install(site, name, source, **entry_points):
    """Lays a package out in `site` as pip would, and returns the environment that finds it.

    Entry points are given by group, as in `selectors={"oldest": "Oldest"}`.
    """
    module = name.replace("-", "_")
    sections = [
        f"[hillclimb.{group}]\n" + "".join(f"{key} = {module}:{to}\n" for key, to in ids.items())
        for group, ids in entry_points.items()
    ]
    files = {
        f"{module}.py": source,
        f"{module}-1.0.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{module}-1.0.dist-info/entry_points.txt": "\n".join(sections),
    }
    return {"PYTHONPATH": str(write_files(site, files))}


def doc_blocks(page, *languages):
    """A page's fenced blocks, in order. `page` is under docs/; `title` is as in title="a/b.py"."""
    text = (ROOT / "docs" / page).read_text()
    found = re.findall(r'(?ms)^(`{3,})(\w*)(?: title="([^"]*)")?\n(.*?)^\1$', text)
    return [Block(*parts) for _, *parts in found if not languages or parts[0] in languages]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value
