"""OpenEvolve's folders and config files. OpenEvolve itself is not installed."""

import json
import re
from pathlib import Path

import pytest

from plugins.openevolve.folders import ONCE, folder
from support import command_agent, export, hillclimb, hillclimb_json, write_files

STAGES = """\
def evaluate(path, bonus=0): return {"combined_score": 100 + bonus}
def evaluate_stage1(path): return {"combined_score": x(path), "first": 1}
def evaluate_stage2(path): return EvaluationResult({"combined_score": x(path) + 0.1, "second": 2})
def evaluate_stage3(path): return {"combined_score": 3}
"""
CONFIG = """\
max_iterations: 2
random_seed: 7
checkpoint_interval: 5
llm:
  api_base: http://127.0.0.1:9/v1
  api_key: sk-not-a-real-key-123
  models:
    - {name: first-model, weight: 0.8}
    - {name: second-model, weight: 0.2}
prompt:
  system_message: Make X as large as you can.
  num_top_programs: 3
database:
  num_islands: 2
  embedding_model: some-embedder
evaluator:
  timeout: 30
  use_llm_feedback: true
"""


def stored_config(run):
    events = map(json.loads, Path(run, "journal.jsonl").read_text().splitlines())
    return next(event["config"] for event in events if "config" in event)


@pytest.mark.parametrize(
    ("returned", "score", "metrics"),
    [
        ("{'combined_score': 0.5, 'error': 2.0, 'note': 'fine'}", 0.5, {"error": 2}),
        ("{'a': 1, 'score': 2, 'ok': True, 'complexity': 90, 'error': ''}", 1.5, {"a": 1}),
        ("EvaluationResult({'combined_score': __import__('numpy').float32(0)})", 0, {}),
    ],
)
def test_the_score_is_combined_score_or_else_the_mean(returned, score, metrics):
    result = hillclimb_json("verify", folder(f"async def evaluate(path): return {returned}"))
    assert result["score"] == score
    assert result["metrics"].items() >= metrics.items()


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("return {'combined_score': 0.3, 'error': 'overlap'}", "overlap"),
        ("return EvaluationResult({'speed': 0}, {'error': 'no build'})", "no build"),
        ("return {'combined_score': float('nan')}", "not a finite number"),
        ("return 0.5", "not a dict"),
        ("raise KeyError('x')", "evaluate raised KeyError: 'x'"),
        ("open('eval_result.json', 'w').write('99'); os._exit(0)", "exited with status 0"),
        ("10**10**10", "time limit of 1 s"),
    ],
)
def test_a_result_that_reports_an_error_is_failing(body, error):
    folder(f"def evaluate(path): {body}", config_yaml="evaluator: {timeout: 1}")
    result = hillclimb_json("verify", "theirs", "--config", "theirs/config.yaml", status=1)
    assert result["score"] is None
    assert error in result["error"]


@pytest.mark.parametrize(
    ("evaluator", "score", "metrics"),
    [
        ("{}", 0.7, {"first", "second"}),
        ("{cascade_thresholds: [0.61]}", 0.6, {"first"}),
        ("{cascade_thresholds: [0.6]}", 0.7, {"first", "second"}),
        ("{cascade_thresholds: [0, 0.7, 99]}", 3, {"first", "second"}),
        ("{cascade_evaluation: false, evaluator_args: {bonus: 1}}", 101, set()),
    ],
)
def test_stages_run_as_far_as_their_thresholds_allow(evaluator, score, metrics):
    write_files(Path(), {"elsewhere.yaml": f"evaluator: {evaluator}"})
    result = hillclimb_json("verify", folder(STAGES), "--config", "elsewhere.yaml")
    assert (result["score"], set(result["metrics"]) - {"combined_score"}) == (score, metrics)


def test_an_evaluator_finds_its_own_modules_and_files_and_any_language():
    evaluator = """\
    from helper import WEIGHT
    def evaluate(path):
        assert path.endswith(".rs")
        return {"combined_score": WEIGHT * int(open("target.txt").read()) * len(open(path).read())}
    """
    theirs = folder(evaluator, **{"helper.py": "WEIGHT = 2", "target.txt": "5", "init.rs": "abc"})
    (theirs / "initial_program.py").unlink()
    assert hillclimb_json("verify", theirs)["score"] == 30

    write_files(theirs, {"initial_guess.c": ""})
    assert "init.rs, initial_guess.c" in hillclimb("verify", theirs, status=2).stderr


def test_artifacts_and_the_task_reach_the_prompt_and_an_error_is_repaired():
    evaluator = """\
    def evaluate(path):
        if x(path) == 1:
            return EvaluationResult({"error": "one is too few"}, {"stderr": b"try two"})
        return EvaluationResult({"combined_score": x(path)}, {"log": "-" * 99999, "hint": "go up"})
    """
    folder(evaluator, config_yaml="prompt: {system_message: Make X large.}")
    agent = command_agent('sed -i "s/X = .*/X = ${HILLCLIMB_CANDIDATE_ID#c00}/" solution.py')

    done = hillclimb("run", "theirs", *agent, "--attempts", 2, "--run-dir", "run", *ONCE)

    rows = [(row["operator"], row["val_score"]) for row in export("run")]
    assert rows == [("baseline", 0.6), ("draft", None), ("debug", 2)]
    first, second = (Path(f"run/attempts/c00{n}.prompt.md").read_text() for n in (1, 2))
    assert all(text in first for text in ("Make X large.", "hint: go up"))
    assert all(text in second for text in ("one is too few", "stderr: try two"))
    assert "give it with --config" in done.stderr


def test_their_config_is_mapped_and_the_rest_listed_and_no_model_is_called():
    evaluator = """\
    def evaluate(path):
        try:
            seen = open("config.yaml").read()
        except OSError:
            seen = ""
        return {"combined_score": x(path), "seen": seen}
    """
    folder(evaluator, config_yaml=CONFIG)

    done = hillclimb("run", "theirs", "--config", "theirs/config.yaml", "--run-dir", "run", *ONCE)

    config = stored_config("run")
    assert (config["agent"], config["seed"], config["budget"]["attempts"]) == ("mutate", 7, 2)
    assert config["climber"]["selector_policy"] == "map-elites"
    assert config["climber"]["selector_params"]["num_islands"] == 2
    unused = next(line for line in done.stderr.splitlines() if "Unused" in line)
    names = ["checkpoint_interval", "llm.models", "prompt.num_top_programs", "embedding_model"]
    assert all(name in unused for name in [*names, "evaluator.use_llm_feedback"])
    assert not any(name in unused for name in ("timeout", "num_islands", "system_message"))
    stored = b"".join(path.read_bytes() for path in Path("run").rglob("*") if path.is_file())
    assert "not-a-real-key" not in stored.decode() + done.stderr


def test_a_resumed_run_scores_as_before_without_the_config_file():
    folder(STAGES)
    config = write_files(Path(), {"c.yaml": "evaluator: {cascade_thresholds: [1e99]}"}) / "c.yaml"
    hillclimb("run", "theirs", "--config", config, "--attempts", 1, "--run-dir", "run", *ONCE)
    config.unlink()

    summary = hillclimb_json("resume", "run", "--attempts", 8)

    assert summary["best_score"] > summary["baseline_score"] == 0.6
    assert not any("second" in row["metrics"] for row in export("run"))


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("evaluator:\n  timeout: soon", "c.yaml:2: evaluator.timeout cannot be 'soon'"),
        ("evaluator:\n  cascade_thresholds: high", "c.yaml:2: evaluator.cascade_thresholds"),
        ("database: 4", "c.yaml:1: database should be a section"),
        ("language: c\nmax_iterations: many", "c.yaml:2: budget.attempts cannot be 'many'"),
    ],
)
def test_a_wrong_value_in_their_config_is_an_error_with_its_line(config, message):
    write_files(Path(), {"c.yaml": config})
    assert message in hillclimb("verify", folder(), "--config", "c.yaml", status=2).stderr


def test_an_evaluator_that_lacks_a_package_says_how_to_add_it():
    said = hillclimb("run", folder("import nowhere"), status=2).stderr
    assert "no module named nowhere" in said
    assert "pip install" in said


def test_an_initial_program_that_fails_can_be_scored_as_openevolve_would():
    folder("def evaluate(path): return {'combined_score': 0.25, 'error': 'too slow'}")
    advice = hillclimb("run", "theirs", status=None).stderr
    option = re.search(r"--set\s+(problem\S+)", advice)[1]
    assert hillclimb_json("verify", "theirs", "--set", option)["score"] == 0.25


def test_an_evaluator_that_needs_more_of_openevolve_says_how_to_get_it():
    result = hillclimb_json("verify", folder("from openevolve.config import Config"), status=1)
    assert "--set python=PATH" in result["error"]
