"""Prepares the evaluator's folder, has the candidate scored, and writes the result."""

from __future__ import annotations

import json
import os
import shutil
import sys
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from .evaluator import EvaluatorProcess
from .folder_copy import FolderCopy
from .scoring import DEFAULTS, result_of

START_ANYWAY = (
    "OpenEvolve would give this initial program a score and go on. To do the same, add "
    "--set problem.verifier_params.score_failures=true"
)


def main() -> None:
    result, working = Path(os.environ.pop("HILLCLIMB_RESULT")), Path.cwd()
    params = {**DEFAULTS, **json.loads(os.environ.get("HILLCLIMB_VERIFIER_PARAMS", "{}"))}
    folder, script = Path(os.environ["HILLCLIMB_DIR"]), Path(os.path.normpath(sys.argv[1]))
    solution = Path(os.environ["HILLCLIMB_SOLUTION"])
    is_initial = sha256(solution.read_bytes()).hexdigest() == params.get("initial_digest")
    suffix = params["file_suffix"] or solution.suffix or ".py"
    if suffix != solution.suffix:
        solution = Path(shutil.copy(solution, working / f"solution{suffix}"))

    copy = FolderCopy(folder, working, json.loads(os.environ.pop("HILLCLIMB_NOT_TO_COPY", "[]")))
    root = _populate(copy, folder, script, params)
    # So the evaluator finds a package of the user's that was installed where OpenEvolve ran.
    sys.path += [str(folder / Path(name).expanduser()) for name in params.get("readable", ())]
    evaluator = EvaluatorProcess(copy, root, copy.path_of(script), solution)
    try:
        outcome = result_of(evaluator, params)
    finally:
        evaluator.stop()

    for name in params.get("output_artifacts", ()):
        _keep_output(root / name, working / name, working)
    for key in ("feedback",) if "score" in outcome else ("feedback", "error"):
        outcome[key] = outcome[key].replace(f"{root}/", "problem/")
    if (
        "score" not in outcome
        and is_initial
        and evaluator.imported
        and not params["score_failures"]
    ):
        outcome["feedback"] = f"{outcome['feedback']}\n{START_ANYWAY}".strip()
    result.unlink(missing_ok=True)  # the candidate may have left a link there
    result.write_text(json.dumps(outcome))


def _keep_output(written: Path, target: Path, working: Path) -> None:
    """Moves it to where hillclimb collects it, unless a link leads to the user's own file."""
    if all(path.resolve().is_relative_to(working) for path in (written, target)):
        with suppress(OSError):
            target.parent.mkdir(parents=True, exist_ok=True)
            written.replace(target)


def _populate(copy: FolderCopy, folder: Path, script: Path, params: dict[str, Any]) -> Path:
    """Returns the copy of the problem's folder, in which the evaluator runs."""
    data = Path("data").resolve()
    for original in dict.fromkeys((script.parent, folder)):
        copy.add_folder(original)
    copy.add_link(data)
    for name, text in params.get("redacted_files", {}).items():
        copy.add_file(Path(os.path.normpath(folder / name)), text)
    root = copy.path_of(folder)
    # Prompts say that these two links are there. An evaluator may want to make `data` itself.
    for name, target in {"problem": folder, **({} if data == folder else {"data": data})}.items():
        with suppress(FileExistsError):
            (root / name).symlink_to(target)
    return root
