"""The one line in which a model says what it changed."""

import re

ASK_FOR_SUMMARY = "one line that starts with `SUMMARY:` and says what you changed and why"

SUMMARY_LINE = re.compile(r"(?mi)^[ #*_`>-]*summary[*_`]*:[*_` ]*(\S.*)")
_OPENING = re.compile(r"(?i)(sure|certainly|okay|ok|here)\b")


def summary_of(prose: str) -> str | None:
    """The line that was asked for or, failing that, the first line that says something."""
    if asked := SUMMARY_LINE.search(prose):
        return asked[1].strip(" *")
    lines = (line.strip(" #*:>-") for line in prose.splitlines())
    return next((s for s in lines if len(s.split()) > 2 and not _OPENING.match(s)), None)
