"""The examples on the general pages. Each other page is run by the tests of its subject."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, write_files

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("*/README.md")]
PAGES += ROOT.glob("*/*/README.md")


def run_examples(page):
    """A block whose first line names a file is that file. Other sh and python blocks are run."""
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    text = (ROOT / "docs" / page).read_text()
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if named := re.match(r"(?:#|<!--) ([\w/]+\.\w+)(?: -->)?\n", block):
            write_files(Path.cwd(), {named[1]: block})
        elif language in ("sh", "python"):
            command = ["sh", "-ec", block] if language == "sh" else [sys.executable, "-c", block]
            done = subprocess.run(command, capture_output=True, text=True, env=env)
            assert done.returncode == 0, f"{block}\n{done.stdout}\n{done.stderr}"
            printed += done.stdout
    return printed


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("tutorial.md", "packed value improved from"),
        ("running.md", "6 attempts in"),
        ("comparing.md", "Verdict: "),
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
