"""A candidate's code and changes."""

import difflib
import os
import random
import subprocess

import pytest
from playwright.sync_api import expect

from hillclimb import Search
from hillclimb.sdk import write_files
from plugins.web.browsing import (
    download,
    press,
    report,
    scored,
    traces,
    type_id,
)
from support import require


@pytest.mark.long
def test_every_diff_is_right_and_no_two_candidates_share_a_place_in_the_tree(visit):
    rng = random.Random(0)
    with Search(run_dir="run") as search:
        made = [search.add("a\n", 0)]
        for _ in range(140):
            code = "".join(rng.choices(["a\n", "b\n", "c\n"], k=rng.randint(1, 4)))
            made.append(search.add(code, rng.random(), parent_id=rng.choice(made).candidate_id))
    page = visit("run")
    places = {
        name: (x, y)
        for trace in traces(page, "#tree")
        for name, x, y in zip(trace.get("customdata", ()), trace["x"], trace["y"], strict=False)
    }
    assert len(set(places.values())) == len(made)
    for child in made[1:15]:
        before, after = search.journal.get(child.parent_id).code.split(), child.code.split()
        type_id(page, child.candidate_id)
        lines = page.locator("#inspector pre > *").all_inner_texts() or [f" {x}" for x in before]
        assert [line[-1] for line in lines if line[0] != "+"] == before
        assert [line[-1] for line in lines if line[0] != "-"] == after
        common = difflib.SequenceMatcher(None, before, after).get_matching_blocks()
        assert sum(line[0] == " " for line in lines) >= sum(block.size for block in common)


@pytest.mark.long
def test_a_large_file_that_candidates_share_is_stored_once_and_its_edits_are_found(tmp_path, visit):
    lines = [f"{random.Random(n).randbytes(16).hex()}\n" for n in range(20_000)]
    with Search(run_dir="run") as search:
        for n in range(40):
            search.add({"big.txt": "".join(lines), "small.py": f"n = {n}"}, n)
        edited = {"big.txt": "".join(["first\n", *lines[:-1]]), "new.py": "x"}
        search.add(edited, 99, parent_id="c039")
    page = visit("run")
    assert (tmp_path / "report.html").stat().st_size < 4e6
    changed = ["+ first", f"- {lines[-1]}", "- n = 39", "+ x"]
    expect(page.locator("#inspector").locator("del, ins")).to_have_text(changed)


BEFORE = {
    "ends.txt": "a\nb\n",
    "last.txt": "a\nb",
    "gone.txt": "x\n",
    "gone-empty.txt": "",
    "long.txt": "".join(f"{n}\n" for n in range(40)),
    'a "quoted" näme.txt': "\ufeffone\r\ntwo\r\n",
    "latin.txt": "caf\udce9\n",
    "data.bin": "\0\1\n\udcff",
}
AFTER = {
    "ends.txt": "a\r\nb\r\n",
    "last.txt": "a\nb\n",
    "pkg/__init__.py": "",
    "long.txt": "".join(
        f"{n}\n" for n in ["first", *range(9), *range(10, 30), "x", *range(30, 39)]
    ),
    'a "quoted" näme.txt': "\ufeffone\r\n2 \U0001f480\r\n",
    "latin.txt": "caf\udce8\n",
    "data.bin": "\0\2\n\udcfe",
}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        str(p.relative_to(folder)): p.read_bytes().decode(errors="surrogateescape") for p in files
    }


def applied(patch, files, folder):
    write_files(folder, files)
    outside_any_repository = os.environ | {"GIT_CEILING_DIRECTORIES": str(folder.parent)}
    apply = [require("git"), "apply", "--whitespace=nowarn", patch]
    subprocess.run(apply, cwd=folder, env=outside_any_repository, check=True)
    return contents(folder)


def clipboard(page):
    press(page, "#inspector", "Copy")
    expect(page.locator("#inspector")).to_contain_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")


@pytest.mark.long
def test_every_change_of_a_byte_shows_and_code_and_patch_are_saved_exactly(tmp_path, visit):
    texts = ["\ufeffé = 1\r\n\t\u202e\x1b \r\nend", "\ufeffé = 2\r\n", "\udcff\U0001f480\r"]
    with Search(run_dir="run") as search:
        search.add(BEFORE, 0)
        search.add(AFTER, 9, parent_id="c000")
        search.add(AFTER, 1, parent_id="c001")
        for number, text in enumerate(texts, 2):
            search.add(text, 1, parent_id=f"c00{number}")
    page = visit("run")
    inspector = page.locator("#inspector")
    for words in (
        "__init__.py added, empty",
        "ends.txt only line ends changed",
        "+ a [CRLF]",
        "- b [no line end]",
        "data.bin binary",
    ):
        expect(inspector).to_contain_text(words)
    assert applied(download(page), BEFORE, tmp_path / "all") == AFTER
    type_id(page, "c002")
    expect(inspector).to_contain_text("The same as c001")

    type_id(page, "c004")
    (tmp_path / "copied.patch").write_bytes(clipboard(page).encode())
    patched = applied(tmp_path / "copied.patch", {"solution.py": texts[0]}, tmp_path / "one")
    assert patched == {"solution.py": texts[1]}
    press(page, "#inspector", "Code")
    type_id(page, "c003")
    assert clipboard(page) == texts[0]
    assert download(page).read_bytes() == texts[0].encode()
    type_id(page, "c005")
    assert download(page).read_bytes() == b"\xff\xf0\x9f\x92\x80\r"


@pytest.mark.long
def test_a_repository_costs_the_page_only_its_edits_and_shows_their_sum(tmp_path, visit):
    rng = random.Random(0)
    baseline = {f"src/{n}.py": f"{rng.randbytes(500).hex()}\n" for n in range(1000)}
    first = baseline | {"src/1.py": "faster\n", "src/2.py": "a dead end\n"}
    second = first | {"src/2.py": baseline["src/2.py"], "src/new.py": "new\n"}
    del second["src/3.py"]
    with Search(run_dir="run") as search:
        for number, files in enumerate((baseline, first, second)):
            search.add(files, number, parent_id=search.best and search.best.candidate_id)
    scored(tmp_path / "tiny", [1])
    report(tmp_path / "tiny.html", "tiny")
    page = visit("run")
    assert (tmp_path / "report.html").stat().st_size < (
        tmp_path / "tiny.html"
    ).stat().st_size + 10_000
    files = page.locator("#inspector h3")
    expect(files).to_have_text(["src/2.py", "src/3.py deleted", "src/new.py added"])
    press(page, "#inspector", "From the baseline")
    expect(files).to_have_text(["src/1.py", "src/3.py deleted", "src/new.py added"])
    assert applied(download(page), baseline, tmp_path / "repository") == second
    press(page, "#inspector", "Code")
    expect(files).to_have_text(["src/1.py", "src/new.py"])
    expect(page.locator("#inspector")).to_contain_text("998 files as in the baseline")
