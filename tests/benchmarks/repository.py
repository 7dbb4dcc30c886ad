"""What an attempt costs in a large repository, and whether comments alone can win a search.

python tests/benchmarks/repository.py [overhead] [comments]
"""

import json
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from statistics import median

from measuring import table

FILES, FILE_BYTES, ATTEMPTS = 5000, 10_000, 20
SEARCHES, COMMENT_ATTEMPTS = 10, 10
WORK = "def total():\n    return sum(n * n % 7 for n in range(500_000))\n"


def repository(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    subprocess.run(["git", "init", "-q", folder], check=True)
    return folder


def optimize(folder, edit, attempts, *options):
    agent = ["--agent", "command", "--set", f"agent_params.command={json.dumps(edit)}"]
    command = [sys.executable, "-m", "hillclimb", "optimize", folder, *agent, *options, "--json"]
    done = subprocess.run([*command, "--attempts", str(attempts)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def overhead(folder):
    """The agent and the commands take a millisecond each, so all the time is the harness's."""
    line = "value_{1:03} = {0:<4}  # fill\n"
    files = {
        f"package{n // 50}/module{n}.py": "".join(
            line.format(n, k) for k in range(FILE_BYTES // 25)
        )
        for n in range(FILES)
    }
    files |= {"lib.sh": "COST=1\n", "bench.sh": ". ./lib.sh\necho cost: $COST\n"}
    options = ["--bench", "sh bench.sh", "--test", "true", "--metric", "cost", "--goal", "min"]
    edit = "echo \"y = '$HILLCLIMB_CANDIDATE_ID'\" >> package7/module350.py"
    journal = Path(optimize(repository(folder, files), edit, ATTEMPTS, *options)["run_dir"])
    seconds, sizes, size = [], [], 0
    for text in (journal / "journal.jsonl").read_bytes().splitlines(keepends=True):
        size += len(text)
        if (event := json.loads(text))["event"] == "told":
            seconds.append(event["seconds"])
            sizes.append(size)
    step = (median(b - a for a, b in pairwise(v)) for v in (seconds, sizes))
    row = [f"{next(step) * 1000:.0f}", f"{next(step) / 1000:.1f}"]
    table(f"A one-line edit in {FILES:,} files", ["ms an attempt", "KB of journal"], [row])


def comments(folder):
    repository(folder, {"work.py": WORK, "bench.py": "import work\nprint(work.total())\n"})
    edit = 'echo "# $HILLCLIMB_CANDIDATE_ID" >> work.py'
    bench = ["--bench", f"{sys.executable} -S bench.py"]
    results = [optimize(folder, edit, COMMENT_ATTEMPTS, *bench) for _ in range(SEARCHES)]
    row = [SEARCHES, *(sum(map(count, results)) for count in (_promoted, _reported))]
    table("An agent that only adds comments", ["searches", "a new best", "a gain reported"], [row])


def _promoted(summary):
    return summary["best_id"] != "c000"


def _reported(summary):
    return summary["improved"]


if __name__ == "__main__":
    for name in sys.argv[1:] or ["overhead", "comments"]:
        with tempfile.TemporaryDirectory() as temporary:
            {"overhead": overhead, "comments": comments}[name](Path(temporary))
