"""The problems that ship with hillclimb, and the folder that `init` copies."""

from functools import cache
from pathlib import Path

_HERE = Path(__file__).resolve().parent
BUNDLED = _HERE / "bundled"
STARTER = _HERE / "templates" / "starter"


@cache
def bundled_problems() -> dict[str, Path]:
    return {spec.parent.name: spec.parent for spec in sorted(BUNDLED.glob("*/problem.yaml"))}
