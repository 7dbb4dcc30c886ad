"""What counts as a score or a metric."""

from math import isfinite
from typing import Any

from hillclimb.history.files import wellformed


def finite(value: Any) -> float | None:
    """The value as a float, or None for NaN, infinity, a boolean, text and all else."""
    if type(value) is float:
        return value if isfinite(value) else None
    if type(value).__name__ in ("bool", "bool_") or isinstance(value, str | bytes):
        return None
    try:
        return float(value) if isfinite(value) else None
    except (TypeError, ValueError, OverflowError):
        return None


def finite_values(values: Any) -> dict[str, float]:
    """The entries that are finite numbers. Those of a list are named by their place."""
    if values is None:
        return {}
    entries = values.items() if hasattr(values, "items") else enumerate(values)
    return {
        wellformed(str(name)): number
        for name, value in entries
        if (number := finite(value)) is not None
    }
