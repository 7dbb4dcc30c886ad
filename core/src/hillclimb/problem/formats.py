"""Readers of other tools' problem folders and settings files."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from hillclimb import registry
from hillclimb.errors import ConfigError
from hillclimb.settings.document import Document, read_document

log = logging.getLogger("hillclimb")


class ProblemFormat:
    """The base class for the entry-point group `hillclimb.formats`."""

    marker: ClassVar[str] = ""  # for error messages, as in "OpenEvolve's evaluator.py"

    def recognizes(self, folder: Path) -> bool:
        """Whether this folder, which has no problem.yaml, is in this format."""
        raise NotImplementedError(f"{type(self).__name__} must define recognizes")

    def problem_keys(self, folder: Path, overrides: Document) -> Document:
        """What the folder's problem.yaml would say. `overrides` is then applied on top."""
        raise NotImplementedError(f"{type(self).__name__} must define problem_keys")

    def secret_files(self, folder: Path) -> list[Path]:
        """Files in the folder that no agent or candidate may read."""
        return []

    def settings(self, file: Document, path: Path, flags: Document) -> Document | None:
        """A `--config` file as hillclimb's settings, or None if it is not in this format."""
        return None

    def config_file(self, folder: Path) -> Path | None:
        """A settings file in the folder, to suggest when no `--config` is given."""
        return None


def installed_formats() -> Iterator[ProblemFormat]:
    for name in registry.installed_ids("format"):
        try:
            yield registry.load_class("format", name, ProblemFormat)()
        except ConfigError as error:  # a broken package must not harm problems of other formats
            log.warning("%s", error)


def format_of(folder: Path) -> ProblemFormat | None:
    """None for a folder with a problem.yaml, and for one that no format recognizes."""
    if not folder.is_dir() or (folder / "problem.yaml").is_file():
        return None
    return next((reader for reader in installed_formats() if reader.recognizes(folder)), None)


def settings_from(config: Path | None, flags: Document) -> Document:
    """A settings file, ours or another tool's, with the flags or keywords on top."""
    if config is None:
        return flags
    file = read_document(config)
    translations = (reader.settings(file, config, flags) for reader in installed_formats())
    return next((found for found in translations if found is not None), file) | flags
