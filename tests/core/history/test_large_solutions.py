from tempfile import TemporaryDirectory

from hypothesis import given
from hypothesis import strategies as st

from hillclimb import Search
from hillclimb.sdk import open_run

LINES = [f"line {number} of a file that is long enough to edit\n" for number in range(12)]
BASELINE = {f"src/{number}.py": "".join(LINES[number % 3 :]) for number in range(25)}

odd_lines = st.sampled_from(["\n", "\r\n", "é\u2028", "\udce9", "no line end"])
texts = st.lists(st.sampled_from(LINES) | odd_lines, max_size=15).map("".join)
edits = st.dictionaries(st.sampled_from([*BASELINE, "new.py"]), texts | st.none(), max_size=4)


@given(st.lists(edits, min_size=1, max_size=3))
def test_solutions_that_are_stored_as_changes_come_back_whole(changes):
    solutions = [BASELINE]
    for change in changes:
        edited = solutions[-1] | change
        solutions.append({path: text for path, text in edited.items() if text is not None})
    with TemporaryDirectory() as run_dir:
        with Search(run_dir=run_dir) as search:
            for files in solutions:
                search.add(files, 1.0)
        stored = open_run(run_dir).candidates
        assert [dict(candidate.files) for candidate in stored] == solutions
    for first, files in zip(stored, solutions, strict=True):
        same_hash = [other.code_hash == first.code_hash for other in stored]
        assert same_hash == [other == files for other in solutions]
