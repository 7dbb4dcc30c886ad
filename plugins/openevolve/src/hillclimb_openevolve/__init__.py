"""OpenEvolve's folders and config.yaml, in hillclimb's terms.

`folder` yields the keys of a problem.yaml, `config` yields settings, and `runtime` is the verifier.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hillclimb.sdk import Document, ProblemFormat

from .config import settings_of
from .folder import EVALUATOR, key_files, keys_of


class OpenEvolve(ProblemFormat):
    """A folder with an initial program and an evaluator.py, and its config.yaml."""

    marker = f"OpenEvolve's {EVALUATOR}"

    def recognizes(self, folder: Path) -> bool:
        return (folder / EVALUATOR).is_file()

    def problem_keys(self, folder: Path, overrides: Document) -> Document:
        return keys_of(folder)

    def secret_files(self, folder: Path) -> list[Path]:
        return key_files(folder)

    def settings(
        self, file: Document, path: Path, flags: Document, stored: Mapping[str, Any]
    ) -> Document | None:
        settings = settings_of(file, path, flags)
        return settings and settings | flags

    def config_file(self, folder: Path) -> Path | None:
        return min(folder.glob("config*.y*ml"), default=None)
