"""A solution as tokens that know their place in the text, and edits to that text."""

import ast
import keyword
import math
import re
import tokenize
import warnings
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from hillclimb.sdk import edit_outside_blocks, editable_spans

from .cache import cached, count

BOM = "\ufeff"
NUMBER = "0"  # stands for every number in a shape
IMPORT_MATH = "import math"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_NUMERAL = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?")
_ONLY_NUMERALS = re.compile(
    rf"""(['"])[\[ ]*(?:{_NUMERAL.pattern}(?:(?:[\[\], ]|\\n)+|(?=\1)))+\1"""
)
_LAYOUT = (tokenize.COMMENT, tokenize.NL, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)


class Edit(NamedTuple):
    path: str
    start: int
    end: int
    text: str


Place = tuple[str, int]
"""A file and a line of code in it: near enough the same spot in a candidate and its relatives."""


class Token(NamedTuple):
    """A number takes in the sign before it, so that `x + 1` and `x - 2` differ only in a value."""

    place: Place
    start: int
    end: int
    text: str
    value: float | None = None
    is_added: bool = False  # its sign is the operator of a sum

    def set_to(self, value: float) -> Edit:
        sign = "-" if value < 0 else ""
        if self.is_added:
            sign = (sign or "+") + (" " if " " in self.text else "")
        return Edit(self.place[0], self.start, self.end, f"{sign}{abs(value)!r}")


class Source:
    """One Python file. Offsets count characters of `text`."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.lines = _LINE.findall(text.removeprefix(BOM).encode(errors="replace").decode())
        count(len(text))
        self.line_starts = list(accumulate(map(len, self.lines), initial=int(text[:1] == BOM)))

    @cached_property
    def tree(self) -> ast.Module | None:
        """None unless the file is valid Python."""
        with warnings.catch_warnings(action="ignore"):
            try:
                tree = ast.parse("".join(self.lines))
                compile(tree, self.path, "exec", dont_inherit=True)
            except (SyntaxError, ValueError, RecursionError):
                return None
        return tree

    @cached_property
    def editable_lines(self) -> frozenset[int]:
        spans = editable_spans(self.text) if _is_marked(self.text) else [range(len(self.lines))]
        return frozenset(index + 1 for span in spans for index in span)

    def span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        assert node.end_lineno is not None and node.end_col_offset is not None
        return (
            self._offset(node.lineno, node.col_offset),
            self._offset(node.end_lineno, node.end_col_offset),
        )

    def _offset(self, line: int, utf8_column: int) -> int:
        text = self.lines[line - 1]
        column = utf8_column if text.isascii() else len(text.encode()[:utf8_column].decode())
        return self.line_starts[line - 1] + column

    @cached_property
    def tokens(self) -> tuple[Token, ...]:
        tokens: list[Token] = []
        last_row = line = 0
        for kind, text, row, start in self._lexemes():
            line += row != last_row
            last_row = row
            token = Token((self.path, line), start, start + len(text), text)
            if kind == tokenize.NEWLINE:
                tokens.append(token._replace(text="\n"))
            elif kind == tokenize.NUMBER and (value := _value(text)) is not None:
                tokens.append(self._with_sign(token._replace(value=value), tokens))
            elif kind == tokenize.STRING and _ONLY_NUMERALS.fullmatch(text):
                tokens += (
                    Token(token.place, start + n.start(), start + n.end(), n[0], _value(n[0]))
                    for n in _NUMERAL.finditer(text)
                )
            else:
                tokens.append(token)
        return tuple(tokens)

    def _lexemes(self) -> Iterator[tuple[int, str, int, int]]:
        try:
            for kind, text, (row, column), _, _ in tokenize.generate_tokens(
                iter(self.lines).__next__
            ):
                # The import comes and goes with the edits that need it, and is no edit itself.
                if kind not in _LAYOUT and self.lines[row - 1].strip() != IMPORT_MATH:
                    yield kind, text, row, self.line_starts[row - 1] + column
        except (tokenize.TokenError, SyntaxError):
            return

    def _with_sign(self, number: Token, before: list[Token]) -> Token:
        if len(before) < 2 or before[-1].text not in ("+", "-"):
            return number
        sign, previous = before[-1], before[-2]
        if sign.place != number.place:
            return number
        before.pop()
        ends_operand = previous.value is not None or re.search(r"""[\w)\]}'"]$""", previous.text)
        assert number.value is not None
        return number._replace(
            start=sign.start,
            text=self.text[sign.start : number.end],
            value=-number.value if sign.text == "-" else number.value,
            is_added=bool(ends_operand) and not keyword.iskeyword(previous.text),
        )


def _value(text: str) -> float | None:
    """Decimal numbers only: hexadecimal and the like are masks and magic, not quantities."""
    try:
        value = float(text)
    except ValueError:
        return None
    if not math.isfinite(value):
        return None
    return value if set(text) & set(".eE") else int(text)


read_source = cached(Source)


class Program:
    """The Python files of one candidate, read as a single run of tokens."""

    def __init__(self, files: tuple[tuple[str, str], ...]) -> None:
        self.sources = {path: read_source(path, text) for path, text in files}
        count(sum(len(text) for _, text in files) // 10)
        self.tokens = [token for source in self.sources.values() for token in source.tokens]
        self.words = tuple(t.text if t.value is None else t.value for t in self.tokens)
        """Equal for programs that differ only in layout, comments and how numbers are spelled."""
        self.shape = tuple(t.text if t.value is None else NUMBER for t in self.tokens)
        """Equal for programs that differ only in their numbers."""

    @property
    def files(self) -> dict[str, str]:
        return {path: source.text for path, source in self.sources.items()}

    def value(self, index: int) -> float:
        value = self.tokens[index].value
        assert value is not None
        return value

    def edited(self, edits: Iterable[Edit]) -> "Program | None":
        """The program after these edits; None if they harm its syntax, comments or fixed lines."""
        files = self.files
        for path, start, end, text in sorted(edits, reverse=True):
            files[path] = files[path][:start] + text + files[path][end:]
        for path, before in self.sources.items():
            if files[path] != before.text:
                after = _with_math(read_source(path, files[path]))
                if not after or not after.tree or after.text.count("#") < before.text.count("#"):
                    return None
                files[path] = after.text
        return None if edit_outside_blocks(self.files, files) else read_program(files)


def _with_math(source: Source) -> Source | None:
    """Import `math` at the earliest editable statement that serves every use of it, if any."""
    if source.tree is None or "math." not in source.text:
        return source
    nodes = list(ast.walk(source.tree))
    uses = [n.lineno for n in nodes if isinstance(n, ast.Name) and n.id == "math"]
    if not uses or any(isinstance(n, ast.alias) and (n.asname or n.name) == "math" for n in nodes):
        return source
    block = source.tree.body
    while block:
        for statement in block:
            row = statement.lineno
            line = source.lines[row - 1]
            indent = line[: statement.col_offset]
            is_string = line.lstrip().lstrip("r").startswith(("'", '"'))
            must_lead = is_string or "__future__" in line or getattr(statement, "decorator_list", 0)
            if row <= min(uses) and row in source.editable_lines and not must_lead:
                at = source.line_starts[row - 1]
                newline = "\r\n" if "\r\n" in source.text else "\n"
                gap = newline * 2 if line.startswith(("def ", "class ")) else ""
                added = indent + IMPORT_MATH + newline + gap
                return read_source(source.path, source.text[:at] + added + source.text[at:])
        around = [s for s in block if s.lineno <= min(uses) and max(uses) <= (s.end_lineno or 0)]
        block = getattr(around[0], "body", []) if around else []
    return None


_program = cached(Program)


def read_program(files: Mapping[str, str]) -> Program:
    """The Python files that may change: if any file has marked blocks, only those that do."""
    texts = sorted(files.items())
    texts = [(path, text) for path, text in texts if _is_marked(text)] or texts
    return _program(tuple((path, text) for path, text in texts if path.lower().endswith(".py")))


def _is_marked(text: str) -> bool:
    return "EVOLVE-BLOCK" in text and editable_spans(text)[0].start > 0
