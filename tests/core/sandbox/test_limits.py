"""Limits on time, memory, output and files, with and without a sandbox."""

import pytest


def test_a_hang_fails_with_its_reason_and_keeps_its_output(any_box):
    done = any_box.sh("trap '' TERM; echo begun; sleep 60", seconds=0.5)
    assert (done.exit_code, done.exceeded) == (124, "ran past its time limit of 0.5 s")
    assert done.stdout == "begun\n"


def test_a_program_that_closes_its_output_is_still_timed(any_box):
    assert any_box.sh("exec sleep 60 <&- >&- 2>&-", seconds=0.2).exit_code == 124


@pytest.mark.parametrize("script", ["yes", "yes >&2", "head -c 8388609 /dev/zero"])
def test_too_much_output_fails(any_box, script):
    done = any_box.sh(script, output_mb=8)
    assert (done.exit_code, done.exceeded) == (137, "printed past its output limit of 8 MB")
    assert len(done.stdout) + len(done.stderr) < 1_100_000


def test_long_output_keeps_whole_lines_of_its_head_and_tail(any_box):
    done = any_box.run("seq", 1_000_000)
    head, tail = (list(map(int, part.split())) for part in done.stdout.split("[output left out]"))
    assert done.exceeded is None
    assert head == list(range(1, len(head) + 1))
    assert tail == list(range(1_000_001 - len(tail), 1_000_001))
    assert len(tail) > 100_000


@pytest.mark.parametrize(
    "source",
    [
        "kept = [b'x' * 2**20 for _ in range(600)]",
        "os.fork(); os.fork(); os.setpgid(0, 0) if os.getpid() != os.getsid(0) else 0\n"
        "kept = b'x' * 40 * 2**20",
        "import mmap; kept = mmap.mmap(-1, 200 * 2**20)\n"
        "for _ in range(200): kept.write(b'x' * 2**20)",
    ],
    ids=["alone", "spread over children", "shared"],
)
def test_a_runaway_allocation_fails(any_box, source):
    done = any_box.python(f"import os, time\n{source}\ntime.sleep(60)", memory_mb=100)
    assert (done.exit_code, done.exceeded) == (137, "went past its memory limit of 100 MB")


def test_reserved_space_and_pages_shared_by_forks_are_not_counted(any_box):
    source = """
        import mmap, os, time
        reserved = mmap.mmap(-1, 2**32, flags=mmap.MAP_PRIVATE)
        kept = b'x' * 50 * 2**20
        os.fork(); os.fork()
        time.sleep(0.3)
    """
    done = any_box.python(source, memory_mb=100)
    assert (done.exit_code, done.exceeded) == (0, None)


@pytest.mark.parametrize(
    "script",
    [
        "cat /dev/zero > big",
        "cat /dev/zero > $TMPDIR/big; exit 0",
        "trap '' XFSZ; cat /dev/zero > big; sleep 60",
        "ulimit -f unlimited; head -c 3000000 /dev/zero > big",
    ],
)
def test_a_huge_file_fails(any_box, script):
    done = any_box.sh(script, file_mb=2)
    assert (done.exit_code, done.exceeded) == (137, "wrote a file past its size limit of 2 MB")
    assert sum(file.stat().st_size for file in any_box.work.iterdir()) <= 3_000_000


@pytest.mark.parametrize("make", ["head -c 900000 /dev/zero", ":"])
def test_endless_smaller_files_fail(any_box, make):
    done = any_box.sh(f"for i in $(seq 1100); do {make} > $i; done; sleep 60", file_mb=1)
    assert done.exceeded == "wrote files past their total size limit of 4 MB"


def test_a_file_that_just_fits_and_one_that_was_there_pass(any_box):
    (any_box.work / "data").write_bytes(bytes(3 * 2**20))
    any_box.run("sleep", 0.02)  # files' clocks tick coarsely
    done = any_box.sh("head -c 1048576 data > part", file_mb=1)
    assert (done.exit_code, done.exceeded) == (0, None)


@pytest.mark.slow
def test_thousands_of_processes_fail(any_box):
    done = any_box.sh("for i in $(seq 2100); do sleep 60 & done; wait", memory_mb=8192)
    assert done.exceeded == "went past its limit of 2048 processes"
