"""Reading what the commands print."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import chain, zip_longest
from math import isfinite

# A line that never varies, whole; or else its words, with None for each that varies.
Line = list[str | None]

_NUMBER = r"[-+]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d*)?(?:[eE][-+]?\d+)?"
# A rounded duration or rate can be equal in every run of the baseline, and a gain still changes it.
_UNIT = r"(?:[nuµμm]?s|[nuµμm]?secs?|(?:nano|micro|milli)?seconds?|min|minutes?|[kM]?Hz|fps)\b"
_RATE = r"[A-Za-z]*(?: ?/ ?| per )(?:m?s|sec|second)\b"
_LABEL = (
    r"(?:time|elapsed|took|duration|seconds|secs|latency|throughput|speed|[_(]m?s|per_sec"
    r"|\b(?:wall|(?:done|finished|completed) in))"
)
_DATE = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?)?"
_TIMING = re.compile(
    rf"(?<![\w.]){_NUMBER} ?(?:{_UNIT}|{_RATE})|\b\d{{1,2}}:\d\d:\d\d(?:\.\d+)?"
    rf"|(?<=\b)(?P<label>\w*{_LABEL}\)?[\"']?[ :=\t]+)(?!{_DATE}){_NUMBER}|\b(?P<date>{_DATE})",
    re.IGNORECASE,
)
_PART = re.compile(rf"(?:<{_DATE}>|[^\s,;:=()\[\]{{}}\"']|(?<=\d),(?=\d{{3}}\b))+|\S")
_PASSED = re.compile(r"(\d+) (?:passed|passing)|^Ran (\d+) test|failed out of (\d+)|^ok\b", re.M)
_SKIPPED = re.compile(r"^OK \(.*?skipped=(\d+)", re.M)  # unittest counts them among those that ran


def uncoloured(text: str) -> str:
    return re.sub(r"\x1b\[[\d;]*[mK]", "", text)


def metric_in(text: str, name: str) -> float | None:
    """The last `NAME: number` or `NAME=number`."""
    text = uncoloured(text)
    label = rf"(?<![\w.-]){re.escape(name)}[\"']?[ \t]*[:=][ \t]*"
    pattern = rf"{label}({_NUMBER}|[-+]?(?:nan|inf|infinity)\b)"
    found = re.findall(pattern, text) or re.findall(pattern, text, re.IGNORECASE)
    value = float(found[-1].replace(",", "")) if found else None
    return value if value is not None and isfinite(value) else None


def tests_passed(text: str) -> int | None:
    """As the common test runners count them. None if there is no output at all."""
    text = uncoloured(text)
    counts = (int("".join(groups) or 1) for groups in _PASSED.findall(text))
    return sum(counts) - sum(map(int, _SKIPPED.findall(text))) if text.strip() else None


def repeatable_part(outputs: Sequence[str]) -> tuple[list[Line], bool]:
    """What these runs of one program have in common, and whether its lines' order varies."""
    # Today's date is the same in all of them, and yet will change. Any other is a result.
    today = {str(date.today() + timedelta(days)) for days in (-1, 0, 1)}  # in any time zone
    dates = set.intersection(*({*re.findall(_DATE, output)} for output in outputs))
    runs = [_lines(output, {d for d in dates if d[:10] not in today}) for output in outputs]
    if len({len(run) for run in runs}) > 1 or _is_shuffled(runs):
        common = set(runs[0]).intersection(*runs)
        return [[line] for line in runs[0] if line in common], True
    return [_shared(versions) for versions in zip(*runs, strict=True)], False


def first_difference(output: str, expected: list[Line], order_varies: bool) -> str | None:
    known = "\n".join(filter(None, chain.from_iterable(expected)))
    lines = _lines(output, {*re.findall(f"<({_DATE})>", known)})
    if order_varies:
        present = {*lines}
        missing = next((line for line in expected if line[0] not in present), None)
        return f"The line {_quoted(missing)} is missing." if missing else None
    for number, (line, parts) in enumerate(zip_longest(lines, expected), 1):
        if line is None or parts is None or not _fits(line, parts):
            found = "missing" if line is None else _quoted([line], _common_start(line, parts))
            wanted = "none" if parts is None else _quoted(parts, _common_start(line, parts))
            return f"Line {number} is {found}, and the baseline's was {wanted}."
    return None


def _lines(output: str, kept_dates: set[str]) -> list[str]:
    def masked(match: re.Match[str]) -> str:
        kept = match["date"] if match["date"] in kept_dates else "time"
        return f"{match['label'] or ''}<{kept}>"

    return _TIMING.sub(masked, output).splitlines()


def _is_shuffled(runs: list[list[str]]) -> bool:
    """Whether a line that every run has once is not always in the same place."""
    places = [{line: place for place, line in enumerate(run)} for run in runs]
    common = set(runs[0]).intersection(*runs)
    return any(other[line] != places[0][line] for other in places[1:] for line in common)


def _shared(versions: Sequence[str]) -> Line:
    if len({*versions}) == 1:
        return [versions[0]]
    split = [_PART.findall(version) for version in versions]
    if len({len(parts) for parts in split}) > 1 or len(split[0]) < 2:
        return [None]
    return [parts[0] if len({*parts}) == 1 else None for parts in zip(*split, strict=True)]


def _fits(line: str, parts: Line) -> bool:
    found = [line] if len(parts) == 1 else _PART.findall(line)
    pairs = zip(parts, found, strict=False)
    return len(found) == len(parts) and all(part in (None, word) for part, word in pairs)


def _common_start(line: str | None, parts: Line | None) -> int:
    pairs = zip(line or "", (parts and parts[0]) or "", strict=False)
    return next((place for place, (ours, theirs) in enumerate(pairs) if ours != theirs), 0)


def _quoted(parts: Line, around: int = 0) -> str:
    text = " ".join("*" if part is None else part for part in parts)
    start = max(0, around - 100)
    return repr("..." * bool(start) + text[start : start + 200])
