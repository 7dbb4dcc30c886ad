"""From an idea to an installed plugin, by the docs' own lines, with a real pip."""

import json
import os
import re
import runpy
import site
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest
import yaml

from hillclimb.settings.config import SelectorParams
from support import (
    COUNTING_AGENT,
    ROOT,
    command_agent,
    doc_blocks,
    export,
    fake_install,
    hillclimb,
    hillclimb_json,
    make_problem,
    write_files,
)

EXAMPLES = ROOT / "examples"
OLDEST = (EXAMPLES / "oldest/hillclimb_oldest.py").read_text()
PAGES = ["schedule", "writing-a-selector", "writing-a-feature", "hooks"]


def blocks(page, language):
    return [block.text for block in doc_blocks(f"{page}.md", language)]


def empty_environment(home):
    """Makes one, and returns its site-packages."""
    venv.create(home, symlinks=True)
    return Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))


@pytest.fixture
def shell(tmp_path):
    """Runs lines in a new environment that sees our packages, and installs into itself."""
    home = tmp_path / "environment"
    ours = (f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages())
    (empty_environment(home) / "ours.pth").write_text("".join(ours))
    scripts = {name: f'#!/bin/sh\nexec python -m {name} "$@"\n' for name in ("pip", "hillclimb")}
    write_files(home / "bin", scripts)
    environment = {
        **os.environ,
        "PATH": f"{home / 'bin'}:{os.environ['PATH']}",
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this as "build isolation: off"
    }

    def run(lines):
        done = subprocess.run(["sh", "-ec", lines], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    return run


@pytest.mark.long
def test_a_selector_goes_from_a_file_to_a_search_by_the_docs_lines(shell, tmp_path):
    Path("oldest.py").write_text(blocks("writing-a-selector", "python")[0])
    assert "The selector oldest passes." in shell(blocks("writing-a-selector", "sh")[0]).stdout

    make_problem(tmp_path / "problem")
    agent = f"sed 's/^/# /' > prompt; {COUNTING_AGENT}; cat prompt >> solution.py"
    config = {
        "climber": {"selector_policy": "oldest", "operator_policy": "greedy"},
        "agent": "command",
        "agent_params": {"command": agent},
    }
    Path("climb.yaml").write_text(json.dumps(config))
    shell("hillclimb run problem --config climb.yaml --attempts 4 --run-dir run")
    last = export("run")[-1]
    assert (last["operator"], last["parent_id"]) == ("improve", "c000")
    assert "Oldest first." in last["code"]


@pytest.mark.slow
def test_a_feature_goes_from_a_file_to_a_search_by_the_docs_lines(shell):
    Path("loops.py").write_text(blocks("writing-a-feature", "python")[0])
    Path("climb.yaml").write_text(blocks("writing-a-feature", "yaml")[0])
    assert "The feature loops passes." in shell(blocks("writing-a-feature", "sh")[0]).stdout
    (journal,) = Path().glob("runs/**/journal.jsonl")
    assert '"key":"loops' in journal.read_text()


def test_the_example_packages_install_and_do_what_the_docs_say(shell):
    shell("pip install " + " ".join(f"'{p.parent}'" for p in EXAMPLES.glob("*/pyproject.toml")))
    Path("check.py").write_text(blocks("writing-a-selector", "python")[-1])
    Path("use.py").write_text(
        "from hillclimb import Search\n"
        "params = {'num_drafts': 0, 'debug': False}\n"
        "search = Search('oldest', selector_params=params, plugins=['pitfalls'])\n"
        "search.add('a', 1), search.add('b', error='boom')\n"
        "print(search.ask().prompt_context)\n"
    )
    done = shell("python check.py; python use.py; hillclimb plugins show loops")
    assert done.stdout.startswith("Oldest first.\nA recent attempt failed with: boom\n")
    assert 'feature_params.loops:\n  keywords: ["for", "while"]' in done.stdout
    assert "record: c000" in shell(blocks("hooks", "sh")[0]).stderr
    said = shell(blocks("hooks", "sh")[1]).stdout
    assert "Finished: three gains are enough" in said
    assert len(re.findall(r"(?m)^c\d+ [\d.]+", said)) == 4
    assert "Give each constant a name." in Path("runs/root/attempts/c001.prompt.md").read_text()


@pytest.mark.slow
def test_the_templates_install_and_pass_their_own_tests(shell):
    shell("hillclimb plugins new top-few --dir one")
    shell("hillclimb plugins new lines --kind feature --dir two")
    assert "2 passed" in shell("pip install ./one ./two; python -m pytest -q one two").stdout


def test_the_docs_show_the_examples_as_they_are():
    shown = [block for page in PAGES for block in blocks(page, "python")]
    sources = [path.read_text() for path in (*EXAMPLES.glob("*/*.py"), *EXAMPLES.rglob("rules.py"))]
    assert len(sources) == 5
    assert all(source in shown for source in sources)
    projects = "".join(path.read_text() for path in EXAMPLES.glob("*/pyproject.toml"))
    assert all(block in projects for page in PAGES for block in blocks(page, "toml"))


def test_the_schedules_page_is_true():
    exec(blocks("schedule", "python")[0], {})
    defaults = yaml.safe_load(blocks("schedule", "yaml")[0])["climber"]["selector_params"]
    assert defaults == SelectorParams().model_dump()


def test_the_settings_page_is_not_stale():
    script = runpy.run_path(str(ROOT / "docs/generate_settings.py"))
    assert script["PAGE"].read_text() == script["page"](), "run docs/generate_settings.py"


def test_the_list_shows_broken_and_duplicate_packages_with_their_errors(tmp_path):
    fake_install(tmp_path, "cracked", "print('hello'); 1 / 0", selectors={"cracked": "Cracked"})
    fake_install(tmp_path, "one", OLDEST, selectors={"twin": "Oldest"})
    env = fake_install(tmp_path, "two", OLDEST, selectors={"twin": "Oldest"})
    rows = hillclimb_json("plugins", env=env)
    errors = {row["distribution"]: row["error"] for row in rows if row["error"]}
    assert errors.keys() == {"cracked", "one", "two"}
    assert "ZeroDivisionError" in errors["cracked"]
    assert "one and two" in errors["one"]
    best = next(row for row in rows if row["id"] == "best")
    assert list(best) == ["kind", "id", "distribution", "version", "error"]
    assert (best["kind"], best["distribution"]) == ("selector", "hillclimb-best")
    checked = hillclimb("plugins", "check", "cracked", env=env, status=1)
    assert "breaks the rule loads" in checked.stdout


def test_the_core_lists_its_plugins_without_any_selector(tmp_path):
    """In an environment of links to all that is installed, but for our plugins."""
    packages = empty_environment(tmp_path / "alone")
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not re.search("hillclimb_(?!core)", entry.name):
            (packages / entry.name).symlink_to(entry)
    command = [tmp_path / "alone/bin/python", "-m", "hillclimb", "plugins"]
    lines = subprocess.check_output(command, text=True).splitlines()[1:]
    assert [line.split()[1:-1] for line in lines] == [
        [plugin_id, "hillclimb-core"] for plugin_id in ("greedy", "command", "external", "local")
    ]


def test_show_gives_the_description_and_every_setting_with_its_default():
    text = hillclimb("plugins", "show", "best").stdout
    assert "Build on the best scored candidate" in text
    assert "max_stale_children: 3  (integer >= 0)" in text
    assert "ensemble_reserve_fraction: 0.2  (number >= 0 and <= 1)" in text
    assert "Did you mean best?" in hillclimb("plugins", "show", "bets", status=2).stderr


def test_check_exits_with_1_and_names_the_rule(tmp_path):
    source = "import random\n" + OLDEST.replace("scored[0]", "random.choice(scored)")
    env = fake_install(tmp_path, "dice", source, selectors={"dice": "Oldest"})
    report = hillclimb_json("plugins", "check", "dice", env=env, status=1)
    assert [(f["rule"], f["verdict"]) for f in report["findings"]] == [("randomness", "failed")]
    wrong = hillclimb("plugins", "check", "best", "--set", "max_stale_child=1", status=2)
    assert "Did you mean max_stale_children?" in wrong.stderr


def test_a_selector_that_raises_stops_the_run_with_nothing_lost_and_it_resumes(tmp_path):
    source = OLDEST.replace("scored = ", "1 / (len(state.journal) < 6); scored = ")
    env = fake_install(tmp_path / "site", "mine", source, selectors={"mine": "Oldest"})
    options = ["--selector", "mine", "--attempts", 8, "--parallel", 2, "--run-dir", "run"]
    problem = make_problem(tmp_path / "problem")
    stopped = hillclimb("run", problem, *command_agent(COUNTING_AGENT), *options, env=env, status=1)
    assert "plugin mine raised ZeroDivisionError" in stopped.stderr
    assert 'mine.py", line' in stopped.stderr
    assert [row["status"] for row in export("run")] == ["passing"] * 6
    fake_install(tmp_path / "site", "mine", OLDEST, selectors={"mine": "Oldest"})
    assert hillclimb_json("resume", "run", env=env)["attempts"] == 8
