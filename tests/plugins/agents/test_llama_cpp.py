"""A real server and a real, if feeble, model. Needs llama-server, and small_model.py's file."""

import os
import subprocess

import pytest

from support import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]


@pytest.fixture
def llama_url(network, tmp_path):
    program, model = (os.environ.get(f"HILLCLIMB_TEST_{name}") for name in ("SERVER", "MODEL"))
    if not (program and model):
        pytest.skip("`nox -s llama` sets HILLCLIMB_TEST_SERVER and HILLCLIMB_TEST_MODEL")
    log = tmp_path / "llama.log"
    argv = [program, "--model", model, "--ctx-size", "4096", "--threads", "1", "--parallel", "1"]
    with log.open("w") as output:
        process = subprocess.Popen(
            [*network.enter, *argv], env={"HOME": str(tmp_path)}, stdout=output, stderr=output
        )
    try:
        wait_until(lambda: process.poll() is not None or "is listening" in log.read_text(), 300)
        assert process.poll() is None, log.read_text()
        yield "http://127.0.0.1:8080/v1"
    finally:
        process.kill()
        process.wait()


def test_a_search_completes_against_llama_cpp(user, llama_url):
    user.agent, user.problem = "openai", user.home / "starter"
    user.hillclimb("init", user.problem)
    settings = {"model": "small", "base_url": llama_url, "max_tokens": 200, "price": 1}
    user.run("--attempts=6", "--set=climber.selector_params.num_drafts=2", **settings)

    summary, attempts = user.show(), user.attempts()
    assert (summary["attempts"], summary["stop_reason"]) == (6, "attempts")
    assert any(attempt["status"] != "abandoned" for attempt in attempts), "no reply was understood"
    for attempt in attempts:
        transcript = user.show(attempt["candidate_id"])["transcript"]
        assert "[model]" in transcript
        assert "estimated" not in transcript
    assert summary["cost_usd"] > 6 * 300 / 1e6
