import json
import os
import subprocess
import sys

import pytest

from support import HILLCLIMB, wait_until


class Processes:
    """A real scheduler, workers in folders of their own, and searches; all on loopback."""

    def __init__(self, folder):
        self.folder = folder
        self.started = []
        self.tmp = folder / "tmp"
        self.tmp.mkdir()

    def start(self, argv, name, env=None, **options):
        (self.folder / name).mkdir(exist_ok=True)
        with (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                list(map(str, argv)),
                cwd=self.folder / name,
                env={**os.environ, "TMPDIR": str(self.tmp), **(env or {})},
                stdin=subprocess.DEVNULL,
                **{"stdout": log, "stderr": log, **options},
            )
        self.started.append(process)
        return process

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def start_scheduler(self):
        file = self.folder / "scheduler.json"
        self.scheduler = self.dask("scheduler", "scheduler", "--port=0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.options = [
            "--set=remeasure=false",
            "--set",
            "executor=dask",
            "--set",
            f"executor_params.address={self.address}",
        ]

    def worker(self, name, threads=1, *, address=None, nanny=False, **env):
        options = [address or self.address, f"--nthreads={threads}", "--local-directory=."]
        options.append("--nanny" if nanny else "--no-nanny")
        process = self.dask("worker", name, *options, env={"WORKER": name, **env})
        wait_until(lambda: "Registered to" in self.log(name))
        return process

    def dask(self, command, name, *options, env=None):
        private = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        return self.start([sys.executable, "-m", "dask", command, *options, *private], name, env)

    def search(self, *args, env=None):
        """In a session of its own, so that a test can signal it as a terminal would."""
        argv = [*HILLCLIMB, *args, "--json"]
        return self.start(argv, "search", env, stdout=subprocess.PIPE, start_new_session=True)

    def summary(self, search, status=0):
        printed = search.communicate(timeout=120)[0]
        assert search.returncode == status, self.log("search")
        return json.loads(printed)


@pytest.fixture
def processes(tmp_path):
    processes = Processes(tmp_path)
    yield processes
    for process in processes.started:
        process.kill()
        process.communicate()


@pytest.fixture
def cluster(processes):
    processes.start_scheduler()
    return processes


class Calls:
    """An agent whose c007 scores 7. It records each call, and waits while its id is held."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        (folder / "calls").touch()

    def agent(self, first=":"):
        command = (
            f'id=$HILLCLIMB_CANDIDATE_ID; {first}; echo "$id $WORKER" >> {self.folder}/calls; '
            f"while [ -e {self.folder}/$id ]; do sleep 0.05; done; "
            f'echo "print(int(\\"${{id#c}}\\"))" > solution.py'
        )
        params = {"command": command, "writable": str(self.folder), "cost_usd": 0.5}
        return ["--agent", "command", "--set", f"agent_params={json.dumps(params)}"]

    def hold(self, *candidate_ids):
        for candidate_id in candidate_ids:
            (self.folder / candidate_id).touch()

    def release(self, candidate_id):
        (self.folder / candidate_id).unlink()

    def made(self):
        return [line.split() for line in (self.folder / "calls").read_text().splitlines()]

    def wait_for(self, candidate_id):
        """The name of the worker that has this call."""
        return wait_until(lambda: [call for call in self.made() if call[0] == candidate_id])[0][-1]


@pytest.fixture
def calls(tmp_path):
    return Calls(tmp_path / "calls")
