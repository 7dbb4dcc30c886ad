"""The examples in docs/agents.md, each cut down to one attempt."""

import re
import shlex

import pytest

from plugins.agents.scripted import Call, Say
from support import ROOT, fake_install, require

PAGE = (ROOT / "docs/agents.md").read_text()
COMMANDS = [text.replace("\\\n", "") for text in re.findall(r"```sh\n(.*?)```", PAGE, re.S)]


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
def test_each_start_works(user, server, command):
    words = shlex.split(command.replace("http://localhost:11434", server.url))
    if program := {"claude-code": "claude", "codex": "codex"}.get(words[4]):
        require(program)
    user.env |= dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY"], "dummy-key-0123456789")
    user.env |= {"ANTHROPIC_BASE_URL": server.url, "OPENAI_BASE_URL": f"{server.url}/v1"}
    server.script = script
    user.hillclimb(*words[1:], "--attempts=1", "--run-dir", user.run_dir)
    assert [attempt["status"] for attempt in user.attempts()] == ["passing"]


def test_the_example_agent_climbs(user, tmp_path):
    (source,) = re.findall(r"```python\n(.*?)```", PAGE, re.S)
    user.env |= fake_install(tmp_path / "site", "nudge", source, agents={"nudge": "Nudge"})
    user.agent = "nudge"
    user.run("--attempts=5", most=100)
    assert user.show()["best_score"] > 3
