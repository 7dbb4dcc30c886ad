"""A user on a machine that has loopback alone, an empty home folder and no real key."""

import json
import logging
import os
import socket
import subprocess
import sys
from contextlib import closing

import pytest
from click.testing import CliRunner

from hillclimb import open_run
from hillclimb.cli import main
from hillclimb.views.export import record
from hillclimb.views.terminal import details
from plugins.agents.scripted import KEY, Server, counting
from support import HILLCLIMB, make_problem, require

# Stays in a new network namespace, and hands out sockets that listen there.
KEEPER = """
import fcntl, socket, struct, sys
SET_FLAGS, UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
channel = socket.socket(fileno=0)
while channel.recv(1):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        socket.send_fds(channel, [b"."], [listener.fileno()])
"""


class Network:
    def __init__(self):
        unshare, nsenter = require("unshare"), require("nsenter")
        is_root = os.geteuid() == 0
        argv = [unshare, "--net", *([] if is_root else ["--map-current-user", "--keep-caps"])]
        if subprocess.run([*argv, "true"]).returncode and not os.environ.get("CI"):
            pytest.skip("this machine allows no network namespace")
        self._channel, theirs = socket.socketpair()
        with theirs:
            self._keeper = subprocess.Popen([*argv, sys.executable, "-c", KEEPER], stdin=theirs)
        self.enter = [nsenter, "--net", f"--target={self._keeper.pid}"]
        self.enter += [] if is_root else ["--user", "--preserve-credentials"]

    def listener(self):
        self._channel.send(b".")
        return socket.socket(fileno=socket.recv_fds(self._channel, 1, 1)[1][0])

    def close(self):
        self._channel.close()
        self._keeper.wait()


class Loopback:
    """For the agent `openai`, which calls only the address that it is given."""

    enter = ()

    def listener(self):
        return socket.create_server(("127.0.0.1", 0))


class User:
    def __init__(self, folder, network):
        self.home = folder / "home"
        self.home.mkdir()
        self.problem = make_problem(folder / "problem")
        self.run_dir = folder / "run"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "COLUMNS": "500"}
        self.agent = None
        self.params = {}
        self._network = network

    def start(self, *args):
        return subprocess.Popen(
            [*self._network.enter, *HILLCLIMB, *map(str, args)],
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def hillclimb(self, *args, status=0):
        done = self._in_process(args) if not self._network.enter else self._in_namespace(args)
        assert status in (None, done.returncode), f"{done.stdout}\n{done.stderr}"
        assert "Traceback (most" not in done.stderr or status == 0, done.stderr
        return done

    def _in_namespace(self, args):
        with self.start(*args) as process:
            stdout, stderr = process.communicate()
        return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)

    def _in_process(self, args):
        """The SDK takes longer to import than most of these searches take to run."""
        env, logger = dict.fromkeys(os.environ) | self.env, logging.getLogger("hillclimb")
        handlers = list(logger.handlers)
        try:
            done = CliRunner().invoke(main, list(map(str, args)), env=env, catch_exceptions=False)
        finally:
            logger.handlers = handlers
        return subprocess.CompletedProcess(args, done.exit_code, done.stdout, done.stderr)

    def run_arguments(self, *args, **params):
        given = self.params | params
        settings = [f"--set=agent_params.{key}={json.dumps(given[key])}" for key in given]
        run = ["run", self.problem, "--run-dir", self.run_dir, "--agent", self.agent]
        run.append("--set=remeasure=false")  # these scores have no noise
        return [*run, *settings, *args]

    def run(self, *args, status=0, **params):
        """Keywords are the agent's settings."""
        return self.hillclimb(*self.run_arguments(*args, **params), status=status)

    def resume(self, *args, status=0):
        return self.hillclimb("resume", self.run_dir, *args, status=status)

    def show(self, candidate_id=None):
        """What `show --json` prints, without the cost of a process."""
        reader = open_run(self.run_dir)
        if candidate_id:
            return details(reader, reader.run.journal.get(candidate_id))
        return reader.summary()

    def attempts(self):
        """The finished ones."""
        lines = map(record, open_run(self.run_dir).candidates)
        return [c for c in lines if c["operator"] != "baseline" and c["status"] != "pending"]

    def stored(self):
        files = (path for path in self.run_dir.rglob("*") if path.is_file())
        return "".join(path.read_text(errors="replace") for path in files)


@pytest.fixture
def network(request):
    is_chat = "chat" in request.fixturenames
    return Loopback() if is_chat else request.getfixturevalue("namespace")


@pytest.fixture(scope="session")
def namespace():
    with closing(Network()) as network:
        network.listener().close()  # so the namespace is there before anything enters it
        yield network


@pytest.fixture
def server(network):
    with closing(Server(network.listener())) as server:
        yield server


@pytest.fixture
def user(tmp_path, network):
    return User(tmp_path, network)


@pytest.fixture
def chat(user, server):
    """Sets the user up with the agent `openai`, and a model whose replies score 1, 2, 3..."""
    user.agent, user.params = "openai", {"model": "mine", "base_url": f"{server.url}/v1"}
    user.env["OPENAI_API_KEY"] = KEY
    server.script = counting()
