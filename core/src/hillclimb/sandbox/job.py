"""All that a supervisor needs to know to run one program."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hillclimb.sandbox.folders import scratch_root
from hillclimb.sandbox.rules import Mode, Rules, make_rules
from hillclimb.sandbox.types import Access, Limits


@dataclass(frozen=True)
class Job:
    argv: list[str]
    cwd: str
    env: dict[str, str]
    stdin: bytes
    limits: Limits
    scratch: str  # holds its TMPDIR and HOME; the supervisor makes and removes it
    rules: Rules


def make_job(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    limits: Limits,
    access: Access | None,
    stdin: str = "",
) -> Job:
    scratch = scratch_root() / os.urandom(6).hex()
    real_cwd, real_scratch = os.path.realpath(cwd), os.path.realpath(scratch)
    if access:
        rules = make_rules(access, env, scratch)
    else:  # nothing enforces these; they say where to measure the files that it writes
        rules = Rules(dict.fromkeys((real_cwd, real_scratch), Mode.WRITE), {}, (), network=True)
    return Job(
        argv=[os.fspath(argument) for argument in argv],
        cwd=real_cwd,
        env={"HOME": f"{scratch}/home", **env, "TMPDIR": f"{scratch}/tmp"},
        stdin=stdin.encode(errors="replace"),
        limits=limits,
        scratch=real_scratch,
        rules=rules,
    )
