"""The problems that ship with hillclimb, and the folder that `init` copies."""

from functools import cache
from pathlib import Path

_HERE = Path(__file__).resolve().parent
BUNDLED = _HERE / "bundled"
TEMPLATES = _HERE / "templates"
STARTER = TEMPLATES / "starter"


@cache
def bundled_problems() -> dict[str, Path]:
    return {spec.parent.name: spec.parent for spec in sorted(BUNDLED.glob("*/problem.yaml"))}
