"""Temporary folders: make private ones, and remove those that untrusted code has used."""

import os
import shutil
import stat
import subprocess
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

from hillclimb.errors import HillclimbError

# A socket's path holds 103 bytes on macOS. We add 17 to this, and multiprocessing adds 32.
LONGEST_ROOT = 54


def private_temp_folder(name: str) -> Path:
    """The folder `name` in the temporary folder, made if need be, which only this user can enter.

    It is the same for all of the user's processes, so that each can hide the others' files.
    """
    try:
        return _private_folder(tempfile.gettempdir(), name)
    except OSError as error:
        raise HillclimbError(f"Cannot make a temporary folder: {error}. Set TMPDIR.") from error


def scratch_root() -> Path:
    """Where programs get their TMPDIR and HOME. If its path is too long, a short link to it."""
    root = private_temp_folder("hillclimb")
    if len(bytes(root)) > LONGEST_ROOT:
        with suppress(OSError, HillclimbError):
            link = _private_folder("/tmp", "hillclimb") / f"{zlib.crc32(bytes(root)):08x}"
            with suppress(FileExistsError):
                link.symlink_to(root)
            if link.readlink() == root:
                return link
    return root


def discard_folder(folder: Path) -> None:
    """Remove a folder, whatever untrusted code has made of it."""
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):  # locked folders, as Go's cache has, or very deep ones
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, folder], stderr=subprocess.DEVNULL, check=False)


def _private_folder(parent: str, name: str) -> Path:
    folder = Path(os.path.realpath(parent), f"{name}-{os.getuid()}")
    folder.mkdir(0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode):
        raise HillclimbError(f"{folder} is not this user's own folder. Remove it, or set TMPDIR.")
    return folder
