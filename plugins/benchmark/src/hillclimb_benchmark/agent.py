"""One search with a simulated agent."""

from collections.abc import Mapping
from random import Random
from typing import Any

from hillclimb.sdk import Search, SelectorPolicy, Step
from hillclimb_benchmark.landscape import Genes, Landscape


def simulate(
    kind: type[Landscape],
    selector: str | type[SelectorPolicy],
    *,
    attempts: int,
    seed: int,
    parallel: int = 1,
    selector_params: Mapping[str, Any] | None = None,
) -> float:
    """The true score of the candidate that the search ends with; its first draft's if none."""
    landscape = kind(Random(f"{kind.__name__} {seed}"))
    search = Search(
        selector,
        selector_params=selector_params,
        higher_is_better=kind.higher_is_better,
        attempts=attempts,
        seed=seed,
    )
    agent = SimulatedAgent(landscape, search, Random(f"{kind.__name__} drafts {seed}"))
    in_flight: list[Step] = []
    while True:
        while len(in_flight) < parallel and (step := search.ask()):
            in_flight.append(step)
        if not in_flight:
            break
        agent.work(in_flight.pop(landscape.rng.randrange(len(in_flight))))
    best = (
        agent.genes[search.best.candidate_id] if search.best else next(iter(agent.genes.values()))
    )
    return landscape.score(best)


class SimulatedAgent:
    """Carries out steps on a landscape, and abandons repeated code as the runner does."""

    def __init__(self, landscape: Landscape, search: Search, drafts: Random) -> None:
        self.genes: dict[str, Genes] = {}
        self._landscape = landscape
        self._search = search
        self._drafts = drafts
        self._scored: set[Genes] = set()
        if landscape.has_baseline:
            genes = landscape.baseline(drafts)
            self.genes[search.add(_code(genes), landscape.measure(genes)).candidate_id] = genes

    def work(self, step: Step) -> None:
        genes, works = self._write(step)
        self.genes[step.candidate_id] = genes
        if not works:
            self._search.tell(step, f"{_code(genes)}# {step.candidate_id}", error="It crashed.")
        elif genes in self._scored:
            self._search.tell(step, _code(genes), abandoned=True)
        else:
            self._scored.add(genes)
            score, instances = self._landscape.measure(genes), self._landscape.instances(genes)
            self._search.tell(step, _code(genes), score, instance_scores=instances)

    def _write(self, step: Step) -> tuple[Genes, bool]:
        landscape = self._landscape
        if step.parent_id is None:
            genes = landscape.draft(self._drafts)
        elif step.operator == "debug":
            repaired = landscape.repair(self.genes[step.parent_id])
            return repaired or self.genes[step.parent_id], repaired is not None
        else:
            inspirations = [self.genes[name] for name in step.inspiration_ids]
            genes = landscape.improve(self.genes[step.parent_id], inspirations)
        return genes, not landscape.fails(genes)


def _code(genes: Genes) -> str:
    """Similar genes make similar text, for selectors that look at the code."""
    return f"genes = {genes}\n"
