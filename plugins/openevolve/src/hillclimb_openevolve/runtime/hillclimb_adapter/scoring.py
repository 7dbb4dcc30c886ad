"""From the evaluator's answers to a score, by the rules of OpenEvolve 0.4.1."""

from __future__ import annotations

from math import isnan
from typing import Any

from .evaluator import EvaluatorProcess, Failure, Raised
from .returned import Returned

DEFAULTS: dict[str, Any] = {
    "timeout": 300,
    "max_retries": 3,
    "cascade_evaluation": True,
    "cascade_thresholds": [0.5, 0.75],
    "evaluator_args": {},
    "include_artifacts": True,
    "feature_dimensions": ["complexity", "diversity"],
    "file_suffix": None,
    "score_failures": False,
}
STAGES = ("evaluate_stage1", "evaluate_stage2", "evaluate_stage3")
FAILURE_ARTIFACTS = ("error", "failure_reason", "failure_stage")
RESERVED = ("score", "feedback", "report", "instances")  # in our result file
FEEDBACK_SIZE = 3800  # characters, shared among the artifacts


def result_of(evaluator: EvaluatorProcess, params: dict[str, Any]) -> dict[str, Any]:
    try:
        returned = _evaluate(evaluator, params)
    except Failure as failure:
        if not (params["score_failures"] and evaluator.imported):
            return {"error": failure.message, "feedback": failure.trace[-FEEDBACK_SIZE:]}
        returned = Returned({}, {}, {"traceback": failure.trace}, failure.message)

    metrics, artifacts = {**returned.other_numbers, **returned.numbers}, dict(returned.artifacts)
    score, error = _fitness(returned.numbers, params["feature_dimensions"]), returned.error
    if params["score_failures"]:
        score, error = score or 0.0, ""
        artifacts.update({"error": returned.error} if returned.error else {})
    elif score is None:  # OpenEvolve would score every candidate as zero
        score = _fitness(returned.other_numbers, params["feature_dimensions"])
    if not (error or params["score_failures"]) and (score or 0) <= 0:
        error = next((artifacts[name] for name in FAILURE_ARTIFACTS if artifacts.get(name)), "")
    if not error and score is None:
        error = "The evaluator returned no numeric metric."
    if "combined_score" not in metrics and not (error or returned.error):
        artifacts["note"] = "There is no combined_score, so the score is the mean of the metrics."

    result = {
        f"evaluator_{name}" if name.lower() in RESERVED else name: float(value)
        for name, value in metrics.items()
    }
    feedback = _as_feedback(artifacts) if params["include_artifacts"] else ""
    return {**result, "feedback": feedback, **({"error": error} if error else {"score": score})}


def _evaluate(evaluator: EvaluatorProcess, params: dict[str, Any]) -> Returned:
    names = evaluator.names()
    if params["cascade_evaluation"] and STAGES[0] in names:
        return _cascade(evaluator, names, params)
    if "evaluate" not in names:
        raise Failure("The evaluator has no function evaluate(program_path). Define it.")
    # With the cascade on, OpenEvolve never retries, even if there are no stages.
    for _ in range(0 if params["cascade_evaluation"] else params["max_retries"]):
        try:
            return evaluator.call("evaluate", params["timeout"], params["evaluator_args"])
        except Raised:
            continue
    return evaluator.call("evaluate", params["timeout"], params["evaluator_args"])


def _cascade(evaluator: EvaluatorProcess, names: list[str], params: dict[str, Any]) -> Returned:
    """The stages in turn, for as long as the result so far reaches each one's threshold."""
    so_far = evaluator.call(STAGES[0], params["timeout"], {})
    for stage, threshold in zip(STAGES[1:], params["cascade_thresholds"]):  # noqa: B905 (3.9)
        if stage not in names or not _reaches(so_far.numbers, threshold):
            break
        try:
            later = evaluator.call(stage, params["timeout"], {})
        except Failure as failure:
            if not params["score_failures"]:
                raise
            passed = {f"{stage.removeprefix('evaluate_')}_passed": 0.0}
            return so_far._replace(numbers={**so_far.numbers, **passed}, error=failure.message)
        numbers = {**so_far.numbers, **later.numbers}
        numbers.pop("error", None)
        others = {**so_far.other_numbers, **later.other_numbers}
        so_far = Returned(numbers, others, {**so_far.artifacts, **later.artifacts}, later.error)
        if later.error and not params["score_failures"]:
            break
    return so_far


def _reaches(numbers: dict[str, Any], threshold: float) -> bool:
    if "combined_score" in numbers:
        return bool(numbers["combined_score"] >= threshold)
    values = [v for name, v in numbers.items() if name != "error" and not isinstance(v, bool)]
    return bool(values) and bool(sum(values) / len(values) >= threshold)


def _fitness(numbers: dict[str, Any], features: list[str]) -> float | None:
    """`combined_score`, or else the mean of the numbers that are not feature dimensions."""
    if "combined_score" in numbers:
        return float(numbers["combined_score"])
    usable = {k: v for k, v in numbers.items() if not (isinstance(v, bool) or isnan(v))}
    counted = [v for k, v in usable.items() if k not in features] or list(usable.values())
    return sum(counted) / len(counted) if counted else None


def _as_feedback(artifacts: dict[str, str]) -> str:
    """Short ones first and whole; the long ones share what is left, and keep both their ends."""
    lines, room = [], FEEDBACK_SIZE
    for number, name in enumerate(sorted(artifacts, key=lambda name: len(artifacts[name]))):
        line, half = f"{name}: {artifacts[name]}", max(40, room // (len(artifacts) - number) // 2)
        lines.append(line if len(line) <= 2 * half else f"{line[:half]} [...] {line[-half:]}")
        room -= len(lines[-1]) + 1
    return "\n".join(lines)
