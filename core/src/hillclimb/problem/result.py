"""The result file that a verifier writes: a number, or a JSON object with a `score`."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hillclimb.history.numbers import finite, finite_values
from hillclimb.problem.solution import read_regular_file

MAX_RESULT_MB = 4
MAX_FEEDBACK = 8000  # characters


@dataclass(frozen=True)
class Measurement:
    """One run of the verifier. It has a score or an error, never both."""

    score: float | None = None
    error: str | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    instance_scores: dict[str, float] = field(default_factory=dict)
    feedback: str = ""
    outputs: dict[str, bytes] = field(default_factory=dict)  # `output_artifacts`, by path
    seconds: float = 0.0  # of the step that `time_limit_s` bounds
    paused: bool = False  # whether the machine paused meanwhile, which spoils a timing
    advice: str = ""  # about an error, for the user and never for a model


def read_outputs(folder: Path, names: Iterable[str]) -> dict[str, bytes]:
    """The files of these names, and those in the folders of these names. No link is followed."""
    outputs = {}
    for name in names:
        path = Path(os.path.normpath(folder / name))
        path = path if folder in path.parents else folder / path.name
        if not os.path.lexists(path) or os.path.realpath(path) != str(path):
            continue
        inside = (Path(at, file) for at, _, files in os.walk(path) for file in files)
        for file in inside if path.is_dir() else [path]:
            if not file.is_symlink() and file.is_file() and os.access(file, os.R_OK):
                outputs[file.relative_to(folder).as_posix()] = file.read_bytes()
    return outputs


def read_result(path: Path, *, report: bool = True) -> Measurement:
    content = read_regular_file(path, (MAX_RESULT_MB << 20) + 1)
    if not content:
        return Measurement(error="The verifier wrote no result to the file $HILLCLIMB_RESULT.")
    if len(content) > MAX_RESULT_MB << 20:
        return Measurement(error=f"The verifier's result is over the limit of {MAX_RESULT_MB} MB.")
    text = content.decode(json.detect_encoding(content), "replace").strip()
    with suppress(ValueError):
        return _measurement({"score": float(text)})  # also `.5`, as bc prints it
    try:
        result = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        return Measurement(
            error=f"The verifier's result is neither one number nor JSON ({error}): {text[:100]!r}"
        )
    if not isinstance(result, dict):
        return _measurement({"score": result})
    return _measurement(result if report else result | {"report": None})


def _measurement(result: dict[str, Any]) -> Measurement:
    def take(name: str) -> Any:
        key = name if name in result else next((k for k in result if k.lower() == name), name)
        return result.pop(key, None)

    keys = ", ".join(list(result)[:20])
    has_score = any(key.lower() == "score" for key in result)
    reported = take("score")
    score, instances = finite(reported), take("instances")
    notes = [take(name) for name in ("feedback", "report") if finite(result.get(name)) is None]
    feedback = "\n".join(
        note if isinstance(note, str) else json.dumps(note, ensure_ascii=False)
        for note in notes
        if note
    )
    error = None
    if score is None and isinstance(own := take("error"), str) and own:
        error = own[:1000]
    elif not has_score:
        error = f"The verifier's result has no score. Name one of its keys `score`: {keys[:300]}."
    elif score is None:
        error = f"The verifier's score is {json.dumps(reported)[:100]}, not a finite number."
    return Measurement(
        score,
        error,
        finite_values(result),
        finite_values(instances if isinstance(instances, dict) else None),
        feedback[:MAX_FEEDBACK],
    )
