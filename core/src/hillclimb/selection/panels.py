"""Views that a selector adds to the page. They are data: every string is shown as text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Cell:
    x: int
    y: int
    value: float  # a score
    candidate_id: str | None = None  # opened by a click


@dataclass(frozen=True)
class Grid:
    """A heat map of scores; cells that are left out are empty."""

    title: str
    x_label: str
    y_label: str
    columns: int
    rows: int
    cells: Sequence[Cell]
    figures: Mapping[str, float] = field(default_factory=dict)  # shown beside the title
    # The values at the two ends of an axis, which its bins divide evenly. None numbers the bins.
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None


@dataclass(frozen=True)
class Bars:
    """Amounts by label, in the order given."""

    title: str
    unit: str
    values: Mapping[str, float]


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | float | None]]


Panel = Grid | Bars | Table
