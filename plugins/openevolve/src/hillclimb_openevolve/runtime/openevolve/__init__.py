"""Stands in for OpenEvolve in an evaluator's process, with the one class that most of them import.

Where OpenEvolve is installed, all else comes from there. It is imported only on demand, because
that takes longer than most evaluations.
"""

from pathlib import Path
from pkgutil import extend_path

__path__ = extend_path(__path__, __name__)
_unread = [file for folder in __path__[1:] for file in Path(folder).glob("__init__.py")][:1]


def __getattr__(name: str) -> object:
    if _unread and (name == "__version__" or not name.startswith("_")):
        file = _unread.pop()
        exec(compile(file.read_bytes(), file, "exec"), globals())
    if name in globals():
        return globals()[name]
    raise AttributeError(f"The stand-in for openevolve has no {name}. Install openevolve itself.")
