"""The verifier for an OpenEvolve evaluator: `python adapter.py EVALUATOR`.

It runs under the problem's interpreter, so it imports nothing of hillclimb. The evaluator, which
usually runs the candidate in its own process, gets a child process: however that hangs or exits,
this one is left to write the result.
"""

from __future__ import annotations

import inspect
import json
import multiprocessing
import os
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from math import isnan
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

DEFAULTS = {
    "timeout": 300,
    "cascade_evaluation": True,
    "cascade_thresholds": [0.5, 0.75],
    "evaluator_args": {},
    "include_artifacts": True,
    "feature_dimensions": ["complexity", "diversity"],
}
STAGES = ("evaluate_stage1", "evaluate_stage2", "evaluate_stage3")
FAILURE_ARTIFACTS = ("error", "failure_reason", "failure_stage")
RESERVED = ("score", "feedback", "report", "instances")  # in our result file
FEEDBACK_SIZE = 3800  # characters, shared among the artifacts


class Failure(Exception):
    """Its arguments are the error, and the traceback if there is one."""


class Evaluator:
    def __init__(self, path: Path) -> None:
        context = multiprocessing.get_context("fork")
        self._line, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(path, theirs))
        self.process.start()
        theirs.close()

    def answer(self, name: str, seconds: float | None) -> Any:
        try:
            if not self._line.poll(seconds):
                raise Failure(f"{name} ran past its time limit of {seconds:g} s.", "")
            failure, value = self._line.recv()
        except (EOFError, ConnectionError):
            self.process.join(5)
            raise Failure(f"{name} exited with status {self.process.exitcode}.", "") from None
        if failure:
            raise Failure(f"{name} raised {failure}", value)
        return value

    def call(self, name: str, seconds: float, arguments: dict[str, Any]) -> Any:
        self._line.send((name, arguments))
        return self.answer(name, seconds)


def serve(path: Path, line: Connection) -> None:
    """In the child: sends the evaluator's names, then answers each call."""
    solution = os.environ["HILLCLIMB_SOLUTION"]
    for stream in (sys.stdout, sys.stderr):  # this process is killed, and so never flushes
        stream.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    try:
        sys.path.insert(0, str(path.parent))
        module = __import__(path.stem)  # which keeps importlib out of a traceback
        line.send((None, dir(module)))
        while True:
            name, arguments = line.recv()
            returned = getattr(module, name)(solution, **arguments)
            if inspect.iscoroutine(returned):
                returned = import_module("asyncio").run(returned)
            line.send((None, plain(returned)))
    except BaseException as error:
        frames = error.__traceback__ and error.__traceback__.tb_next  # without this one
        trace = "".join(traceback.format_exception(type(error), error, frames))
        line.send((f"{type(error).__name__}: {error}", trace))


def plain(returned: Any) -> tuple[dict[str, Any], dict[str, str]]:
    """Metrics and artifacts, in built-in types. What is no number counts as an artifact."""
    metrics = getattr(returned, "metrics", returned)
    if not isinstance(metrics, dict):
        raise TypeError(f"it returned {repr(returned)[:80]}, not a dict or an EvaluationResult")
    metrics, artifacts = dict(metrics), dict(getattr(returned, "artifacts", None) or {})
    for name, into in (("metrics", metrics), ("artifacts", artifacts)):
        if isinstance(metrics.get(name), dict):
            into.update(metrics.pop(name))
    numbers: dict[str, Any] = {}
    for name, value in metrics.items():
        if type(value).__name__ in ("bool", "bool_"):
            numbers[str(name)] = bool(value)
        elif name == "combined_score" and value is None:
            numbers[name] = float("nan")
        elif name == "combined_score" or (hasattr(value, "__float__") and not is_many(value)):
            numbers[str(name)] = float(value)
        elif value is not None:
            (numbers if name == "error" else artifacts)[name] = text(value)
    return numbers, {str(name): text(value) for name, value in artifacts.items()}


def is_many(value: Any) -> bool:
    return isinstance(value, str) or bool(getattr(value, "shape", ()))


def text(value: Any) -> str:
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)


def fitness(metrics: dict[str, Any], leaving_out: list[str]) -> float | None:
    """`combined_score`, or else the mean of the numbers."""
    if "combined_score" in metrics:
        return float(metrics["combined_score"])
    numbers = {k: v for k, v in metrics.items() if isinstance(v, float) and not isnan(v)}
    counted = [v for k, v in numbers.items() if k not in leaving_out] or list(numbers.values())
    return sum(counted) / len(counted) if counted else None


def evaluate(evaluator: Evaluator, params: dict[str, Any], artifacts: dict[str, str]) -> Any:
    """The metrics of `evaluate`, or of the cascade's stages as far as each reaches its mark."""
    names = evaluator.answer("Importing the evaluator", None)
    cascade = params["cascade_evaluation"] and STAGES[0] in names
    first, arguments = (STAGES[0], {}) if cascade else ("evaluate", params["evaluator_args"])
    metrics, found = evaluator.call(first, params["timeout"], arguments)
    artifacts.update(found)
    thresholds = params["cascade_thresholds"] if cascade else []
    for stage, threshold in zip(STAGES[1:], thresholds):  # noqa: B905 (for older Pythons too)
        if stage not in names or not (fitness(metrics, ["error"]) or 0) >= threshold:
            break
        later, found = evaluator.call(stage, params["timeout"], {})
        artifacts.update(found)
        if reported_error(later):
            return later
        metrics = {k: float(v) for k, v in [*metrics.items(), *later.items()] if k != "error"}
    return metrics


def reported_error(metrics: dict[str, Any]) -> str:
    """A number under `error` is an ordinary metric."""
    error = metrics.get("error")
    if isinstance(error, str):
        return error
    return "The evaluator reported an error." if error is True else ""


def result_of(evaluator: Evaluator, params: dict[str, Any]) -> dict[str, Any]:
    artifacts: dict[str, str] = {}
    try:
        metrics = evaluate(evaluator, params, artifacts)
    except Failure as failure:
        return {"error": failure.args[0], "feedback": failure.args[1][-FEEDBACK_SIZE:]}
    score, error = fitness(metrics, params["feature_dimensions"]), reported_error(metrics)
    if not error and (score or 0) <= 0:
        error = next((artifacts[name] for name in FAILURE_ARTIFACTS if artifacts.get(name)), "")
    if not error and score is None:
        error = "The evaluator returned no numeric metric."
    result = {
        f"evaluator_{name}" if name.lower() in RESERVED else name: float(value)
        for name, value in metrics.items()
        if not isinstance(value, str)
    }
    if "combined_score" not in metrics and not error:
        artifacts["note"] = "There is no combined_score, so the score is the mean of the metrics."
    feedback = as_feedback(artifacts) if params["include_artifacts"] else ""
    return {**result, "feedback": feedback, **({"error": error} if error else {"score": score})}


def as_feedback(artifacts: dict[str, str]) -> str:
    """Short ones first and whole; the long ones share what is left, and keep both their ends."""
    lines, room = [], FEEDBACK_SIZE
    for number, name in enumerate(sorted(artifacts, key=lambda name: len(artifacts[name]))):
        line, half = f"{name}: {artifacts[name]}", max(40, room // (len(artifacts) - number) // 2)
        lines.append(line if len(line) <= 2 * half else f"{line[:half]} [...] {line[-half:]}")
        room -= len(lines[-1]) + 1
    return "\n".join(lines)


def main() -> None:
    path, result = Path(sys.argv[1]), Path(os.environ.pop("HILLCLIMB_RESULT"))
    params = {**DEFAULTS, **json.loads(os.environ.get("HILLCLIMB_VERIFIER_PARAMS", "{}"))}
    # Evaluators open their files by relative paths, and start Pythons that import the stand-in.
    for entry in path.parent.iterdir():
        if entry.name != result.name:
            with suppress(FileExistsError):
                Path(entry.name).symlink_to(entry)
    stand_in = [str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, stand_in))
    evaluator = Evaluator(path)
    try:
        outcome = result_of(evaluator, params)
    finally:
        evaluator.process.kill()
    result.write_text(json.dumps(outcome))


if __name__ == "__main__":
    main()
