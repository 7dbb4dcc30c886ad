"""A verifier's or a caller's result, in the form that the journal stores."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from hillclimb.errors import ConfigError
from hillclimb.history.events import Outcome
from hillclimb.history.files import wellformed
from hillclimb.history.numbers import finite, finite_values


def outcome_of(
    score: object,
    error: object,
    metrics: Mapping[str, Any] | None,
    instance_scores: Mapping[str, float] | None,
    feedback: str,
    measurements: Sequence[float],
    *,
    promoted: bool,
    abandoned: bool = False,
    run_seconds: float | None = None,
) -> Outcome:
    """Without a finite score, or with an error, the candidate is failing."""
    number = None if abandoned or error else finite(score)
    status: Literal["passing", "failing", "abandoned"] = "passing"
    if abandoned:
        status, error = "abandoned", error or "The attempt was abandoned."
    elif number is None:
        status, error = "failing", error or f"The score is {score!r}, not a finite number."
    if len(measurements) and any(finite(value) is None for value in measurements):
        raise ConfigError(f"measurements must be finite numbers, not {measurements!r}.")
    return Outcome(
        status,
        number,
        finite_values(metrics),
        finite_values(instance_scores),
        wellformed(str(error) or repr(error)) if error else None,
        wellformed(str(feedback or "")),
        tuple(map(float, measurements)),
        promoted and number is not None,
        run_seconds=run_seconds,
    )
