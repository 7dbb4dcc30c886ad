"""What counts as a score or a metric."""

from collections.abc import Mapping
from math import isfinite
from typing import Any

from hillclimb.history.files import wellformed


def finite(value: Any) -> float | None:
    """The value as a float, or None for NaN, infinity, a boolean, text and all else."""
    if type(value).__name__ in ("bool", "bool_") or isinstance(value, str | bytes):
        return None
    try:
        return float(value) if isfinite(value) else None
    except (TypeError, ValueError, OverflowError):
        return None


def finite_values(values: Mapping[Any, Any] | None) -> dict[str, float]:
    """The entries that are finite numbers."""
    return {
        wellformed(str(name)): number
        for name, value in (values or {}).items()
        if (number := finite(value)) is not None
    }
