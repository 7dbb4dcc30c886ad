"""Marked blocks: when the baseline has any, only the lines inside them may change."""

import re
from itertools import zip_longest

from hillclimb.history.files import Files, StoredFiles, changed_paths

_MARKER = re.compile(r"(?:^\W*|# )EVOLVE-BLOCK-(START|END)\b")


def editable_spans(text: str) -> list[range]:
    """The lines that may change, counted from 0. Without markers, that is all of them."""
    lines = text.split("\n")
    return _marked_spans(lines) or [range(len(lines))]


def is_marked(text: str) -> bool:
    return "EVOLVE-BLOCK-START" in text and bool(_marked_spans(text.split("\n")))


def has_blocks(files: Files) -> bool:
    if isinstance(files, StoredFiles):
        return any(files.each(is_marked).values())
    return any(map(is_marked, files.values()))


def edit_outside_blocks(baseline: Files, files: Files) -> str | None:
    """What a solution changed outside the baseline's marked blocks, if anything."""
    if not has_blocks(baseline):
        return None
    for path in changed_paths(baseline, files):
        pairs = zip_longest(_fixed_lines(baseline.get(path, "")), _fixed_lines(files.get(path, "")))
        for expected, found in pairs:
            if expected != found:
                return (
                    f"The edit reaches outside the marked EVOLVE-BLOCK: {path} has "
                    f"{_quoted(found)} where it must keep {_quoted(expected)}."
                )
    return None


def _marked_spans(lines: list[str]) -> list[range]:
    spans, start = [], None
    for number, line in enumerate(lines):
        if "EVOLVE-BLOCK-" in line and (marker := _MARKER.search(line)):
            if marker[1] == "START" and start is None:
                start = number + 1
            elif marker[1] == "END" and start is not None:
                spans.append(range(start, number))
                start = None
    return spans


def _fixed_lines(text: str) -> list[str]:
    lines = text.removeprefix("\ufeff").split("\n")
    for span in reversed(_marked_spans(lines)):
        del lines[span.start : span.stop]
    return [line.rstrip() for line in lines if line.strip()]


def _quoted(line: str | None) -> str:
    return "no more lines" if line is None else repr(line[:120])
