"""Writes what a run keeps beside its journal: prompts, transcripts, outputs and `best/`."""

import shutil
from collections.abc import Mapping

from hillclimb.history.files import Files, wellformed, write_files
from hillclimb.history.layout import RunFolder
from hillclimb.history.run import Run


def save_texts(folder: RunFolder, candidate_id: str, prompt: str, transcript: str = "") -> None:
    if prompt:
        folder.prompt(candidate_id).parent.mkdir(exist_ok=True)
        folder.prompt(candidate_id).write_bytes(wellformed(prompt).encode())
    if transcript:
        with folder.transcript(candidate_id).open("ab") as file:
            file.write(transcript.encode() + b"\n")


def save_outputs(folder: RunFolder, candidate_id: str, outputs: Mapping[str, bytes]) -> None:
    for name, content in outputs.items():
        path = folder.outputs(candidate_id) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def copy_best(folder: RunFolder, run: Run, fallback: Files | None = None) -> None:
    """Makes `best/` hold the best's files and outputs, in place of those of any other candidate.

    Files that the user has put there stay. `fallback` is for a run in which nothing has passed.
    """
    if folder.best.is_dir():
        _remove_copies(folder, run, fallback or {})
    if run.best and (outputs := folder.outputs(run.best.candidate_id)).is_dir():
        shutil.copytree(outputs, folder.best, dirs_exist_ok=True)
    write_files(folder.best, run.result_files(run.best) if run.best else fallback or {})


def _remove_copies(folder: RunFolder, run: Run, fallback: Files) -> None:
    ours = {*fallback, *(name for c in run.candidates if c.is_scored for name in c.files)}
    for outputs in folder.outputs("").glob("*"):
        ours.update(path.relative_to(outputs).as_posix() for path in outputs.rglob("*"))
    for path in sorted(folder.best.rglob("*"), reverse=True):  # a folder's files come before it
        if path.is_dir() and not path.is_symlink():
            if not any(path.iterdir()):
                path.rmdir()
        elif path.relative_to(folder.best).as_posix() in ours:
            path.unlink()
