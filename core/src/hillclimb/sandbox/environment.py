"""The environment variables that a candidate may see."""

import os
import re
from collections.abc import Iterable
from fnmatch import translate
from functools import lru_cache
from pathlib import Path

# Whole names wherever a family also holds secrets (CARGO_REGISTRY_TOKEN, GOPROXY, PIP_INDEX_URL).
ALLOWED = """
    PATH LANG LANGUAGE LC_* TZ USER LOGNAME SSL_CERT_FILE SSL_CERT_DIR
    CC CXX FC CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH
    VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS
    PYTHONHASHSEED PYTHONUTF8 ASDF_DATA_DIR
    JAVA_HOME GOROOT GOMAXPROCS CUDA_HOME CUDA_PATH *_VISIBLE_DEVICES
    OMP_* OPENBLAS_* MKL_* *_NUM_THREADS VECLIB_MAXIMUM_THREADS
""".split()  # noqa: SIM905

# Version managers look under HOME unless told where they live, and a candidate has its own HOME.
MANAGER_HOMES = {"RUSTUP_HOME": ".rustup", "PYENV_ROOT": ".pyenv", "ASDF_DATA_DIR": ".asdf"}


def allowed_environment(extra: Iterable[str] = ()) -> dict[str, str]:
    """The allow-listed variables of this process, and those named in `extra`."""
    home = Path.home()
    managers = {name: home / folder for name, folder in MANAGER_HOMES.items()}
    found = {name: str(folder) for name, folder in managers.items() if folder.is_dir()}
    allowed = _pattern(*extra)
    return found | {name: os.environ[name] for name in os.environ if allowed.match(name)}


@lru_cache(maxsize=16)
def _pattern(*extra: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, [*ALLOWED, *extra])))
