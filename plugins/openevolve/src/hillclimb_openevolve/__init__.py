"""OpenEvolve's folders and config.yaml, in hillclimb's terms.

`folder` yields the keys of a problem.yaml, `config` yields settings, and `runtime` is the verifier.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hillclimb.sdk import Document, ProblemFormat, Verifier, Workspace
from hillclimb_openevolve.api_keys import key_files
from hillclimb_openevolve.config import settings_of
from hillclimb_openevolve.folder import EVALUATOR, is_theirs, keys_of, scoring_keys
from hillclimb_openevolve.verifier import CopyingVerifier


class OpenEvolve(ProblemFormat):
    """A folder with an initial program and an evaluator.py, and its config.yaml."""

    marker = f"OpenEvolve's {EVALUATOR}"
    file_keys = ("evaluator",)

    def recognizes(self, folder: Path) -> bool:
        return is_theirs(folder)

    def problem_keys(self, folder: Path, overrides: Document) -> Document:
        return keys_of(folder, overrides.data)

    def scoring_keys(self, folder: Path, overrides: Mapping[str, Any]) -> Mapping[str, Any]:
        return scoring_keys(folder, overrides)

    def secret_files(self, folder: Path) -> list[Path]:
        return key_files(folder, folder)

    def verifier(self, workspace: Workspace) -> Verifier:
        return CopyingVerifier(workspace)

    def settings(
        self, file: Document, path: Path, flags: Document, stored: Mapping[str, Any]
    ) -> Document | None:
        return settings_of(file, path, flags, stored)

    def config_file(self, folder: Path) -> Path | None:
        return min(folder.glob("config*.y*ml"), default=None)
