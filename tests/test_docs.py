"""The examples on the general pages. Each other page is run by the tests of its subject."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, doc_blocks, write_files

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("*/README.md")]
PAGES += ROOT.glob("*/*/README.md")


def run_examples(page):
    """A block with a title is that file. The sh blocks are run, and the python ones as one."""
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    blocks = doc_blocks(page)
    program = "".join(block.text for block in blocks if block[:2] == ("python", ""))
    printed = ""
    for language, title, text in [*blocks, ("program", "", program)]:
        if title:
            write_files(Path.cwd(), {title: text})
        elif runner := {"sh": ["sh", "-ec"], "program": [sys.executable, "-c"]}.get(language):
            done = subprocess.run([*runner, text], capture_output=True, text=True, env=env)
            assert done.returncode == 0, f"{text}\n{done.stdout}\n{done.stderr}"
            printed += done.stdout
    return printed


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("tutorial.md", "packed value improved from"),
        ("running.md", "8 attempts in"),
        ("coding-agent.md", doc_blocks("coding-agent.md", "text")[-1].text.splitlines()[0]),
        pytest.param("comparing.md", "Verdict: ", marks=pytest.mark.long),
        ("python.md", "root = 1."),
    ],
)
def test_the_examples_of_a_page_work_in_order(page, expected):
    assert expected in run_examples(page)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in (page for page in PAGES if not page.relative_to(ROOT).parts[0].startswith(".")):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page_and_ci_runs_its_test_command():
    readme = (ROOT / "README.md").read_text()
    assert [p.name for p in ROOT.glob("docs/*.md") if f"docs/{p.name}" not in readme] == []
    assert (ROOT / ".ci/run").read_text().splitlines()[-1] in readme.splitlines()
