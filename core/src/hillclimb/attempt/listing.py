"""Files in a prompt. Each is shown whole or only named, since a clipped one cannot be edited."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from hillclimb.history.files import Files
from hillclimb.problem.blocks import editable_spans, has_blocks

BLOCK_CONTEXT = 40  # lines on each side of a marked block whose file does not fit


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

    def add_blocks(self, path: str, text: str) -> bool:
        """Whether the file has marked blocks, and there was room for one with its surroundings."""
        lines = text.split("\n")
        added = False
        for span in editable_spans(text) if has_blocks({path: text}) else ():
            start, stop = max(0, span.start - BLOCK_CONTEXT), span.stop + BLOCK_CONTEXT
            title = f"A part of `{path}`, from line {start + 1}:"
            added |= self.add(title, path, "\n".join(lines[start:stop]))
        return added


def by_importance(files: Files, mentions: str = "") -> list[str]:
    """Files with marked blocks, then those that a text mentions, then the smallest."""

    def rank(path: str) -> tuple[bool, bool, int, str]:
        text = files[path]
        return not has_blocks({path: text}), path.split("/")[-1] not in mentions, len(text), path

    return sorted(files, key=rank)


def differing(files: Files, others: Files) -> Files:
    return {path: text for path, text in files.items() if others.get(path) != text}


def is_shown(text: str, prompt: str) -> bool:
    return f"\n{_plain(text)}\n```" in prompt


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
