"""Tells a whole new file from a quotation, an example or a fragment."""

import ast
import re
import symtable
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import PurePosixPath
from textwrap import dedent, indent

from hillclimb.sdk import editable_spans
from hillclimb_agents.reply import Fence, InvalidReply, is_document

_ADVICE = "Give all of the file, or use edits."
_NO_CODE = {"text", "txt", "plaintext", "output", "console", "log", "traceback"}
_NO_CODE |= {"math", "latex", "mermaid", "pseudocode", "pycon"}
_LANGUAGES = {
    "sh": {"sh", "bash", "shell", "zsh"},
    "json": {"json"},
    "yaml": {"yaml", "yml"},
    "yml": {"yaml", "yml"},
    "toml": {"toml"},
    "md": {"md", "markdown"},
    "tex": {"latex"},
    "txt": _NO_CODE,
}
_DEFINITION = re.compile(
    r"^(?:(?:pub|export|async|default) +)*(?:def|class|fn|func|function|struct) +(\w+)"
    r"|^\w[\w:<>,*& ]{,80}[ *&](\w+)\([^;\n]{,300}\) *\n?\{",
    re.M,
)
_OMISSION = re.compile(
    r"^[ \t]*(?:#|//|/\*|--|<!--)[ \t(\[]*"
    r"(?:(?:\.\.\.|…).{,80}(?:rest|same|existing|unchanged|before)"
    r"|(?:the )?(?:rest of|remaining|existing|other|previous) (?:the |your )?(?:\w+ )?"
    r"(?:code|file|program|function|method|class|import|helper|implementation|logic|definition)"
    r"(?:.{,40}(?:unchanged|the same|as before|omitted|\.\.\.)|e?s?(?: go(?:es)?)? here\b)"
    r"|(?:the )?rest of (?:the |your )?(?:code|file)\W*$).*$",
    re.I | re.M,
)


def choose_fence(fences: list[Fence], path: str, old: str) -> Fence | None:
    """The fence that holds the new `path`. Of two that could, the later is the one meant."""
    own = _LANGUAGES.get(path.rpartition(".")[2], set())
    foreign = set().union(*_LANGUAGES.values()) - own
    code = [fence for fence in fences if fence.language not in foreign]
    if is_document(path):  # a fence in another language is a block of the document, not all of it
        code = [f for f in fences if f.language in ("", "text") or is_document(f.language)]
    is_py, module = path.endswith(".py"), re.escape(PurePosixPath(path).stem)
    usage = re.compile(rf"\A\s*(>>>|\$|python3?) |^(from|import) {module}\b", re.M)
    code = [fence for fence in code if not usage.search(fence.text)] or code
    # Beside code, a bare fence holds output or a quotation of the feedback.
    code = [fence for fence in code if fence.language or (is_py and is_python(fence.text))] or code
    longest = max((len(fence.text) for fence in code), default=0)
    quotation, defined, words = old.split(), definitions(old), _names(old)

    def rank(fence: Fence) -> tuple[bool, int, bool, bool]:
        kept, is_related = len(defined & definitions(fence.text)), bool(words & _names(fence.text))
        return fence.text.split() != quotation, kept, is_related, 2 * len(fence.text) > longest

    return max(reversed(code), key=rank, default=None)


def _names(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w*", text))


def is_python(text: str) -> bool:
    """Whether a reply with no fence is a program, and not a word or two that would parse."""
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return any(
        not isinstance(s, ast.Expr | ast.AnnAssign) or isinstance(s.value, ast.Call)
        for s in statements
    )


def definitions(text: str) -> set[str]:
    return {named or typed for named, typed in _DEFINITION.findall(text)}


def blocks_of(text: str) -> list[range]:
    spans = editable_spans(text)
    return [] if spans == [range(text.count("\n") + 1)] else spans


def into_blocks(new: str, old: str) -> str | None:
    """The old file with new contents in its marked blocks, if `new` is no more than those."""
    old_lines, new_lines = old.split("\n"), new.rstrip("\n").split("\n")
    spans, new_spans = blocks_of(old), blocks_of("\n".join(new_lines))
    if len(spans) == 1 and "EVOLVE-BLOCK-" not in new:
        fixed = "\n".join(old_lines[: spans[0].start] + old_lines[spans[0].stop :])
        if definitions(fixed) & definitions(new):  # all of the file, without its markers
            return None
        first = next(filter(str.strip, old_lines[spans[0].start :]))
        bodies = [indent(dedent(new), first.removesuffix(first.lstrip())).rstrip().split("\n")]
    elif spans and len(spans) == len(new_spans):
        marked = {number for span in new_spans for number in range(span.start - 1, span.stop + 1)}
        if any(line.strip() for number, line in enumerate(new_lines) if number not in marked):
            return None
        bodies = [new_lines[span.start : span.stop] for span in new_spans]
    else:
        return None
    for span, body in reversed(list(zip(spans, bodies, strict=True))):
        old_lines[span.start : span.stop] = body
    return "\n".join(old_lines)


def check_no_omission(new: str, old: str, path: str) -> None:
    for comment in map(str.strip, _OMISSION.findall(new)):
        if comment not in old:
            raise InvalidReply(f"The code for {path} leaves a part out: {comment[:200]}\n{_ADVICE}")


def check_not_fragment(new: str, old: str, path: str, is_used: Callable[[str], bool]) -> None:
    """`is_used` says whether something outside the file may need the function of that name."""
    if missing := _missing_functions(new, old, is_used):
        names = ", ".join(sorted(missing)[:10])
        raise InvalidReply(f"The code for {path} lacks {names}. {_ADVICE}")
    if new[0].isspace() and not old.lstrip("\n")[:1].isspace() and not is_document(path):
        raise InvalidReply(f"The code for {path} starts in the middle of a block. {_ADVICE}")


def _missing_functions(new: str, old: str, is_used: Callable[[str], bool]) -> set[str]:
    """Functions that are gone but needed. What the old code never calls, the verifier may."""
    before, after = definitions(old), definitions(new)
    bound = " ".join(re.findall(r"(?m)^(?:(?:from|import) (?:.*\([^)]*\)|.*)|\w+(?= *=))", new))
    gone = before - after - set(re.findall(r"\w+", bound))
    mentions = Counter(re.findall(r"\w+", old))
    entries = {name for name in before if mentions[name] == 1}
    if entries <= gone:
        return gone & (_undefined_names(new) | entries)
    dropped = set(filter(is_used, gone & entries)) if after <= before else set()
    return gone & _undefined_names(new) | dropped


def _undefined_names(code: str) -> set[str]:
    """The names that Python code takes from its module; for other code, the functions called."""
    try:
        with warnings.catch_warnings(action="ignore"):
            scopes = [symtable.symtable(code, "", "exec")]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        nested = definitions(re.sub(r"(?m)^[ \t]+", "", code))
        calls = re.findall(r"(?<![\w.])(\w+)\(", re.sub(r"(//|# ).*", "", code))
        return set(calls) - nested
    bound = {s.get_name() for s in scopes[0].get_symbols() if s.is_assigned() or s.is_imported()}
    for scope in scopes:  # grows while it is walked
        scopes += scope.get_children()
    symbols = (symbol for scope in scopes for symbol in scope.get_symbols())
    return {s.get_name() for s in symbols if s.is_global() and s.is_referenced()} - bound
