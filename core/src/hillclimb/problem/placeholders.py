"""Filling in `{solution}` and its like in a command."""

import re
import shlex
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import PurePath

from hillclimb.problem.scripts import SHELLS

_PLACEHOLDER = r"\{(?:package:)?\w+\}"


def fill_in(command: Sequence[str], values: Mapping[str, str]) -> list[str]:
    """`values` are by placeholder. In the script of `sh -c`, each stays one literal word.

    `{package:NAME}` is that package's folder, for a plugin's own scripts.
    """

    def value_of(placeholder: str) -> str:
        if placeholder.startswith("{package:"):
            return str(resources.files(placeholder[9:-1]))
        return values.get(placeholder, placeholder)

    def in_script(script: str) -> str:
        opened: list[str] = []  # the quotes and brackets around this point

        def token(match: re.Match[str]) -> str:
            text, inside = match[0], opened[-1] if opened else ""
            if text[0] == "{":
                return text if value_of(text) == text else _quoted(value_of(text), inside)
            if text == {"(": ")"}.get(inside, inside):
                opened.pop()
            elif inside != "'" and (text in ("$(", "`") or (inside != '"' and text in "(\"'")):
                opened.append(text[-1])
            return text

        return re.sub(rf"\\[^{{]|\$\(|[()`\"']|{_PLACEHOLDER}", token, script)

    words, after_shell = [], False
    for before, word in zip(("", *command), command, strict=False):
        if after_shell and re.fullmatch(r"-[a-z]*c[a-z]*", before):
            words.append(in_script(word))
            after_shell = False
        else:
            words.append(re.sub(_PLACEHOLDER, lambda match: value_of(match[0]), word))
            after_shell = after_shell or PurePath(word).name in SHELLS
    return words


def _quoted(value: str, inside: str) -> str:
    if inside == "'":
        return value.replace("'", "'\\''")
    return re.sub(r'["$`\\]', r"\\\g<0>", value) if inside == '"' else shlex.quote(value)
