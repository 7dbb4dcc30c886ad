"""A command must reach the candidate's files, never the baseline's in the problem's folder."""

import pytest

from support import hillclimb, hillclimb_json, make_problem, write_files

SCORER = 'import os, shutil\nshutil.copy("answer", os.environ["HILLCLIMB_RESULT"])\n'
ANSWERING = 'open("answer", "w").write(str(VALUE))\n'
REPORTING = 'import os\nopen(os.environ["HILLCLIMB_RESULT"], "w").write(str(VALUE))\n'


def score_of_two(tmp_path, files, holder, **keys):
    """The score of a candidate that has 2 where the baseline has `VALUE = 1`."""
    files = {"score.py": SCORER, holder: "VALUE = 1\n", **files}
    problem = make_problem(tmp_path / "problem", files, **keys)
    candidate = files | {holder: files[holder].replace("VALUE = 1", "VALUE = 2")}
    assert hillclimb_json("verify", problem)["score"] == 1
    return hillclimb_json("verify", problem, write_files(tmp_path / "new", candidate))["score"]


@pytest.mark.parametrize(
    "keys",
    [
        {"run": "src/main.py", "score": "score.py"},
        {"run": ["{python}", "./src/main.py"], "score": "score.py"},
        {"verifier": ["{python}", "src/main.py"]},
    ],
)
def test_a_word_that_names_a_file_of_the_solution_means_the_candidates(tmp_path, keys):
    files = {"src/main.py": "from value import VALUE\n" + ANSWERING + REPORTING}
    assert (
        score_of_two(tmp_path, files, "src/value.py", solution="src/", baseline="src", **keys) == 2
    )


def test_so_does_another_spelling_of_a_single_file(tmp_path):
    files, keys = {"model.py": "VALUE = 1\n" + REPORTING}, {"verifier": ["{python}", "./model.py"]}
    keys |= {"solution": "model.py", "baseline": "model.py"}
    assert score_of_two(tmp_path, files, "model.py", **keys) == 2


@pytest.mark.parametrize(
    ("statement", "holder", "keys"),
    [
        ("from solution import VALUE", "solution.py", {"baseline": "solution.py"}),
        ("import os, solution; VALUE = solution.VALUE", "solution.py", {"baseline": "solution.py"}),
        ("from src.value import VALUE", "src/value.py", {"solution": "src/", "baseline": "src"}),
    ],
)
@pytest.mark.parametrize("form", [{"run": "run.py", "score": "score.py"}, {"verifier": "run.py"}])
def test_a_script_that_imports_the_solution_gets_the_candidate(
    tmp_path, statement, holder, keys, form
):
    script = f"{statement}\nimport helper\nassert __name__ == '__main__'\n{ANSWERING}{REPORTING}"
    assert score_of_two(tmp_path, {"run.py": script, "helper.py": ""}, holder, **keys, **form) == 2


def test_the_solution_can_be_imported_whatever_the_baseline_is_called(tmp_path):
    files = {"baseline.py": "VALUE = 3\n", "check.py": "from solution import VALUE\n" + REPORTING}
    assert (
        hillclimb_json("verify", make_problem(tmp_path, files, verifier="check.py"))["score"] == 3
    )


def test_a_scorer_that_agents_could_rewrite_is_refused(tmp_path):
    files = {"src/main.py": ANSWERING, "src/score.py": SCORER}
    keys = {"solution": "src/", "baseline": "src", "run": "src/main.py", "score": "src/score.py"}
    refusal = hillclimb("verify", make_problem(tmp_path, files, **keys), status=2).stderr
    assert "src/score.py, which agents may rewrite" in refusal


def test_a_scorer_that_would_import_the_baseline_is_refused(tmp_path):
    files = {"solution.py": "VALUE = 1\n", "score.py": "from solution import VALUE\n" + REPORTING}
    problem = make_problem(tmp_path, files, baseline="solution.py", score="score.py")
    assert "never the candidate" in hillclimb("verify", problem, status=2).stderr


def test_a_file_in_place_of_a_problem_is_told_to_give_its_folder(tmp_path):
    problem = make_problem(tmp_path)
    assert "Give the folder" in hillclimb("verify", problem / "baseline.py", status=2).stderr


def test_a_config_that_lies_in_the_problems_folder_is_offered(tmp_path):
    problem = make_problem(tmp_path / "problem", {"config.yaml": "seed: 1"})
    refusal = hillclimb("verify", problem, "--config", "config.yaml", status=2).stderr
    assert f"Did you mean {problem}/config.yaml?" in refusal
