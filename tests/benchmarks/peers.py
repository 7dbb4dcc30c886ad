"""The peers' side of the speed benchmark. Each function runs in a peer's own interpreter."""

import sys
import time
from itertools import islice
from pathlib import Path
from statistics import median

from workloads import DIMENSIONS, Scribe, programs, time_rounds, write_problem

DAY = 86_400


def openevolve_rounds(sizes, workload):
    """`sample_from_island` plus `add`, with its migrations."""
    from map_elites import OpenEvolve

    named = {"feature_dimensions": DIMENSIONS[workload]} if workload in DIMENSIONS else {}
    peer = OpenEvolve(**named)

    def fill(code, score, metrics):
        peer.insert(code, score, metrics, peer.count % 5)

    def play(code, score, metrics):
        peer.database.sample_from_island(peer.count % 5, num_inspirations=2)
        fill(code, score, metrics)

    return time_rounds(play, sizes, workload, fill)


# The rest is hillclimb 0.8.2, whose selectors are in the climbers `greedy` and `openevolve`.


def write_history(folder, size):
    """By its own journal: three drafts, then children of the best so far."""
    from hillclimb.harness.candidate import Candidate, Replicate, Trial
    from hillclimb.harness.journal import Journal

    journal, best = Journal(Path(folder, "journal.jsonl")), None
    for number, (code, score, _) in enumerate(islice(programs(), size)):
        home = Path(folder, f"c{number:03d}")
        home.mkdir(parents=True)
        (home / "solution.py").write_text(code)
        candidate = Candidate(
            candidate_id=home.name,
            operator="draft" if number < 3 else "improve",
            parent_id=None if number < 3 else best.candidate_id,
            candidate_dir=str(home),
        )
        journal.candidate_created(candidate)
        candidate.status = "passing"
        candidate.trials = [Trial(replicates=[Replicate(val_score=score)], is_best=True)]
        if best is None or score > best.val_score:
            candidate.is_best, best = True, candidate
        journal.candidate_result(candidate)


def decide(folder, climber, repeats):
    """Opens a history, and gives the milliseconds of CPU for a decision, as its loop makes one."""
    from hillclimb.harness.journal import Journal
    from hillclimb.modules.policies.base import BudgetView, SearchState

    import hillclimb

    journal = Journal(Path(folder, "journal.jsonl"))
    loop = hillclimb.catalog.climber(climber).build_loop()
    taken = []
    for _ in range(repeats):
        began = time.process_time()
        action = loop.propose(SearchState(journal, (), BudgetView(DAY, DAY, 300), True))
        taken.append(1000 * (time.process_time() - began))
        assert action.operator == "improve"
    return median(taken)


def attempts(count, printed_mb=0):
    """Milliseconds from one call of the agent to the next. Its learning, which calls a model, is
    off, and its solutions get this interpreter, so that it installs nothing.
    """
    from hillclimb.agents import AgentResult

    import hillclimb
    from hillclimb.api import sdk_config

    scribe, log = Scribe(), []

    class Instant:
        name = "instant"

        def invoke(self, request):
            scribe.write(request.candidate_dir)
            return AgentResult(ok=True)

    hillclimb.register_agent("instant", Instant)
    config = sdk_config(agent="instant")
    config.paths.runtime_python = Path(sys.executable)
    outcome = hillclimb.run(
        str(write_problem("problem", printed_mb).absolute()),
        climber=hillclimb.catalog.climber("greedy"),
        budget=hillclimb.Budget(wall_clock=DAY, evaluations=count),
        config=config,
        learning=False,
        log=log.append,
    )
    assert any("sandbox: on" in line for line in log), log
    assert [candidate.status for candidate in outcome.candidates] == ["passing"] * (count + 1), log
    return scribe.milliseconds()
