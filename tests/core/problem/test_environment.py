"""The environment that a problem's `requirements` get."""

import sys
from zipfile import ZipFile

from support import hillclimb, make_problem, write_files

WHEEL = {
    "answer.py": "VALUE = 42",
    "answer-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: answer\nVersion: 1\n",
    "answer-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "answer-1.dist-info/RECORD": "",
}
# As Debian's does, when its package python3-venv is missing.
PYTHON_WITHOUT_ENSUREPIP = f"""\
    #!/bin/sh
    case "$*" in
        *--without-pip*) ;;
        *"-m venv"* | *ensurepip*) echo "ensurepip is not available" >&2; exit 1 ;;
    esac
    exec {sys.executable} "$@"
"""


def test_requirements_are_installed_for_a_python_without_ensurepip(tmp_path):
    python = write_files(tmp_path / "bin", {"python": PYTHON_WITHOUT_ENSUREPIP}) / "python"
    files = {
        "needs.txt": "--no-index\n./answer-1-py3-none-any.whl\n",
        "verifier.sh": '#!/bin/sh\n"$HILLCLIMB_PYTHON" solution.py > "$HILLCLIMB_RESULT"',
        "baseline.py": "import answer; print(answer.VALUE)",
        "pip.py": "raise SystemExit('a file of the problem was taken for pip')",
    }
    problem = make_problem(tmp_path / "p", files, requirements="needs.txt", python=str(python))
    with ZipFile(problem / "answer-1-py3-none-any.whl", "w") as wheel:
        for name, text in WHEEL.items():
            wheel.writestr(name, text)
    done = hillclimb("verify", problem, env={"XDG_CACHE_HOME": str(tmp_path / "cache")})
    assert "42" in done.stdout
