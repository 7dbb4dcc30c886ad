"""The original hillclimb's problem.yaml: its old names, and the keys that mean nothing here."""

import logging
from pathlib import Path
from typing import Any

from hillclimb.errors import ConfigError
from hillclimb.settings.document import Document, canonical

# For its viewers, its tuner, its check of output formats and its bookkeeping.
_FOUND_BY_NAME = ("interface", "plot", "fingerprint", "landscape")
_UNUSED = {
    *_FOUND_BY_NAME,
    *("surface_metrics", "solution_kind", "written_by", "score_function", "time_budget_s"),
}
# A gain is told from noise by measuring again, so neither margin is needed.
_UNUSED_IN_EVALUATION = {"min_improvement", "noise_k"}

log = logging.getLogger("hillclimb")


def in_our_words(document: Document, folder: Path) -> Document:
    """The keys under their present names. One note names all that is left out."""
    keys, unused = _without(document.data, _UNUSED)
    names = {canonical(key): key for key in keys}
    if isinstance(evaluation := keys.get(names.get("evaluation", "")), dict):
        keys[names["evaluation"]], margins = _without(evaluation, _UNUSED_IN_EVALUATION)
        unused += [f"evaluation.{key}" for key in margins]
    if "problem_id" in names:  # a plot.py in anyone else's folder is no business of ours
        files = (f"{name}.py" for name in _FOUND_BY_NAME if name not in unused)
        unused += [file for file in files if (folder / file).is_file()]

    def rename(old: str, new: str, *, inverse: bool = False) -> None:
        if old not in names:
            return
        value, place = keys.pop(names[old]), document.origin((old,))
        if not isinstance(value, bool):
            raise ConfigError(f"{place}: {old} must be true or false, without quotes.")
        if keys.setdefault(names.get(new, new), value != inverse) != (value != inverse):
            raise ConfigError(f"{place}: {old} contradicts {new}. Keep only {new}.")

    rename("lower_is_better", "higher_is_better", inverse=True)
    rename("allow_network", "allow_internet_during_solution")
    if unused:
        log.warning(
            "Unused here, as only the original hillclimb needs them: %s.", ", ".join(unused)
        )
    return Document(keys, document.origins)


def _without(keys: dict[str, Any], unused: set[str]) -> tuple[dict[str, Any], list[str]]:
    kept = {key: value for key, value in keys.items() if canonical(key) not in unused}
    return kept, [canonical(key) for key in keys if key not in kept]
