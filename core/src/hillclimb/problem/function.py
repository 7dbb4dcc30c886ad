"""A Python scoring function as a problem folder, so that it is sandboxed and resumes like any."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import cloudpickle
import yaml

from hillclimb.errors import ConfigError
from hillclimb.history.files import write_files
from hillclimb.history.layout import JOURNAL, RunFolder
from hillclimb.problem.folder import Problem, load_problem
from hillclimb.problem.installed import TEMPLATES
from hillclimb.redaction import Redactor


@contextmanager
def function_problem(
    function: Callable[[str], object], baseline: str | None, keys: Mapping[str, Any], run_dir: Path
) -> Iterator[Problem]:
    """Writes the problem into a new run folder, and takes it back if no run comes of it."""
    if run_dir.exists() and any(run_dir.iterdir()):
        raise ConfigError(
            f"{run_dir} is not empty. Choose another run_dir, or go on with hillclimb.resume."
        )
    if not isinstance(baseline, str | None):
        raise ConfigError("baseline is the code to start from, as a text.")
    spec = {"metric": "score", "higher_is_better": True, "verifier": "call.py", **keys}
    for key in spec.keys() & {"data_dir", "requirements"}:
        spec[key] = Path(str(spec[key])).resolve()
    texts = {f"{key}.md": str(spec.pop(key)) for key in ("description", "contract") if key in spec}
    if baseline is not None:
        spec["baseline"] = name = "baseline" + Path(str(spec.get("solution", "a.py"))).suffix
        texts[name] = baseline
    spec.setdefault("problem_id", getattr(function, "__name__", "function"))
    texts["problem.yaml"] = yaml.safe_dump(json.loads(json.dumps(spec, default=_plain)))
    pickled = _pickled(function)
    folder = RunFolder(run_dir).problem
    try:
        write_files(folder, texts)
        shutil.copyfile(TEMPLATES / "call.py", folder / "call.py")
        (folder / "function.pickle").write_bytes(pickled)
        yield load_problem(folder)
    finally:
        if not (run_dir / JOURNAL).exists():
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):
                run_dir.rmdir()


def _plain(value: object) -> object:
    return value.total_seconds() if isinstance(value, timedelta) else str(value)


def _pickled(function: Callable[[str], object]) -> bytes:
    """With the user's own modules inside, since the sandbox cannot import those."""
    home = getattr(sys.modules.get(getattr(function, "__module__", "")), "__file__", None)
    roots = [Path.cwd(), *([Path(home).parent] if home else [])]
    own = [
        module
        for name, module in list(sys.modules.items())
        if (file := getattr(module, "__dict__", {}).get("__file__"))
        and name == module.__name__
        and not name.startswith("hillclimb")
        and not file.startswith((sys.prefix, sys.base_prefix))
        and "-packages" not in file
        and any(map(Path(file).is_relative_to, roots))
    ]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        pickled: bytes = cloudpickle.dumps(function)
    except Exception as error:
        raise ConfigError(
            f"The scoring function cannot be sent to the sandbox ({error}). "
            f"Open files and connections inside it, not around it."
        ) from None
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)
    text = pickled.decode("latin-1")
    if Redactor()(text) != text:
        raise ConfigError(
            "The scoring function holds a secret from the environment, and a run stores it. "
            "Read the variable inside the function, and name it in pass_env."
        )
    return pickled
