"""Where a benchmark spends its time."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hillclimb.sdk import Files, StoredFiles, read_regular_file

STARTUP = Path(__file__).with_name("startup")
MOST_FUNCTIONS = 18
_MAX_BYTES = 32 << 20
# After a keyword, or on a line that is not indented and is no declaration, as in C.
_DEFINITION = re.compile(
    r"(?:\b(?:def|fn|func|function|sub|proc) +(?:\([^)]*\) *)?(\w+)"
    r"|^(?:(?=[A-Za-z_])|\s+(?:public|private|protected|static) )(?:[^=;]*?\W)??"
    r"(\w+) ?\([^()]*(?:\)[^(;]*)?$)"
)


@dataclass
class Function:
    calls: int = 0
    own: float = 0.0
    cumulative: float = 0.0


@dataclass
class Profile:
    """Paths in the copy are relative to it, and all others are absolute."""

    functions: dict[tuple[str, int, str], Function] = field(default_factory=dict)
    modules: set[str] = field(default_factory=set)

    @classmethod
    def read(cls, results: Path, copy: Path) -> "Profile":
        """Adds up what each process left in `results`."""

        def named(file: str) -> str:
            path = file if file.startswith("<") else os.path.normpath(copy / file)
            return path.removeprefix(f"{copy}/")

        profile = cls(defaultdict(Function))
        for result in results.iterdir():
            with suppress(ValueError, TypeError, AttributeError):  # a candidate could write here
                functions, modules = json.loads(read_regular_file(result, _MAX_BYTES) or b"")
                profile.modules.update(map(named, modules))
                for file, line, name, calls, own, cumulative in functions:
                    function = profile.functions[named(file), int(line), str(name)]
                    function.calls += int(calls)
                    function.own += own
                    function.cumulative += cumulative
        return profile

    def table(self) -> str:
        """The hottest function first, so that a prompt shows its file first."""
        total = sum(function.own for function in self.functions.values())
        if not total or all(path.startswith(("/", "<")) for path, _, _ in self.functions):
            return ""
        heading = "Where the benchmark's time goes, by cProfile:\n  own   with callees      calls"
        return "\n".join([heading, *self._rows(total)])

    def _rows(self, total: float) -> Iterator[str]:
        by_own = sorted(self.functions.items(), key=lambda item: -item[1].own)
        ours = [item for item in by_own if not item[0][0].startswith(("/", "<"))]
        callers = sorted(ours, key=lambda item: -item[1].cumulative)
        shown = dict([*by_own[: MOST_FUNCTIONS * 2 // 3], *callers])
        for (path, line, name), function in list(shown.items())[:MOST_FUNCTIONS]:
            if function.cumulative >= total / 200:
                place = f"(library) {Path(path).stem}" if path[0] == "/" else f"{path}:{line}"
                yield (
                    f"{function.own / total:5.0%} {min(1, function.cumulative / total):14.0%} "
                    f"{function.calls:10}  {place[-120:]} {name[:60]}"
                )


def definitions_named_in(profile: str, files: Files) -> str:
    """Where the functions of another tool's profile are, so that a prompt can show them."""
    names = dict.fromkeys(re.findall(r"[A-Za-z_]\w{2,}", profile))
    places: dict[str, str] = {}
    for path, defined in StoredFiles.of(files).each(_definitions).items():
        for name in defined.keys() & names.keys():
            places.setdefault(name, f"{path}:{defined[name]} {name}")
    lines = [places[name] for name in names if name in places][:MOST_FUNCTIONS]
    return "\n".join(["Its functions:", *lines]) if lines else ""


def _definitions(text: str) -> dict[str, int]:
    """The line of each function, as far as a pattern for many languages can tell."""
    lines = ((n, line) for n, line in enumerate(text.split("\n"), 1) if "(" in line)
    found = ((n, _DEFINITION.search(line)) for n, line in lines if len(line) < 200)
    return {match[1] or match[2]: number for number, match in found if match}
