"""All that a worker needs of a search, sent to it once."""

import io
import os
import tarfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hillclimb.sdk import Config, ConfigError, Document, Problem, WorkerContext, problem_files

MAX_MB = 1024


@dataclass(frozen=True)
class ProblemBundle:
    problem: Problem
    config: dict[str, Any]  # as a run stores it: without secrets
    hidden: tuple[Path, ...]  # the originals, in case a worker can see the search's disk
    archive: bytes | None  # of the problem's paths; a local cluster reads them in place

    @classmethod
    def of(cls, context: WorkerContext, *, with_files: bool) -> "ProblemBundle":
        problem, hidden = context.problem, context.hidden
        if with_files and problem.format and not problem.format.portable:
            raise ConfigError(
                f"{problem.name} depends on files and programs of this machine, so it cannot be "
                f"sent to a cluster. Resume with --set executor=local."
            )
        if with_files:
            hidden += (*problem.private, *problem.holdout_inputs)
            hidden += tuple(folder / ".git" for folder in (problem.folder, *problem.folder.parents))
            hidden += tuple(path.parent / "__pycache__" for path in problem.private)
        archive = _archive(problem) if with_files else None
        return cls(problem, context.config.stored(), hidden, archive)

    def unpack(self, folder: Path, hidden: Path) -> WorkerContext:
        """Checks, as the search did for its own machine, that the verifier can run here."""
        problem, config = self.problem, Config.resolve(Document(), self.config)
        if self.archive is not None:
            with tarfile.open(fileobj=io.BytesIO(self.archive)) as archive:
                archive.extraction_filter = lambda member, _: member  # we packed it ourselves
                archive.extractall(folder / "files")
            problem = problem.under(folder / "files")
        context = WorkerContext(problem, config, folder / "work", [*self.hidden, hidden])
        context.verifier.check()
        return context


def _archive(problem: Problem) -> bytes:
    """Each file under its whole path, so that `../data` and links lead where they did."""
    paths = problem_files(problem)
    if sum(path.lstat().st_size for path in paths) > MAX_MB << 20:
        raise ConfigError(
            f"{problem.folder} and its data are over {MAX_MB} MB, too much to send to workers. "
            f"Keep large data on each worker, and name it under `readable` in problem.yaml."
        )
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        for path in paths:
            if path.is_symlink():
                link = archive.gettarinfo(path)
                link.linkname = os.path.relpath(os.path.realpath(path), path.parent)
                archive.addfile(link)
            elif path.is_dir() or path.is_file():
                archive.add(path, recursive=False, filter=_owned_by_user)
    return packed.getvalue()


def _owned_by_user(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """For whoever unpacks it to own, and to be able to remove."""
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    member.mode = member.mode & 0o777 | 0o600
    return member
