"""What an attempt changed, in a few whole lines. The work follows the edit, not the solution."""

from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice, starmap, takewhile
from operator import eq

from hillclimb.history.files import Files, changed_paths

MOST_FILES = 10
MOST_LINES = 300  # of each file that are compared, since difflib is quadratic
REWRITE_LINES = 60
LINE_SIZE = 200
_MOST_CHARACTERS = 60_000
_CHUNK = 4096


def gist(before: Files, after: Files) -> str:
    """For an attempt whose agent gave no summary."""
    paths = changed_paths(before, after)
    if not paths:
        return "Changed nothing."
    lines = [line for path in paths[:MOST_FILES] for line in _changed_lines(before, after, path)]
    added, removed = ([text[1:].strip() for text in lines if text[0] == sign] for sign in "+-")
    where = ", ".join(paths[:3]) + (f" and {len(paths) - 3} more" if len(paths) > 3 else "")
    shown = " | ".join(islice(filter(None, added or removed), 20))
    return f"{where} (+{len(added)} -{len(removed)}): {'' if added else 'removed '}{shown}"


def short_diff(before: Files, after: Files, size: int) -> str:
    """The added and removed lines, up to about `size` characters.

    The start of a rewrite says nothing about it, so that gets only a count of its lines.
    """
    lines = []
    for path in changed_paths(before, after)[:MOST_FILES]:
        lines += [f"@@ {path}"] * (len(after) > 1) + [*_changed_lines(before, after, path)]
    if len(lines) > REWRITE_LINES:
        return f"[a large change, of at least {len(lines)} lines]"
    for count, line in enumerate(lines):
        if (size := size - len(line) - 1) < 0:
            return "\n".join([*lines[:count], f"[and {len(lines) - count} more lines]"])
    return "\n".join(lines)


def _changed_lines(before: Files, after: Files, path: str) -> Iterator[str]:
    old, new = before.get(path, ""), after.get(path, "")
    if "\0" in old or "\0" in new:
        return
    start = old.rfind("\n", 0, _common_length(old, new)) + 1
    same_end = _common_end(old, new, start)
    ends = [len(text) - same_end for text in (old, new)]
    parts = [
        text[start : min(end, start + _MOST_CHARACTERS)].split("\n")
        for text, end in zip((old, new), ends, strict=True)
    ]
    is_cut = max(ends) > start + _MOST_CHARACTERS or max(map(len, parts)) > MOST_LINES
    lines = list(unified_diff(parts[0][:MOST_LINES], parts[1][:MOST_LINES], n=0, lineterm=""))[2:]
    hunks = [number for number, line in enumerate(lines) if line.startswith("@@")]
    if is_cut and len(hunks) > 1:  # the last may show only where each text was cut
        del lines[hunks[-1] :]
    for line in lines:
        if not line.startswith("@@") and (line := line.rstrip())[1:]:
            yield line if len(line) <= LINE_SIZE else line[:LINE_SIZE] + " [a long line]"


def _common_end(first: str, second: str, start: int) -> int:
    """The length of the whole lines, after `start`, with which both texts end."""
    length = 0
    while size := min(_CHUNK, len(first) - start - length, len(second) - start - length):
        ends = [text[len(text) - length - size : len(text) - length] for text in (first, second)]
        if ends[0] != ends[1]:
            length += _common_length(ends[0][::-1], ends[1][::-1])
            break
        length += size
    line_end = first.find("\n", len(first) - length)
    return 0 if line_end < 0 else len(first) - line_end - 1


def _common_length(first: str, second: str) -> int:
    start = 0
    while (chunk := first[start : start + _CHUNK]) and second.startswith(chunk, start):
        start += len(chunk)
    pairs = zip(chunk, second[start : start + _CHUNK], strict=False)
    return start + len(list(takewhile(bool, starmap(eq, pairs))))
