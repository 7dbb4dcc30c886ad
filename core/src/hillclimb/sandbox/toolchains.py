"""What every sandboxed process may read: the system, our interpreter and the toolchains."""

import os
import re
import site
import sys
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path

SYSTEM = """
    /usr /bin /sbin /lib /lib32 /lib64 /etc /opt /sys /nix/store /gnu/store /snap /etc/resolv.conf
    /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple
    /Library/Developer /Library/Frameworks /Library/Java /Library/Preferences
    /private/var/db/dyld /private/var/db/timezone /private/var/select
""".split()  # noqa: SIM905
# These matter when the search runs as root, who owns them.
SECRETS_IN_ETC = ("shadow*", "ssh/*_key", "ssl/private/*")

# Each of these names folders that hold a toolchain and nothing else.
HOME_VARIABLES = """
    PYENV_ROOT RUSTUP_HOME CONDA_PREFIX JAVA_HOME GOROOT CUDA_HOME CUDA_PATH
    LD_LIBRARY_PATH LIBRARY_PATH CPATH PKG_CONFIG_PATH SSL_CERT_FILE SSL_CERT_DIR
""".split()  # noqa: SIM905
VARIABLES = ("PATH", "PYTHONPATH", *HOME_VARIABLES)

# A folder with one of these is a whole installation: conda, Homebrew, a JDK, Go, Node or Julia.
INSTALLATION_MARKS = (
    "conda-meta",
    "Cellar",
    "lib/jvm.cfg",
    "pkg/tool",
    "include/node",
    "lib/julia",
)
# Any other folder with a `bin` may be somebody's project, so only these parts of it are shown.
PREFIX_PARTS = ("bin", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg")
VENV_CLUTTER = (".gitignore", ".lock", "CACHEDIR.TAG", "etc")


def toolchain_paths(env: Mapping[str, str]) -> Iterator[Path]:
    """The folders and files that the programs on `env`'s PATH, and our interpreter, need."""
    yield from map(Path, SYSTEM)
    yield from Path("/Applications").glob("Xcode*.app")
    yield from (path for path in set(_named_by(env)) if not _is_personal(path))


def hidden_paths() -> Iterator[Path]:
    """What stays hidden even where all around it is readable."""
    yield Path.home()
    yield Path("/run")  # the sockets of the desktop and of Docker would act for whoever asks
    for pattern in SECRETS_IN_ETC:
        yield from (path for path in Path("/etc").glob(pattern) if os.access(path, os.R_OK))


def import_folders(env: Mapping[str, str]) -> list[Path]:
    """Where Python looks for packages, including the folders of editable installs."""
    folders = _listed(env, "PYTHONPATH")
    user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    for folder in map(Path, [*site.getsitepackages(), *user]):
        folders.append(folder)
        for file in folder.glob("*.pth"):
            lines = file.read_text(errors="replace").splitlines()
            folders += filter(os.path.isdir, (folder / line for line in lines if line))
    return [folder for folder in folders if not _is_personal(folder)]


def _named_by(env: Mapping[str, str]) -> Iterator[Path]:
    for name in HOME_VARIABLES:
        yield from _listed(env, name)
    yield Path(sys.executable)
    for prefix in (sys.prefix, sys.base_prefix):
        yield from _installation(Path(prefix))
    for folder in _listed(env, "PATH"):
        yield from _programs(folder)
        if folder.resolve() not in (Path("/usr/bin"), Path("/usr/sbin")):
            for link in filter(os.path.islink, folder.glob("*")):
                yield from _linked_program(link)
    for folder in import_folders(env):
        yield from _packages(folder)
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools maps packages by an import hook
            for package in getattr(module, "MAPPING", {}).values():
                yield from (Path(package), Path(f"{package}.py"))


def _is_personal(path: Path) -> bool:
    """Whether showing all of this folder would show files that are no part of a toolchain."""
    inside = os.path.realpath(path).rstrip("/") + "/"
    return any(folder.startswith(inside) for folder in _personal_folders(os.environ.get("HOME")))


@lru_cache(maxsize=1)
def _personal_folders(_home: str | None) -> tuple[str, ...]:
    home = Path.home().resolve()
    return *(f"{home / name}/" for name in (".local/share", ".config", ".cache")), "/tmp/"


def _listed(env: Mapping[str, str], name: str) -> list[Path]:
    entries = env.get(name, "").split(os.pathsep)
    # WSL adds Windows' folders, as in /mnt/c/: dozens of slow mounts that no Linux program needs.
    return [Path(e) for e in entries if re.match("/(?!mnt/./)", e) and os.access(e, os.R_OK)]


def _programs(folder: Path) -> Iterator[Path]:
    yield folder
    if folder.name in ("shims", ".bin", "condabin"):  # a version manager, node_modules or conda
        yield folder.parent
    elif folder.name == "bin":
        yield from _installation(folder.parent)


def _linked_program(link: Path) -> Iterator[Path]:
    yield link
    target = Path(os.path.realpath(link))
    yield from (folder for folder in target.parents if folder.name == "node_modules")
    if target.parent.name == "bin":
        yield from _installation(target.parent.parent)


def _installation(prefix: Path) -> Iterator[Path]:
    marked = any(os.access(prefix / mark, os.F_OK) for mark in INSTALLATION_MARKS)
    # A venv is one mount in place of several, where that shows nothing more.
    names = {entry.name for entry in prefix.glob("*")}
    if marked or {"pyvenv.cfg"} <= names <= {*PREFIX_PARTS, *VENV_CLUTTER}:
        yield prefix
    if prefix != Path.home():
        yield from (prefix / part for part in PREFIX_PARTS)


def _packages(folder: Path) -> Iterator[Path]:
    """A project's root also holds its secrets and its history, so only its code is shown."""
    if any((folder / name).exists() for name in ("pyproject.toml", "setup.py", ".git")):
        yield from folder.glob("*.py")
        yield from (file.parent for file in folder.glob("*/__init__.py"))
    else:
        yield folder
