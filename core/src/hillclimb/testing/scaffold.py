"""`plugins new`: a package that is ready to install, from a template or around a file."""

import ast
import re
import runpy
import sys
from contextlib import redirect_stdout
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import NamedTuple

from importlib_metadata import packages_distributions
from msgspec.json import encode

from hillclimb import __version__, registry
from hillclimb.catalog.describe import description
from hillclimb.catalog.listing import BASES
from hillclimb.errors import ConfigError

_RUN_NAME = "hillclimb_new_plugin"  # not "__main__", so that the file is imported and not run
_RUN_OPTIONS = {
    "selector": "--selector {}",
    "feature": "--selector map-elites "
    "--set 'climber.selector_params.feature_dimensions=[complexity, {}]'",
}


class Source(NamedTuple):
    kind: str
    class_name: str
    code: bytes
    summary: str = ""
    requirements: tuple[str, ...] = ()


class Package(NamedTuple):
    folder: Path
    module_file: Path
    run_options: str  # what names it on the command line of `run`


def create(plugin_id: str, kind: str | None, origin: str | None, folder: Path | None) -> Package:
    """`origin` is `FILE.py` or `FILE.py:Class`. Nothing is written unless all of it is sound."""
    if len(plugin_id) > 60 or not re.fullmatch(r"[A-Za-z]([-_]?[A-Za-z0-9])*", plugin_id):
        raise ConfigError(
            f"{plugin_id!r} cannot be an id. Use up to 60 letters, digits and single hyphens, "
            f"starting with a letter, as in: hillclimb plugins new my-rule --from my_rule.py"
        )
    source = _from_file(plugin_id, kind, origin) if origin else _from_template(plugin_id, kind)
    # With the kind in it, no id can give the name of one of our own packages.
    distribution = f"hillclimb-{source.kind}-{plugin_id}".lower().replace("_", "-")
    module = distribution.replace("-", "_")
    for claim in registry.find(source.kind, plugin_id):
        if claim.distribution != distribution:
            raise ConfigError(
                f"The {source.kind} id {plugin_id} is taken by {claim.distribution}. "
                f"Choose another, or uninstall that package."
            )
    folder = folder or Path(distribution)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ConfigError(f"{folder} already exists and is not empty. Give a new one with --dir.")
    summary = source.summary or f"A {source.kind} for hillclimb."
    core = "hillclimb-core>=" + __version__.rpartition(".")[0]
    run_options = _RUN_OPTIONS[source.kind].format(plugin_id)
    words = {
        "id": plugin_id,
        "kind": source.kind,
        "distribution": distribution,
        "module": module,
        "class_name": source.class_name,
        "summary": summary,
        "quoted_summary": encode(summary).decode(),
        "dependencies": ", ".join(f'"{name}"' for name in (core, *source.requirements)),
        "run_options": run_options,
    }
    module_file = f"src/{module}/__init__.py"
    contents = {
        "pyproject.toml": _render("pyproject.toml", words),
        "README.md": _render("README.md", words),
        f"tests/test_{module}.py": _render("test.py", words),
        f"src/{module}/py.typed": b"",
        module_file: source.code,
    }
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return Package(folder, folder / module_file, run_options)


def _render(name: str, words: dict[str, str]) -> bytes:
    template = (files("hillclimb.testing") / "templates" / f"{name}.in").read_text("utf-8")
    return Template(template).substitute(words).encode()


def _from_template(plugin_id: str, kind: str | None) -> Source:
    kind = kind or "selector"
    # With the suffix, no id can give a keyword or a name that the template imports.
    class_name = "".join(map(str.capitalize, re.split("[-_]", plugin_id))) + kind.capitalize()
    words = {"id": plugin_id, "class_name": class_name}
    requirements = ("pydantic",) if kind == "selector" else ()
    return Source(kind, class_name, _render(f"{kind}.py", words), requirements=requirements)


def _from_file(plugin_id: str, kind: str | None, origin: str) -> Source:
    name, wanted = origin.rsplit(":", 1) if re.search(r":\w+$", origin) else (origin, "")
    path = Path(name).expanduser()
    if not path.is_file():
        raise ConfigError(f"{path} is not a file. Give --from the Python file with your class.")
    code = path.read_bytes()
    try:
        requirements = _requirements(path, ast.parse(code, path.name))
        with redirect_stdout(sys.stderr):
            names = runpy.run_path(str(path), run_name=_RUN_NAME)
    except ConfigError:
        raise
    except (Exception, SystemExit) as error:
        raise ConfigError(
            f"{path} fails on import ({type(error).__name__}: {error}). Fix it, and try again."
        ) from None
    bases = {name: base for name, base in BASES.items() if kind in (None, name)}
    defined: dict[str, type] = {
        name: found
        for name, found in names.items()
        if isinstance(found, type)
        and issubclass(found, tuple(bases.values()))
        and (found.__module__, found.__name__) == (_RUN_NAME, name)
    }
    if not defined:
        expected = " or ".join(f"hillclimb.sdk.{base.__name__}" for base in bases.values())
        raise ConfigError(f"{path} defines no subclass of {expected}. Add one, or check --kind.")
    like_the_id = [n for n in defined if n.lower() == re.sub("[-_]", "", plugin_id.lower())]
    leaves = [name for name, found in defined.items() if not found.__subclasses__()]
    choices = [wanted] if wanted else like_the_id or leaves
    if len(choices) != 1 or choices[0] not in defined:
        raise ConfigError(
            f"{path} defines {', '.join(defined)}. Say which is {plugin_id}, "
            f"as in: --from {path}:{next(reversed(defined))}"
        )
    chosen = defined[choices[0]]
    kind = next(name for name, base in bases.items() if issubclass(chosen, base))
    summary = " ".join(description(chosen).split("\n\n")[0].split())
    return Source(kind, chosen.__name__, code, summary, requirements)


def _requirements(path: Path, tree: ast.Module) -> tuple[str, ...]:
    """The installed distributions that the file imports."""
    imported: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            imported.add(node.module)
    modules = {name.partition(".")[0] for name in imported} - {"hillclimb"}
    modules -= sys.stdlib_module_names
    providers = packages_distributions() if modules else {}
    for module in sorted(modules - providers.keys()):
        if any((path.parent / name).exists() for name in (f"{module}.py", f"{module}/__init__.py")):
            raise ConfigError(
                f"{path} imports {module} from beside it, which the package would lack. "
                f"Move that code into {path.name}; once it is a package, you can split it again."
            )
    return tuple(sorted({providers[module][0] for module in modules & providers.keys()}))
