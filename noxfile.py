"""`nox` lints, checks types and tests. `nox -l` lists the longer sessions."""

import os
import shutil
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv"
nox.options.sessions = ["lint", "types", "tests"]

MEMBERS = ["core", *sorted(str(spec.parent) for spec in Path("plugins").glob("*/pyproject.toml"))]
TOOLS = nox.project.dependency_groups(nox.project.load_toml("pyproject.toml"), "dev")
PEERS = ["hillclimb==0.8.2", "openevolve==0.4.1"]
# One more than the cores, because many tests wait for a process.
IN_PARALLEL = ("-n", str(min(8, (os.cpu_count() or 1) + 1)), "--dist", "worksteal")


def develop(session: nox.Session, *extras: str) -> None:
    members = (f"--editable={member}" for member in MEMBERS)
    session.install(*members, *TOOLS, *extras)


def pytest(session: nox.Session, *arguments: str, **options: object) -> None:
    # Or each of the tests' processes would compile it, wherever Python may not save bytecode.
    session.run("python", "-m", "compileall", "-q", *(f"{member}/src" for member in MEMBERS))
    session.run("pytest", *arguments, *session.posargs, **options)


@nox.session
def lint(session: nox.Session) -> None:
    """Style, and the direction of imports."""
    develop(session, "--no-compile-bytecode")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("lint-imports")


@nox.session
def types(session: nox.Session) -> None:
    """Strict mypy on the source."""
    develop(session, "--no-compile-bytecode")
    session.run("mypy", *(f"{member}/src" for member in MEMBERS))


@nox.session
def tests(session: nox.Session) -> None:
    """All tests that are not marked long or slow."""
    develop(session)
    pytest(session, *IN_PARALLEL)


@nox.session
def long(session: nox.Session) -> None:
    """The tests that take several seconds each."""
    develop(session)
    pytest(session, *IN_PARALLEL, "-m", "long and not slow")


@nox.session(python=["3.11", "3.12", "3.13"])
def pythons(session: nox.Session) -> None:
    """The tests on each supported Python."""
    tests(session)


@nox.session(python="3.11")
def lowest(session: nox.Session) -> None:
    """The tests with each dependency at its lower bound."""
    specs = (nox.project.load_toml(f"{member}/pyproject.toml") for member in MEMBERS)
    bounds = {need.split("#")[0] for spec in specs for need in spec["project"]["dependencies"]}
    floors: dict[str, str] = {}
    for name, _, version in (need.partition(">=") for need in sorted(bounds)):
        if not name.startswith("hillclimb"):
            floors[name] = max(floors.get(name, "0"), version.split(",")[0], key=_release)
    develop(session, *(f"{name}=={version}" for name, version in floors.items()))
    pytest(session, *IN_PARALLEL)


def _release(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


@nox.session
def build(session: nox.Session) -> None:
    """Wheels in dist/ that name versions, not paths, so that they can be handed on."""
    shutil.rmtree("dist", ignore_errors=True)
    command = ["uv", "build", "--all-packages", "--wheel", "--out-dir", "dist"]
    session.run(*command, env={"HILLCLIMB_RELEASE": "1"})


@nox.session
def installs(session: nox.Session) -> None:
    """Every way to install, each from a fresh clone of the last commit."""
    develop(session, "build")
    pytest(session, "-m", "slow", "tests/e2e/test_installing.py")


@nox.session
def soak(session: nox.Session) -> None:
    """200 kills at random instants, and the sandbox's slower tests."""
    develop(session)
    files = ("tests/e2e/test_crashes.py", "tests/e2e/test_steering.py", "tests/core/sandbox")
    pytest(session, "-m", "slow", *files)


@nox.session
def peers(session: nox.Session) -> None:
    """The original hillclimb's 23 problems and, given OPENEVOLVE_CHECKOUT, its examples."""
    develop(session)
    files = ("tests/e2e/test_original_format_catalog.py", "tests/plugins/openevolve")
    pytest(session, "-m", "slow", *files)


@nox.session
def budget(session: nox.Session) -> None:
    """60 searches with random prices, failures and kills, against a server that keeps a bill."""
    develop(session)
    pytest(session, "-m", "slow", "tests/plugins/agents/test_budget.py")


@nox.session
def llama(session: nox.Session) -> None:
    """The agent `openai` against llama.cpp and a small model. Needs micromamba."""
    develop(session, "gguf", "huggingface-hub", "ml-dtypes", "safetensors")
    prefix, model = (session.cache_dir.absolute() / name for name in ("llama.cpp", "small.gguf"))
    if not prefix.exists():
        create = ["micromamba", "create", "-y", "-p", str(prefix), "-c", "conda-forge"]
        session.run(*create, "llama.cpp=*=cpu*", external=True)
    if not model.exists():
        session.run("python", "tests/plugins/agents/small_model.py", str(model))
    server = str(prefix / "bin/llama-server")
    env = {"HILLCLIMB_TEST_SERVER": server, "HILLCLIMB_TEST_MODEL": str(model)}
    pytest(session, "-m", "slow", "tests/plugins/agents/test_llama_cpp.py", env=env)


@nox.session
def benchmarks(session: nox.Session) -> None:
    """Speed, beside the peers. They get an environment of their own, on Python 3.12."""
    develop(session)
    folder = Path(session.create_tmp(), "peers").absolute()
    session.run("uv", "venv", "--quiet", "--clear", "--python", "3.12", str(folder))
    session.run("uv", "pip", "install", "-q", "--compile-bytecode", "-p", str(folder), *PEERS)
    peers = (f"--{name}={folder}/bin/python" for name in ("hillclimb", "openevolve"))
    session.run("python", "tests/benchmarks/speed.py", *peers, *session.posargs)


@nox.session
def selectors(session: nox.Session) -> None:
    """The conformance suite on every sample plugin, and installing the templates."""
    develop(session)
    pytest(session, "-m", "slow", "tests/core/testing", "tests/e2e/test_plugin_authoring.py")


@nox.session
def scores(session: nox.Session) -> None:
    """Score per attempt: `mutate` on real problems, and the selectors on simulated ones."""
    develop(session)
    session.run("python", "tests/benchmarks/bundled.py")
    session.run("python", "tests/benchmarks/selector_quality.py", *session.posargs)
