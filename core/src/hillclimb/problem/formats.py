"""Readers of other tools' problem folders and settings files."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from hillclimb import registry
from hillclimb.errors import ConfigError
from hillclimb.settings.document import Document, read_document
from hillclimb.settings.layers import drop_dependent_settings

if TYPE_CHECKING:
    from hillclimb.attempt.verifier import Verifier
    from hillclimb.attempt.workspace import Workspace
    from hillclimb.settings.config import Config

log = logging.getLogger("hillclimb")


class ProblemFormat:
    """The base class for the entry-point group `hillclimb.formats`.

    Wherever a method takes `overrides`, that is the user's setting `problem`.
    """

    marker: ClassVar[str] = ""  # for error messages, as in "SomeTool's task.toml"
    # Keys that the format adds to the setting `problem`, each of which names a file. A folder is
    # in this format whenever one of them is given.
    file_keys: ClassVar[tuple[str, ...]] = ()
    portable: ClassVar[bool] = True  # whether a copy of such a folder works on another machine

    def recognizes(self, folder: Path) -> bool:
        """Whether this folder, which has no problem.yaml, is in this format."""
        raise NotImplementedError(f"{type(self).__name__} must define recognizes")

    def problem_keys(self, folder: Path, overrides: Document) -> Document:
        """What the folder's problem.yaml would say. `overrides` is then applied on top."""
        raise NotImplementedError(f"{type(self).__name__} must define problem_keys")

    def scoring_keys(self, folder: Path, overrides: Mapping[str, Any]) -> Mapping[str, Any]:
        """What of `overrides` decides a score, and so cannot change when a run is resumed."""
        return overrides

    def secret_files(self, folder: Path) -> list[Path]:
        """Files in the folder that no agent or candidate may read."""
        return []

    def readable_files(self, folder: Path) -> list[Path]:
        """Files and folders elsewhere on this machine that the problem's programs need."""
        return []

    def verifier(self, workspace: "Workspace") -> "Verifier | None":
        """A subclass's instance, for a format that scores in a way of its own."""
        return None

    def refresh(self, folder: Path, config: "Config") -> None:
        """For `rescore`: brings a problem that is stored in the new run up to date."""

    def settings(
        self, file: Document, path: Path, flags: Document, stored: Mapping[str, Any]
    ) -> Document | None:
        """A `--config` file and the flags as hillclimb's settings; None for another format's file.

        Join them as `translated | flags`, which keeps track of what the flags gave. `stored` has
        the settings of the run that is being resumed, and is empty for a new run.
        """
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


def format_of(folder: Path, overrides: Mapping[str, Any]) -> ProblemFormat | None:
    """None for a folder with a problem.yaml, and for one that no format recognizes."""
    if not folder.is_dir() or (folder / "problem.yaml").is_file():
        return None
    readers = list(installed_formats())
    named = [reader for reader in readers if overrides.keys() & reader.file_keys]
    return next(iter(named or (reader for reader in readers if reader.recognizes(folder))), None)


def settings_from(
    config: Path | None, flags: Document, stored: Mapping[str, Any] | None = None
) -> Document:
    """A settings file, ours or another tool's, with the flags or keywords on top."""
    if config is None:
        return flags
    file = read_document(config, allow_repeats=True)
    drop_dependent_settings(file.data, flags.data)
    for reader in installed_formats():
        if (settings := reader.settings(file, config, flags, stored or {})) is not None:
            return settings
    read_document(config)  # for its error: a file of ours may not repeat a key
    return file | flags
