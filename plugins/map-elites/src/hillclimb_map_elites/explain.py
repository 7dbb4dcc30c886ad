"""What the selector says: to the user, to the agent and on the page."""

from math import prod
from posixpath import splitext

from hillclimb.sdk import Cell, Grid, Panel, Table
from hillclimb_map_elites.members import Member
from hillclimb_map_elites.population import Island, Population
from hillclimb_map_elites.sampling import Draw

_HOW = {
    "exploration": "was drawn at random from island {}, to explore",
    "exploitation": "was drawn from the elite archive, on island {}",
    "weighted": "was drawn from island {}, with better scores more likely",
    "founder": "is the best candidate free to start island {}, which is empty",
}


def reason(draw: Draw) -> str:
    parent = draw.parent
    place = f"is in cell {list(parent.cell)}" if parent.cell else "has no cell"
    if parent.cell and parent.standing[0]:
        place = f"owns cell {list(parent.cell)}"
    return (
        f"{parent.candidate.candidate_id} ({parent.candidate.val_score:.10g}) "
        f"{_HOW[draw.how].format(draw.island)}; it {place}{', as a migrant' * parent.migrant}."
    )


def paragraph(
    population: Population, draw: Draw, inspirations: list[Member], higher_is_better: bool
) -> str:
    parent = draw.parent
    sentences = [
        f"This search keeps the best solution of each kind, on a grid of "
        f"{' by '.join(population.axes)}. You start from {parent.candidate.candidate_id}, on "
        f"island {draw.island}. It scores {parent.candidate.val_score:.10g} "
        f"({'higher' if higher_is_better else 'lower'} is better){_place(population, parent)}."
    ]
    for number, member in enumerate(inspirations, 1):
        candidate = member.candidate
        sentences.append(
            f"{_copy_name(number, member)} is {candidate.candidate_id}, which scores "
            f"{candidate.val_score:.10g}{_place(population, member)}."
        )
    if inspirations:
        sentences.append("Borrow any ideas that help, but do not hand one of these back unchanged.")
    sentences.append(
        "Make one purposeful change. A better score is a success, and so is a good solution of "
        "another kind, in a part of the grid that is still empty."
    )
    return " ".join(sentences)


def panels(population: Population) -> list[Panel]:
    """A table of the islands, then their grids: two dimensions at a time, if there are more."""
    names = list(population.axes)
    cells = prod(axis.bins for axis in population.axes.values())
    rows = []
    grids = []
    for number, island in enumerate(population.islands):
        gains = [rivals[-1].fitness - population.lowest_fitness for rivals in island.grid.values()]
        figures = {"coverage": len(gains) / cells, "QD score": sum(sorted(gains), 0.0)}
        migrants = sum(member.migrant for member in island.members)
        best = island.members[-1].candidate.val_score if island.members else None
        counts = (island.generation, len(island.members), migrants, len(gains))
        rows.append((number, *counts, *figures.values(), best))
        for first in range(0, len(names), 2):
            grids.append(_grid(population, island, f"Island {number}", first, figures))
    columns = ("island", "born", "members", "migrants", "cells", "coverage", "QD score", "best")
    return [*grids, Table("Islands", columns, rows)]


def _grid(
    population: Population, island: Island, title: str, x: int, figures: dict[str, float]
) -> Grid:
    """Axis x against the next one. Each square shows the best over all the other axes."""
    axes = list(population.axes.items())[x : x + 2]
    x_label, y_label, *_ = [*(name for name, _ in axes), ""]
    columns, rows, *_ = [*(axis.bins for _, axis in axes), 1]
    ranges = [(axis.low, axis.high) if axis.low <= axis.high else None for _, axis in axes]
    if len(population.axes) > 2:
        title += f": {' by '.join(name for name, _ in axes)}"
    best = {(*m.cell, 0)[x : x + 2]: m.candidate for m in island.members if m.cell}
    cells = [
        Cell(column, row, candidate.val_score or 0.0, candidate.candidate_id)
        for (column, row), candidate in sorted(best.items())
    ]
    return Grid(title, x_label, y_label, columns, rows, cells, figures, *ranges)


def _place(population: Population, member: Member) -> str:
    if not member.cell:
        return ""
    places = zip(population.axes.items(), member.values, member.cell, strict=True)
    return ", with " + " and ".join(
        [
            f"{name} {value:.6g} (bin {at} of 0-{axis.bins - 1})"
            for (name, axis), value, at in places
        ]
    )


def _copy_name(number: int, member: Member) -> str:
    """The copy of a file keeps its suffix, and that of a folder has none."""
    path = next(iter(member.candidate.files), "")
    return f"candidate_{number}{'' if '/' in path else splitext(path)[1]}"
