"""Removes the reasoning that some models put in the text of their reply."""

import re

_NAME = "(?i:think|thinking|thought|reasoning)"
_END = rf"</{_NAME}>|\[/THINK]|<\|channel\|>final<\|message\|>"
_TAG = re.compile(rf"""(?m)^ *(?:<{_NAME}>|\[THINK])|(?:{_END})(?!["']|`[^`])""")


def without_reasoning(reply: str) -> str:
    """Some servers put the opening tag in the prompt, so only the closing one is in the reply."""
    kept, rest = "", reply.removeprefix("\ufeff").replace("\r\n", "\n")
    while tag := _TAG.search(rest):
        kept, rest = kept + rest[: tag.start()], rest[tag.end() :]
        if _is_amid_code(kept, rest):
            kept += tag[0]
        elif re.fullmatch(_END, tag[0]):
            kept = ""
        else:
            rest = "".join(re.split(_END, rest, maxsplit=1)[1:])
    return kept + rest


def _is_amid_code(before: str, after: str) -> bool:
    in_fence = before.count("```") % 2 == after.count("```") % 2 == 1
    return in_fence or before.count("<<< SEARCH") > before.count(">>> REPLACE")
