"""The task and the models that a config.yaml of OpenEvolve's gives."""

import json
import os
import socket
import subprocess
from collections import Counter
from itertools import count
from pathlib import Path

import pytest

from hillclimb.sdk import Config, Document, parse_assignment, read_document
from hillclimb_openevolve import OpenEvolve
from plugins.agents.scripted import Server, code
from plugins.openevolve.folders import ONCE, PROGRAM, folder
from support import HILLCLIMB, hillclimb, hillclimb_json, write_files

ENSEMBLE = """\
llm:
  api_base: {url}/v1
  api_key: ${{OUR_KEY}}
  top_p: 0.9
  models:
    - {{name: switched-off, weight: 0}}
    - {{name: small, weight: 0.7}}
    - {{name: o3-mini, weight: 0.3, max_tokens: 900}}
prompt: {{system_message: Make X as large as you can.}}
"""


def translated(text, *assignments):
    path = write_files(Path(), {"c.yaml": text}) / "c.yaml"
    flags = Document()
    for key, value in map(parse_assignment, assignments):
        flags |= Document.of(key, value)
    file = read_document(path, allow_repeats=True)
    return Config.resolve(OpenEvolve().settings(file, path, flags.as_flags(), {}))


@pytest.mark.long
def test_each_model_is_called_by_its_weight_with_its_own_settings_also_after_a_resume():
    server, numbers = Server(socket.create_server(("127.0.0.1", 0))), count(1)
    server.script = lambda request: code(PROGRAM.replace("0.6", str(next(numbers))))
    folder(config_yaml=ENSEMBLE.format(url=server.url))
    env = {"PATH": os.environ["PATH"], "HOME": str(Path.cwd()), "OUR_KEY": "dummy-key-456"}
    files = ["theirs/initial_program.py", "theirs/evaluator.py", "-c", "theirs/config.yaml"]
    for command in (
        ["openevolve", *files, "-i", "2", "-o", "run", *ONCE],
        ["resume", "run", "--config", "theirs/config.yaml", "--attempts", "10"],
    ):
        printed = subprocess.check_output([*HILLCLIMB, *command, "--json"], env=env)
    server.close()

    assert json.loads(printed)["best_score"] == 10
    calls = Counter(request.body["model"] for request in server.requests)
    assert calls.keys() == {"small", "o3-mini"} and calls["small"] > calls["o3-mini"]
    for request in server.requests:
        sampling = (request.body.get("temperature"), request.body.get("top_p"))
        assert sampling == ((0.7, 0.9) if request.body["model"] == "small" else (None, None))
        assert "Bearer dummy-key-456" in request.headers.values()
        assert "Make X as large as you can." in request.text


@pytest.mark.parametrize(
    ("llm", "assignments", "models"),
    [
        ("{primary_model: a, secondary_model: b}", [], [("a", 1), ("b", 0.2)]),
        ("{primary_model: a, secondary_model: b, primary_model_weight: 0}", [], [("b", None)]),
        ("{models: [{name: a}], primary_model: a}", [], [("a", 1), ("a", 1)]),
        ("{models: [{name: a}, {name: b}]}", ["agent_params.model=c"], [("c", None)]),
        ("{models: [{name: a}, {name: b, provider: copilot_cli}]}", [], [("a", None)]),
        ("{max_tokens: 5}", ["agent_params.model=c"], [("c", None)]),
    ],
)
def test_the_models_are_those_that_openevolve_would_call(llm, assignments, models):
    entries = translated(f"llm: {llm}", "agent=openai", *assignments).agent_entries().values()
    assert [(entry.agent_params["model"], entry.weight) for entry in entries] == models
    assert all(entry.agent_params["temperature"] == 0.7 for entry in entries)


def test_a_provider_chooses_the_agent_and_none_is_called_unless_it_is_named():
    text = "llm: {models: [{name: sonnet, provider: claude_code}, {name: small}]}"
    entries = translated(text, "agent=openai").agents.values()
    assert [entry.agent for entry in entries] == ["claude-code", "openai"]
    assert list(translated(text).agent_entries()) == ["mutate"]


def test_templates_state_the_task():
    templates = {"t/mine.txt": "You pack circles.", "t/diff_user.txt": "Use {{26}}. {metrics}"}
    write_files(Path(), templates)
    task = translated("prompt: {template_dir: t, system_message: mine}").problem["task"]
    assert task == "You pack circles.\n\nUse {26}. (see below)"
    assert translated("prompt: {system_message: system_message}").problem["task"] == ""


def test_early_stopping_becomes_a_plateau_or_a_target():
    assert translated("early_stopping_patience: 9").plateau == 9
    assert translated("{early_stopping_patience: -1, convergence_threshold: 2}").target == 2


@pytest.mark.parametrize(
    "own",
    [
        "problem: {id: my-study, evaluator: {callable: Judge}}",
        "agents: [planner, critic]",
        "agent: {role: coder}",
        "budget: {gpu_hours: 3}",
        "seed: [1, 2]",
        "max_iterations: 1",
    ],
)
def test_an_owners_own_sections_and_repeated_keys_are_passed_over(own):
    assert translated(f"{own}\nmax_iterations: 5").budget.attempts == 5


def test_a_budget_that_a_flag_lowered_outlasts_a_resume_with_the_config():
    folder(config_yaml="max_iterations: 50\nagents: [planner, critic]")
    config = ["--config", "theirs/config.yaml"]
    hillclimb("run", "theirs", *config, "--attempts", 1, "--run-dir", "run", *ONCE)
    assert hillclimb_json("resume", "run", *config)["attempts"] == 1
