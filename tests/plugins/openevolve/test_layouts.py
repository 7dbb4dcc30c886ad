"""Where the two files lie, and what an evaluator may read and write."""

import json
from pathlib import Path

import pytest

from plugins.openevolve.folders import ONCE, PROGRAM, folder
from support import export, hillclimb, hillclimb_json, write_files


def contents(top):
    return {path: path.is_file() and path.read_bytes() for path in top.rglob("*")}


def test_an_evaluator_writes_beside_itself_into_a_copy_that_no_later_candidate_sees():
    evaluator = """\
    import shutil, subprocess
    from pathlib import Path
    def evaluate(path):
        here = Path(__file__).resolve().parent
        runs = int((here / "count").read_text()) + 1
        (here / "count").write_text(str(runs))
        with open("large.bin", "a") as large:
            large.write("y")
        shutil.rmtree("old")
        os.makedirs(here / "openevolve_output/errors")
        subprocess.run("echo new > out/log && mkdir build", shell=True, check=True)
        assert open("out/log").read() == "new\\n"
        return {"combined_score": x(path), "runs": runs, "size": os.path.getsize("large.bin")}
    """
    files = {"count": "0", "large.bin": "x" * 2_000_000, "out/log": "old", "old/a/b": ""}
    theirs = folder(evaluator, **files, **{"openevolve_output/best": ""})
    before, keep = contents(theirs), ["--set", "problem.output_artifacts=[out/log, count]"]

    hillclimb("run", theirs, "--attempts", 2, "--run-dir", "run", *ONCE, *keep)

    assert Path("run/best/out/log").read_text() == "new\n"
    seen = [(row["metrics"]["runs"], row["metrics"]["size"]) for row in export("run")]
    assert seen == [(1, 2_000_001)] * 3
    assert contents(theirs) == before


def test_the_two_files_are_named_as_in_openevolves_command_and_the_run_resumes():
    evaluator = """\
    import runpy
    from my_study import SCALE
    from judge.offsets import OFFSET
    def evaluate(path, bonus):
        weight = float(open("data/weight.txt").read())
        return {"combined_score": SCALE * weight * runpy.run_path(path)["X"] + OFFSET + bonus}
    """
    files = {"judge/score.py": evaluator, "judge/offsets.py": "OFFSET = 1", "seeds/a.py": PROGRAM}
    files |= {"src/my_study/__init__.py": "SCALE = 5", "data/weight.txt": "2"}
    project = write_files(Path("project").resolve(), files)
    options = ["-i", 1, "-o", "../run", "--evaluator-args", '{"bonus": 10}', "--agent", "mutate"]

    first = hillclimb_json(
        "openevolve", "seeds/a.py", "judge/score.py", *options, *ONCE, cwd=project
    )
    later = hillclimb_json("resume", "run", "--attempts", 6)

    assert (first["baseline_score"], first["attempts"]) == (17, 1)
    assert later["best_score"] > 17


def test_the_two_files_may_lie_outside_the_folder():
    write_files(Path(), {"empty/note": "", "other/start.py": "X = 4"})
    evaluator = "from helper import f\ndef evaluate(path): return {'a': f(x(path))}"
    folder(evaluator, **{"helper.py": "f = abs"})
    options = ["--set", "problem.evaluator=theirs/evaluator.py"]
    options += ["--set", "problem.baseline=other/start.py"]
    assert hillclimb_json("verify", "empty", *options)["score"] == 4


@pytest.mark.parametrize("suffix", [".md", ".yaml"])
def test_the_initial_program_may_be_a_text(suffix):
    theirs = folder(f"def evaluate(path): return {{'a': int(path.endswith('{suffix}'))}}")
    (theirs / "initial_program.py").rename(theirs / f"initial_program{suffix}")
    write_files(theirs, {"README.md": PROGRAM, "config.yaml": "max_iterations: 1"})
    assert hillclimb_json("verify", theirs)["score"] == 1


def test_a_variable_that_the_evaluator_reads_is_passed_as_the_warning_says():
    folder("def evaluate(path): return {'combined_score': int(os.getenv('TASK_ID', 0))}")
    withheld = hillclimb("verify", "theirs", "--json", env={"TASK_ID": "7"})
    assert json.loads(withheld.stdout)["score"] == 0
    option = withheld.stderr.split("'")[1]
    assert hillclimb_json("verify", "theirs", "--set", option, env={"TASK_ID": "7"})["score"] == 7


@pytest.mark.long
def test_a_note_that_changes_beside_the_evaluator_does_not_stop_a_run_but_its_data_does():
    evaluator = "def evaluate(path): return {'a': x(path) * int(open('weight.txt').read())}"
    theirs = folder(evaluator, **{"weight.txt": "2", "run.log": "", "openevolve_output/a": ""})
    hillclimb("run", theirs, "--attempts", 1, "--run-dir", "run", *ONCE)
    write_files(theirs, {"run.log": "more", "notes.md": "new", "openevolve_output/b": ""})
    assert hillclimb_json("resume", "run", "--attempts", 2)["attempts"] == 2

    write_files(theirs, {"weight.txt": "3"})
    assert "weight.txt" in hillclimb("resume", "run", "--attempts", 3, status=2).stderr


def test_an_evaluator_that_scores_the_initial_program_in_place_of_the_candidate_is_refused():
    theirs = folder("def evaluate(path): return {'combined_score': x('initial_program.py')}")
    assert "never the candidate" in hillclimb("verify", theirs, status=2).stderr


def test_a_package_of_the_surrounding_project_is_found_as_the_advice_says():
    write_files(Path(), {"pyproject.toml": "", "src/my_study/__init__.py": "SCALE = 5"})
    folder("from my_study import SCALE\ndef evaluate(path): return {'a': SCALE * x(path)}")
    advice = hillclimb_json("verify", "theirs", status=1)["error"]
    assert "install" not in advice
    option = advice.rpartition("--set ")[2].removesuffix(".")
    assert hillclimb_json("verify", "theirs", "--set", option)["score"] == 3
