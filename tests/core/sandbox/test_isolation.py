"""A sandboxed program and the processes and servers around it, which these tests start."""

import os
import socket
import subprocess
import sys

import pytest

from hillclimb.sandbox import allowed_environment
from support import require, write_files

SEND = """
    import socket, sys
    family, kind, address = eval(sys.argv[1])
    with socket.socket(family, kind) as client:
        client.connect(address)
        client.send(b'hello')
"""
JAVA = "class A { public static void main(String[] a) { System.exit(7); } }"


def listen(kind, tmp_path):
    family, type_, address = {
        "tcp": (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
        "udp": (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
        "unix": (socket.AF_UNIX, socket.SOCK_STREAM, "s"),
        "unix datagram": (socket.AF_UNIX, socket.SOCK_DGRAM, "s"),
        "abstract": (socket.AF_UNIX, socket.SOCK_STREAM, f"\0{os.urandom(8).hex()}"),
    }[kind]
    server = socket.socket(family, type_)
    server.bind(address)
    server.setblocking(False)
    if type_ == socket.SOCK_STREAM:
        server.listen()
    address = str(tmp_path / "s") if address == "s" else server.getsockname()
    return server, repr((int(family), int(type_), address))


def was_reached(server):
    try:
        server.accept()[0].close() if server.type == socket.SOCK_STREAM else server.recv(9)
    except BlockingIOError:
        return False
    return True


@pytest.mark.parametrize("kind", ["tcp", "udp", "unix", "unix datagram", "abstract"])
def test_without_network_no_server_is_reached(any_box, tmp_path, kind):
    server, target = listen(kind, tmp_path)
    with server:
        any_box.python(SEND, target)
        assert was_reached(server) == (any_box.sandbox is None)


def test_a_socket_in_a_readable_folder_is_not_reached(box, tmp_path):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path := str(tmp_path / "s"))
        server.listen()
        server.setblocking(False)
        box.python(SEND, (int(socket.AF_UNIX), 1, path), readable=(tmp_path,))
        assert not was_reached(server)


@pytest.mark.parametrize("kind", ["tcp", "udp"])
def test_with_network_a_server_is_reached(box, tmp_path, kind):
    server, target = listen(kind, tmp_path)
    with server:
        assert box.python(SEND, target, network=True).stderr == ""
        assert was_reached(server)


def test_names_and_certificates_are_found_as_outside(box):
    source = (
        "import socket, ssl; print(socket.gethostbyname('localhost'),"
        "ssl.create_default_context().cert_store_stats(), open('/etc/resolv.conf').read())"
    )
    outside = subprocess.check_output([sys.executable, "-c", source], env=allowed_environment())
    assert box.python(source, network=True).stdout == outside.decode()


@pytest.mark.parametrize(
    "deed",
    [
        "os.kill(pid, 9)",
        "assert b'dummy' in open(f'/proc/{pid}/environ', 'rb').read()",
        "assert open(f'/proc/{pid}/cwd/file').read()",
        "resource.prlimit(pid, resource.RLIMIT_NOFILE, (0, 0))",
    ],
)
def test_another_process_cannot_be_harmed_or_read(any_box, tmp_path, deed):
    write_files(tmp_path, {"file": "text"})
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"KEY": "dummy"}) as other:
        done = any_box.python(f"import os, resource; pid = {other.pid}; {deed}")
    assert (done.exit_code == 0) == (any_box.sandbox is None), done.stderr


def test_killing_its_parent_does_not_free_a_program(box):
    done = box.sh("kill -9 $PPID; sleep 60", seconds=0.3)
    assert done.exceeded == "ran past its time limit of 0.3 s"


def test_a_program_has_no_privileges_and_no_descriptors_of_ours(box):
    done = box.sh("grep -E 'CapEff|NoNewPrivs' /proc/self/status; ls /proc/$$/fd")
    assert done.stdout.split() == ["CapEff:", "0" * 16, "NoNewPrivs:", "1", "0", "1", "2"]


def test_only_allowed_variables_are_passed(monkeypatch):
    for name in ("MY_API_KEY", "CARGO_REGISTRY_TOKEN", "OMP_NUM_THREADS", "LC_TIME", "WANTED"):
        monkeypatch.setenv(name, "1")
    allowed = allowed_environment(["WANTED", "UNSET"])
    assert {"PATH", "OMP_NUM_THREADS", "LC_TIME", "WANTED"} <= allowed.keys()
    assert not {"MY_API_KEY", "CARGO_REGISTRY_TOKEN", "HOME", "UNSET"} & allowed.keys()


def test_the_environment_arrives_as_given(any_box):
    given = {"HOME": "/nowhere", "LD_LIBRARY_PATH": "/a b", "TEXT": "ü\n="}
    lines = any_box.run("env", "-0", env=given).stdout.split("\0")[:-1]
    seen = dict(line.split("=", 1) for line in lines)
    assert seen.items() >= given.items()
    assert seen.keys() - {"PWD"} == {*allowed_environment(), *given, "TMPDIR"}


def test_python_works_as_usual(box):
    source = """
        import multiprocessing, os, shutil, tempfile
        import hillclimb, numpy

        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.map(abs, [-1, -2]), flush=True)
            shutil.copy2(__file__, tempfile.mkdtemp())
            open(os.devnull, "w").write("x")
            with open("/dev/stdout", "w") as out:
                out.write(str(numpy.ones(3) @ numpy.ones(3)))
    """
    write_files(box.work, {"main.py": source})
    done = box.run(sys.executable, "main.py")
    assert (done.stdout, done.stderr) == ("[1, 2]\n3.0", "")


@pytest.mark.parametrize(
    ("program", "name", "source", "script"),
    [
        pytest.param("gcc", "a.c", "int main() { return 7; }", "gcc a.c && ./a.out", id="c"),
        pytest.param("python3", "a.py", "exit(7)", "python3 a.py", id="python on PATH"),
        *(
            pytest.param(*row, id=row[0], marks=pytest.mark.slow)
            for row in [
                ("node", "a.js", "process.exit(7)", "node a.js"),
                ("rustc", "a.rs", "fn main() { std::process::exit(7) }", "rustc a.rs && ./a"),
                ("javac", "A.java", JAVA, "javac A.java && java A"),
            ]
        ),
    ],
)
def test_toolchains_work_within_a_modest_memory_limit(box, program, name, source, script):
    require(program)
    write_files(box.work, {name: source})
    done = box.sh(script, memory_mb=400)
    assert (done.exit_code, done.stdout, done.stderr) == (7, "", "")


@pytest.mark.parametrize("box", ["landlock"], indirect=True)
def test_an_older_kernel_without_namespaces_still_confines_sockets(box, tmp_path):
    """The warden is told that Landlock is at version 6 and that it cannot mount."""
    older = "from hillclimb.sandbox import kernel, landlock; landlock.version = lambda: 6; "
    older += "kernel.can_mount_privately = lambda: False; "
    server, target = listen("unix datagram", tmp_path)
    candidate = f"""
import multiprocessing, socket
address = {target}[2]
print(multiprocessing.get_context("fork").Pool(1).map(abs, [-1]))
multiprocessing.Pipe()
for make in (lambda: socket.socket(1, 2), lambda: socket.socketpair(1, 2)[0]):
    try:
        make().sendto(b"hello", address)
    except PermissionError:
        print("denied")
"""
    search = f"""
import sys
from pathlib import Path
from hillclimb.sandbox import *
from hillclimb.sandbox import pool
pool.CHIEF = pool.CHIEF.replace("from ", {older!r} + "from ")
terms = dict(cwd=Path.cwd(), env={{}}, limits=Limits(60, 500, 1, 1), access=Access((Path.cwd(),)))
print(run_process([sys.executable, "-c", {candidate!r}], **terms).stdout)
"""
    with server:
        said = subprocess.check_output([sys.executable, "-c", search], cwd=box.work, text=True)
        assert not was_reached(server)
    assert said.split() == ["[1]", "denied", "denied"]
