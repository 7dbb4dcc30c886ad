"""Finds the edits and the code fences in a reply, as models really write them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from hillclimb_agents.reasoning import without_reasoning

LONGEST_LITERAL = 1000  # lines

_SEARCH = re.compile(r"\s*(?:<{3,}|-{7}) ?(?:SEARCH|ORIGINAL)\b>?(.*)", re.I)
_DIVIDER = re.compile(r"\s*={3,9}\s*$")
_REPLACE = re.compile(r"\s*(?:(?:>{3,}|\+{7}) ?(?:REPLACE|UPDATED)\b|>{6,}\s*$)", re.I)
_FENCE = re.compile(r"( *)(`{3,}|~{3,})([^`]*)$")
_FENCE_AFTER_PROSE = re.compile(r"([^`]*[:.!>] ?)(`{3,}[\w+]+)\s*$")
_HUNK = re.compile(r"@@( .*)?$")
# What opens a comment or a string of many lines, other than Python's. Fences in it are its text.
_LONG_LITERAL = re.compile(
    r"""^\s*(?P<comment>/\*)(?!.*\*/)|<<[-~]? ?['"]?(?P<heredoc>[A-Z]+)\b|\bR"(?P<raw>\w*)\($"""
)
_DOCUMENT = re.compile(r"(?i)(^|\.)(md|mdx|markdown|rst)\b")
_PATH = re.compile(r"[\s#*`]*[\w./-]*\w\.[A-Za-z]\w*[\s*`:]*$")


class InvalidReply(Exception):
    """Why a reply cannot be used, in words for the model."""


@dataclass
class Edit:
    labels: list[str]  # the lines before it, any of which may name its file
    search: list[str] = field(default_factory=list)
    replace: list[str] = field(default_factory=list)


@dataclass
class Fence:
    labels: list[str]
    language: str
    lines: list[str]
    closed: bool

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip("\n") + "\n"


@dataclass
class Reply:
    edits: list[Edit] = field(default_factory=list)
    fences: list[Fence] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)  # the lines outside them


def is_document(name: str) -> bool:
    """Whether a path or a fence's language is of a kind of file that has code fences of its own."""
    return bool(_DOCUMENT.search(name))


def parse_reply(reply: str, *, for_document: bool = False) -> Reply:
    """With `for_document`, any file in the reply may have code fences of its own."""
    return _Reader(without_reasoning(reply).split("\n"), for_document).read()


class _Reader:
    def __init__(self, lines: list[str], for_document: bool) -> None:
        self._lines = lines
        self._for_document = for_document
        self._at = 0
        self._labels: list[str] = []
        self._found = Reply()

    def read(self) -> Reply:
        while (line := self._next()) is not None:
            if glued := _FENCE_AFTER_PROSE.match(line):
                self._labels.append(glued[1])
                self._found.prose.append(glued[1])
                line = glued[2]
            if search := _SEARCH.match(line):
                self._edit(search[1])
            elif fence := _FENCE.match(line):
                self._fence(len(fence[1]), fence[2], fence[3].strip())
            elif _REPLACE.match(line) and line.strip("> "):
                raise InvalidReply("An edit has no line <<<<<<< SEARCH at its start.")
            elif line.strip():
                self._labels.append(line)
                self._found.prose.append(line)
        return self._found

    def _next(self) -> str | None:
        self._at += 1
        return self._lines[self._at - 1] if self._at <= len(self._lines) else None

    def _take_labels(self, own: str) -> list[str]:
        labels, self._labels = [*self._labels[-2:], own], []
        return labels

    def _edit(self, label: str) -> None:
        lines = []
        while not _REPLACE.match(line := self._next() or ""):
            if self._at > len(self._lines) or _SEARCH.match(line):
                raise InvalidReply("An edit has no line >>>>>>> REPLACE at its end.")
            lines.append(line)
        dividers = [number for number, line in enumerate(lines) if _DIVIDER.match(line)]
        if len(dividers) > 1 and dividers[-1] == len(lines) - 1:  # one too many, at the end
            del lines[dividers.pop()]
        exact = [number for number in dividers if lines[number].strip() == "======="] or dividers
        if len(exact) != 1:
            raise InvalidReply("An edit must have exactly one line ======= between its two parts.")
        edit = Edit(self._take_labels(label), lines[: exact[0]], lines[exact[0] + 1 :])
        if not self._is_for_document(edit.labels):  # some models put each half in a fence
            edit.search, edit.replace = _unfenced(edit.search), _unfenced(edit.replace)
        self._found.edits.append(edit)

    def _is_for_document(self, labels: list[str]) -> bool:
        return self._for_document or any(map(is_document, labels[-2:]))

    def _has_later_end(self) -> bool:
        """Whether the next line that is a fence could close one."""
        later = (_FENCE.match(self._lines[at]) for at in range(self._at, len(self._lines)))
        return next((not fence[3].strip() for fence in later if fence), False)

    def _fence(self, indent: int, mark: str, info: str) -> None:
        lines: list[str] = []
        edits, depth, closed, in_string = len(self._found.edits), 0, False, False
        language = re.split(r"[^\w+#]", info.lower())[0]
        is_diff = language in ("diff", "patch")
        holds_fences = self._is_for_document([*self._labels[-1:], info]) and not is_diff
        literal_end = 0
        while not closed and (line := self._next()) is not None:
            inner = _FENCE.match(line)
            if inner and (self._at <= literal_end or self._is_indented_text(inner, indent, mark)):
                lines.append(line.removeprefix(" " * indent))
            elif search := _SEARCH.match(line):
                self._labels += filter(str.strip, [info, *lines[-1:]])
                self._edit(search[1])
                lines, info = [], ""
            elif _REPLACE.match(line) and line.strip("> "):
                raise InvalidReply("An edit has no line <<<<<<< SEARCH at its start.")
            elif inner and in_string and self._has_later_end():
                depth += 1 if inner[3].strip() else -min(depth, 1)
                lines.append(line.removeprefix(" " * indent))
            elif inner and inner[2].startswith(mark) and len(inner[1]) <= indent + 3:
                # A fence with a language opens one inside, as in a docstring.
                opens = bool(re.match(r"\s*\w", inner[3]))
                opens = opens or (holds_fences and not depth and self._opens_inner(mark, lines))
                depth += 1 if opens else -1
                closed = depth < 0
                lines += [] if closed else [line.removeprefix(" " * indent)]
            else:
                closed = not inner and line.rstrip().endswith(mark) and not self._has_later_end()
                code = line.rstrip().removesuffix(mark) if closed else line
                lines.append(code.removeprefix(" " * indent))
                if not holds_fences:
                    in_string ^= (line.count('"""') + line.count("'''")) % 2 == 1
                    literal_end = max(literal_end, self._end_of_literal(line))
        if len(self._found.edits) > edits or not "".join(lines).strip():
            return
        if is_diff or any(map(_HUNK.match, lines[:5])):
            if not closed:
                raise InvalidReply("The diff has no end.")
            self._diff(lines)
        else:
            self._found.fences.append(Fence(self._take_labels(info), language, lines, closed))

    def _later_fences(self, mark: str) -> Iterator[re.Match[str]]:
        """The lines that are fences like `mark`, up to the next file that the reply names."""
        for at in range(self._at, len(self._lines)):
            if (fence := _FENCE.match(self._lines[at])) and fence[2].startswith(mark):
                if fence[3].strip() and _PATH.match(self._lines[at - 1]):
                    return
                yield fence

    def _is_indented_text(self, fence: re.Match[str], indent: int, mark: str) -> bool:
        """A fence in a list or in YAML is deeper than the one that will close the file."""
        if len(fence[1]) <= indent:
            return False
        closer = next((f for f in self._later_fences(mark) if len(f[1]) <= indent), None)
        return closer is not None and (not closer[3].strip() or self._closes_later(mark, indent))

    def _closes_later(self, mark: str, indent: int) -> bool:
        """Whether one of the later fences is left over when the others are paired."""
        return sum(len(fence[1]) <= indent for fence in self._later_fences(mark)) % 2 == 1

    def _opens_inner(self, mark: str, before: list[str]) -> bool:
        """Whether a bare fence in a document opens a block of the document's, or ends it."""
        later = list(self._later_fences(mark))
        if len(later) < 2 or later[0][3].strip():
            return False  # nothing could close both the block and the document
        previous, following = "".join(before[-1:]).strip(), self._lines[self._at].strip()
        if _PATH.match(following) and _FENCE.match(self._lines[self._at + 1]):
            return False  # the next file
        if not previous or previous.endswith(":") or (following and not following.endswith(":")):
            return True
        raise InvalidReply(
            "It is not clear where the file ends, because it may have code fences of its own. "
            f"Put it in a longer fence, {mark}{mark[0]}."
        )

    def _end_of_literal(self, line: str) -> int:
        """The number of the line that ends the comment or string that this one opens, or 0."""
        if not (start := _LONG_LITERAL.search(line)):
            return 0
        end = r"\*/" if start["comment"] else rf'\){start["raw"]}"'
        pattern = re.compile(rf"^\s*{start['heredoc']};?$" if start["heredoc"] else end)
        ahead = enumerate(self._lines[self._at : self._at + LONGEST_LITERAL], self._at)
        return next((number for number, text in ahead if pattern.search(text)), 0)

    def _diff(self, lines: list[str]) -> None:
        """Each hunk is an edit. Its line numbers are seldom right, so they are not read."""
        hunks = [Edit(self._take_labels(""))]
        for line, following in zip(lines, [*lines[1:], ""], strict=True):
            if line.startswith(("+++ ", "*** Update File: ", "*** Add File: ")):
                hunks.append(Edit([line.split()[-1].removeprefix("b/")]))
            elif _HUNK.match(line):
                hunks.append(Edit(hunks[-1].labels))
            elif not (
                line.startswith(("diff ", "index ", "\\", "*** "))
                or (line.startswith("--- ") and following.startswith("+++ "))
            ):
                sign, text = (line[0], line[1:]) if line[:1] in ("+", "-", " ") else (" ", line)
                hunks[-1].search += [text] if sign != "+" else []
                hunks[-1].replace += [text] if sign != "-" else []
        self._found.edits += [hunk for hunk in hunks if hunk.search != hunk.replace]


def _is_fenced(lines: list[str]) -> bool:
    return len(lines) > 1 and bool(_FENCE.match(lines[0])) and lines[-1].strip() == "```"


def _unfenced(lines: list[str]) -> list[str]:
    return lines[1:-1] if _is_fenced(lines) else lines
