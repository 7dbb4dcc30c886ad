import json
import re
from statistics import fmean

import pytest
from click.testing import CliRunner

from hillclimb.sdk import Selection, SelectorPolicy
from hillclimb_benchmark import models, objectives
from hillclimb_benchmark.agent import simulate
from hillclimb_benchmark.command import benchmark
from hillclimb_benchmark.scaling import LANDSCAPES, Benchmark, Entrant, name
from hillclimb_benchmark.table import describe, figures
from support import ROOT, hillclimb

RIVALS = [Entrant("best"), Entrant("best", {"num_drafts": 12})]


def test_a_third_of_the_landscapes_are_set_aside_and_both_kinds_go_in_both_directions():
    assert len({name(one) for one in LANDSCAPES}) == 22
    assert sum(one.set_aside for one in LANDSCAPES) == 7
    assert len({(one.set_aside, one.higher_is_better) for one in LANDSCAPES}) == 4


@pytest.mark.parametrize("landscape", LANDSCAPES, ids=name)
def test_a_search_is_fixed_by_its_seed_and_gains_from_more_attempts(landscape):
    def reached(attempts):
        return [simulate(landscape, "best", attempts=attempts, seed=seed) for seed in range(4)]

    assert reached(5) == reached(5)
    assert len(set(reached(5))) > 1
    assert (fmean(reached(80)) > fmean(reached(5))) == landscape.higher_is_better


def test_the_agent_fails_repairs_repeats_itself_and_keeps_steps_in_flight():
    seen, in_flight = set(), set()

    class Watcher(SelectorPolicy):
        def select(self, state, *, busy=frozenset()):
            seen.update((one.operator, one.status) for one in state.journal.finished_candidates())
            in_flight.add(len(state.inflight))
            best = state.journal.best_candidate()
            return best and Selection(best.candidate_id)

    simulate(objectives.Nk, Watcher, attempts=150, seed=0, parallel=8)
    assert {("improve", "failing"), ("debug", "passing"), ("improve", "abandoned")} <= seen
    assert max(in_flight) == 7


def test_a_noisy_search_is_judged_by_its_true_score():
    class Flattered(models.Steady):
        def measure(self, genes):
            return self.score(genes) + 1e9

    assert simulate(Flattered, "best", attempts=20, seed=0) < 0


@pytest.mark.parametrize("landscape", [objectives.Tour, models.Ceilings])
def test_zero_is_the_rivals_mean_after_20_attempts_and_one_the_best_of_them_after_200(landscape):
    measured = Benchmark(4, RIVALS)
    early = [fmean(measured.scaled(landscape, rival, 20)) for rival in RIVALS]
    late = [fmean(measured.scaled(landscape, rival, 200)) for rival in RIVALS]
    assert (fmean(early), max(late)) == pytest.approx((0, 1))
    assert min(late) < 1


def test_the_table_names_the_worst_landscape_and_says_that_it_is_simulated():
    entrants = [Entrant("best", {"num_drafts": 1})]
    found = figures(Benchmark(4, RIVALS), [models.Steady, models.Ceilings], entrants)
    text = describe(found, entrants)
    row = next(line for line in text.splitlines() if line.startswith("best num_drafts=1 "))
    assert row.endswith("(ceilings)")
    assert "Simulated, with 4 seeds" in text


@pytest.fixture
def command(monkeypatch):
    """`hillclimb benchmark` on one landscape of each group."""
    monkeypatch.setattr("hillclimb_benchmark.scaling.LANDSCAPES", [models.Steady, models.DeadEnds])
    monkeypatch.setattr("hillclimb_benchmark.scaling.RIVALS", RIVALS)
    return lambda *arguments: CliRunner().invoke(benchmark, [*arguments, "--seeds", "2"]).stdout


def test_the_docs_example_prints_the_table(command):
    page = (ROOT / "docs/choosing-a-selector.md").read_text()
    (example,) = re.findall(r"^hillclimb benchmark (.*)", page, re.MULTILINE)
    assert re.search(r"^puct c=0.5 +0\.\d\d ± .*steady", command(*example.split()), re.MULTILINE)


def test_the_landscapes_that_are_set_aside_are_used_only_on_request(command):
    found = json.loads(command("adaptive", "--set-aside", "--json"))["selectors"]
    assert list(found["adaptive"]["200"]["landscapes"]) == ["dead-ends"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["adaptiv"], "Did you mean adaptive?"),
        (["puct", "--param", "epsilon=1"], "not a setting of puct"),
        ([","], "Name a selector"),
    ],
)
def test_wrong_usage_is_refused_with_its_cure(arguments, message):
    assert message in hillclimb("benchmark", *arguments, status=2).stderr
