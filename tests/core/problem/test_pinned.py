"""All the scores of a run come from one version of its problem."""

import hashlib
import os
import shlex
import shutil
from pathlib import Path

import pytest

import hillclimb as api
from hillclimb.problem import digests
from hillclimb.sdk import ConfigError, load_problem, problem_files
from support import ROOT, export, hillclimb, hillclimb_json, make_problem, write_files

READ = "problem/cases/* problem/*.csv problem/in.log problem/.weights/* data/train/* $EXTRA/*"
READ += " problem/old.log problem/.fit_cache/w"
COUNTING = "echo ${HILLCLIMB_CANDIDATE_ID#c} > s.txt"
CHANGES = {
    "v.sh": "echo '# more' >> p/v.sh",
    "cases/2": "echo > p/cases/2",
    "cases/1": "rm p/cases/1",
    "b.csv": "echo > p/b.csv",
    "in.log": "echo >> p/in.log",
    ".weights/w": "echo >> p/.weights/w",
    "data/train/x": "echo >> big/x",
    "old.log": "rm p/old.log",
    ".fit_cache/w": "echo >> p/.fit_cache/w",
    "hard": "touch p/hard",
    "../extra/y": "echo >> extra/y",
    "data/train/z": "mkdir other; echo > other/z; ln -sfn ../../other p/data/train",
}


@pytest.fixture
def problem(tmp_path):
    """It scores the solution's number, and adds a million for each line of its data."""
    score = f"$(($(cat {READ} | wc -l) * 1000 + $(ls problem | grep -c hard)))$(cat s.txt)"
    script = f"EXTRA={tmp_path}/extra; echo {score} > $HILLCLIMB_RESULT\n"
    data = ("cases/1", "old.log", "in.log", ".weights/w", "data/d", "../big/x", "../extra/y")
    files = {"v.sh": script, "b.txt": "000", "README.md": "", **dict.fromkeys(data, "\n")}
    files |= {"a.csv": "", ".fit_cache/w": ""}
    keys = {"solution": "s.txt", "baseline": "b.txt", "verifier": ["sh", "v.sh"]}
    make_problem(Path("p"), files, readable="../extra", ignore="cases/.cache", **keys)
    Path("p/data/train").symlink_to("../../big")
    return Path("p")


def climb(meanwhile=":", problem="p", run_dir="run", attempts=1):
    """`meanwhile` is what the user does while the first attempt is being written."""
    here = shlex.quote(str(Path.cwd()))
    command = f"{COUNTING}; [ $HILLCLIMB_CANDIDATE_ID != c001 ] || (cd {here}; {meanwhile})"
    agent = {"agent": "command", "agent_params": {"command": command}}
    return api.climb(problem, attempts=attempts, run_dir=run_dir, sandbox=False, **agent)


def scores(result):
    return [candidate.val_score for candidate in result.history]


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_during_a_run_stops_it_and_loses_no_candidate(problem, name):
    shutil.copytree(Path.cwd(), "../" + (saved := f"{Path.cwd().name}-saved"), symlinks=True)
    with pytest.raises(ConfigError, match=rf"\(.*{name}.*\).*rescore.*--accept-changes"):
        climb(CHANGES[name])

    for folder in ("p", "big", "extra"):
        shutil.rmtree(folder)
        shutil.move(Path("..", saved, folder), folder)
    assert scores(api.resume("run", agent_params={"command": "false"})) == [6000000, 6000001]


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_between_runs_is_refused_before_an_agent_is_called(problem, name):
    climb()
    os.system(CHANGES[name])
    with pytest.raises(ConfigError, match=rf"\(.*{name}.*\)"):
        api.resume("run", attempts=2)
    assert "c002" not in Path("run/journal.jsonl").read_text()


def test_a_change_that_is_undone_while_the_verifier_runs_leaves_no_trace(problem, tmp_path):
    once = f"[ $(cat s.txt) = 001 ] && mkdir {tmp_path}/once"
    script = Path("p/v.sh").read_text()
    edit = f"if {once}; then echo >> problem/cases/1; {script} echo > problem/cases/1; exit; fi\n"
    Path("p/v.sh").write_text(edit + script)
    assert scores(climb()) == [6000000, 6000001]


def test_notes_reports_and_by_products_stop_nothing(problem):
    new = "notes.md plot.py report.html run.log winner/s.txt cases/.cache .v.sh.swp __pycache__/a"
    meanwhile = f"cd p; mkdir winner __pycache__; touch v.sh; for f in {new}; do date >> $f; done"
    climb(meanwhile, run_dir="p/runs/a")
    os.system("date >> p/run.log")
    assert scores(api.resume("p/runs/a", attempts=2)) == [6000000, 6000001, 6000002]
    os.system("rm p/run.log p/report.html")
    assert api.resume("p/runs/a", attempts=3).best_score == 6000003


def test_a_file_that_the_verifier_does_not_read_may_be_edited_during_a_run(problem):
    assert scores(climb("echo 9 | tee p/README.md > p/b.txt")) == [6000000, 6000001]


def test_changes_are_accepted_only_if_the_scores_stand(problem):
    climb()
    os.system("echo >> p/in.log")
    refusal = hillclimb("resume", "run", "--attempts", 2, "--accept-changes", status=2).stderr
    assert "in.log" in refusal and "rescore" in refusal
    os.system(f"echo > p/in.log; {CHANGES['v.sh']}")
    hillclimb("resume", "run", "--accept-changes")
    assert api.resume("run", attempts=2).best_score == 6000002


def test_a_copied_project_uses_its_own_copy_of_the_problem():
    keys = {"solution": "s.txt", "baseline": "b.txt", "verifier": ["cp", "s.txt", "{result}"]}
    make_problem(Path("a/p"), {"b.txt": "0", "../data": ""}, data_dir="..", **keys)
    climb(problem="a/p", run_dir="a/run")
    shutil.copytree("a", "b")
    Path("a/p/b.txt").write_text("5")
    assert api.resume("b/run", attempts=2).best_score == 2
    with pytest.raises(ConfigError, match=r"a/p has changed .*\(b.txt\)"):
        api.resume("a/run", attempts=2)


def test_large_data_is_hashed_once_however_many_attempts_and_resumes(
    problem, monkeypatch, tmp_path
):
    hashed = []

    def file_digest(file, kind):
        hashed.append(Path(file.name).name)
        return hashlib.file_digest(file, kind)

    monkeypatch.setattr(digests, "file_digest", file_digest)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    Path("p/data/large").write_bytes(bytes(5 << 20))
    climb(attempts=2)
    api.resume("run", attempts=3)
    assert hashed.count("large") == 1


def test_a_run_of_format_1_resumes_and_from_then_on_pins_what_that_format_left_out():
    shutil.copytree(ROOT / "tests/fixtures/format-1", "old")
    write_files(Path("old/problem"), {".hidden/data": "1", "run.log": ""})
    attempts = len(export("old/run"))
    assert hillclimb_json("resume", "old/run", "--attempts", attempts)["attempts"] == attempts
    write_files(Path("old/problem"), {".hidden/data": "2"})
    with pytest.raises(ConfigError, match=r"\(.hidden/data\)"):
        api.resume("old/run")


def test_the_list_of_files_has_links_and_their_targets_but_no_run_or_secret(problem, tmp_path):
    extra = ("venv/pyvenv.cfg", "old/journal.jsonl", ".env", ".git/HEAD", "cases/.cache")
    write_files(problem, dict.fromkeys(extra, ""))
    Path("big/loop").symlink_to("../p")
    listed = {str(path.relative_to(tmp_path)) for path in problem_files(load_problem(problem))}
    assert {"p/data/train", "big/x", "big/loop", "p/.weights/w", "p/cases"} <= listed
    assert not {f"p/{name}" for name in extra} & listed and "extra/y" not in listed
