"""`hillclimb doctor`, with an emptied environment, so that it sees no login."""

import json
import subprocess

import pytest

from support import HILLCLIMB, fake_install

AGENTS = """
    from hillclimb.sdk import Agent

    class Ready(Agent):
        pass

    class Keyless(Agent):
        @classmethod
        def obstacle(cls):
            return "There is no key.\\x1b[2J\\nSet MY_KEY."
"""


def doctor(tmp_path, *options, **env):
    agents = {"ready": "Ready", "keyless": "Keyless", "broken": "Missing"}
    site = fake_install(tmp_path / "site", "my-agents", AGENTS, agents=agents)["PYTHONPATH"]
    env = {"PATH": "", "HOME": str(tmp_path), "PYTHONPATH": site, **env}
    done = subprocess.run([*HILLCLIMB, "doctor", *options], env=env, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done


@pytest.mark.parametrize("box", ["namespaces"], indirect=True)
def test_it_names_what_works_and_the_cure_for_the_rest(box, tmp_path):
    done = doctor(tmp_path, HILLCLIMB_LANDLOCK_ABI="1")
    said = " ".join(done.stdout.split())
    assert done.returncode == 0
    expected = [
        "namespaces works, and is used",
        "bubblewrap does not work: bwrap is not on PATH Install it with `sudo apt install",
        "landlock works This kernel's Landlock (ABI 1) cannot",
        "ready ready",
        "keyless not ready: There is no key.\\x1b[2J Set MY_KEY.",
        "broken not ready: ",
    ]
    assert [part for part in expected if part not in said] == []


def test_it_fails_where_no_sandbox_works_and_still_lists_the_agents(tmp_path):
    done = doctor(tmp_path, "--json", HILLCLIMB_SANDBOX="bubblewrap")
    report = json.loads(done.stdout)
    assert (done.returncode, report["sandbox"]) == (1, None)
    assert report["sandboxes"][0]["cure"]
    assert {"name": "ready", "obstacle": None} in report["agents"]
