"""Finds the edits and the code fences in a reply, as models really write them."""

import re
from dataclasses import dataclass, field

_SEARCH = re.compile(r"\s*(?:<{3,}|-{7}) ?(?:SEARCH|ORIGINAL)\b>?(.*)", re.I)
_DIVIDER = re.compile(r"\s*={3,9}\s*$")
_REPLACE = re.compile(r"\s*(?:(?:>{3,}|\+{7}) ?(?:REPLACE|UPDATED)\b|>{6,}\s*$)", re.I)
_FENCE = re.compile(r"( *)(`{3,}|~{3,})([^`]*)$")
_FENCE_AFTER_PROSE = re.compile(r"([^`]*[:.!>] ?)(`{3,}[\w+]+)\s*$")
_HUNK = re.compile(r"@@( .*)?$")
_THOUGHT = "(?i:think|thinking|thought|reasoning)"
_THOUGHT_END = rf"</{_THOUGHT}>|\[/THINK]|<\|channel\|>final<\|message\|>"
_THOUGHT_TAG = re.compile(rf"""(?m)^ *(?:<{_THOUGHT}>|\[THINK])|(?:{_THOUGHT_END})(?!["']|`[^`])""")


class Unusable(Exception):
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


def without_reasoning(reply: str) -> str:
    """Some servers put the opening tag in the prompt, so only the closing one is in the reply."""
    kept, rest = "", reply.removeprefix("\ufeff").replace("\r\n", "\n")
    while tag := _THOUGHT_TAG.search(rest):
        kept, rest = kept + rest[: tag.start()], rest[tag.end() :]
        if _is_amid_code(kept, rest):
            kept += tag[0]
        elif re.fullmatch(_THOUGHT_END, tag[0]):
            kept = ""
        else:
            rest = "".join(re.split(_THOUGHT_END, rest, maxsplit=1)[1:])
    return kept + rest


def _is_amid_code(before: str, after: str) -> bool:
    in_fence = before.count("```") % 2 == after.count("```") % 2 == 1
    return in_fence or before.count("<<< SEARCH") > before.count(">>> REPLACE")


def pieces(reply: str) -> list[Edit | Fence]:
    return _Reader(without_reasoning(reply).split("\n")).read()


class _Reader:
    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._at = 0
        self._labels: list[str] = []
        self._found: list[Edit | Fence] = []

    def read(self) -> list[Edit | Fence]:
        while (line := self._next()) is not None:
            if glued := _FENCE_AFTER_PROSE.match(line):
                self._labels.append(glued[1])
                line = glued[2]
            if search := _SEARCH.match(line):
                self._edit(search[1])
            elif fence := _FENCE.match(line):
                self._fence(len(fence[1]), fence[2], fence[3].strip())
            elif _REPLACE.match(line) and line.strip("> "):
                raise Unusable("An edit has no line <<<<<<< SEARCH at its start.")
            elif line.strip():
                self._labels.append(line)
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
                raise Unusable("An edit has no line >>>>>>> REPLACE at its end.")
            lines.append(line)
        dividers = [number for number, line in enumerate(lines) if _DIVIDER.match(line)]
        if len(dividers) > 1 and dividers[-1] == len(lines) - 1:  # one too many, at the end
            del lines[dividers.pop()]
        exact = [number for number in dividers if lines[number].strip() == "======="] or dividers
        if len(exact) != 1:
            raise Unusable("An edit must have exactly one line ======= between its two parts.")
        search, replace = _unfenced(lines[: exact[0]]), _unfenced(lines[exact[0] + 1 :])
        self._found.append(Edit(self._take_labels(label), search, replace))

    def _has_later_end(self) -> bool:
        """Whether the next line that is a fence could close one."""
        later = (_FENCE.match(self._lines[at]) for at in range(self._at, len(self._lines)))
        return next((not fence[3].strip() for fence in later if fence), False)

    def _fence(self, indent: int, mark: str, info: str) -> None:
        lines: list[str] = []
        edits, depth, closed, in_string = len(self._found), 0, False, False
        while not closed and (line := self._next()) is not None:
            inner = _FENCE.match(line)
            if search := _SEARCH.match(line):
                self._labels += filter(str.strip, [info, *lines[-1:]])
                self._edit(search[1])
                lines, info = [], ""
            elif _REPLACE.match(line) and line.strip("> "):
                raise Unusable("An edit has no line <<<<<<< SEARCH at its start.")
            elif inner and in_string and self._has_later_end():
                depth += 1 if inner[3].strip() else -min(depth, 1)
                lines.append(line.removeprefix(" " * indent))
            elif inner and inner[2].startswith(mark) and len(inner[1]) <= indent + 3:
                # A fence with a language opens one inside, as in a docstring.
                depth += 1 if re.match(r"\s*\w", inner[3]) else -1
                closed = depth < 0
                lines += [] if closed else [line]
            else:
                closed = not inner and line.rstrip().endswith(mark) and not self._has_later_end()
                code = line.rstrip().removesuffix(mark) if closed else line
                lines.append(code.removeprefix(" " * indent))
                in_string ^= (line.count('"""') + line.count("'''")) % 2 == 1
        language = re.split(r"[^\w+#]", info.lower())[0]
        if len(self._found) > edits or not "".join(lines).strip():
            return
        if language in ("diff", "patch") or any(map(_HUNK.match, lines[:5])):
            if not closed:
                raise Unusable("The diff has no end.")
            self._diff(lines)
        else:
            self._found.append(Fence(self._take_labels(info), language, lines, closed))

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
        self._found += [hunk for hunk in hunks if hunk.search != hunk.replace]


def _unfenced(lines: list[str]) -> list[str]:
    """Some models put each half of an edit in a fence of its own."""
    is_fenced = len(lines) > 1 and _FENCE.match(lines[0]) and lines[-1].strip() == "```"
    return lines[1:-1] if is_fenced else lines
