"""The rule for noisy scores, on a simulated verifier. tests/benchmarks/noise.py has more seeds."""

import logging
from statistics import fmean

import pytest

from hillclimb.sdk import Verdict, open_run
from simulated_noise import NOISES, Simulation, finish


def exact(gain, run, rng):
    return gain


def timing(share):
    """Seconds that vary by this share. A gain is the share of the time that is saved."""
    return lambda gain, run, rng: (1 - gain) * rng.lognormvariate(0, share)


def searches(noise, gains, seeds, **options):
    simulations = [Simulation(noise, seed, **options) for seed in range(seeds)]
    for simulation in simulations:
        simulation.attempt(*gains)
    return simulations


@pytest.mark.parametrize("kind", ["fine", "coarse", "count", "rising", "steps"])
def test_noise_alone_makes_no_new_best_in_under_four_runs_an_attempt(kind):
    done = searches(NOISES[kind], [0] * 101, seeds=6)
    assert [simulation.verdict().improved for simulation in done] == [False] * 6
    assert {simulation.best for simulation in done} == {0}
    assert fmean(len(simulation.runs) for simulation in done) < 400


@pytest.mark.parametrize("kind", ["fine", "coarse", "count", "rising", "waves"])
def test_a_gain_of_two_deviations_is_mostly_found_and_confirmed(kind):
    done = searches(NOISES[kind], [0, 0, 0, 0, 2], seeds=50)
    assert fmean(s.best == 4 and s.verdict().improved for s in done) >= 0.8


def test_the_interval_of_the_gain_holds_the_true_gain():
    verdicts = [s.verdict() for s in searches(NOISES["falling"], [0, 5], seeds=100)]
    assert fmean(v.gain_interval[0] < 5 < v.gain_interval[1] for v in verdicts) >= 0.9
    assert fmean(v.gain for v in verdicts) == pytest.approx(5, abs=0.15)


def test_a_fifth_off_a_very_noisy_timing_is_found():
    done = searches(timing(0.2), [0, 0.2], seeds=20, sign=-1, timing=True)
    assert fmean(simulation.verdict().improved for simulation in done) >= 0.9


@pytest.mark.parametrize("slowdown", [0.6, 1.5])
def test_scores_stay_comparable_when_the_machine_changes_between_two_processes(slowdown):
    simulation = Simulation(timing(0.01), sign=-1)
    simulation.attempt(0, 0)
    simulation.verdict()
    simulation.noise = lambda *arguments: slowdown * timing(0.01)(*arguments)
    simulation.reopen()
    equal, faster = simulation.attempt(0), simulation.attempt(0.2)
    assert (equal.promoted, faster.promoted) == (False, True)
    assert (equal.val_score, faster.val_score) == pytest.approx((1, 0.8), abs=0.04)
    verdict = simulation.verdict()
    final = (verdict.baseline.score, verdict.best.score)
    assert final == pytest.approx((slowdown, 0.8 * slowdown), rel=0.02)


def test_a_far_loser_is_measured_again_and_a_hiccup_does_not_count():
    simulation = Simulation(NOISES["fine"])
    simulation.attempt(0)
    loser = simulation.attempt(-30)
    assert [gain for gain, _ in simulation.runs].count(-30) == 2
    assert loser.val_score == pytest.approx(70, abs=4)
    hiccup = len(simulation.runs) + 1
    simulation.noise = lambda gain, run, rng: NOISES["fine"](gain, run, rng) - 50 * (run == hiccup)
    assert simulation.attempt(8).promoted


def test_a_steady_candidate_replaces_a_best_that_often_slips():
    def noise(gain, run, rng):
        return 100 + rng.gauss(0, 1) - 30 * (gain == 0 and rng.random() < 0.3)

    assert fmean(s.best > 0 for s in searches(noise, [0] + [1e-9] * 15, seeds=20)) >= 0.7


def test_equals_that_slip_alike_make_no_new_best():
    assert {s.best for s in searches(NOISES["slips"], [0] * 41, seeds=8)} == {0}


def test_an_exact_verifier_costs_one_run_an_attempt_and_one_more_for_a_new_best():
    simulation = Simulation(exact)
    simulation.attempt(0, 1e-9)
    before = len(simulation.runs)
    simulation.attempt(-1, 1e-9, 5, 2, 6)
    assert (before, len(simulation.runs) - before, simulation.best) == (10, 7, 6)
    simulation.attempt(*[0] * 93)
    assert simulation.verdict().headline == "score improved from 0 to 6, by 6 (higher is better)."
    assert len(simulation.runs) < 120


@pytest.mark.parametrize(
    ("baseline", "candidate", "is_gain"),
    [(0.6, 0.1 + 0.2 + 0.3, False), (1e9 + 0.1, 1e9 + 0.1000002, False), (1e13, 1e13 + 1, True)],
)
def test_a_difference_in_the_last_bits_is_no_gain(baseline, candidate, is_gain):
    assert Simulation(exact).attempt(baseline, candidate).promoted == is_gain


def test_a_score_that_only_looked_exact_is_found_out_on_resume():
    simulation = Simulation(lambda gain, run, rng: 50 + gain)
    simulation.attempt(0, 0)
    simulation.noise = lambda gain, run, rng: round(30 + gain + rng.gauss(0, 0.5))
    simulation.reopen()
    assert simulation.attempt(10).promoted


def test_a_command_learns_the_noise_from_the_journal_and_judges_as_a_search_would():
    search, commands = Simulation(NOISES["fine"]), Simulation(NOISES["fine"])
    for gain in [0, 0, 5, 0, 5, 9, 0, 0, 0, 0]:
        search.attempt(gain)
        commands.reopen(searching=False)
        commands.attempt(gain)
    assert commands.runs == search.runs


def test_the_best_is_never_measured_twice_with_one_replicate():
    simulation = Simulation(NOISES["fine"])
    simulation.attempt(0, *[n / 100 for n in range(1, 30)], 6, 0.5)
    simulation.verdict()
    assert len(set(simulation.runs)) == len(simulation.runs)


def test_the_final_figures_are_taken_in_turns_and_only_once(tmp_path):
    simulation = Simulation(NOISES["fine"], run_dir=tmp_path / "run")
    simulation.attempt(0, 9)
    simulation.runs.clear()
    verdict = simulation.verdict()
    simulation.reopen()
    assert simulation.verdict() == verdict == Verdict.of(open_run(tmp_path / "run").run)
    assert [gain for gain, _ in simulation.runs] == [9, 0, 0, 9] * 4
    simulation.search.close()


@pytest.mark.parametrize("noise", [NOISES["fine"], exact])
def test_a_gain_that_the_final_measurement_does_not_show_is_not_reported(noise):
    simulation = Simulation(noise)
    assert simulation.attempt(0, 9).promoted
    simulation.noise = lambda gain, run, rng: noise(0, run, rng)
    verdict = simulation.verdict()
    assert not verdict.improved
    assert not (verdict.gain and verdict.gain > 0)
    assert "improved" not in str(verdict)


def test_a_best_that_fails_its_final_run_is_no_gain():
    simulation = Simulation(exact)
    simulation.attempt(0, 9)
    simulation.noise = lambda gain, run, rng: None if gain else 0
    assert str(simulation.verdict()).startswith("c001 failed its final run: It crashed. No gain")


@pytest.mark.parametrize(
    ("scores", "marked"),
    [((0, 1, 2.5, 3, 40, 41), ("c004",)), ((0, 1, 3, 8, 20), ()), ((0, 50, 51), ())],
)
def test_a_jump_far_beyond_all_earlier_gains_is_worth_a_look(scores, marked):
    simulation = Simulation(exact)
    simulation.attempt(*scores)
    verdict = simulation.verdict()
    assert (verdict.worth_a_look, verdict.improved) == (marked, True)
    assert ("worth a look" in str(verdict)) == bool(marked)


def test_the_smallest_gain_that_can_be_detected_is_said_before_the_first_attempt(caplog):
    simulation = Simulation(NOISES["fine"])
    simulation.attempt(0)
    with caplog.at_level(logging.INFO):
        finish(simulation.comparison.prepare(searching=True))
    deviation, gain, _ = caplog.records[0].args
    assert 0.5 < deviation < 2
    assert gain == 2 * deviation


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_the_size_of_the_scores_does_not_matter(size):
    simulation = Simulation(lambda gain, run, rng: size * rng.gauss(gain, 1))
    simulation.attempt(0, 0, 8, 0)
    assert (simulation.best, simulation.verdict().improved) == (2, True)
