"""Tools for a model that has no file tools of its own. They reach only a step's folder."""

from pathlib import Path

from mcp.server.mcpserver.exceptions import ToolError

from hillclimb import sdk

MOST_CHARACTERS = 60_000


def read_file(run_dir: str, candidate_id: str, path: str = ".", first_line: int = 1) -> str:
    """Read a file in the folder of a step from `ask`, or list a folder there.

    `path` is relative to the step's folder. The prompt already shows the files that matter most.
    """
    file = _inside_step(run_dir, candidate_id, path)
    if file.is_dir():
        lines = sorted(f"{entry.name}{'/' * entry.is_dir()}\n" for entry in file.iterdir())
    else:
        lines = _text(file, path).splitlines(keepends=True)
    rest = "".join(lines[max(0, first_line - 1) :])
    shown = rest[:MOST_CHARACTERS]
    next_line = max(1, first_line) + shown.count("\n")
    more = f"\n[There is more. Give first_line={next_line}.]" * (len(rest) > len(shown))
    return sdk.wellformed(shown) + more


def write_file(run_dir: str, candidate_id: str, path: str, text: str, replacing: str = "") -> str:
    """Write a file in the folder of a step from `ask`. `path` is relative to that folder.

    Without `replacing`, `text` becomes the whole file. With it, `text` takes the place of that
    passage, which must occur exactly once. Nothing is scored until you call `tell`.
    """
    file = _inside_step(run_dir, candidate_id, path)
    if replacing:
        old = _text(file, path)
        if (count := old.count(replacing)) != 1:
            raise ToolError(
                f"`replacing` occurs {count} times in {path}, and must occur once. Copy it exactly "
                f"from `read_file`, with enough lines around it. Nothing was changed."
            )
        text = old.replace(replacing, text)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode("utf-8", "surrogateescape"))
    except OSError as error:
        raise ToolError(f"Cannot write {path}: {error.strerror}.") from None
    return f"Wrote {path}."


def _inside_step(run_dir: str, candidate_id: str, path: str) -> Path:
    try:
        steps = {step["candidate_id"]: step for step in sdk.RunClient(run_dir).steps_out()}
    except sdk.HillclimbError as error:
        raise ToolError(str(error)) from None
    if candidate_id not in steps:
        out = ", ".join(steps) or "none; call `ask`"
        raise ToolError(f"{candidate_id} is not a step that is out. Those that are: {out}.")
    folder = Path(steps[candidate_id]["folder"])
    if not (file := (folder / path).resolve()).is_relative_to(folder):
        raise ToolError(f"{path} leads out of the step's folder. Give a path inside it.")
    return file


def _text(file: Path, path: str) -> str:
    if not file.is_file():
        raise ToolError(f"There is no file {path}. `read_file` on its folder lists what there is.")
    return file.read_bytes().decode("utf-8", "surrogateescape")
