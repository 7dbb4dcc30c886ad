"""A folder with an initial program and an evaluator, as a problem."""

import logging
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from hillclimb.sdk import (
    ConfigError,
    Document,
    allowed_environment,
    canonical,
    has_blocks,
    one_or_many,
    read_document,
    read_start,
)
from hillclimb_openevolve.api_keys import redacted_files
from hillclimb_openevolve.runtime.hillclimb_adapter.scoring import DEFAULTS, STAGES
from hillclimb_openevolve.task import task_of

EVALUATOR = "evaluator.py"

_ADAPTER = "{package:hillclimb_openevolve}/runtime/adapter.py"
_LEFTOVER = re.compile(r"(?i)^(\.|best_program)|(\.(pyc|o|bak|orig|log)|~)$")
_NOTES = (".md", ".yaml", ".yml")  # taken for the program only when nothing else could be it
_VARIABLE = re.compile(r"""(?:environ\.get\(|environ\[|getenv\()\s*["'](\w+)["']""")
_SET_FOR_EVALUATORS = {"HOME", "TMPDIR", "PWD", "PYTHONPATH"}

log = logging.getLogger("hillclimb")


def is_theirs(folder: Path) -> bool:
    return (folder / EVALUATOR).is_file() or any(folder.glob("initial_program.*"))


def keys_of(folder: Path, overrides: Mapping[str, Any]) -> Document:
    """What the folder's problem.yaml would say."""
    given = {canonical(key): value for key, value in overrides.items()}
    evaluator = evaluator_in(folder, given)
    baseline = given.get("baseline")
    program = (
        folder / baseline if isinstance(baseline, str) else _initial_program(folder, evaluator)
    )
    params = {
        "output_artifacts": one_or_many(given.get("output_artifacts") or []),
        "readable": one_or_many(given.get("readable") or []),
        "redacted_files": redacted_files(folder, evaluator),
        "initial_digest": sha256(program.read_bytes()).hexdigest() if program.is_file() else None,
    }
    keys: dict[str, Any] = {
        "metric": "combined_score",
        "higher_is_better": True,
        "baseline": f"./{os.path.relpath(program, folder)}",
        "solution": f"solution{_suffix(folder, evaluator, program)}",
        "verifier": ["{python}", _ADAPTER, os.path.relpath(evaluator, folder)],
        "verifier_params": params,
        "output_artifacts": [],
        "ignore": ["openevolve_output/"],
    }
    if not evaluator.is_relative_to(folder):
        keys["data_dir"] = str(evaluator.parent)  # which lets the sandbox read it
    # Even when that file is not the --config, since nothing else states the task.
    for config in dict.fromkeys((folder / "config.yaml", evaluator.with_name("config.yaml"))):
        with suppress(ConfigError):
            keys["task"] = task_of(read_document(config, allow_repeats=True).data, config)
    _warn_of_withheld_variables(evaluator, one_or_many(given.get("pass_env") or []))
    return Document(keys, {(): str(folder)})


def scoring_keys(folder: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Without the settings that leave this evaluator's scores as they are."""
    keys = dict(overrides)
    params = DEFAULTS | (keys.pop("verifier_params", None) or {})
    params["cascade_thresholds"] = params["cascade_thresholds"][: len(STAGES) - 1]
    harmless = {"timeout", "max_retries", "include_artifacts"}
    evaluator = evaluator_in(folder, overrides)
    if not re.search(rf"{STAGES[0]}|import \*", read_start(evaluator)):
        harmless |= {"cascade_evaluation", "cascade_thresholds"}
    scoring = {f"verifier_params.{k}": v for k, v in params.items() if k not in harmless}
    return keys | scoring | {"evaluator": evaluator}


def evaluator_in(folder: Path, overrides: Mapping[str, Any]) -> Path:
    if named := overrides.get("evaluator"):
        path = Path(os.path.normpath(folder / Path(str(named)).expanduser()))
        if not path.is_file():
            raise ConfigError(f"problem.evaluator names {path}, which is not a file.")
        return path
    if (folder / EVALUATOR).is_file():
        return folder / EVALUATOR
    defines = re.compile(r"(?m)^(async )?def evaluate\(")
    found = [p for p in sorted(folder.glob("*eval*.py")) if defines.search(read_start(p))]
    return _the_only(found, folder, "evaluator", "evaluator")


def _initial_program(folder: Path, evaluator: Path) -> Path:
    found: list[Path] = []
    for place in dict.fromkeys((evaluator.parent, folder)):
        files = [p for p in sorted(place.iterdir()) if p.is_file() and p != evaluator]
        files = [path for path in files if not _LEFTOVER.search(path.name)]
        code = [path for path in files if path.suffix.lower() not in _NOTES]
        found = found or _likeliest(code) or _likeliest(files)
    return _the_only(found, folder, "initial program", "baseline")


def _likeliest(files: list[Path]) -> list[Path]:
    return (
        [path for path in files if path.stem.lower() == "initial_program"]
        or [path for path in files if re.match(r"(?i)init(ial)?[_.-]", path.name)]
        or [path for path in files if has_blocks({path.name: read_start(path)})]
    )


def _the_only(found: list[Path], folder: Path, what: str, key: str) -> Path:
    if len(found) == 1:
        return found[0]
    fault = f"any of {', '.join(p.name for p in found)} could be it" if found else "none was found"
    raise ConfigError(
        f"{folder} needs one {what}, but {fault}. Name it with --set problem.{key}=PATH."
    )


def _suffix(folder: Path, evaluator: Path, program: Path) -> str:
    """A program that is named without a suffix gets that of the folder's own."""
    with suppress(ConfigError):
        return program.suffix or _initial_program(folder, evaluator).suffix
    return ""


def _warn_of_withheld_variables(evaluator: Path, passed: Any) -> None:
    """The evaluator would fall back on its defaults, and give another score without a word."""
    read = set(_VARIABLE.findall(read_start(evaluator))) & os.environ.keys()
    allowed = allowed_environment(map(str, passed) if isinstance(passed, list) else ())
    if withheld := sorted(read - allowed.keys() - _SET_FOR_EVALUATORS):
        log.warning(
            "%s reads variables that the sandbox withholds. To pass them, add --set "
            "'problem.pass_env=[%s]'.",
            evaluator.name,
            ", ".join(withheld),
        )
