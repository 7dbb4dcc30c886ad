"""Files in a prompt. Each is shown whole, in whole parts or by name, and never clipped."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from heapq import nsmallest
from math import inf
from pathlib import PurePosixPath

from hillclimb.history.files import Files, StoredFiles
from hillclimb.history.files import differing as differing
from hillclimb.problem.blocks import editable_spans, is_marked

BLOCK_CONTEXT = 40  # lines on each side of a marked block whose file does not fit
LONGEST_FUNCTION = 200  # lines
SMALLEST_PART = 200  # characters
MOST_LISTED = 100  # files

_PATH = r"[\w./@+-]*\w"


@dataclass
class Listing:
    """Takes files while they fit in `room` characters."""

    room: int
    entries: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    def add(self, title: str, path: str, text: str) -> bool:
        """Whether there was room for this text."""
        if len(text) < 2 * self.room and "\0" not in text:
            entry = f"{title}\n{fenced(text, PurePosixPath(path).suffix[1:])}"
            if len(entry) + 2 <= self.room:
                self.entries.append(entry)
                self.room -= len(entry) + 2
                return True
        self.left_out.append(f"`{path}`")
        return False

    def add_parts(self, path: str, text: str, mentions: str) -> bool:
        """Of a file that does not fit: its marked blocks, or the functions at each `path:LINE` in
        `mentions`. Returns whether there was room for any.
        """
        numbers = re.findall(rf"(?<![\w./-]){re.escape(path)}:(\d{{1,9}})", mentions)
        if not (numbers or is_marked(text)) or self.room < SMALLEST_PART:
            return False
        lines = text.split("\n")
        spans = [_function_at(lines, int(number) - 1) for number in dict.fromkeys(numbers)]
        if is_marked(text):
            blocks = editable_spans(text)
            spans = [range(max(0, b.start - BLOCK_CONTEXT), b.stop + BLOCK_CONTEXT) for b in blocks]
        shown: list[range] = []
        for span in filter(None, spans):
            if any(span.start in other and span.stop <= other.stop for other in shown):
                continue
            title = f"A part of `{path}`, from line {span.start + 1}:"
            part = "\n".join(lines[span.start : span.stop])
            if is_shown(part, mentions) or self.add(title, path, part):
                shown.append(span)
        return bool(shown)


def _function_at(lines: list[str], start: int) -> range:
    """From this line to the next that follows an empty one and is indented no more deeply."""
    if not 0 <= start < len(lines):
        return range(0)

    def depth(line: str) -> int:
        return len(line) - len(line.lstrip())

    last = min(len(lines), start + LONGEST_FUNCTION)
    after_gap = (n for n in range(start + 1, last) if lines[n].strip() and not lines[n - 1].strip())
    return range(
        start, next((n for n in after_gap if depth(lines[n]) <= depth(lines[start])), last)
    )


def by_importance(files: Files, mentions: str = "") -> list[str]:
    """The first of: files with marked blocks, those that a text mentions, and the smallest.

    A file that is mentioned by its whole path comes before one mentioned by name, and earlier
    mentions count for more, so a verifier says which files matter most by listing them in order.
    """
    stored = StoredFiles.of(files)
    sizes, marked = stored.each(len), stored.each(is_marked)
    words = dict.fromkeys(word.removeprefix("./") for word in re.findall(_PATH, mentions))
    places = {word: place for place, word in enumerate(words)}
    file_names = {word.rpartition("/")[2] for word in words}

    def rank(path: str) -> tuple[bool, float, bool, int, str]:
        is_named = path.rpartition("/")[2] in file_names
        return not marked[path], places.get(path, inf), not is_named, sizes[path], path

    return nsmallest(MOST_LISTED, sizes, key=rank)


def is_shown(text: str, prompt: str) -> bool:
    return len(text) < 2 * len(prompt) and f"\n{_plain(text)}\n```" in prompt


def names(paths: Iterable[str], size: int) -> str:
    listed = ", ".join(dict.fromkeys(paths))
    return listed if len(listed) <= size else f"{listed[:size].rpartition(', ')[0]}, and more"


def fenced(text: str, language: str = "") -> str:
    """In a fence that nothing inside can close."""
    text = _plain(text)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("```+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _plain(text: str) -> str:
    return re.sub("`{20,}", "`" * 20, text.removeprefix("\ufeff").replace("\r\n", "\n").rstrip())
