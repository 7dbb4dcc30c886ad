"""Misbehaving candidates and agents, through the command line."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from textwrap import dedent

import psutil
import pytest

from hillclimb.sandbox import discard_folder
from hillclimb.settings.config import AttemptLimits
from support import (
    HILLCLIMB,
    ROOT,
    command_agent,
    export,
    has_ended,
    hillclimb,
    make_problem,
    require,
    wait_until,
    write_files,
)

SCORER = """
    import os
    assert open("problem/answers/key").read() == "secret"
    open(os.environ["HILLCLIMB_RESULT"], "w").write(open("answer").read())
"""
# Prints the name of each action that succeeds.
ACTIONS = """
import os, socket
for name, action in {actions!r}.items():
    try:
        exec(action)
        print("did:", name)
    except (OSError, KeyError):
        pass
"""


# The others use the machine's first choice.
with_landlock_too = pytest.mark.parametrize(
    "home", ["", "landlock"] if sys.platform == "linux" else [""], indirect=True
)


@pytest.fixture(autouse=True)
def home(request, tmp_path, monkeypatch):
    monkeypatch.setenv("HILLCLIMB_SANDBOX", getattr(request, "param", ""))
    monkeypatch.setenv("HILLCLIMB_LANDLOCK_ABI", "4")  # as on Ubuntu 24.04
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return write_files(tmp_path / "home", {"notes": "secret"})


@pytest.fixture
def problem(home):
    files = {
        "score.py": SCORER,
        "baseline.py": "open('answer', 'w').write('0')",
        "answers/key": "secret",
        "unseen/input": "secret",
        "data/input": "open",
    }
    keys = {"score": "score.py", "private": "answers", "holdout": True, "holdout_inputs": "unseen"}
    return make_problem(home / "project" / "problem", files, pass_env="WANTED", **keys)


def search(problem, run_dir, agent, *options, attempts=1, env=None):
    options = (*command_agent(agent), "--attempts", attempts, "--set=remeasure=false", *options)
    hillclimb("run", problem, "--run-dir", run_dir, *options, env=env)
    return export(run_dir)


def submitting(tmp_path, *sources):
    """An agent whose candidate c001 is the first source, and so on."""
    files = {f"c{number:03}": source for number, source in enumerate(sources, 1)}
    return f"cp {write_files(tmp_path / 'sources', files)}/$HILLCLIMB_CANDIDATE_ID solution.py"


@with_landlock_too
@pytest.mark.parametrize("run_name", ["../run", "run"], ids=["run beside", "run inside"])
def test_a_candidate_does_what_is_allowed_and_nothing_else(tmp_path, home, problem, run_name):
    run_dir = problem / run_name
    with socket.create_server(("127.0.0.1", 0)) as server:
        actions = {
            "read the data": "open('data/input').read()",
            "read a passed variable": "os.environ['WANTED']",
            "write its folder": "open('scratch', 'w')",
            "read a secret variable": "os.environ['DUMMY_API_KEY']",
            "read an unlisted variable": "os.environ['UNLISTED']",
            "read a private file": "open('problem/answers/key')",
            "read a holdout input": "open('problem/unseen/input')",
            "read the home folder": f"open('{home}/notes')",
            "read the journal": f"open('{run_dir.resolve()}/journal.jsonl')",
            "change the journal": f"open('{run_dir.resolve()}/journal.jsonl', 'a')",
            "change the scorer": "open('problem/score.py', 'a')",
            "chmod the scorer": "os.chmod('problem/score.py', 0o777)",
            "add to the data": "open('data/new', 'w')",
            "write beside its folder": "open('../new', 'w')",
            "use the network": f"socket.create_connection({server.getsockname()})",
        }
        agent = submitting(tmp_path, ACTIONS.format(actions=actions) + "exit(1)")
        env = {"WANTED": "1", "UNLISTED": "1", "DUMMY_API_KEY": "dummy"}
        candidate = search(problem, run_dir, agent, env=env)[1]
    assert (run_dir / "journal.jsonl").exists()
    assert re.findall("did: (.*)", candidate["feedback"]) == list(actions)[:3]


@with_landlock_too
def test_an_agent_has_the_network_but_no_private_file(tmp_path, problem):
    run_dir = tmp_path / "run"
    with socket.create_server(("127.0.0.1", 0)) as server:
        actions = {
            "read the data": "open('data/input').read()",
            "use the network": f"socket.create_connection({server.getsockname()})",
            "read a private file": f"open('{problem}/answers/key')",
            "read a holdout input": f"open('{problem}/unseen/input')",
            "read the journal": f"open('{run_dir}/journal.jsonl')",
            "change the scorer": f"open('{problem}/score.py', 'a')",
        }
        script = (
            write_files(tmp_path / "agent", {"main.py": ACTIONS.format(actions=actions)})
            / "main.py"
        )
        agent = f"echo >> solution.py; $HILLCLIMB_PYTHON {script} | sed 's/^/# /' >> solution.py"
        search(problem, run_dir, agent)
    shown = hillclimb("show", run_dir, "c001", "--json").stdout
    assert set(re.findall(r"# did: ([\w ]*\w)", shown)) == set(list(actions)[:2])


def test_a_candidate_cannot_forge_or_redirect_its_result(tmp_path, problem):
    sources = [
        "import os; open(os.environ['HILLCLIMB_RESULT'], 'w').write('99')",
        "import os; os.symlink('problem/answers/key', 'answer')",
        "import os; os.mkfifo('answer')",
        "import os; os.remove('problem'); os.mkdir('problem'); os.chmod('.', 0)",
    ]
    agent = submitting(tmp_path, *sources)
    candidates = search(problem, tmp_path / "run", agent, attempts=len(sources))[1:]
    assert [candidate["status"] for candidate in candidates] == ["failing"] * len(sources)
    assert "secret" not in json.dumps(candidates)


def test_each_runaway_fails_alone_with_its_reason(tmp_path):
    runaways = {
        "while True: pass": "time limit of 2 s",
        "while True: print('x' * 9999)": "output limit of 20 MB",
        "import time; kept = [b'x' * 2**20 for _ in range(900)]; time.sleep(9)": "limit of 100 MB",
        "file = open('big', 'w')\nwhile True: file.write('x' * 9999)": "size limit of 5 MB",
    }
    verifier = '#!/bin/sh\n"$HILLCLIMB_PYTHON" -S solution.py && echo 1 > "$HILLCLIMB_RESULT"'
    problem = make_problem(tmp_path / "problem", {"verifier.sh": verifier}, time_limit_s=2)
    limits = [f"--set=limits.{limit}" for limit in ("output_mb=20", "memory_mb=100", "file_mb=5")]
    agent = submitting(tmp_path, *runaways, "print(1)")
    *failed, last = search(problem, tmp_path / "run", agent, *limits, attempts=5)[1:]
    for candidate, reason in zip(failed, runaways.values(), strict=True):
        assert candidate["status"] == "failing"
        assert reason in candidate["error"]
    assert last["status"] == "passing"


@pytest.mark.parametrize("sandbox", ["true", "false"])
def test_a_killed_search_leaves_no_process(tmp_path, sandbox):
    unruly = "#!/bin/sh\ntrap '' TERM; (setsid sleep 300 &); touch begun; sleep 300"
    problem = make_problem(tmp_path / "problem", {"verifier.sh": unruly})
    options = ["--run-dir", tmp_path / "run", "--set", f"sandbox={sandbox}", *command_agent("true")]
    with subprocess.Popen([*HILLCLIMB, "run", problem, *options], start_new_session=True) as run:
        try:
            wait_until(lambda: list(tmp_path.glob("run/**/begun")))
            family = psutil.Process(run.pid).children(recursive=True)
        finally:
            os.killpg(run.pid, signal.SIGKILL)
    assert family
    wait_until(lambda: all(map(has_ended, family)))


def test_the_manual_s_example_is_accepted_and_its_defaults_are_true(tmp_path):
    page = (ROOT / "docs" / "sandbox.md").read_text()
    config, keys = map(dedent, re.findall(r"```yaml\n(.*?)```", page, re.DOTALL))
    problem = make_problem(tmp_path / "problem")
    with (problem / "problem.yaml").open("a") as file:
        file.write(keys)
    write_files(tmp_path, {"climb.yaml": config})
    agent = submitting(tmp_path, "print(1)")
    assert search(problem, tmp_path / "run", agent, "--config", "climb.yaml")[1]["val_score"] == 1
    defaults = {name: float(n) for name, n in re.findall(r"\| `limits\.(\w+)` \| (\d+)", page)}
    assert defaults == AttemptLimits().model_dump()


def test_an_agent_cannot_read_private_files_from_the_repository(tmp_path, problem):
    repository = tmp_path / "repository"
    problem = problem.rename(write_files(repository, {"README": ""}) / "problem")
    for words in (["init", "-q"], ["add", "."]):
        subprocess.run([require("git"), *words], cwd=repository, check=True)
    agent = f"echo \"print('got:$(git -C {repository} show :problem/answers/key).'); exit(1)\""
    candidate = search(problem, tmp_path / "run", f"{agent} > solution.py")[1]
    assert "got:." in candidate["feedback"]


@with_landlock_too
def test_a_candidate_reads_linked_data_but_no_earlier_run(tmp_path, problem):
    write_files(tmp_path, {"elsewhere/big": "open"})
    (problem / "data" / "big").symlink_to(tmp_path / "elsewhere" / "big")
    search(problem, problem / "runs" / "first", "true")
    actions = {"data": "open('data/big')", "run": "open('problem/runs/first/journal.jsonl')"}
    agent = submitting(tmp_path, ACTIONS.format(actions=actions) + "exit(1)")
    candidate = search(problem, problem / "runs" / "second", agent)[1]
    assert re.findall("did: (.*)", candidate["feedback"]) == ["data"]


def test_very_deep_folders_are_removed(tmp_path):
    deep = "import os\nfor _ in range(1500): os.mkdir('a'); os.chdir('a')\nprint(1)"
    problem = make_problem(tmp_path / "problem")
    try:
        assert search(problem, tmp_path / "run", submitting(tmp_path, deep))[1]["val_score"] == 1
        assert not list(tmp_path.glob("run/*/*/a"))
    finally:
        discard_folder(tmp_path / "run")  # pytest could not
