"""Problems that packages offer by name, in the entry-point group `hillclimb.problems`."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

from hillclimb import registry
from hillclimb.errors import ConfigError

TEMPLATES = Path(__file__).resolve().parent / "templates"
STARTER = TEMPLATES / "starter"


@dataclass(frozen=True)
class InstalledProblem:
    name: str
    folder: Path
    sandbox_optional: bool  # its package vouches that `mutate` cannot make it dangerous


@cache
def installed_problem(name: str) -> InstalledProblem:
    module = registry.load("problem", name)
    places = [*getattr(module, "__path__", ()), Path(getattr(module, "__file__", "") or "").parent]
    folder = Path(places[0]).resolve()
    (claim,) = registry.find("problem", name)
    if not (hasattr(module, "__spec__") and folder.is_dir()):
        raise ConfigError(
            f"The problem {name} is not a module. Fix the entry point of {claim.distribution}."
        )
    package = import_module(module.__name__.partition(".")[0])
    return InstalledProblem(claim.id, folder, getattr(package, "sandbox_optional", False))


def installed_problems() -> list[InstalledProblem]:
    """Those that load. `hillclimb plugins` shows the errors of the others."""
    found = []
    for name in registry.installed_ids("problem"):
        with suppress(ConfigError):
            found.append(installed_problem(name))
    return found
