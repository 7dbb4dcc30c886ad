"""A sandboxed program and the processes and servers around it, which these tests start."""

import os
import socket
import subprocess
import sys

import pytest

from hillclimb.sandbox import allowed_environment
from support import require, write_files

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux")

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


@pytest.mark.parametrize(
    "kind", ["tcp", "udp", "unix", "unix datagram", pytest.param("abstract", marks=linux_only)]
)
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


@linux_only
def test_the_resolver_s_settings_are_found_behind_their_link(box, tmp_path):
    target = write_files(tmp_path / "resolver", {"stub.conf": "made here"}) / "stub.conf"
    machine = ["--tmpfs", "/etc", "--symlink", target, "/etc/resolv.conf"]
    assert box.python_on_machine(machine, "print(open('/etc/resolv.conf').read())") == "made here\n"


@pytest.mark.parametrize(
    "action",
    [
        "os.kill(pid, 9)",
        *(
            pytest.param(action, marks=linux_only)
            for action in (
                "assert b'dummy' in open(f'/proc/{pid}/environ', 'rb').read()",
                "assert open(f'/proc/{pid}/cwd/file').read()",
                "resource.prlimit(pid, resource.RLIMIT_NOFILE, (0, 0))",
            )
        ),
    ],
)
def test_another_process_cannot_be_harmed_or_read(any_box, tmp_path, action):
    write_files(tmp_path, {"file": "text"})
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"KEY": "dummy"}) as other:
        done = any_box.python(f"import os, resource; pid = {other.pid}; {action}")
    assert (done.exit_code == 0) == (any_box.sandbox is None), done.stderr


@pytest.mark.parametrize("box", ["landlock ABI 1", "landlock ABI 5", "landlock"], indirect=True)
def test_no_kind_of_signal_reaches_another_process(box):
    source = """
        import ctypes, fcntl, os, signal, socket, struct, sys
        pid, libc = int(sys.argv[1]), ctypes.CDLL(None)

        def when_ready(set_owner):
            reader, writer = socket.socketpair()
            set_owner(reader)
            fcntl.fcntl(reader, fcntl.F_SETFL, os.O_ASYNC)
            writer.send(b".")

        for send in (
            lambda: os.kill(pid, signal.SIGTERM),
            lambda: os.killpg(pid, signal.SIGTERM),
            lambda: libc.tgkill(pid, pid, signal.SIGTERM),
            lambda: libc.sigqueue(pid, signal.SIGTERM, None),
            lambda: signal.pidfd_send_signal(os.pidfd_open(pid), signal.SIGTERM),
            lambda: when_ready(lambda s: fcntl.fcntl(s, fcntl.F_SETOWN, pid)),
            lambda: when_ready(lambda s: fcntl.ioctl(s, 0x8901, struct.pack("i", pid))),
        ):
            try:
                send()
            except OSError:
                pass
    """
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as other:
        assert box.python(source, other.pid).exit_code == 0
    assert other.returncode == 0


def test_a_program_can_signal_its_own_processes(box):
    source = """
        import os, signal, subprocess, threading
        child, group = (subprocess.Popen(["sleep", "60"], process_group=n) for n in (None, 0))
        child.terminate()
        os.killpg(group.pid, signal.SIGKILL)
        print(child.wait(), group.wait())
        try:
            os.kill(child.pid, 0)
        except ProcessLookupError:
            print("gone")
        signal.signal(signal.SIGUSR1, lambda *_: print("caught"))
        signal.pthread_kill(threading.get_ident(), signal.SIGUSR1)
    """
    assert box.python(source).stdout.split() == ["-15", "-9", "gone", "caught"]


@pytest.mark.parametrize("box", ["namespaces"], indirect=True)
def test_the_process_that_reports_on_a_program_is_out_of_its_reach(box):
    source = """
        import os
        for name in ("mem", "environ", "fd/2", "maps"):
            try:
                os.open(f"/proc/1/{name}", os.O_RDONLY)
                print(name)
            except PermissionError:
                pass
    """
    done = box.python(source)
    assert (done.exit_code, done.stdout) == (0, "")


@pytest.mark.parametrize("box", ["namespaces", "bubblewrap"], indirect=True)
def test_a_program_has_a_loopback_and_terminals_of_its_own(box):
    source = """
        import os, socket
        server = socket.create_server(("127.0.0.1", 0))
        socket.create_connection(server.getsockname())
        print(os.ttyname(os.openpty()[1]))
    """
    assert box.python(source).stdout == "/dev/pts/0\n"


@pytest.mark.parametrize("box", ["namespaces", "bubblewrap"], indirect=True)
def test_the_kernel_s_settings_are_mounted_read_only(box):
    assert " /proc/sys ro," in box.run("cat", "/proc/self/mountinfo").stdout


@pytest.mark.parametrize("box", ["namespaces"], indirect=True)
@pytest.mark.parametrize(
    ("leave", "find"),
    [
        ("prlimit(1, RLIMIT_CPU, (77, -1))", "77 in prlimit(1, RLIMIT_CPU)"),
        ("prlimit(1, RLIMIT_CPU, (77, 77))", "77 in prlimit(1, RLIMIT_CPU)"),
        ("libc.shmget(77, 4096, 0o1600)", "libc.shmget(77, 0, 0) >= 0"),
        (
            "libc.syscall(add_key, b'user', b'left', b'x', 1, -4)",
            "libc.syscall(add_key + 2, 10, -4, b'user', b'left', 0) >= 0",  # keyctl's search
        ),
        (
            "socket.create_connection(('127.0.0.1', 7777), source_address=('127.0.0.1', 7777))",
            "'1E61' in open('/proc/self/net/tcp').read()",
        ),
    ],
    ids=["soft limit", "hard limit", "shared memory", "key", "port"],
)
def test_the_kernel_keeps_nothing_of_one_program_for_the_next(box, leave, find):
    start = "import ctypes, os, socket; from resource import *; libc = ctypes.CDLL(None)\n"
    start += "add_key = 248 if os.uname().machine == 'x86_64' else 217\n"
    assert box.python(f"{start}kept = {leave}; print({find})").stdout == "True\n"
    assert box.python(f"{start}print({find})").stdout == "False\n"


@pytest.mark.parametrize("box", ["namespaces"], indirect=True)
def test_a_disk_that_is_mounted_between_two_programs_is_seen(box):
    search = """if True:
        import subprocess
        from pathlib import Path
        from hillclimb.sandbox import Access, Limits, run_process

        (disk := Path("disk").absolute()).mkdir()
        options = {"cwd": disk, "env": {}, "limits": Limits(60, 500, 1, 1)}
        run_process(["/bin/ls"], access=Access((), (disk,)), **options)
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", disk], check=True)
        (disk / "file").touch()
        print(run_process(["/bin/ls"], access=Access((), (disk,)), **options).stdout, end="")
    """
    command = [require("unshare"), "--map-root-user", "--mount", sys.executable, "-c", search]
    env = os.environ | {"TMPDIR": str(box.work.parent)}  # the real root's folder is not ours
    assert subprocess.check_output(command, cwd=box.work, env=env, text=True) == "file\n"


def test_killing_its_parent_does_not_free_a_program(box):
    done = box.sh("kill -9 $PPID; sleep 60", seconds=0.3)
    assert done.exceeded == "ran past its time limit of 0.3 s"


@linux_only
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


@pytest.mark.parametrize("box", ["landlock ABI 1", "landlock ABI 6"], indirect=True)
def test_an_older_kernel_without_namespaces_still_confines_sockets(box, tmp_path):
    server, target = listen("unix datagram", tmp_path)
    source = f"""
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
    with server:
        said = box.python_on_machine(["--unshare-user", "--disable-userns"], source)
        assert not was_reached(server)
    assert said.split() == ["[1]", "denied", "denied"]


@pytest.mark.parametrize("box", ["landlock ABI 1", "landlock"], indirect=True)
def test_with_an_nvidia_device_threads_can_be_named_and_no_more(box, tmp_path):
    source = f"""
        import os, threading
        if os.fork():  # the driver is rarely loaded by the first process
            os._exit(os.wait()[1])
        own = f"/proc/self/task/{{threading.get_native_id()}}/comm"
        for path in (own, "file", "/proc/self/oom_score_adj", "{tmp_path}/file"):
            try:
                with open(path, "w") as file:
                    file.write("999")
                print(open(path).read().strip())
            except PermissionError:
                print("denied")
    """
    with_device = ["--dev", "/dev", "--dev-bind", "/dev/null", "/dev/nvidiactl"]
    assert box.python_on_machine(with_device, source).split() == ["999", "999", "denied", "denied"]
