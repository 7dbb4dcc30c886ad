"""The rule for noisy scores, on a simulated verifier. test_trust.py runs it on a real one."""

import random
from statistics import fmean

import pytest

from hillclimb import Search
from hillclimb.attempt.noise import assess, judge
from hillclimb.sdk import Measurement

SEEDS = range(200)
ATTEMPTS = 30


def simulate(seed, sign, true_scores, deviation=1.0, slips=None):
    """The best's number, its final estimate and the verifier runs that it all took."""
    rng = random.Random(seed)
    runs = []

    def measure(files, replicate):
        runs.append(replicate)
        number = int(files["n"])
        slip = 30 * deviation if slips and rng.random() < slips[number] else 0
        return Measurement(sign * (rng.gauss(true_scores[number], deviation) - slip))

    search = Search(higher_is_better=sign > 0)
    for number in range(len(true_scores)):
        runner_up = next(iter(search.journal.ranked_candidates()[1:2]), None)
        files = {"n": str(number)}
        verdict = judge(measure, files, search.best, sign, remeasure=True, runner_up=runner_up)
        search.tell(
            search.ask(),
            code={"n": str(number)},
            score=verdict.measurement.score,
            measurements=verdict.measurements,
            promote=verdict.promoted,
        )
    estimate = assess(measure, search.best.files, noisy=bool(search.best.measurements))
    return int(search.best.code), estimate, len(runs)


@pytest.mark.parametrize("sign", [1, -1])
def test_pure_noise_leaves_the_baseline_best_and_reports_its_true_score(sign):
    outcomes = [simulate(seed, sign, [0] * (ATTEMPTS + 1)) for seed in SEEDS]
    assert fmean(best == 0 for best, _, _ in outcomes) >= 0.95
    assert fmean(runs for _, _, runs in outcomes) < 3 * ATTEMPTS
    assert fmean(estimate.score for _, estimate, _ in outcomes) == pytest.approx(0, abs=0.08)
    assert fmean(e.interval[0] < 0 < e.interval[1] for _, e, _ in outcomes) >= 0.9


@pytest.mark.parametrize("sign", [1, -1])
def test_a_gain_of_four_deviations_is_promoted(sign):
    scores = [4 if number == 15 else 0 for number in range(ATTEMPTS + 1)]
    outcomes = [simulate(seed, sign, scores) for seed in SEEDS]
    assert fmean(best == 15 for best, _, _ in outcomes) >= 0.95
    assert fmean(runs for _, _, runs in outcomes) < 3 * ATTEMPTS


def test_an_exact_verifier_costs_one_more_run_for_each_new_best():
    best, estimate, runs = simulate(0, 1, [0, -1, 1e-9, 1e-9, 5, 2], deviation=0)
    assert (best, estimate.score, estimate.interval) == (4, 5, None)
    assert runs == 6 + 3 + 1  # the last is this simulation's own final one


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_the_size_of_the_scores_does_not_matter(size):
    assert simulate(0, 1, [0, 0, 8 * size, 0], deviation=size)[0] == 2


@pytest.mark.parametrize("sign", [1, -1])
def test_steady_candidates_replace_a_best_that_often_slips(sign):
    slips = [0.3] + [0] * ATTEMPTS
    outcomes = [simulate(seed, sign, [0] * len(slips), slips=slips) for seed in SEEDS[:60]]
    assert fmean(best > 0 for best, _, _ in outcomes) >= 0.8


@pytest.mark.parametrize("chance", [0.1, 0.3])
def test_equals_that_slip_as_often_seldom_do(chance):
    slips = [chance] * (ATTEMPTS + 1)
    outcomes = [simulate(seed, 1, [0] * len(slips), slips=slips) for seed in SEEDS[:100]]
    assert fmean(best == 0 for best, _, _ in outcomes) >= 0.9
