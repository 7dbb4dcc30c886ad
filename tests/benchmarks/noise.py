"""How often the rule for noisy scores is right, on a simulated verifier. Prints a table."""

import runpy
from pathlib import Path
from statistics import fmean

test = runpy.run_path(str(Path(__file__).parents[1] / "core/attempt/test_noise.py"))
ATTEMPTS, SEEDS = test["ATTEMPTS"], range(1000)

print("| true gain of one attempt | the right candidate ends as best | verifier runs |")
print("|---|---|---|")
for gain in (0, 1, 2, 3, 4):
    lucky = ATTEMPTS // 2 if gain else 0
    scores = [gain if number == lucky else 0 for number in range(ATTEMPTS + 1)]
    outcomes = [test["simulate"](seed, 1, scores) for seed in SEEDS]
    right = fmean(best == lucky for best, _, _ in outcomes)
    # The harness also measures the baseline afresh, when it is not the best.
    runs = fmean(runs + 8 * (best != 0) for best, _, runs in outcomes)
    print(f"| {gain} standard deviations | {right:.1%} | {runs:.0f} |")

print("\n| slips of the baseline | of the attempts | the baseline stays | verifier runs |")
print("|---|---|---|---|")
for first, others in ((0.05, 0.05), (0.2, 0.2), (0.2, 0), (0.3, 0)):
    slips = [first] + [others] * ATTEMPTS
    outcomes = [test["simulate"](seed, 1, [0] * len(slips), slips=slips) for seed in SEEDS[:300]]
    stays = fmean(best == 0 for best, _, _ in outcomes)
    runs = fmean(runs + 8 * (best != 0) for best, _, runs in outcomes)
    print(f"| {first:.0%} | {others:.0%} | {stays:.1%} | {runs:.0f} |")
