"""Which files may change: the source, and nothing that judges it."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from hillclimb.sdk import ConfigError, did_you_mean, read_start

from .snapshot import Snapshot

_COMPILED = """
    .c .h .cc .cpp .cxx .hh .hpp .hxx .inl .cu .cuh .cl .m .mm .s .S .asm .rs .go .java .kt .scala
    .cs .fs .swift .zig .nim .d .f .f90 .f95 .hs .ml .mli .pas .adb .ads .pyx .pxd .cr .v .odin
"""
_INTERPRETED = """
    .py .js .mjs .cjs .jsx .ts .tsx .rb .php .pl .pm .lua .r .R .jl .sh .bash .awk .sed .sql .tcl
    .ex .exs .erl .clj .lisp .scm .rkt .el .dart .groovy
"""
# A candidate may add these to a project that has none yet.
_HEADERS = {".c": (".h",), **dict.fromkeys((".cc", ".cpp", ".cxx"), (".h", ".hpp"))}
_TESTS = """
    test/ tests/ testing/ __tests__/ spec/ testdata/ test_*/ fixtures/ test.* tests.* test_* test-*
    *_test.* *_tests.* *.test.* *.spec.* *_spec.* *Test.* *Tests.*
"""
_BENCHMARKS = """
    bench/ benches/ benchmark/ benchmarks/ bench.* bench_* bench-* benchmark.* benchmark_*
    benchmarks.* *_bench.* *_benchmark.* *.bench.* *Benchmark.*
"""
_CONFIGURATION = """
    .* .*/ setup.py setup.cfg pyproject.toml noxfile.py tox.ini pytest.ini requirements*.txt
    Makefile* makefile GNUmakefile *.mk CMakeLists.txt *.cmake configure* meson.build Cargo.toml
    build.rs go.mod package.json tsconfig.json *.config.* pom.xml *.gradle* *.lock /build.*
    /build/** /dist/** /target/**
"""
# Python or a test runner would load these, if a candidate added them.
_HOOKS = "conftest.py sitecustomize.py usercustomize.py pytest.py unittest.py"


def edit_patterns(
    snapshot: Snapshot, globs: Sequence[str], commands: Mapping[str, str]
) -> list[str]:
    """In the syntax of .gitignore. Only a glob that names a protected file in full frees it."""
    paths = snapshot.own
    given = ["*" if glob in (".", "./") else _relative(glob, snapshot.root) for glob in globs]
    exact = [_literal(glob) for glob in given if glob in paths]
    wanted = [glob for glob in given if glob not in paths] if globs else _source(snapshot)
    chosen = _matching(wanted, paths)
    names = f"{_TESTS} {_BENCHMARKS} {_CONFIGURATION}".split()
    protected, left = [], set(chosen)
    for pattern in (*_patterns(names), *map(_literal, _run_by(commands, snapshot))):
        # Only those that take a file away are kept, as prompts list them.
        if (found := _matching([pattern], left)) and (
            taken := found - _matching([*wanted, f"!{pattern}"], found)
        ):
            protected.append(pattern)
            left -= taken
    protected += map(_literal, sorted(_matching(wanted, snapshot.borrowed)))
    if any(path.endswith(".py") for path in chosen):
        protected += _HOOKS.split()
    patterns = [*wanted, *(f"!{pattern}" for pattern in protected), *exact]
    editable = _matching(patterns, paths)
    for glob, pattern in zip(globs, given, strict=True):
        if pattern not in paths and not pattern.startswith("!"):
            _check_glob(glob, _matching([pattern], paths), editable, paths)
    if not editable:
        raise ConfigError(
            f"No source file was found in {snapshot.root}, other than the tests, the benchmark and "
            f"the build's configuration. Name each file that may change, as in --edit "
            f"{min(chosen, default='PATH')}."
        )
    # One that is tracked in spite of .gitignore would be taken for a build product, unless named.
    ignored = _matching(read_start(snapshot.root / ".gitignore").splitlines(), editable)
    return [*patterns, *map(_literal, sorted(ignored))]


def words_of(command: str) -> list[str]:
    found = re.findall(r"\"([^\"]+)\"|'([^']+)'|([^\s;|&<>()='\"]+)", command)
    return ["".join(word) for word in found]


def _check_glob(glob: str, matched: set[str], editable: set[str], paths: list[str]) -> None:
    if not matched:
        raise ConfigError(
            f"--edit {glob} matches no file. It is read from the repository's root, and files that "
            f"git ignores do not count.{did_you_mean(glob, paths)}"
        )
    if matched.isdisjoint(editable):
        raise ConfigError(
            f"--edit {glob} matches only tests, benchmarks or configuration. To let such a file "
            f"change, name it in full: --edit {min(matched)}"
        )


def _source(snapshot: Snapshot) -> list[str]:
    suffixes = {path: PurePosixPath(path).suffix for path in snapshot.own}
    known = {*suffixes.values()} & {*_COMPILED.split(), *_INTERPRETED.split()}
    known |= {header for suffix in known for header in _HEADERS.get(suffix, ())}
    scripts = (path for path, suffix in suffixes.items() if not suffix)
    return [
        *(f"*{suffix}" for suffix in sorted(known)),
        *(_literal(path) for path in scripts if _is_script(snapshot.root / path)),
    ]


def _is_script(path: Path) -> bool:
    if path.is_symlink():
        return False
    with path.open("rb") as file:
        return file.read(2) == b"#!"


def _run_by(commands: Mapping[str, str], snapshot: Snapshot) -> list[str]:
    """The scripts that the commands name, and the source that only the tests compile."""
    named = {}
    for name, command in commands.items():
        words = [_relative(word, snapshot.root).partition("::")[0] for word in words_of(command)]
        modules = [word for before, word in pairwise(words) if before == "-m"]
        if "unittest" in modules:  # it takes modules, and the classes and tests in them
            modules += words[words.index("unittest") :]
        parts = (module.split(".") for module in modules)
        files = ["/".join(p[: n + 1]) + ".py" for p in parts for n in range(len(p))]
        folders = ["", *(word for before, word in pairwise(words) if before == "cd")]
        paths = (os.path.normpath(Path(at, path)) for at in folders for path in (*words, *files))
        named[name] = {*paths} & {*snapshot.own}
    only_tests = named.pop("test", set()).difference(*named.values())
    others = (path for paths in named.values() for path in paths)
    scripts = {path for path in others if PurePosixPath(path).suffix not in _COMPILED.split()}
    return sorted(only_tests | scripts)


def _relative(word: str, root: Path) -> str:
    return word.removeprefix(f"{root}/").removeprefix("./")


def _patterns(names: Sequence[str]) -> list[str]:
    """Folders are spelled out, since a pattern for a file wins over one for its folder."""
    folders = (f"**/{name}**" for name in names if name.endswith("/"))
    return [*folders, *(name for name in names if not name.endswith("/"))]


def _literal(path: str) -> str:
    return "/" + re.sub(r"([*?\[\\ ])", r"\\\1", path)


def _matching(patterns: Sequence[str], paths: Iterable[str]) -> set[str]:
    try:
        return set(map(str, GitIgnoreSpec.from_lines(patterns).match_files(paths)))
    except ValueError as error:
        raise ConfigError(f"--edit cannot be read: {error}") from None
