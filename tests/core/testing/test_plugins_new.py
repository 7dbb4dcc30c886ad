import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from hillclimb.cli import main
from support import ROOT, write_files

OLDEST = (ROOT / "examples/oldest/hillclimb_oldest.py").read_text()
LOOPS = (ROOT / "examples/loops/hillclimb_loops.py").read_text()
TWO = OLDEST + "\nclass Left(Oldest): ...\nclass Right(Oldest): ...\n"


def new(*args):
    return CliRunner().invoke(main, ["plugins", "new", *args], catch_exceptions=False)


def project_around(content, *args, origin="rule.py"):
    Path("rule.py").write_bytes(content.encode())
    result = new(*args, "--from", origin, "--dir", "out")
    assert result.exit_code == 0, result.output
    (module,) = Path("out/src").glob("*/__init__.py")
    assert module.read_bytes() == content.encode()
    return tomllib.loads(Path("out/pyproject.toml").read_text())["project"]


def test_the_kind_and_the_class_are_read_from_a_file_however_it_was_saved():
    project = project_around("\ufeff" + LOOPS.replace("\n", "\r\n"), "My_Loops")
    assert project["entry-points"] == {
        "hillclimb.features": {"My_Loops": "hillclimb_feature_my_loops:Loops"}
    }


def test_the_files_imports_become_dependencies_and_its_docstring_the_description():
    source = "import json, yaml\n" + OLDEST.replace("Build on", 'Build "on" \\\\ $all 🙂')
    project = project_around(source + "\nif __name__ == '__main__':\n    1 / 0\n", "mine")
    assert [name.lower() for name in project["dependencies"][1:]] == ["pyyaml"]
    assert project["description"].startswith('Build "on" \\ $all 🙂')


@pytest.mark.parametrize(("plugin_id", "origin"), [("left", "rule.py"), ("mine", "rule.py:Left")])
def test_one_of_several_classes_is_chosen_by_the_id_or_by_name(plugin_id, origin):
    entry_points = project_around(TWO, plugin_id, origin=origin)["entry-points"]
    assert entry_points["hillclimb.selectors"][plugin_id].endswith(":Left")


def test_no_id_gives_a_package_that_would_replace_one_of_ours():
    assert project_around(OLDEST, "core")["name"] == "hillclimb-selector-core"


@pytest.mark.parametrize(
    ("source", "args", "message"),
    [
        (OLDEST, ["../up"], "cannot be an id"),
        (OLDEST, ["best"], "taken by hillclimb-best"),
        (OLDEST, ["mine", "--kind", "feature"], "no subclass of hillclimb.sdk.FeatureDimension"),
        (OLDEST, ["mine", "--from", "gone.py"], "gone.py is not a file"),
        (OLDEST, ["mine", "--dir", "."], "is not empty"),
        (OLDEST, ["mine", "--dir", "helper.py"], "already exists"),
        (TWO, ["mine"], "Oldest, Left, Right. Say which"),
        ("import helper\n" + OLDEST, ["mine"], "imports helper from beside it"),
        ("def (", ["mine"], "SyntaxError"),
        ("import not_there", ["mine"], "No module named 'not_there'"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_bad_input_is_refused_and_nothing_is_written(tmp_path, source, args, message):
    write_files(tmp_path, {"rule.py": source, "helper.py": ""})
    result = new("--from", "rule.py", *args)
    assert (result.exit_code, message in result.stderr) == (2, True), result.output
    assert sorted(path.name for path in tmp_path.iterdir()) == ["helper.py", "rule.py"]
