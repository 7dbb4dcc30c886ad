"""Our side of the speed benchmark. Each function runs in a new process, in an empty folder."""

import os
import sys
from itertools import islice
from pathlib import Path

from workloads import DIMENSIONS, Scribe, programs, time_rounds, write_problem

import hillclimb
from hillclimb.sdk import Agent, Selection, SelectorPolicy
from hillclimb.views.cache import save_overview

ENDLESS = 10**7


class Oldest(SelectorPolicy):
    """Build on the oldest scored candidate."""

    def select(self, state, *, busy=frozenset()):
        scored = state.journal.scored_candidates()
        return Selection(scored[0].candidate_id, prompt_context="Oldest first.") if scored else None


class Instant(Agent):
    scribe = None

    def write(self, attempt):
        self.scribe.write(
            attempt.folder / "src" if attempt.problem.solution_is_folder else attempt.folder
        )


def rounds(selector, sizes, workload, run_dir=None):
    """`ask` plus `tell`."""
    params = {}
    if selector == "map-elites" and workload in DIMENSIONS:
        params["feature_dimensions"] = DIMENSIONS[workload]
    kind = Oldest if selector == "Oldest" else selector
    with hillclimb.Search(kind, attempts=20) as warm_up:  # or imports would flatter the later sizes
        while step := warm_up.ask():
            warm_up.tell(step, step.candidate_id, 0.0)
    with hillclimb.Search(kind, selector_params=params, attempts=ENDLESS, run_dir=run_dir) as run:

        def play(code, score, metrics):
            run.tell(run.ask(), code, score, metrics=metrics)

        return time_rounds(play, sizes, workload)


def reopen(run_dir):
    with hillclimb.Search.open(run_dir, attempts=ENDLESS) as search:
        assert search.ask().operator in ("improve", "debug")


def attempts(count, printed_mb=0, copies=1, other_files=0):
    """Milliseconds from one call of the agent to the next, under the default settings."""
    package = Path("packages", "instant-1.dist-info")
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: instant\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[hillclimb.agents]\ninstant = ours:Instant\n")
    sys.path.append(str(package.parent.absolute()))
    Instant.scribe = Scribe(copies)
    problem = write_problem("problem", printed_mb, other_files)
    result = hillclimb.climb(problem, agent="instant", attempts=count, run_dir="run")
    assert [candidate.status for candidate in result.history] == ["passing"] * (count + 1)
    return Instant.scribe.milliseconds()


def simulate(run_dir, size):
    """The page benchmark's run, under the first line of a real one, so that it can be resumed."""
    import page

    run_dir = Path(run_dir)
    problem = write_problem(f"{run_dir}-problem")
    agent = {"agent": "command", "agent_params": {"command": "echo '# 1' > solution.py"}}
    real = hillclimb.climb(problem, **agent, attempts=1, run_dir=f"{run_dir}-real").run_dir
    os.fsync = lambda descriptor: None  # making the input is not what is measured
    page.simulate(run_dir, size)
    journal = run_dir / "journal.jsonl"
    header = (real / journal.name).read_bytes().partition(b"\n")[0]
    journal.write_bytes(header + b"\n" + journal.read_bytes().partition(b"\n")[2])
    save_overview(hillclimb.open_run(run_dir).run, run_dir)  # as a search does when it ends


def outside_run(run_dir, size):
    """A run that waits for an outside agent, after `size` attempts that took no time."""
    problem = write_problem(f"{run_dir}-problem")
    hillclimb.climb(problem, agent="external", attempts=ENDLESS, run_dir=run_dir)
    os.fsync = lambda descriptor: None
    with hillclimb.Search.open(run_dir) as search:
        for code, score, _ in islice(programs(), size):
            search.tell(search.ask(), code, score / 4)
    hillclimb.resume(run_dir)


def respond(file):
    import page

    return page.respond(Path(file))
