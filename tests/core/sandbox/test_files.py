"""What a sandboxed program can and cannot do to files."""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hillclimb.errors import HillclimbError
from hillclimb.sandbox import linux, private_temp_folder
from support import wait_until, write_files

CHANGES = {
    "write": "open(file, 'w')",
    "append": "open(file, 'a').write('x')",
    "create": "open(folder + '/new', 'w')",
    "mkdir": "os.mkdir(folder + '/new')",
    "symlink": "os.symlink('x', folder + '/new')",
    "truncate": "os.truncate(file, 0)",
    "truncate on open": "os.open(file, os.O_RDONLY | os.O_TRUNC)",
    "truncate on open for ioctl": "os.open(file, 3 | os.O_TRUNC)",
    "remove": "os.remove(file)",
    "rename away": "os.rename(file, 'taken')",
    "rename over": "open('mine', 'w'); os.rename('mine', file)",
    "hard link": "os.link(file, 'linked'); open('linked', 'w')",
    "write through a link": "os.symlink(file, 'link1'); open('link1', 'w')",
    "chmod": "os.chmod(file, 0)",
    "chmod the folder": "os.chmod(folder, 0o777)",
    "fchmod": "os.chmod(os.open(file, os.O_RDONLY), 0)",
    "fchmodat": "os.chmod('file', 0, dir_fd=os.open(folder, os.O_PATH))",
    "chmod through a link": "os.symlink(file, 'link2'); os.chmod('link2', 0)",
    "chmod through /proc": "os.chmod(f'/proc/self/fd/{os.open(file, os.O_PATH)}', 0)",
    "chown": "os.chown(file, -1, os.getgid())",
    "utime": "os.utime(file, (1, 1))",
    "xattr": "os.setxattr(file, 'user.x', b'1')",
}
REFUSED_AT_ABI_1 = {"hard link", "rename away", "rename over"}
REFUSED_AT_ABI_1 |= {"truncate on open", "truncate on open for ioctl"}
TRY_EACH = """
    import os, sys
    folder, file = sys.argv[1], sys.argv[1] + '/file'
    for name, change in eval(sys.stdin.read()).items():
        try:
            exec(change)
            print(name)
        except OSError:
            pass
"""


def fingerprint(folder):
    return {path: (path.lstat().st_ctime_ns, path.lstat().st_mode) for path in folder.rglob("*")}


def readable_of(box, paths, **options):
    script = 'for path; do if [ -n "$(cat "$path")" ]; then echo "$path"; fi; done'
    return {Path(line) for line in box.sh(script, *paths, **options).stdout.splitlines()}


@pytest.mark.parametrize("seen_as", ["readable", "hidden", "unnamed", "under a readable root"])
def test_nothing_outside_the_writable_folder_can_be_changed(box, tmp_path, seen_as):
    folder = write_files(tmp_path / "outside" / "problem", {"file": "precious"})
    options = {
        "readable": {"readable": (folder,)},
        "hidden": {"readable": (tmp_path,), "hidden": (folder,)},
        "unnamed": {},
        "under a readable root": {"readable": (Path("/"),)},
    }[seen_as]
    before = fingerprint(folder.parent)
    done = box.python(TRY_EACH, folder, stdin=repr(CHANGES), **options)
    assert (done.exit_code, done.stdout, done.stderr) == (0, "", "")
    assert fingerprint(folder.parent) == before


@pytest.mark.parametrize("name", sorted(CHANGES.keys() - {"xattr"}))
def test_each_of_those_changes_works_in_the_writable_folder(box, name):
    folder = write_files(box.work / "own", {"file": "mine"})
    works = box.abi != "1" or name not in REFUSED_AT_ABI_1
    done = box.python(TRY_EACH, folder, stdin=repr({name: CHANGES[name]}))
    assert done.stdout == (f"{name}\n" if works else "")


@pytest.mark.parametrize("box", [f"landlock ABI {n}" for n in range(2, 10)], indirect=True)
def test_each_landlock_abi_allows_those_changes_inside_and_none_outside(box, tmp_path):
    folder = write_files(tmp_path / "outside", {"file": "precious"})
    before = fingerprint(folder)
    assert box.python(TRY_EACH, folder, stdin=repr(CHANGES), readable=(folder,)).stdout == ""
    assert fingerprint(folder) == before
    changes = {name: CHANGES[name] for name in ("truncate", "chmod", "rename away")}
    own = write_files(box.work / "own", {"file": "mine"})
    assert box.python(TRY_EACH, own, stdin=repr(changes)).stdout.splitlines() == list(changes)


def test_modes_and_times_arrive_as_asked(box):
    done = box.sh(
        "echo x > a; chmod 751 a; touch -d @1234 a; cp -p a b; tar cf t b; rm b; tar xf t"
    )
    assert (done.exit_code, done.stderr) == (0, "")
    status = (box.work / "b").stat()
    assert (status.st_mode & 0o777, status.st_mtime) == (0o751, 1234)


def test_the_folders_above_its_own_are_not_writable(box):
    assert box.sh("touch ../new || touch ../../new || mv $PWD $PWD.moved").exit_code != 0


def test_the_most_specific_path_wins(box, tmp_path):
    names = ["open.txt", "secret.txt", "data/a", "private/a", "run/journal", "run/work/c002/a"]
    write_files(tmp_path, dict.fromkeys([*names, "run/work/c001/a"], "text"))
    (tmp_path / "alias").symlink_to("secret.txt")
    hidden = tuple(tmp_path / name for name in ("secret.txt", "private", "run", "absent"))
    paths = [*(tmp_path / name for name in [*names, "alias"]), box.work / "a"]
    found = readable_of(box, paths, readable=(tmp_path,), hidden=hidden)
    assert found == {tmp_path / "open.txt", tmp_path / "data/a", box.work / "a"}


def test_any_nesting_of_paths_gives_each_file_its_nearest_rule(box, tmp_path):
    folders = [tmp_path / name for name in ("a", "a/b", "a/b/c", "a/b/c/d", "a/b c", "a/b-")]
    for folder in folders:
        write_files(folder, {"file": "text"})
    kinds = ("writable", "readable", "hidden")

    @settings(max_examples=25)
    @given(st.dictionaries(st.sampled_from(folders), st.sampled_from(kinds)))
    def check(rules):
        def nearest(folder):
            return next((rules[p] for p in (folder, *folder.parents) if p in rules), "hidden")

        options = {kind: tuple(path for path in rules if rules[path] == kind) for kind in kinds}
        options["writable"] += (box.work,)
        script = """
            for f; do
                if echo more >> "$f/file"; then echo writable
                elif grep -q text "$f/file"; then echo readable
                else echo hidden; fi
            done
        """
        assert box.sh(script, *folders, **options).stdout.split() == list(map(nearest, folders))

    check()


def test_paths_may_be_named_through_links(box, tmp_path):
    real = write_files(tmp_path / "real", {"open": "text", "secret": "text"})
    (link := tmp_path / "link").symlink_to("real")
    paths = [link / "open", link / "secret", real / "open", real / "secret"]
    found = readable_of(box, paths, readable=(link,), hidden=(link / "secret",))
    assert found == {link / "open", real / "open"}


def test_a_single_file_can_be_writable(box, tmp_path):
    home = write_files(tmp_path / "home", {"settings.json": "old", "other": "old"})
    script = 'echo new > "$1/settings.json"; echo new > "$1/other"'
    box.sh(script, home, writable=(box.work, home / "settings.json"))
    assert [(home / name).read_text() for name in ("settings.json", "other")] == ["new\n", "old"]


@pytest.mark.parametrize("wide", [False, True])
def test_toolchains_in_the_home_folder_work_and_its_other_files_are_hidden(
    box, tmp_path, monkeypatch, wide
):
    secrets = ["notes", ".cargo/credentials.toml", ".local/share/keyrings/a", "project/.env"]
    tools = {
        "bin/one": "#!/bin/sh\necho 1",
        ".cargo/bin/two": "#!/bin/sh\necho 2",
        ".local/share/tools/three/bin/three": '#!/bin/sh\np=$(realpath "$0"); cat ${p%/*/*}/lib/n',
        ".local/share/tools/three/lib/n": "3\n",
        ".manager/shims/four": '#!/bin/sh\ncat "${0%/*}/../versions/n"',
        ".manager/versions/n": "4\n",
        "project/pyproject.toml": "",
        "project/five/__init__.py": "print(5)",
    }
    home = write_files(tmp_path / "home", tools | dict.fromkeys(secrets, "secret"))
    (home / ".local/bin").mkdir()
    (home / ".local/bin/three").symlink_to("../share/tools/three/bin/three")
    monkeypatch.setenv("HOME", str(home))
    folders = [home / name for name in ("", "bin", ".cargo/bin", ".local/bin", ".manager/shims")]
    path = ":".join([*map(str, folders), os.defpath])
    options = {"env": {"PATH": path, "PYTHONPATH": str(home / "project")}}
    options |= {"readable": (Path("/"),), "hidden": (home,)} if wide else {}

    done = box.sh(f"one; two; three; four; {sys.executable} -c 'import five'", **options)
    assert (done.stdout.split(), done.stderr) == (["1", "2", "3", "4", "5"], "")
    assert readable_of(box, [home / name for name in secrets], **options) == set()


def test_temporary_files_are_private_and_discarded(any_box):
    script = "for f in $TMPDIR $HOME; do mkdir $f/a; touch $f/a/b; chmod 0 $f/a; echo $f; done"
    done = any_box.sh(script)
    folders = [Path(line) for line in done.stdout.split()]
    assert len(folders) == 2
    assert done.stderr == ""
    assert not any(folder.is_relative_to(any_box.work) for folder in folders)
    wait_until(lambda: not any(folder.exists() for folder in folders))


def test_another_program_s_temporary_files_cannot_be_read(box):
    script = (
        "echo x > $TMPDIR/a; echo $TMPDIR > t; mv t named; until [ -e end ]; do sleep .02; done"
    )
    with ThreadPoolExecutor() as pool:
        pool.submit(box.sh, script)
        wait_until((box.work / "named").exists)
        file = Path((box.work / "named").read_text().strip(), "a")
        seen = file.exists(), readable_of(box, [file], readable=(Path("/"),))
        (box.work / "end").touch()
    assert seen == (True, set())


def test_a_long_temporary_folder_is_used_and_leaves_room_for_sockets(
    any_box, tmp_path, monkeypatch
):
    (long := tmp_path / ("long" * 20)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(long))
    source = """
        import os
        from multiprocessing.connection import Listener
        print(len(Listener().address), os.path.realpath(os.environ["TMPDIR"]))
    """
    length, real = any_box.python(source).stdout.split()
    assert int(length) <= 103
    assert Path(real).is_relative_to(long)


def test_a_private_folder_is_not_taken_from_someone_else(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert private_temp_folder("mine").stat().st_mode & 0o777 == 0o700
    (tmp_path / f"planted-{os.getuid()}").symlink_to(private_temp_folder("mine"))
    with pytest.raises(HillclimbError, match="not this user's own folder"):
        private_temp_folder("planted")


def test_a_replaced_folder_is_read_as_it_is_now(box):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as parent:  # /tmp is never mounted ahead
        for text in ("first", "second", "third"):
            folder = write_files(Path(parent, "data"), {"file": text})
            assert box.run("cat", folder / "file", readable=(folder,)).stdout == text
            folder.rename(Path(parent, text))
        assert box.run("cat", Path(parent, "third/file"), folder / "file").stdout == ""


def test_nothing_of_one_program_is_left_for_the_next(box):
    places = "$TMPDIR/left $HOME/left /tmp/left-by-test"
    box.sh(f"touch {places}")
    assert box.sh(f"ls {places}").stdout == ""


@pytest.mark.skipif(sys.platform != "linux", reason="it has no /dev/shm")
def test_shared_memory_is_private(box):
    if not linux.can_mount_privately():
        pytest.skip("this machine allows no user namespaces")
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as ours:
        assert box.sh('echo x > "$1" && cat "$1"', ours.name).stdout == "x\n"
        assert ours.read() == b""


def test_the_home_folder_is_hidden_even_inside_a_readable_one(box, tmp_path, monkeypatch):
    write_files(tmp_path, {"home/notes": "text", "open": "text"})
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    paths = [tmp_path / "home/notes", tmp_path / "open"]
    assert readable_of(box, paths, readable=(tmp_path,)) == {tmp_path / "open"}


def test_a_write_to_tmp_stays_inside(box):
    file = Path("/tmp", f"hillclimb-test-{os.urandom(6).hex()}")
    done = box.sh('echo x > "$1" && cat "$1"', file)
    assert done.stdout == ("x\n" if box.sandbox in ("namespaces", "bubblewrap") else "")
    assert not file.exists()


def test_a_very_deep_temporary_folder_is_discarded(any_box):
    source = """
        import os
        os.chdir(os.environ["TMPDIR"])
        print(os.getcwd())
        for _ in range(1500):
            os.mkdir("a")
            os.chdir("a")
    """
    done = any_box.python(source)
    assert done.exit_code == 0
    wait_until(lambda: not Path(done.stdout.strip()).exists())
