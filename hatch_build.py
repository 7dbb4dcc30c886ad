"""Dependencies of the root meta-package, whose members are on no index."""

import os
import subprocess
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface

MEMBERS = {
    "hillclimb-core": "core",
    "hillclimb-best": "plugins/best",
    "hillclimb-map-elites": "plugins/map-elites",
    "hillclimb-selectors": "plugins/selectors",
    "hillclimb-mutate": "plugins/mutate",
    "hillclimb-agents": "plugins/agents",
    "hillclimb-web": "plugins/web",
    "hillclimb-benchmark": "plugins/benchmark",
    "hillclimb-openevolve": "plugins/openevolve",
    "hillclimb-git": "plugins/git",
    "hillclimb-problems": "plugins/problems",
}
EXTRAS = ("dask", "mcp")


def git(root: Path, *args: str) -> str:
    return subprocess.check_output(["git", "-C", root, *args], text=True).strip()


def location(root: Path) -> str:
    """A URL prefix for the members that will outlive this build."""
    in_pip_clone = root.name.startswith("pip-req-build-") or root.parent.name.startswith(
        "pip-install-"
    )
    if not (in_pip_clone and (root / ".git").exists()):
        return f"{root.as_uri()}/"
    # pip deletes its clone but may cache our wheel, so name the commit instead.
    url = git(root, "config", "remote.origin.url")
    url = url.replace("file:///", "file://localhost/")  # pip 23 rejects an empty host
    if "://" not in url:
        return f"{root.as_uri()}/"
    return f"git+{url}@{git(root, 'rev-parse', 'HEAD')}#subdirectory="


class Members(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        def requirements(members: dict[str, str]) -> list[str]:
            if os.environ.get("HILLCLIMB_RELEASE"):
                return [f"{name}=={metadata['version']}" for name in members]
            prefix = location(Path(self.root).resolve())
            return [f"{name} @ {prefix}{path}" for name, path in members.items()]

        metadata["dependencies"] = requirements(MEMBERS)
        metadata["optional-dependencies"] = {
            name: requirements({f"hillclimb-{name}": f"plugins/{name}"}) for name in EXTRAS
        }
