import pytest
from pathspec import GitIgnoreSpec

from hillclimb_git.editable import edit_patterns
from hillclimb_git.snapshot import Snapshot
from support import write_files

SOURCE = {"src/app/core.py", "src/app/fast.c", "src/app/latest.py", "bin/tool", "lib [old].js"}
OTHERS = {
    *("tests/helpers.py", "src/app/test_core.py", "src/app/core_test.go", "conftest.py", "check.c"),
    *("benchmarks/inputs.py", "timing.py", "perf/suite.py", "make it.sh"),
    *("load/run.py", "verify.py", "dist/bundle.js"),
    *("setup.py", "Makefile", "pyproject.toml", "jest.config.js", ".github/release.py", "data.csv"),
}
COMMANDS = {
    "build": "sh 'make it.sh' && cc src/app/fast.c",
    "test": "cc check.c src/app/fast.c && ./a.out && python -m unittest verify.Sums.test_one",
    "bench": "python ./timing.py && python -m perf.suite && cd load && python run.py",
}


@pytest.mark.parametrize(
    ("globs", "expected"),
    [
        ([], SOURCE),
        (["."], SOURCE | {"data.csv"}),
        (["*.py"], {"src/app/core.py", "src/app/latest.py"}),
        (["./src"], {"src/app/core.py", "src/app/latest.py", "src/app/fast.c"}),
        (
            ["src/**/*.c", "Makefile", "lib [old].js"],
            {"src/app/fast.c", "Makefile", "lib [old].js"},
        ),
    ],
)
def test_what_judges_a_candidate_may_change_only_if_it_is_named_in_full(tmp_path, globs, expected):
    write_files(tmp_path, dict.fromkeys(SOURCE | OTHERS, "#!/bin/sh\n") | {"Makefile": "all:\n"})
    snapshot = Snapshot(tmp_path, sorted(SOURCE | OTHERS), [], [])
    spec = GitIgnoreSpec.from_lines(edit_patterns(snapshot, globs, COMMANDS))
    assert set(spec.match_files([*snapshot.own, "src/sitecustomize.py"])) == expected
