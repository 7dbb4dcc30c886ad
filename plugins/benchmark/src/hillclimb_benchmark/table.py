"""The benchmark's figures, as data and as text."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from hillclimb.sdk import columns, interval
from hillclimb_benchmark.landscape import Landscape
from hillclimb_benchmark.scaling import ONE_AT, ZERO_AT, Benchmark, Entrant, name

BUDGETS = (ONE_AT // 2, ONE_AT)


def figures(
    benchmark: Benchmark, landscapes: Sequence[type[Landscape]], entrants: Sequence[Entrant]
) -> dict[str, Any]:
    """Scaled scores by selector, budget and landscape: the entrants', then the rivals'."""

    def reached(entrant: Entrant, attempts: int) -> dict[str, Any]:
        by_seed = benchmark.overall(landscapes, entrant, attempts)
        each = {name(one): fmean(benchmark.scaled(one, entrant, attempts)) for one in landscapes}
        return {"mean": fmean(by_seed), "interval": interval(by_seed), "landscapes": each}

    return {
        "seeds": benchmark.seeds,
        "selectors": {
            str(entrant): {str(attempts): reached(entrant, attempts) for attempts in BUDGETS}
            for entrant in (*entrants, *benchmark.rivals)
        },
        "best_rivals": {name(one): str(benchmark.best_rival(one)) for one in landscapes},
    }


def describe(found: dict[str, Any], entrants: Sequence[Entrant]) -> str:
    selectors = found["selectors"]
    shown = [(str(entrant), str(attempts)) for entrant in entrants for attempts in BUDGETS]
    by_landscape = [["landscape", *(f"{who} at {when}" for who, when in shown), "best rival"]]
    for landscape, rival in found["best_rivals"].items():
        cells = (f"{selectors[who][when]['landscapes'][landscape]:.2f}" for who, when in shown)
        by_landscape.append([landscape, *cells, rival])
    overall = [["selector", *(f"at {when} (95%)" for when in BUDGETS), f"worst at {ONE_AT}"]]
    for who, budgets in selectors.items():
        low, worst = min((v, k) for k, v in budgets[str(ONE_AT)]["landscapes"].items())
        overall.append([who, *map(_with_interval, budgets.values()), f"{low:.2f} ({worst})"])
    method = (
        f"Simulated, with {found['seeds']} seeds. On each landscape, 0 is the rivals' mean after "
        f"{ZERO_AT} attempts\nand 1 is the best rival's after {ONE_AT}."
    )
    return "\n\n".join([columns(by_landscape), columns(overall), method])


def _with_interval(reached: dict[str, Any]) -> str:
    return f"{reached['mean']:.2f} ± {reached['interval'][1] - reached['mean']:.2f}"
