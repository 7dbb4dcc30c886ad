"""A folder that holds several runs, such as the one that `compare` makes."""

from pathlib import Path
from typing import Any

from hillclimb import registry


class RunGroup:
    """The base class for the entry-point group `hillclimb.run_groups`.

    The entry point's id is the name of the file that marks such a folder. `show`, `resume` and the
    page hand the folder to this class.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @staticmethod
    def at(folder: Path) -> "RunGroup | None":
        """The group in this folder, or None for a single run or any other folder."""
        for marker in registry.installed_ids("run_group"):
            if (folder / marker).is_file():
                return registry.load_class("run_group", marker, RunGroup)(folder)
        return None

    def runs(self) -> dict[Path, str]:
        """The folders of the runs that have begun. Those with one label differ only in seed."""
        raise NotImplementedError(f"{type(self).__name__} must define runs")

    def summary(self) -> dict[str, Any]:
        """What `show --json` prints. Its `verdict` is None until every run has finished."""
        raise NotImplementedError(f"{type(self).__name__} must define summary")

    def describe(self) -> str:
        """What `show` prints."""
        raise NotImplementedError(f"{type(self).__name__} must define describe")

    def resume(self, options: dict[str, Any]) -> None:
        """Goes on with the runs. `options` are those of the command `resume`."""
        raise NotImplementedError(f"{type(self).__name__} must define resume")
