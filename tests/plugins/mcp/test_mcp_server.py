"""The server as a process, with the official SDK's client."""

import asyncio
import json
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from support import make_problem, wait_until


def with_server(scenario, *options):
    async def main():
        arguments = ["-m", "hillclimb", "mcp", *options]
        server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with Client(server) as client:

            async def call(tool, *, fails=False, progress=None, **arguments):
                result = await client.call_tool(tool, arguments, progress_callback=progress)
                assert bool(result.is_error) == fails, result.content
                return result.content[0].text

            await scenario(call)

    asyncio.run(main())


def test_a_model_with_only_these_tools_can_run_a_search(tmp_path):
    problem = make_problem(tmp_path / "p")

    async def scenario(call):
        started = json.loads(await call("start_search", problem=str(problem), attempts=2))
        run = {"run_dir": started["run_dir"]}
        step = run | {"candidate_id": json.loads(await call("ask", **run))["candidate_id"]}
        assert await call("read_file", path="solution.py", **step) == "print(0)\n"
        await call("write_file", path="solution.py", text="8", replacing="0", **step)
        for path in ("../../journal.jsonl", "problem/verifier.sh"):
            assert "leads out" in await call("write_file", path=path, text="", fails=True, **step)
        told = json.loads(await call("tell", summary="--abandon is only text here", **step))
        assert (told["best_id"], told["summary"]) == ("c001", "--abandon is only text here")
        assert "told already" in await call("tell", fails=True, **step)
        await call("hint", text="--clear", **run)
        assert "--clear" in json.loads(await call("ask", **run))["prompt"]
        assert "+print(8)" in await call("result", **run)
        assert "The best is c000" in await call("prune", reason="Wrong.", **step)

    with_server(scenario)


def test_a_long_verifier_reports_progress_and_outlives_the_call(tmp_path):
    gate = tmp_path / "gate"
    problem = make_problem(tmp_path / "p")
    slow = f"import os, time\nwhile not os.path.exists({str(gate)!r}): time.sleep(0.02)\nprint(3)"
    reports = []

    async def progress(seconds, total, message):
        reports.append(message)

    async def scenario(call):
        from hillclimb import climb

        climb(problem, run_dir="run", agent="external", sandbox=False)
        step = {"run_dir": "run", "candidate_id": "c001"}
        folder = json.loads(await call("ask", run_dir="run"))["folder"]
        Path(folder, "solution.py").write_text(slow)
        assert json.loads(await call("tell", progress=progress, **step))["still_running"]
        assert "Verifying" in reports[0]
        gate.touch()
        wait_until(lambda: '"told"' in Path("run/journal.jsonl").read_text())
        assert json.loads(await call("tell", **step))["val_score"] == 3

    with_server(scenario, "--wait", "1.9")
