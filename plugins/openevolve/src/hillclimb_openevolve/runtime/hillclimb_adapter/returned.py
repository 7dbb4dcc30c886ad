"""What an evaluator's function returned, in built-in types."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple


class Returned(NamedTuple):
    numbers: dict[str, Any]  # floats and booleans, from which OpenEvolve computes the score
    other_numbers: dict[str, float]  # those that it overlooks, such as numpy's float32
    artifacts: dict[str, str]
    error: str


def plain(returned: Any) -> Returned:
    metrics = returned if isinstance(returned, dict) else getattr(returned, "metrics", None)
    if not isinstance(metrics, dict):
        raise TypeError(f"it returned {repr(returned)[:80]}, not a dict or an EvaluationResult")
    metrics, artifacts = dict(metrics), dict(getattr(returned, "artifacts", None) or {})
    # Some evaluators spell an EvaluationResult as a dict.
    nested = metrics.pop("metrics") if isinstance(metrics.get("metrics"), dict) else {}
    if isinstance(metrics.get("artifacts"), dict):
        artifacts.update(metrics.pop("artifacts"))

    numbers: dict[str, Any] = {}
    others: dict[str, float] = {}
    for key, value in {**nested, **metrics}.items():
        name, number = str(key), _number(value, text_too=key == "combined_score")
        if number is None:
            if value is not None and name != "error":
                artifacts[name] = value
        elif key in metrics and isinstance(value, (int, float)):
            numbers[name] = value if isinstance(value, bool) else number
        elif key in metrics and name == "combined_score":
            numbers[name] = number
        else:
            others[name] = number
    texts = {str(name): _text(value) for name, value in artifacts.items()}
    return Returned(numbers, others, texts, _error({**nested, **metrics}.get("error")))


def _number(value: Any, *, text_too: bool) -> float | None:
    is_scalar = hasattr(value, "__float__") and not getattr(value, "shape", ())
    if text_too or (is_scalar and not isinstance(value, str)):
        with suppress(TypeError, ValueError, OverflowError):
            return float(value)
    return None


def _error(value: Any) -> str:
    """A number under `error` is an ordinary metric."""
    if type(value).__name__ in ("bool", "bool_"):
        return "The evaluator reported an error." if value else ""
    is_numeric = hasattr(value, "__float__") and not isinstance(value, str)
    return "" if is_numeric or not value else _text(value)


def _text(value: Any) -> str:
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)
