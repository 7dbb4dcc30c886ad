"""What a prompt remembers of the search."""

import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hillclimb import Search, climb, open_run
from hillclimb.history.changes import short_diff
from hillclimb.sdk import RunClient
from support import make_problem, write_files


@pytest.fixture
def run(tmp_path):
    problem = make_problem(tmp_path / "p", time_limit_s=40)
    schedule = {"num_drafts": 1, "ensemble": False}
    climb(problem, run_dir="run", agent="external", attempts=10_000, selector_params=schedule)
    return RunClient("run")


def attempt(run, code, summary=""):
    step = run.ask()
    Path(step["folder"], "solution.py").write_text(code)
    return run.tell(step["candidate_id"], summary)


def test_a_prompt_says_what_gained_what_did_not_what_failed_and_what_is_in_flight(run):
    attempt(run, "print(2)", "Use two.")
    attempt(run, "print(1)", "Use one.")
    attempt(run, "print([][3])", "Look it up.")
    attempt(run, "print([0, 0, 0, 3][3])", "Fill the table first.")
    first, second = run.ask()["prompt"], run.ask()["prompt"]
    digest = second.partition("# The search so far")[2]
    gains, misses, failures, in_flight = digest.strip().split("\n\n")
    assert "c001 from c000 (0 -> 2): Use two." in gains
    assert "c002 from c001 (2 -> 1): Use one." in misses
    assert "IndexError" in failures
    assert "Repaired in c004: Fill the table first." in failures
    assert "c005 (improve c004)" in in_flight
    assert first.partition("# Your job")[0] == second.partition("# Your job")[0]
    assert f"numpy {version('numpy')}" in first.partition("# Your job")[0]
    assert " of its 40 seconds." in first


def test_without_a_summary_an_attempt_gets_a_gist_of_its_diff(run):
    told = attempt(run, "gain = 4\nprint(gain)\n")
    assert told["summary"] == "solution.py (+2 -1): gain = 4 | print(gain)"


def test_a_stall_asks_for_a_different_idea_and_the_digest_stops_growing(run):
    def fruitless(count):
        with Search.open("run", agent="external") as search:
            for number in range(count):
                step, kind = search.ask(), f"{chr(97 + number % 26)}Error " * 200
                error = kind if number % 3 == 1 else None
                search.tell(step, f"print(-{number})", -1, error=error, summary="long " * 99)
        return run.ask()["prompt"]

    assert "different idea" not in run.ask()["prompt"]
    prompt = fruitless(400)
    assert "different idea" in prompt
    assert len(prompt.partition("# The search so far")[2]) < 9_000


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("def broken(:", "SyntaxError"),
        ("import not_on_any_index", "imports not_on_any_index, which is not installed"),
        ("try: import not_on_any_index\nexcept ImportError: print(1)", None),
    ],
)
def test_what_needs_no_verifier_to_be_seen_is_sent_back_in_the_same_attempt(code, complaint):
    script = f"""
        import sys
        is_second = {complaint or "never"!r} in sys.stdin.read()
        open("solution.py", "w").write("print(2)" if is_second else {code!r})
    """
    agent = write_files(Path("agent").absolute(), {"agent.py": script}) / "agent.py"
    params = {"command": f"{sys.executable} {agent}"}
    climb(make_problem(Path("p")), run_dir="run", attempts=1, agent="command", agent_params=params)
    assert open_run("run").best.val_score == (2 if complaint else 1)


LINES = st.lists(st.sampled_from(["a = 1", "a = 12", "b", "ab", "return a"]), max_size=8)


@given(LINES, LINES, st.integers(0, 60))
def test_a_diff_holds_only_whole_lines(old, new, size):
    before, after = ({"f": "".join(f"{line}\n" for line in lines)} for lines in (old, new))
    diff = short_diff(before, after, size).splitlines()
    assert bool(diff) == (old != new)
    for line in diff:
        assert line[1:] in {"+": new, "-": old}.get(line[0], ()) or line.endswith("more lines]")
