"""Applies one search-and-replace edit, forgiving white space and nothing else."""

import re
from collections.abc import Callable
from difflib import get_close_matches

from hillclimb.sdk import editable_spans
from hillclimb_agents.reply import Edit, InvalidReply

# From the strictest to the most forgiving. The first that finds the lines decides.
_NORMALIZERS: list[Callable[[str], str]] = [str.rstrip, str.strip, lambda s: "".join(s.split())]


class NotFound(InvalidReply):
    """The lines to replace are not in this file."""


def apply_edit(edit: Edit, path: str, text: str) -> str:
    search, replace = list(edit.search), list(edit.replace)
    if not "".join(search).strip():
        if text.strip():
            raise InvalidReply(f"An edit's SEARCH part is empty, but {path} is not.")
        return "\n".join(replace) + "\n"
    for end in (0, -1):
        while not search[end].strip():
            del search[end]
            if replace and not replace[end].strip():
                del replace[end]
    lines = text.split("\n")
    for normalize in _NORMALIZERS:
        if places := _places(search, lines, normalize):
            place = _only(places, path, text, search)
            lines[place.start : place.stop] = _indented(replace, search, lines[place])
            return "\n".join(lines)
    part = "\n".join(search).strip()
    if len(starts := _whole_words(part, text)) == 1:  # a part of a line
        return text[: starts[0]] + "\n".join(replace).strip() + text[starts[0] + len(part) :]
    if starts:
        raise _ambiguous(len(starts), path, search)
    raise NotFound(
        f"These SEARCH lines are not in {path}:\n{_quoted(search)}{_nearest(search, lines)}"
    )


def _places(search: list[str], lines: list[str], normalize: Callable[[str], str]) -> list[slice]:
    """Empty lines do not count."""
    numbers = [number for number, line in enumerate(lines) if line.strip()]
    keys = [normalize(lines[number]) for number in numbers]
    wanted = [normalize(line) for line in search if line.strip()]
    return [
        slice(numbers[at], numbers[at + len(wanted) - 1] + 1)
        for at, key in enumerate(keys)
        if key == wanted[0] and keys[at : at + len(wanted)] == wanted
    ]


def _only(places: list[slice], path: str, text: str, search: list[str]) -> slice:
    spans = editable_spans(text)
    inside = [place for place in places if any(place.start in span for span in spans)] or places
    if len(inside) > 1:
        raise _ambiguous(len(inside), path, search)
    return inside[0]


def _whole_words(part: str, text: str) -> list[int]:
    """`n = 1` is not found in `n = 10`."""
    pattern = (
        r"(?<![\w.])" * part[0].isalnum() + re.escape(part) + r"(?!\w|\.\d)" * part[-1].isalnum()
    )
    return [match.start() for match in re.finditer(pattern, text)]


def _indented(replace: list[str], search: list[str], found: list[str]) -> list[str]:
    """Moves the new lines as far as the model had moved the old ones."""
    said, real, new = (_indents(lines) for lines in (search, found, replace))
    if said == real or not new or said[0] != real[0] == new[0]:
        return replace
    moves = dict(reversed(list(zip(said, real, strict=True))))
    base, *deeper = sorted(moves, key=len)
    # One step of indentation, as the model wrote it and as the file has it.
    step = deeper[0][len(base) :] if deeper else ""
    real_step = moves[deeper[0]][len(moves[base]) :] if deeper else ""
    if not step and "\t" in real[0] and " " in "".join(new):
        step, real_step = "    ", "\t"

    def moved(line: str) -> str:
        indent = line.removesuffix(line.lstrip())
        if len(indent) < len(base):
            return moves[base][: max(0, len(moves[base]) - len(base) + len(indent))] + line.lstrip()
        extra = indent[len(base) :]
        extra = extra.replace(step, real_step) if step and real_step else extra
        return moves.get(indent, moves[base] + extra) + line.lstrip()

    return [moved(line) if line.strip() else "" for line in replace]


def _indents(lines: list[str]) -> list[str]:
    return [line.removesuffix(line.lstrip()) for line in lines if line.strip()]


def _ambiguous(times: int, path: str, search: list[str]) -> InvalidReply:
    return InvalidReply(
        f"These SEARCH lines are in {path} {times} times. Add the lines around them:\n"
        + _quoted(search)
    )


def _nearest(search: list[str], lines: list[str]) -> str:
    """The lines that were probably meant, by the longest of those that were given."""
    longest = max(search, key=lambda line: len(line.strip()))
    stripped = [line.strip()[:200] for line in lines]
    close = get_close_matches(longest.strip()[:200], dict.fromkeys(stripped[:20_000]), n=1)
    if not close:
        return ""
    start = max(0, stripped.index(close[0]) - search.index(longest))
    return f"\nThe nearest lines in it are:\n{_quoted(lines[start : start + len(search)])}"


def _quoted(lines: list[str]) -> str:
    return "\n".join(lines[:15])[:800]
