"""`show`, `export` and `best`, through the command line."""

import csv
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hillclimb import Search
from hillclimb.history.layout import RunFolder
from hillclimb.views import family
from hillclimb.views.export import write_csv
from hillclimb_benchmark.compare.record import Comparison
from support import export, fake_install, hillclimb, hillclimb_json

HOSTILE = "\x1b[2J\x1b]0;title\x07[bold red]x[/] \x9b31m\u202e"


@pytest.fixture
def run(tmp_path):
    """c000 the baseline, c001 a failing draft, c002 its repair and the best, c003 worse."""
    params = {"num_drafts": 1, "ensemble": False}
    with Search(selector_params=params, attempts=3, run_dir=tmp_path / "run") as search:
        search.add("a = 0\n", 1.0)
        search.tell(search.ask(), "a = (\nb = 1\n", error="SyntaxError: never closed")
        search.tell(search.ask(), "a = 2\nb = 1\n", 3.0, metrics={"ms": 7}, cost_usd=0.25)
        search.tell(search.ask(), "a = 3\nb = 1\n", -2.0)
    return tmp_path / "run"


def one_candidate(folder, code="x", score=1.0, **told):
    with Search(attempts=1, run_dir=folder) as search:
        search.tell(search.ask(), code, score, **told)
    return folder


def keep(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_show_gives_the_summary_the_top_candidates_and_the_tree(run):
    text = hillclimb("show", run).stdout
    assert "improved from 1 to 3" in text
    top, tree = text.split("Top candidates")[1].split("Family tree")
    assert re.findall(r"^  (c\d+)", top, re.MULTILINE) == ["c002", "c000", "c003"]
    assert [line.split("  ")[-1].strip() for line in tree.splitlines()[1:5]] == [
        *("1", "failing", "3", "-2")
    ]
    assert "└─* c001" in tree and "  @ c002" in tree


def test_show_gives_close_scores_the_digits_to_tell_them_apart(tmp_path):
    with Search(run_dir=tmp_path / "run") as search:
        search.add("a", 2.6359801)
        search.add("b", 2.6359804, parent_id="c000")
    top, tree = hillclimb("show", "run").stdout.split("Top candidates")[1].split("Family tree")
    for text in (top, tree, hillclimb("show", "run", "c001").stdout):
        assert "2.6359801" in text and "2.6359804" in text


def test_show_lists_the_steps_in_flight_the_hints_and_the_prunes(run):
    hillclimb("hint", run, "Try a heap.")
    hillclimb("prune", run, "c003", "--reason", "It cheats.")
    with Search.open(run, attempts=4) as search:
        search.ask()
        assert re.search(r"c004 +improve +writing for \d+ s", hillclimb("show", run).stdout)
    text = hillclimb("show", run).stdout
    for part in ("cut off while writing", "Hints\n  Try a heap.", "Pruned\n  c003  It cheats."):
        assert part in text


def test_an_added_empty_file_counts_as_a_change(tmp_path):
    with Search(run_dir=tmp_path / "run") as search:
        search.add({"a.py": "x"}, 1)
        search.add({"a.py": "x", "__init__.py": ""}, 2, parent_id="c000")
    assert "__init__.py" in hillclimb_json("show", "run", "c001")["diff"]


def test_show_as_json_is_the_summary(run):
    figures = hillclimb_json("show", run)
    wanted = {"attempts": 3, "baseline_score": 1, "best_id": "c002", "cost_usd": 0.25}
    assert wanted.items() <= figures.items()


def test_a_candidate_is_shown_with_its_reason_diff_prompt_and_transcript(run):
    keep(RunFolder(run).prompt("c002"), "Please repair it.")
    keep(RunFolder(run).transcript("c002"), "I closed the bracket.")
    text = hillclimb("show", run, "c002").stdout
    for part in ("c001 is failing", "-a = (\n+a = 2\n b = 1", "ms 7", "$0.25", "Please", "closed"):
        assert part in text
    facts = hillclimb_json("show", run, "best")
    assert (facts["candidate_id"], facts["prompt"]) == ("c002", "Please repair it.")


@pytest.mark.parametrize("name", ["C001", "1", " c1 "])
def test_an_id_may_be_typed_loosely(run, name):
    assert "SyntaxError: never closed" in hillclimb("show", run, name).stdout


def test_an_unknown_candidate_or_run_is_a_usage_error_that_says_what_there_is(run, tmp_path):
    assert "c000 to c003" in hillclimb("show", run, "c9", status=2).stderr
    assert "is not a run" in hillclimb("export", tmp_path, status=2).stderr


def test_text_from_models_cannot_act_on_the_terminal(tmp_path):
    run = one_candidate(tmp_path / "run", HOSTILE, error=HOSTILE, metrics={HOSTILE: 1})
    keep(RunFolder(run).transcript("c001"), HOSTILE)
    for command in (["show"], ["show", "c001"], ["export"], ["export", "--format", "csv"]):
        text = hillclimb(command[0], run, *command[1:]).stdout
        assert "[bold red]x[/]" in text
        assert not re.search("[\x1b\x07\x9b\u202e]", text)


def test_an_empty_run_is_shown_and_exported_but_has_no_best(tmp_path):
    Search(run_dir=tmp_path / "run").close()
    assert "No candidate has a score yet" in hillclimb("show", tmp_path / "run").stdout
    assert export(tmp_path / "run") == []
    assert "has a score" in hillclimb("best", tmp_path / "run", "--to", "out", status=1).stderr


def test_a_long_deep_run_is_shown_on_a_screen_or_two(tmp_path):
    with Search(attempts=1500, run_dir=tmp_path / "run") as search:
        while step := search.ask():
            search.tell(step, step.candidate_id, int(step.candidate_id[1:]))
    lines = hillclimb("show", tmp_path / "run").stdout.splitlines()
    assert len(lines) < 70 and any("@ c1500" in line for line in lines)
    lines = hillclimb("show", tmp_path / "run", "--all").stdout.splitlines()
    assert len(lines) > 1500 and max(map(len, lines)) < 110


@given(st.lists(st.integers(0, 40), max_size=30))
def test_each_candidates_parent_can_be_read_off_the_tree(choices):
    search, ids = Search(), [None]
    for choice in choices:
        ids.append(search.add("x", choice, parent_id=ids[choice % len(ids)]).candidate_id)
    journal = search.journal
    above, parents = {}, {}  # the last candidate drawn in each column
    for line in family.tree(journal, list(journal.candidates.values())):
        graph, name = re.match(r"(.*?)[@*o] (c\d+)", line).groups()
        parents[name] = above.get(len(graph) - 2 * graph.endswith("─"))
        above[len(graph)] = name
    assert parents == {name: c.parent_id for name, c in journal.candidates.items()}


def test_next_is_the_step_that_a_resumed_search_takes_and_changes_nothing(run):
    before = (run / "journal.jsonl").read_bytes()
    assert "`resume --attempts 6`" in hillclimb("show", run, "--next").stdout
    foretold = hillclimb_json("show", run, "--next")
    assert (run / "journal.jsonl").read_bytes() == before
    with Search.open(run, attempts=6) as search:
        step = search.ask()
        assert (foretold["parent_id"], foretold["reason"]) == ("c002", step.reason)
        text = hillclimb("show", run, "--next").stdout  # while the run is locked
    assert "c004 (improve) is not finished" in text and "Next is c005" in text


def test_next_prints_only_its_answer_when_a_plugin_prints(tmp_path, run):
    source = """
        from hillclimb.sdk import SelectorPolicy
        print("imported")
        class Loud(SelectorPolicy):
            def select(self, state, *, busy=frozenset()):
                print("asked")
    """
    env = fake_install(tmp_path / "site", "loud", source, selectors={"loud": "Loud"})
    journal = run / "journal.jsonl"
    journal.write_text(journal.read_text().replace('policy":"best"', 'policy":"loud"'))
    done = hillclimb("show", run, "--next", "--json", env=env)
    assert json.loads(done.stdout)["candidate_id"] == "c004"
    assert sorted(done.stderr.split()) == ["asked", "imported"]


def test_a_comparison_is_shown_as_far_as_it_has_come(tmp_path):
    record, folder = Comparison("p", ("best", "other"), (0, 1, 2), {}), tmp_path / "all"
    record.write(folder)
    for seed in record.seeds:
        one_candidate(record.run_dir(folder, "best", seed), score=seed)
    text = hillclimb("show", folder).stdout
    assert "3 of 6 runs are done" in text and "best/seed-2: attempts 1, best 2, done" in text
    for seed in record.seeds:
        one_candidate(record.run_dir(folder, "other", seed), score=seed + 5)
    assert "Verdict: other is better than best." in hillclimb("show", folder).stdout
    assert hillclimb_json("show", folder)["selectors"][1]["difference"] == 5
    assert "all/best/seed-0" in hillclimb("export", folder, status=2).stderr


def test_export_has_a_line_for_each_candidate_oldest_first(run):
    lines = export(run)
    assert [(c["candidate_id"], c["operator"], c["status"], c["val_score"]) for c in lines] == [
        ("c000", "baseline", "passing", 1),
        ("c001", "draft", "failing", None),
        ("c002", "debug", "passing", 3),
        ("c003", "improve", "passing", -2),
    ]
    wanted = {"parent_id": "c001", "code": "a = 2\nb = 1\n", "metrics": {"ms": 7}, "cost_usd": 0.25}
    assert wanted.items() <= lines[2].items() and "files" not in lines[2]


def test_csv_keeps_numbers_as_numbers_and_gives_each_metric_a_column(run):
    rows = list(csv.DictReader(io.StringIO(hillclimb("export", run, "--format", "CSV").stdout)))
    assert [row["val_score"] for row in rows] == ["1.0", "", "3.0", "-2.0"]
    assert (rows[2]["metrics.ms"], json.loads(rows[2]["metrics"])) == ("7.0", {"ms": 7})
    assert rows[2]["code"] == "a = 2\nb = 1\n"


@given(st.text('=+-@\t\r\n ",;a\0', min_size=1))
def test_no_csv_cell_is_a_formula(text):
    search = Search()
    search.tell(search.ask(), text, error=text, feedback=text, metrics={text: 1})
    write_csv(search.run, output := io.StringIO())
    header, row = csv.reader(io.StringIO(output.getvalue(), newline=""))
    assert len(header) == len(row)
    assert not [cell for cell in header + row if re.match(r"\s*[-=+@]|[\t\r]", cell)]


def test_best_copies_every_file_exactly_with_its_outputs(tmp_path):
    files = {"main.py": "a\r\nb\udcff", "lib/é.py": "c\n"}
    run = one_candidate(tmp_path / "run", files)
    outputs = RunFolder(run).outputs("c001")
    keep(outputs / "submission.csv", "1,2\n")
    (outputs / "link").symlink_to(run / "journal.jsonl")
    out = tmp_path / "new" / "out"
    hillclimb("best", run, "--to", out)
    assert {str(p.relative_to(out)): p.read_bytes() for p in out.rglob("*") if p.is_file()} == {
        "main.py": b"a\r\nb\xff",
        "lib/é.py": b"c\n",
        "submission.csv": b"1,2\n",
    }
    assert export(run)[0]["files"] == files


@pytest.mark.parametrize("obstacle", ["z.py", "lib"])
def test_best_writes_nothing_if_it_would_overwrite_anything(tmp_path, obstacle):
    run = one_candidate(tmp_path / "run", {"a.py": "1", "lib/b.py": "2", "z.py": "3"})
    keep(tmp_path / "out" / obstacle, "mine")
    assert obstacle in hillclimb("best", run, "--to", "out", status=2).stderr
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["mine"]


def test_reading_needs_neither_the_runs_selector_nor_heavy_libraries(tmp_path):
    source = "from hillclimb.sdk import *\nclass Gone(SelectorPolicy): pass"
    env = fake_install(tmp_path / "site", "gone", source, selectors={"gone": "Gone"})
    make = "import hillclimb; s = hillclimb.Search('gone', run_dir='run'); s.tell(s.ask(), 'x', 1)"
    subprocess.run([sys.executable, "-c", make], env=env, check=True)
    for command in ("show", "export"):
        done = hillclimb(command, "run", env={"PYTHONPROFILEIMPORTTIME": "1"})
        assert "c001" in done.stdout and "msgspec" in done.stderr
        assert not re.search("pydantic|numpy", done.stderr)
    assert "gone" in hillclimb("show", "run", "--next", status=2).stderr


def test_a_large_run_reads_the_same_from_its_cache_until_it_changes(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    with Search(attempts=2000, run_dir="large") as search:
        while step := search.ask():
            search.tell(step, f"x = '{step.candidate_id}'", len(search.journal) % 1500)

    def answers(folder):
        copied = hillclimb("best", "large", "--to", folder).stdout.replace(folder, "")
        code = Path(folder, "solution.py").read_text()
        return hillclimb("show", "large").stdout, hillclimb_json("show", "large"), copied, code

    cache = Path("large/overview.json")
    cached, content = answers("first"), cache.read_bytes()
    cache.unlink()
    assert answers("second") == cached
    cache.write_bytes(content)
    hillclimb("prune", "large", "best")
    assert hillclimb_json("show", "large")["best_id"] != cached[1]["best_id"]
