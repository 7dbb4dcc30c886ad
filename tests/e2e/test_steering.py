"""hint, add, prune, stop and rescore, on runs that are going, stopped and killed."""

import json
import random
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from hillclimb import Search, climb, open_run, resume
from hillclimb.sdk import ConfigError, RunClient, Selection, SelectorPolicy
from support import (
    COUNTING_AGENT,
    HILLCLIMB,
    VERIFIER,
    command_agent,
    hillclimb,
    hillclimb_json,
    make_problem,
    wait_until,
)


@pytest.fixture
def problem(tmp_path):
    return make_problem(tmp_path / "p")


def search(problem, attempts, command=COUNTING_AGENT, **keywords):
    keywords = {"selector_params": {"num_drafts": 1, "ensemble": False}, **keywords}
    params = {"command": command}
    return climb(
        problem, run_dir="run", attempts=attempts, agent="command", agent_params=params, **keywords
    )


@contextmanager
def gated_search(problem, *options):
    """A search in which the agent of c003, say, waits for the file gates/c003 or gates/all."""
    (gates := Path("gates").absolute()).mkdir()
    wait = f"until [ -e {gates}/$HILLCLIMB_CANDIDATE_ID -o -e {gates}/all ]; do sleep 0.02; done"
    agent = command_agent(f"{wait}; {COUNTING_AGENT}")
    schedule = ["--set", "climber.selector_params={num_drafts: 1, ensemble: false}"]
    command = ["run", problem, "--run-dir", "run", "--json", *agent, *schedule, *options]
    with subprocess.Popen([*HILLCLIMB, *command], stdout=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: Path("run/journal.jsonl").exists() and is_out("c001"))
            yield process
        finally:
            process.kill()


def is_out(name):
    return f'"candidate_id":"{name}"' in Path("run/journal.jsonl").read_text()


def let_through(*names):
    for name in names:
        Path("gates", name).touch()


def test_a_running_search_takes_a_hint_a_solution_and_a_stop(problem):
    Path("mine.py").write_text("print(50)\n")
    with gated_search(problem, "--attempts", "9") as process:
        hillclimb("hint", "run", "Think of primes.")
        added = hillclimb_json("add", "run", "mine.py")
        assert (added["val_score"], added["best_id"]) == (50, "c002")
        let_through("c001")
        wait_until(lambda: is_out("c003"))
        assert "too long" in hillclimb("add", "run", "x" * 300, status=2).stderr
        assert "will stop once" in hillclimb("stop", "run").stdout
        let_through("all")
        summary = json.loads(process.communicate()[0])
    assert (process.returncode, summary["stop_reason"]) == (0, "stopped")
    assert (summary["attempts"], summary["state"]) == (2, "stopped")
    run = open_run("run")
    assert run.journal.get("c003").parent_id == "c002"
    assert ["primes" in run.prompt(name) for name in ("c001", "c003")] == [False, True]
    assert "Think of primes." in hillclimb("show", "run").stdout

    RunClient("run").clear_hints()
    assert resume("run", attempts=3).stop_reason == "attempts"
    assert "primes" not in open_run("run").prompt("c004")


def test_a_prune_takes_children_that_are_in_flight_with_it(problem):
    with gated_search(problem, "--attempts", "4") as process:
        let_through("c001")
        wait_until(lambda: is_out("c002"))
        said = hillclimb("prune", "run", "c001", "--reason", "It reads the answers.").stdout
        assert "Pruned c001, c002. The best is c000" in said
        let_through("all")
        process.communicate()
    run = open_run("run")
    assert [c.candidate_id for c in run.candidates if c.pruned] == ["c001", "c002"]
    assert not any(c.promoted for c in run.candidates if c.pruned)
    assert {c.parent_id for c in run.candidates[3:]}.isdisjoint({"c001", "c002"})
    assert "It reads the answers." in run.prompt("c003")


def test_the_best_folder_follows_a_prune_and_its_undoing(problem):
    search(problem, 3)
    run, best = RunClient("run"), Path("run/best/solution.py")
    assert run.prune("c002") == ["c002", "c003"]
    assert (run.best.candidate_id, run.state) == ("c001", "finished")
    assert "001" in best.read_text()
    with pytest.raises(ConfigError, match="pruned along with"):
        run.prune("c003", undo=True)
    run.prune("2", undo=True)
    assert run.best.candidate_id == "c003"
    assert "003" in best.read_text()


def test_what_cannot_be_obeyed_is_refused_and_changes_nothing(problem):
    search(problem, 1)
    run, before = RunClient("run"), Path("run/journal.jsonl").read_bytes()
    refusals = {
        "no candidate 'c077'": lambda: run.prune("c077"),
        "is the baseline": lambda: run.prune("c000"),
        "nothing to undo": lambda: run.prune("c001", undo=True),
        "hint is empty": lambda: run.hint("  "),
        "8,000 characters": lambda: run.hint("x" * 9000),
        "has that solution already, as c000": lambda: run.add(problem / "baseline.py"),
        "nowhere.py": lambda: run.add("nowhere.py"),
    }
    for message, command in refusals.items():
        with pytest.raises(ConfigError, match=message):
            command()
    assert Path("run/journal.jsonl").read_bytes() == before
    assert not list(Path("run/inbox").iterdir())


def test_a_killed_run_can_be_steered_and_says_that_it_was_killed(problem):
    with gated_search(problem, "--attempts", "2") as process:
        assert open_run("run").state == "running"
        process.send_signal(signal.SIGKILL)
        process.wait()
    run = RunClient("run")
    run.hint("Later.")
    assert run.state == "killed"
    run.stop()
    assert run.state == "stopped"
    let_through("all")
    assert resume("run").attempts == 2
    assert "Later." in run.prompt("c001")


def test_a_kill_between_any_two_events_leaves_each_command_obeyed_exactly_once(problem):
    """A kill could leave any prefix of the journal, with the commands still in the inbox."""
    search(problem, 2)
    Path("mine.py").write_text("print(50)\n")
    run, first = RunClient("run"), len(Path("run/journal.jsonl").read_text().splitlines())
    run.hint("Once.")
    run.prune("c002", "Wrong.")
    run.add("mine.py")
    whole = resume("run", attempts=3).history
    lines = Path("run/journal.jsonl").read_text().splitlines(keepends=True)
    ids = [event["request"] for event in map(json.loads, lines) if event.get("request")]
    requests = [
        {"kind": "hint", "text": "Once."},
        {"kind": "prune", "candidate_id": "c002", "text": "Wrong."},
        {"kind": "add", "text": str(Path("mine.py").absolute())},
    ]
    for count in range(first, len(lines) + 1):
        shutil.rmtree("run")
        Path("run/inbox").mkdir(parents=True)
        Path("run/journal.jsonl").write_text("".join(lines[:count]))
        for name, request in zip(ids, requests, strict=True):
            Path(f"run/inbox/{name}.json").write_text(json.dumps(request | {"id": name}))
        history = resume("run", attempts=3).history
        assert [(c.parent_id, c.code, c.pruned) for c in history] == [
            (c.parent_id, c.code, c.pruned) for c in whole
        ], count
        assert open_run("run").summary()["hints"] == ["Once."]


def test_a_step_that_is_taken_up_again_has_no_pruned_inspiration():
    class Inspired(SelectorPolicy):
        def select(self, state, *, busy=frozenset()):
            return Selection("c000", ["c001"], "Look at c001.")

    with Search(Inspired, selector_params={"num_drafts": 0}, run_dir="run") as asker:
        asker.add("a", 1), asker.add("b", 2), asker.ask()
    RunClient("run").prune("c001")
    with Search.open("run", selector=Inspired) as asker:
        step = asker.ask()
    assert (step.candidate_id, step.inspiration_ids, step.prompt_context) == ("c002", (), "")


def test_a_search_from_python_obeys_a_stop():
    with Search(attempts=10**6, run_dir="run") as asker:
        asker.tell(asker.ask(), "a", 1)
        with subprocess.Popen([*HILLCLIMB, "stop", "run"]) as command:
            wait_until(lambda: list(Path("run").glob("inbox/*.json")))
            assert asker.ask() is None
    assert (command.returncode, open_run("run").state) == (0, "stopped")


@pytest.mark.slow
def test_hints_survive_real_kills_exactly_once(problem):
    search(problem, 1)
    chance = random.Random(0)
    for number in range(30):
        command = [*HILLCLIMB, "resume", "run", "--attempts", "100000"]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
            process.stderr.readline()
            with subprocess.Popen([*HILLCLIMB, "hint", "run", f"hint {number}"]) as sender:
                with pytest.raises(subprocess.TimeoutExpired):
                    process.wait(chance.uniform(0, 0.4))
                process.kill()
        assert sender.returncode == 0
    assert open_run("run").summary()["hints"] == [f"hint {number}" for number in range(30)]


def test_a_target_and_a_plateau_end_a_search(problem):
    result = search(problem, 9, target=2)
    assert (result.stop_reason, result.attempts, result.best_score) == ("target", 2, 2)
    worse = command_agent('echo "print(-1) # $HILLCLIMB_CANDIDATE_ID" > solution.py')
    summary = hillclimb_json("resume", "run", "--target", "null", "--plateau", 3, *worse)
    assert (summary["stop_reason"], summary["attempts"]) == ("plateau", 5)
    assert summary["state"] == "finished"
    resume("run", target=2, plateau=100)
    RunClient("run").prune("c002")
    assert open_run("run").state == "stopped"


def test_rescore_scores_the_same_candidates_anew_and_can_be_searched_on(problem):
    calls = Path("calls").absolute()
    calls.mkdir()
    command = f"touch {calls}/$HILLCLIMB_CANDIDATE_ID; {COUNTING_AGENT}"
    params = {"command": command, "writable": [str(calls)]}
    old = climb(problem, run_dir="run", attempts=4, agent="command", agent_params=params).history
    RunClient("run").prune("c002", "Wrong.")
    before = Path("run/journal.jsonl").read_bytes()
    (problem / "verifier.sh").write_text(VERIFIER.replace('"$printed"', "$((printed % 4))"))
    assert "hillclimb rescore" in hillclimb("resume", "run", status=2).stderr

    done = hillclimb("rescore", "run", "--run-dir", "new", "--parallel", 2, "--json")
    assert json.loads(done.stdout)["best_id"] == "c003"
    assert "c004" in done.stderr
    new = open_run("new").candidates
    assert [(c.candidate_id, c.parent_id, c.code) for c in new] == [
        (c.candidate_id, c.parent_id, c.code) for c in old
    ]
    assert [(c.val_score, c.pruned) for c in new] == [(n % 4, n == 2) for n in range(5)]
    assert Path("run/journal.jsonl").read_bytes() == before

    journal = Path("new/journal.jsonl")
    journal.write_text(journal.read_text().rpartition('{"event":"told","candidate_id":"c003"')[0])
    assert hillclimb_json("rescore", "run", "--run-dir", "new")["best_id"] == "c003"
    assert len(list(calls.iterdir())) == 4
    assert resume("new", attempts=5).history[-1].val_score == 1
    refusal = hillclimb("rescore", "new", "--run-dir", "run", status=2).stderr
    assert "already holds another run" in refusal
