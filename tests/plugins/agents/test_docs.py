"""The examples in docs/agents.md, each cut down to one attempt."""

import re
import shlex

import pytest

from plugins.agents.scripted import KEY, Call, Say
from support import doc_blocks, fake_install, require

COMMANDS = [block.text.replace("\\\n", "") for block in doc_blocks("agents.md", "sh")]


def script(request):
    """Adds a comment, by whichever means the agent has."""
    if request.tool_results:
        return Say("Done.")
    if request.path.endswith("messages"):
        return Call("Bash", {"command": "echo '#' >> solution.py"})
    if request.path.endswith("responses"):
        return Call("exec_command", {"cmd": "echo '#' >> solution.py"})
    code = re.search(r"```py\n(.*?)```", request.body["messages"][1]["content"], re.S)[1]
    return Say(f"```py\n{code}#\n```")


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[4])
@pytest.mark.long
def test_each_start_works(user, server, command):
    words = shlex.split(command.replace("http://localhost:11434", server.url))
    if program := {"claude-code": "claude", "codex": "codex"}.get(words[4]):
        require(program)
    user.env |= dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY"], KEY)
    user.env |= {"ANTHROPIC_BASE_URL": server.url, "OPENAI_BASE_URL": f"{server.url}/v1"}
    server.script = script
    user.hillclimb(*words[1:], "--attempts=1", "--run-dir", user.run_dir)
    assert [attempt["status"] for attempt in user.attempts()] == ["passing"]


def test_the_list_of_agents_works(user, server, tmp_path):
    require("claude")
    (block,) = doc_blocks("agents.md", "yaml")
    (tmp_path / "climb.yaml").write_text(block.text)
    user.env |= {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": server.url}
    user.env["OPENAI_BASE_URL"] = f"{server.url}/v1"
    server.script = script
    user.hillclimb(
        "run", user.problem, "--config=climb.yaml", "--attempts=1", "--run-dir", user.run_dir
    )
    assert user.attempts()[0]["agent"] in ("cheap", "strong")


def test_the_example_agent_climbs(user, tmp_path):
    ((_, _, source),) = doc_blocks("agents.md", "python")
    user.env |= fake_install(tmp_path / "site", "nudge", source, agents={"nudge": "Nudge"})
    user.agent = "nudge"
    user.run("--attempts=5", most=100)
    assert user.show()["best_score"] > 3
