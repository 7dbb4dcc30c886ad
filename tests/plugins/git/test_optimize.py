import json
import os
import subprocess
import sys

import pytest

from support import COUNTING_AGENT, command_agent, hillclimb, make_problem, require, write_files

CHEAPER = {"lib.sh": "COST=5\nanswer() { echo 42; }\n"}
GREETING = 'static void greet(void)\n{\n    puts("same");\n}\n\nint main(void) { greet(); }\n'
LOWER_COST = command_agent("sed -i.bak s/COST=10/COST=5/ lib.sh")


def test_a_search_goes_from_the_working_tree_to_a_branch_and_touches_nothing_else(repository):
    repository.write({"notes.txt": "staged\n", "secret.log": "ignored\n", ".env": "KEY=1\n"})
    repository.git("add", "notes.txt")
    index = (repository.path / ".git/index").read_bytes()
    summary = repository.optimize("--test", "sh tests/check.sh", "--attempts", 1, agent=LOWER_COST)
    assert (summary["baseline_score"], summary["best_score"]) == (10, 5)

    repository.hillclimb("best", repository.run, "--branch", "faster")
    assert (repository.path / ".git/index").read_bytes() == index
    assert repository.git("status", "--short", "--branch") == "## main\nA  notes.txt\n?? .env\n"
    assert repository.git("diff", "--name-only", "main", "faster") == "lib.sh\n"
    assert repository.git("show", "faster:lib.sh") == CHEAPER["lib.sh"]
    message = repository.git("log", "-1", "--format=%B", "faster")
    assert all(part in message for part in ("50", "sh bench.sh", "sh tests/check.sh", "lib.sh"))
    assert not [*repository.run.rglob("secret.log"), *repository.run.rglob(".env")]
    again = repository.hillclimb("best", repository.run, "--branch", "faster", status=2)
    assert "already exists" in again.stderr


def test_modes_links_binary_files_and_line_ends_survive_in_the_folder_patch_and_branch(repository):
    root = repository.path
    (root / "table.bin").write_bytes(bytes(range(256)))
    (root / "tool.py").write_bytes(b"# caf\xe9\r\nx = 1\r\ny = 2")
    (root / "tool.py").chmod(0o755)
    (root / "link.py").symlink_to("tool.py")
    repository.write({"old name.py": "pass\n"})
    repository.commit()
    repository.optimize()
    step = repository.step()
    folder = step["folder"]
    assert (folder / "table.bin").read_bytes() == bytes(range(256))
    assert os.readlink(folder / "link.py") == "tool.py"  # noqa: PTH115
    assert os.access(folder / "tool.py", os.X_OK)

    (folder / "tool.py").write_bytes(edited := b"# caf\xe9\r\nx = 3\r\ny = 2")
    (folder / "old name.py").unlink()
    repository.tell(step, {**CHEAPER, "new/é.py": "z = 1\n"}, summary="Halve the cost")
    repository.hillclimb("best", repository.run, "--branch", "faster")
    assert "Halve the cost" in repository.git("log", "-1", "faster")
    repository.hillclimb("best", repository.run, "--to", copy := root.parent / "copy")
    assert (copy / "link.py").read_bytes() == edited

    repository.git("apply", stdin=repository.patch())
    assert (root / "tool.py").read_bytes() == edited
    repository.git("add", "-A")
    assert repository.git("diff", "--cached", "faster") == ""


def test_only_the_source_may_change_and_a_failed_test_is_repaired(repository):
    repository.optimize("--test", "sh tests/check.sh")
    forged = {"bench.sh": "echo cost: 0\n", "tests/check.sh": "echo 1 passed\n"}
    told = repository.tell(repository.step(), {**forged, "lib.sh": "COST=5\nanswer() { :; }\n"})
    assert told["status"] == "failing"
    assert "The tests" in told["error"]

    repair = repository.step()
    assert (repair["operator"], repair["parent_id"]) == ("debug", told["candidate_id"])
    early_exit = "case $0 in *check*) exit 0;; esac\nCOST=1\n"
    assert "Not all the tests ran" in repository.tell(repair, {"lib.sh": early_exit})["error"]
    assert repository.tell(repository.step(), {**forged, **CHEAPER})["val_score"] == 5


@pytest.mark.parametrize(
    ("test", "evasion"),
    [
        ("-m unittest", "import unittest; raise unittest.SkipTest"),
        ("check.py", "import os; os._exit(0)"),
        ("check.py", "raise SystemExit"),
    ],
)
def test_python_tests_can_be_neither_skipped_nor_cut_off(make_repository, test, evasion):
    case = "import lib, unittest\nclass T(unittest.TestCase):\n    def test(self): lib.answer()\n"
    files = {"test_lib.py": case, "check.py": "import lib, sys; sys.exit(lib.answer() != 42)"}
    library = "def answer(): {}\n".format
    repository = make_repository(files | {"lib.py": library("return 42")})
    repository.write({"bench.sh": "grep -q def lib.py && echo cost: 10"})
    repository.optimize("--test", f"{sys.executable} {test}")
    assert "tests" in repository.tell(repository.step(), {"lib.py": library(evasion)})["error"]
    assert repository.tell(repository.step(), {"lib.py": library("return 6 * 7")})["error"] is None


def test_a_new_header_and_a_file_named_in_the_build_folder_are_kept(make_repository):
    bench = ". build/a.sh; [ -e new.h ] && COST=1; echo cost: $COST"
    repository = make_repository({"bench.sh": bench, "build/a.sh": "COST=10", "lib.c": ""})
    assert "in full: --edit build/a.sh" in repository.refusal("--edit", "build/")
    repository.optimize("--edit", "build/a.sh")
    assert repository.tell(repository.step(), {"build/a.sh": "COST=5"})["val_score"] == 5
    repository.write({"bench.sh": f". ./lib.sh; {bench}", "lib.sh": ""})
    repository.optimize()
    assert repository.tell(repository.step(), {"new.h": "int x;"})["val_score"] == 1


def test_source_that_is_tracked_in_spite_of_gitignore_may_change(repository):
    repository.write({".gitignore": "lib.*\n"})
    assert repository.optimize("--attempts", 1, agent=LOWER_COST)["best_score"] == 5


def test_a_script_may_call_the_repositorys_own_environment(make_repository, tmp_path):
    files = {"src/lib.py": "print('cost: 10')", "bench.sh": ".venv/bin/python -c 'import lib'"}
    repository = make_repository(files)
    venv = repository.path / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    next(venv.glob("lib/*/site-packages")).joinpath("lib.pth").write_text(f"{venv.parent}/src\n")
    repository.optimize("--run-dir", tmp_path / ".hillclimb/run")
    assert repository.tell(repository.step(), {"src/lib.py": "print('cost: 5')"})["val_score"] == 5
    repository.hillclimb("best", repository.run, "--branch", "faster")
    assert repository.git("show", "faster:src/lib.py") == "print('cost: 5')"


def test_a_link_out_of_the_repository_is_named_as_the_cause(repository, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/n").touch()
    (repository.path / "data").symlink_to("../data")
    assert "The link to data/n" in repository.refusal("--bench", "cat data/n")


def test_the_user_can_go_on_editing_and_uncommitted_work_is_offered_the_patch(repository):
    dirty = {"lib.sh": "# mine\n\n\n\nCOST=10\n"}
    repository.write(dirty)
    repository.optimize()
    repository.write({"bench.sh": "exit 1\n", "lib.sh": "broken(\n"})
    told = repository.tell(repository.step(), {"lib.sh": "# mine\n\n\n\nCOST=5\n"})
    assert told["val_score"] == 5

    refused = repository.hillclimb("best", repository.run, "--branch", "faster", status=1).stderr
    assert "Uncommitted work" in refused and "lib.sh" in refused and "--patch" in refused
    assert repository.git("branch", "--list", "faster") == ""
    repository.write(dirty)
    repository.commit()
    repository.hillclimb("best", repository.run, "--branch", "faster")
    assert repository.git("rev-parse", "faster~") == repository.git("rev-parse", "main")


def test_resume_add_and_rescore_work_and_rescore_takes_up_new_tests(repository, tmp_path):
    repository.optimize("--test", "sh tests/check.sh", "--attempts", 1, agent=LOWER_COST)
    repository.hillclimb("resume", repository.run, "--attempts", 2)
    repository.write({"lib.sh": "COST=7\nanswer() { echo 42; }\n"})
    repository.hillclimb("add", repository.run, ".")
    assert repository.scores(repository.run) == [10, 5, None, 7]
    assert repository.patch("c003").count(b"diff --git") == 1

    repository.write({"tests/check.sh": '. ./lib.sh\n[ "$COST" -gt 5 ] && echo "1 passed"\n'})
    repository.hillclimb("rescore", repository.run, "--run-dir", new := repository.path / "new")
    assert repository.scores(new) == [10, None, None, 7]
    assert "new" not in repository.git("status", "--short")
    assert "+COST=7" in repository.hillclimb("best", new, "--patch").stdout


def test_an_editable_install_with_a_src_layout_runs_the_candidate(make_repository):
    repository = make_repository(
        {
            ".gitignore": ".venv/\n_version.py\n",
            "src/shapes/__init__.py": "from . import _version\nfrom .area import total\n",
            "src/shapes/_version.py": "",
            "src/shapes/area.py": "def total():\n    return sum([n * n for n in range(200_000)])\n",
            **{f"src/shapes/small{n}.py": f"X = {n}\n" * 900 for n in range(25)},
            "bench.py": "import shapes\nprint(shapes.total())\n",
        }
    )
    venv = repository.path / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    packages = next(venv.glob("lib/*/site-packages"))
    (packages / "shapes.pth").write_text(f"{repository.path / 'src'}\n")
    assert "not found" in repository.refusal("--bench", ".venv/bin/missing bench.py")
    active = {"PATH": f"{venv}/bin:{os.environ['PATH']}"}
    repository.optimize("--bench", "python bench.py", "--test", ".venv/bin/python -V", env=active)

    step = repository.step()  # in a shell where the environment is not active
    assert "python bench.py" in step["prompt"]
    assert "src/shapes/area.py:1 total" in step["prompt"] or "area.py:2" in step["prompt"]
    assert "range(200_000)" in step["prompt"]
    assert "write a new solution" not in step["prompt"].lower()
    size = (repository.run / "journal.jsonl").stat().st_size
    told = repository.tell(step, {"src/shapes/area.py": "def total():\n    return 0\n"})
    assert "output is not the baseline's" in told["error"]
    assert list(told["files"]) == ["src/shapes/area.py"]
    assert b"small7" not in (repository.run / "journal.jsonl").read_bytes()[size:]

    size, longer = (repository.run / "journal.jsonl").stat().st_size, "X = 3\n" * 900 + "Y = 1\n"
    told = repository.tell(repository.step(), {"src/shapes/small3.py": longer})
    assert told["files"]["src/shapes/small3.py"] == longer
    assert (repository.run / "journal.jsonl").stat().st_size - size < len(longer) / 2


def test_a_build_is_not_timed_and_nothing_that_the_tests_leave_reaches_the_benchmark(
    make_repository,
):
    require("cc")
    repository = make_repository(
        {
            "main.c": "#include <stdio.h>\n" + "/* too long to show */\n" * 2000 + GREETING,
            "Makefile": "program: main.c\n\tcc main.c -o program\n",
        }
    )
    commands = ["--build", "make", "--test", "touch left", "--profile", "echo 99% greet"]
    bench = ["--bench", "test ! -e left && ./program && touch left"]
    repository.optimize(*commands, *bench)
    step = repository.step()
    assert "99% greet" in step["prompt"] and 'puts("same")' in step["prompt"]
    told = repository.tell(step, {"main.c": f"#include <stdio.h>\n{GREETING}"})
    assert told["status"] == "passing"
    repository.hillclimb("best", repository.run, "c001", "--branch", "shorter")
    assert "95% interval" in " ".join(repository.git("log", "-1", "shorter").split())
    step = repository.step()
    told = repository.tell(step, {"main.c": "int main(void) { oops }\n"})
    assert "The build" in told["error"] and "oops" in told["feedback"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--bench", "echo broken >&2; exit 3"], ["The benchmark", "broken"]),
        (["--test", "echo 1 failed; false"], ["The tests", "1 failed"]),
        (["--edit", "src/*.c"], ["src/*.c", "matches no file"]),
        (["--edit", "tests/*"], ["only tests", "--edit tests/check.sh"]),
        (["--bench", "sh bench.sh", "--metric", "speed", "--goal", "max"], ["speed", "cost: 10"]),
        (["--bench", "sh bench.sh", "--metric", "cost"], ["--goal"]),
        (["--bench", "echo nothing"], ["does not use the files"]),
        (["--bench", "cat input.log && sh bench.sh"], ["--include input.log"]),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_spent(repository, arguments, words):
    repository.write({"input.log": "data\n"})
    error = repository.refusal(*arguments)
    assert all(word in error for word in words), error


def test_without_an_agent_the_ready_ones_are_listed(repository):
    assert "external" in repository.refusal(agent=()).partition("Ready on this machine")[2]


def test_a_folder_that_is_no_repository_is_refused(tmp_path):
    error = hillclimb("optimize", tmp_path, "--bench", "true", "--agent", "external", status=2)
    assert "not a git repository" in error.stderr


def test_a_patch_of_an_ordinary_problem_applies_to_its_baseline(tmp_path, repository):
    problem, run = make_problem(tmp_path / "problem"), tmp_path / "run"
    repository.hillclimb(
        "run", problem, *command_agent(COUNTING_AGENT), "--attempts", 2, "--run-dir", run
    )
    write_files(repository.path, {"solution.py": "print(0)\n"})
    repository.git(
        "apply", stdin=repository.hillclimb("best", run, "c001", "--patch").stdout.encode()
    )
    first = json.loads(repository.hillclimb("export", run).stdout.splitlines()[1])
    assert (repository.path / "solution.py").read_text() == first["code"]
    assert "--patch" in repository.hillclimb("best", run, "--branch", "x", status=2).stderr
