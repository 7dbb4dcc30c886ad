"""Every way to install, from a fresh clone of the last commit. They download, so all are slow."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

PLUGINS = sorted(spec.parent.name for spec in ROOT.glob("plugins/*/pyproject.toml"))


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def cloned(folder):
    call("git", "clone", "--quiet", ROOT, folder)
    return folder


@pytest.fixture
def clone(tmp_path):
    return cloned(tmp_path / "clone")


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """What `nox -s build` makes, with the checkout gone."""
    folder = tmp_path_factory.mktemp("release")
    call(sys.executable, "-m", "nox", "-s", "build", cwd=cloned(folder / "clone"))
    shutil.move(folder / "clone/dist", folder)
    shutil.rmtree(folder / "clone")
    return folder / "dist"


def pip_install(*arguments):
    call(sys.executable, "-m", "venv", "env")
    call("env/bin/pip", "install", *arguments)
    return Path("env/bin/hillclimb").absolute()


def does_the_main_job(hillclimb):
    summary = json.loads(call(hillclimb, "run", "bin-packing", "--attempts", 8, "--json"))
    call(hillclimb, "report", summary["run_dir"], "-o", "report.html")
    call(hillclimb, "init", "mine")
    call(hillclimb, "optimize", "--help")
    call(hillclimb, "skill")
    call(hillclimb, "doctor")
    call(hillclimb, "plugins", "new", "mine", "--dir", "plugin")
    broken = [p for p in json.loads(call(hillclimb, "plugins", "--json")) if p["error"]]
    return summary["attempts"] == 8 and not broken


def readme_line(clone, start, end):
    lines = (clone / "README.md").read_text().splitlines()
    return next(line for line in lines if line.startswith(start) and line.endswith(end))


@pytest.mark.parametrize("form", ["python3 -m venv", "uv run"])
def test_the_readmes_first_command_improves_a_program(clone, form):
    line = readme_line(clone, form, "hillclimb run bin-packing")
    assert "improved from" in call("sh", "-c", line, cwd=clone)
    assert call("git", "status", "--porcelain", cwd=clone) == ""


@pytest.mark.parametrize("form", ["python3 -m venv", "uv run"])
def test_the_readmes_second_command_runs_tests(clone, form):
    line = readme_line(clone, form, "nox") + " -s tests -- tests/core/selection/test_schedule.py"
    assert " passed in " in call("sh", "-c", line, cwd=clone)
    assert call("git", "status", "--porcelain", cwd=clone) == ""


def test_pip_installs_the_checkout_with_its_extras(clone):
    hillclimb = pip_install(f"{clone}[dask,mcp]")
    shutil.rmtree(clone)
    assert does_the_main_job(hillclimb)
    assert "hillclimb-dask" in call(hillclimb, "plugins")
    call(hillclimb, "mcp", "--help")


def test_pip_installs_from_git(clone):
    assert does_the_main_job(pip_install(f"git+{clone.as_uri()}"))


def test_uv_installs_it_as_a_tool(clone, tmp_path):
    folders = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    call("uv", "tool", "install", clone, env=os.environ | folders)
    assert does_the_main_job(tmp_path / "bin/hillclimb")


def test_the_wheel_of_python_build_installs(clone):
    call(sys.executable, "-m", "build", "--wheel", cwd=clone)
    assert does_the_main_job(pip_install(*clone.glob("dist/*.whl")))


def test_released_wheels_install_without_the_checkout(wheels):
    assert does_the_main_job(pip_install("--find-links", wheels, "hillclimb-suite"))


def test_each_wheel_carries_its_types_and_licence(wheels):
    assert len(list(wheels.glob("*.whl"))) == len(PLUGINS) + 2
    for wheel in wheels.glob("*.whl"):
        names = {Path(name).name for name in zipfile.ZipFile(wheel).namelist()}
        assert "LICENSE" in names
        assert "py.typed" in names or "suite" in wheel.name


def test_the_core_alone_has_no_plotly_and_names_the_package_that_brings_the_report(clone):
    hillclimb = pip_install(clone / "core")
    assert "plotly" not in call("env/bin/pip", "list")
    done = subprocess.run([hillclimb, "report", "run"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "hillclimb-web" in done.stderr


@pytest.mark.parametrize("plugin", ["core", *PLUGINS])
def test_each_package_installs_alone_beside_the_core(wheels, plugin):
    call("uv", "venv", "--python", sys.executable, "env")
    call("uv", "pip", "install", "--python", "env", "--find-links", wheels, f"hillclimb-{plugin}")
    listed = json.loads(call("env/bin/hillclimb", "plugins", "--json"))
    assert {p["distribution"] for p in listed} == {"hillclimb-core", f"hillclimb-{plugin}"}
    assert [p for p in listed if p["error"]] == []
