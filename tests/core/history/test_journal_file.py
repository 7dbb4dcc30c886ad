import json
import multiprocessing
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hillclimb import HillclimbError, Search
from hillclimb.history.store import Reader
from hillclimb.views.summary import describe


def finish(search):
    while step := search.ask():
        number = int(step.candidate_id[1:])
        search.tell(step, code=f"x = {number}  # é", score=None if number % 3 == 0 else number % 5)
    return [
        (c.candidate_id, c.parent_id, c.status, c.code) for c in search.journal.candidates.values()
    ]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """The bytes of a finished run's journal, and its history."""
    run_dir = tmp_path_factory.mktemp("whole")
    with Search(selector="map-elites", attempts=8, run_dir=run_dir) as search:
        history = finish(search)
    return (run_dir / "journal.jsonl").read_bytes(), history


def stored(content, folder="run"):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "journal.jsonl").write_bytes(content)
    return Path(folder)


def test_a_journal_cut_at_any_byte_goes_on_to_the_same_history(whole):
    content, history = whole
    opening = len(b"".join(content.splitlines(keepends=True)[:2]))
    line_ends = [at for at, byte in enumerate(content) if byte == 10 and at >= opening - 1]
    for length in {*range(opening, len(content), 53), *line_ends, *(at + 1 for at in line_ends)}:
        with Search.open(stored(content[:length])) as search:
            assert finish(search) == history
        assert len(Reader("run").run.journal) == 8


def test_zeros_at_the_end_as_a_power_cut_leaves_them_are_dropped(whole):
    with Search.open(stored(whole[0] + b"\0" * 4096)) as search:
        assert finish(search) == whole[1]


def test_a_journal_saved_by_an_editor_opens(whole):
    content = b"\xef\xbb\xbf" + whole[0].replace(b"\n", b"\r\n\r\n").rstrip()
    with Search.open(stored(content)) as search:
        assert finish(search) == whole[1]


@pytest.mark.parametrize("damage", [b"{oops", b"[]", b'{"event":"told"}', b"\xff\xfe"])
def test_damage_before_the_end_names_its_line_and_changes_nothing(whole, damage):
    lines = whole[0].split(b"\n")
    content = b"\n".join([*lines[:4], damage, *lines[5:]])
    with pytest.raises(HillclimbError, match="line 5 is damaged"):
        Search.open(stored(content))
    assert Path("run/journal.jsonl").read_bytes() == content


def test_code_that_was_altered_is_not_passed_off_as_what_was_scored(whole):
    run = Reader(stored(whole[0].replace(b"x = 1 ", b"x = 7 "))).run
    with pytest.raises(HillclimbError, match="does not match its hash"):
        _ = run.journal.get("c001").code


def test_a_newer_format_is_refused_by_name(whole):
    with pytest.raises(HillclimbError, match=r"format version 99.*Upgrade"):
        Search.open(stored(whole[0].replace(b'"format":2', b'"format":99')))


def test_a_second_writer_is_refused_and_a_reader_is_not():
    with Search(run_dir="run") as search:
        search.add(code="x", score=1)
        for second in (lambda: Search.open("run"), lambda: Search(run_dir="run")):
            with pytest.raises(HillclimbError, match="already running"):
                second()
        assert Reader("run").run.journal.best_candidate().code == "x"
    Search.open("run").close()


def test_a_reader_takes_in_a_line_that_it_first_saw_half_written(whole):
    content = whole[0].rpartition(b'{"event":"stopped"')[0]
    reader = Reader(stored(content[:-20]))
    assert len(reader.run.open_steps) == 1
    with Path("run/journal.jsonl").open("ab") as journal:
        journal.write(content[-20:])
    assert reader.refresh()
    assert not reader.run.open_steps


def test_an_existing_run_is_never_overwritten(whole):
    with pytest.raises(HillclimbError, match="already holds a run"):
        Search(run_dir=stored(whole[0]))
    assert Path("run/journal.jsonl").read_bytes() == whole[0]


def test_an_unchanged_file_is_stored_once():
    with Search(run_dir="run") as search:
        for number in range(3):
            search.add(code={"big.h": "unchanged", "main.c": str(number)}, score=number)
    assert Path("run/journal.jsonl").read_text().count("unchanged") == 1


def test_a_run_can_be_moved(whole):
    shutil.move(stored(whole[0]), "elsewhere")
    with Search.open("elsewhere", attempts=9) as search:
        assert len(finish(search)) == 9


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "c001", "x"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)


@settings(max_examples=150)
@given(data=st.data())
def test_any_damage_gives_a_run_or_a_clear_error(whole, data):
    lines = whole[0].splitlines()
    at = data.draw(st.integers(0, len(lines) - 1))
    match data.draw(st.sampled_from(["drop", "repeat", "bytes", "value", "value", "value"])):
        case "drop":
            del lines[at]
        case "repeat":
            lines.insert(data.draw(st.integers(0, len(lines))), lines[at])
        case "bytes":
            lines[at] = lines[at][: data.draw(st.integers(0, 80))] + data.draw(st.binary())
        case "value":
            event = holder = json.loads(lines[at])
            key = data.draw(st.sampled_from(sorted(holder)))
            while isinstance(holder[key], dict) and holder[key] and data.draw(st.booleans()):
                holder = holder[key]
                key = data.draw(st.sampled_from(sorted(holder)))
            holder[key] = data.draw(JSON_VALUES)
            lines[at] = json.dumps(event).encode()
    with TemporaryDirectory() as folder:
        try:
            with Search.open(stored(b"\n".join(lines) + b"\n", folder), attempts=10) as search:
                assert len(finish(search)) >= 10
                assert "attempts" in describe(search.run, "running")
        except HillclimbError as error:
            assert "Traceback" not in str(error)


def test_ctrl_c_during_a_write_leaves_a_search_that_goes_on(whole, monkeypatch):
    def interrupt_once(descriptor):
        monkeypatch.setattr(os, "fsync", lambda descriptor: None)
        raise KeyboardInterrupt

    with Search(selector="map-elites", attempts=8, run_dir="run") as search:
        monkeypatch.setattr(os, "fsync", interrupt_once)
        with pytest.raises(KeyboardInterrupt):
            search.ask()
        assert finish(search) == whole[1]
    assert len(Reader("run").run.journal) == 8


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_does_not_keep_the_lock():
    with Search(run_dir="run"):
        pool = multiprocessing.get_context("fork").Pool(1)
        pool.apply(int)
    with pool, Search.open("run") as search:
        assert search.ask().candidate_id == "c001"
