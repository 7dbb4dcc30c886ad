"""Solutions that are any file or folder."""

import subprocess
from pathlib import Path

import pytest

from support import (
    HILLCLIMB,
    command_agent,
    export,
    hillclimb,
    hillclimb_json,
    make_problem,
    require,
    wait_until,
    write_files,
)

# The score is the number of steps that a sum takes, so it is exact.
PROJECT = {
    "start/main.c": """\
        #include <stdio.h>
        #include "include/sum.h"
        int main(void) { long n = 0, total = sum(720, &n); printf("%ld %ld", total, n); }
        """,
    "start/sum.c": """\
        #include "include/sum.h"
        long sum(long n, long *steps) {
            long total = 0;
            for (long i = 0; i < n; i += STRIDE, ++*steps)
                total += STRIDE * i + STRIDE * (STRIDE + 1) / 2;
            return total;
        }
        """,
    "start/include/sum.h": "#define STRIDE 1\nlong sum(long n, long *steps);\n",
    "start/build.sh": "#!/bin/sh\ngcc -c sum.c && gcc main.c sum.o -o sum\n",
    "start/NOTES": "".join(f"a long note that no attempt changes, line {n}\n" for n in range(50)),
    "verifier.sh": """\
        #!/bin/sh
        cd "$HILLCLIMB_SOLUTION" && ./build.sh || exit 1
        set -- $(./sum)
        [ "$1" = 259560 ] || { echo "wrong sum: $1" >&2; exit 1; }
        echo "$2" > "$HILLCLIMB_RESULT"
        """,
}
TEXT_VERIFIER = '#!/bin/sh\nfind "$HILLCLIMB_SOLUTION" -type f | wc -l > "$HILLCLIMB_RESULT"\n'


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.mark.long
def test_a_c_project_is_improved_killed_resumed_and_copied_out(tmp_path):
    require("gcc")
    keys = {"solution": "src/", "baseline": "start", "higher_is_better": False}
    problem = make_problem(tmp_path / "problem", PROJECT, **keys)
    subprocess.run(["./build.sh"], cwd=problem / "start", check=True)  # as its author would have
    gate = write_files(tmp_path / "gate", {"c003": ""})
    agent = command_agent(
        f"id=$HILLCLIMB_CANDIDATE_ID; touch {gate}/at-$id; "
        f"while [ -e {gate}/$id ]; do sleep 0.05; done; cd src; "
        'sed -i "s/STRIDE [0-9]*/STRIDE $((${id#c00} + 1))/" include/sum.h; '
        "echo $id > CHANGES; mkdir -p build; echo log > build/log; ./build.sh"
    )
    options = ["--attempts", "5", "--run-dir", "run", "--set", f"agent_params.writable={gate}"]
    with subprocess.Popen([*HILLCLIMB, "run", problem, *agent, *options]) as search:
        try:
            wait_until((gate / "at-c003").exists)
        finally:
            search.kill()
    (gate / "c003").unlink()

    summary = hillclimb_json("resume", "run")

    assert (summary["attempts"], summary["baseline_score"], summary["best_score"]) == (5, 720, 120)
    hillclimb("best", "run", "--to", "out")
    names = ["CHANGES", "NOTES", "build.sh", "include/sum.h", "main.c", "sum.c"]
    assert files_in(tmp_path / "out") == [f"src/{name}" for name in names]
    subprocess.run(["./build.sh"], cwd="out/src", check=True)
    assert subprocess.check_output(["out/src/sum"]) == b"259560 120"
    assert hillclimb_json("verify", problem, "out")["score"] == 120
    assert all(part in export("run")[-1]["code"] for part in ("STRIDE 6", "int main", "src/sum.c"))
    assert "+#define STRIDE 6" in hillclimb("show", "run", "c005").stdout
    assert Path("run/journal.jsonl").read_text().count("changes, line 49") == 1


def test_files_can_be_added_and_removed_and_binary_ones_are_kept_exactly(tmp_path):
    files = {"verifier.sh": TEXT_VERIFIER, "src/old.txt": "old", "src/.gitignore": "*.tmp\n!*.a\n"}
    files["src/.env"] = "KEY=1"
    problem = make_problem(tmp_path / "problem", files, solution="src/", baseline="src")
    odd = {"table.bin": b"\0\xff\xfe\r\n", "latin é.txt": b"caf\xe9\r\n", "lib.a": b"!<arch>\n\0"}
    for name, content in odd.items():
        (problem / "src" / name).write_bytes(content)
    agent = "cd src; rm old.txt; mkdir a; echo 1 > a/one; echo 2 > two; echo 3 > x.tmp; ln -s / l"

    hillclimb("run", problem, *command_agent(agent), "--attempts", 1, "--run-dir", "run")

    assert files_in(tmp_path / "run/best/src") == sorted([".gitignore", "a/one", "two", *odd])
    assert {name: Path("run/best/src", name).read_bytes() for name in odd} == odd


def test_one_file_may_have_any_name_in_any_folder(tmp_path):
    verifier = '#!/bin/sh\nwc -c < prompts/main.txt > "$HILLCLIMB_RESULT"\n'
    files = {"verifier.sh": verifier, "first.txt": "Hello"}
    make_problem(tmp_path / "problem", files, solution="prompts/main.txt", baseline="first.txt")
    agent = command_agent("printf ! >> prompts/main.txt; echo stray > prompts/other.txt")

    assert hillclimb_json("run", "problem", *agent, "--attempts", 1, "--run-dir", "run")[
        "best_score"
    ] == len("Hello!")
    assert files_in(tmp_path / "run/best") == ["prompts/main.txt"]


def test_mutate_works_on_the_python_in_a_folder_and_says_when_there_is_none(tmp_path):
    files = {
        "verifier.sh": '#!/bin/sh\n"$HILLCLIMB_PYTHON" -S app/main.py > "$HILLCLIMB_RESULT"\n',
        "app/main.py": "from settings import X\nprint(X)\n",
        "app/settings.py": "X = 1.5\n",
        "c/main.c": "int main(void) { return 0; }\n",
    }
    make_problem(tmp_path / "problem", files, solution="app/", baseline="app")
    assert hillclimb_json("run", "problem", "--attempts", 8)["best_score"] > 1.5

    done = hillclimb("run", "problem", "--set", "problem.baseline=c", status=2)
    assert "Python" in done.stderr
    assert "--agent" in done.stderr


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"solution": "src/"}, "both be files or both folders"),
        (
            {"solution": "s/", "baseline": ".", "score": "x", "private": "baseline.py"},
            "must not see",
        ),
        ({"solution": "../kernel.c"}, "must be a relative path"),
        ({"solution": "kernel.c", "score": "verifier.sh"}, "say how kernel.c is built and run"),
    ],
)
def test_a_solution_that_cannot_work_is_refused(tmp_path, keys, message):
    assert message in hillclimb("verify", make_problem(tmp_path / "p", **keys), status=2).stderr
