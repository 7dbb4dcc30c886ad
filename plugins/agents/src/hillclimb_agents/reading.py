"""Lets a chat model ask for files of a solution that is too large to show whole."""

import re

from hillclimb.sdk import Files, Listing

HOW_TO_READ = """\
If you cannot do without files that are not shown, reply with nothing but a line `READ: path` for \
each. A folder's path gives the names in it. You can ask once."""
MOST_PATHS = 30
MOST_NAMES = 200  # of one folder

_REQUEST = re.compile(r"(?m)^[ *`-]*READ:[ *`]*([^`*\n]*[^\s`*])")


def requested_paths(reply: str) -> list[str]:
    """None are requested by a reply that has a change too."""
    if "SEARCH" in reply or "```" in re.sub(r"```\w*\n(READ:.*\n)+```", "", reply):
        return []
    paths = (path.removeprefix("./").rstrip("/") for path in _REQUEST.findall(reply))
    return list(dict.fromkeys(paths))[:MOST_PATHS]


def read(paths: list[str], files: Files, size: int) -> tuple[str, list[str]]:
    """The answer for the model, and the files that it shows. Only the solution's can be read."""
    listing, shown, notes = Listing(size), [], []
    for path in paths:
        if path not in files:
            prefix = "" if path in ("", ".") else f"{path}/"
            inside = (
                name[len(prefix) :].partition("/") for name in files if name.startswith(prefix)
            )
            names = ", ".join(sorted({name + slash for name, slash, _ in inside})[:MOST_NAMES])
            notes.append(
                f"`{path}` holds: {names}" if names else f"`{path}` is not in the solution."
            )
        elif listing.add(f"`{path}`:", path, files[path]):
            shown.append(path)
        else:
            notes.append(f"`{path}` is too long to show.")
    return "\n\n".join([*listing.entries, *notes, "Now reply with your change."]), shown
