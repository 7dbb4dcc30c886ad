"""What a process may use and touch, and how it ended."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Limits:
    """What a process and all its descendants may use."""

    seconds: float
    memory_mb: int
    output_mb: int
    file_mb: int


@dataclass(frozen=True)
class Access:
    """What a sandboxed process may touch, beyond the system, our interpreter and the toolchains.

    The most specific path wins, so a hidden file may lie in a readable folder and a writable
    folder in a hidden one. Of equal paths, hidden wins, then writable. Missing paths are skipped.
    """

    writable: tuple[Path, ...]
    readable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    network: bool = False


@dataclass(frozen=True)
class ProcessResult:
    """How a process ended. Long output keeps its head and its tail."""

    exit_code: int
    stdout: str
    stderr: str
    exceeded: str | None  # the broken limit, as in "ran past its time limit of 5 s"
    seconds: float = 0.0  # from its start to its exit, without the sandbox's set-up and clean-up
    paused: bool = False  # whether the machine paused meanwhile, which makes `seconds` unreliable
