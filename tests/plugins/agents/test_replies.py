"""What becomes of the code, for replies as models write them."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hillclimb.sdk import load_problem
from hillclimb_agents.changes import Changes
from hillclimb_agents.reply import InvalidReply
from support import make_problem

OLD = """\
def step(x):
    if x > 1:
        x -= 1

    return x * 2


def solve(x):
    return step(x) + 10
"""
NEW = OLD.replace("x * 2", "x * 3")
MARKED = "import math\ndef f():\n    # EVOLVE-BLOCK-START\n    n = 1\n    # EVOLVE-BLOCK-END\n    return n\n"  # noqa: E501
FOLDER = {"src/main.c": "int main() {\n  return f();\n}\n", "src/lib/f.c": "int f = 1;\n"}


def edit(search, replace):
    return f"<<<<<<< SEARCH\n{search}\n=======\n{replace}\n>>>>>>> REPLACE\n"


def fence(code, language="python"):
    return f"```{language}\n{code}```\n"


EDIT = edit("    return x * 2", "    return x * 3")


@pytest.fixture(scope="module")
def after(tmp_path_factory):
    """The code after a reply: a text for a text, and files for files."""

    def after(reply, old=OLD, name="solution.py", **more_files):
        is_folder = isinstance(old, dict)
        files = old if is_folder else {name: old}
        keys = {"solution": "src/", "baseline": "src"}
        keys = keys if is_folder else {"solution": name, "baseline": name}
        folder = tmp_path_factory.mktemp("problem")
        problem = load_problem(make_problem(folder, files | more_files, **keys))
        changes = Changes(problem, files, dict.fromkeys(files, True))
        new = files | changes.made_by(reply).files
        return new if is_folder else new[name]

    return after


UNDERSTOOD = {
    "an edit": EDIT,
    "an edit amid prose": f"Sure! Here:\n\nsolution.py\n{EDIT}\nThat triples it.",
    "an edit in a fence": fence(f"solution.py\n{EDIT}"),
    "an edit and its result": EDIT + "So we have:\n" + fence("    return x * 3\n"),
    "an edit with CRLF": EDIT.replace("\n", "\r\n"),
    "sloppy markers": "<<<<<< search \n    return x * 2\n======\n    return x * 3\n>>>>>>>",
    "an edit with a divider too many": EDIT.replace(">>>>>>>", "=======\n>>>>>>>"),
    "an edit with fenced halves": edit(fence("return x * 2\n")[:-1], fence("return x * 3\n")[:-1]),
    "two edits in a row": edit("    return x * 2", "    pass")
    + edit("    pass", "    return x * 3"),
    "no indentation": edit("return x * 2", "return x * 3"),
    "no indentation in SEARCH": edit("return x * 2", "    return x * 3"),
    "too much indentation": edit("        return x * 2  ", "        return x * 3"),
    "other spacing": edit("    return x*2", "    return x * 3"),
    "a part of a line": edit("x * 2", "x * 3"),
    "a forgotten empty line": edit(
        "        x -= 1\n    return x * 2", "        x -= 1\n\n    return x * 3"
    ),
    "a diff": fence(
        "--- a/solution.py\n+++ b/solution.py\n@@ -9,1 +9,1 @@\n"
        "         x -= 1\n\n-    return x * 2\n+    return x * 3\n",
        "diff",
    ),
    "a file": fence(NEW),
    "a file with no fence": NEW,
    "a file in a bare fence": fence(NEW, ""),
    "a file in tildes": f"~~~py\n{NEW}~~~",
    "a file whose fence is never closed": f"```python\n{NEW}",
    "a file with its path inside": fence(f"solution.py\n{NEW}"),
    "a fence on the line of prose": f"Here it is: {fence(NEW)}",
    "a file in a list": "1. Save:\n" + "".join(f"   {s}\n" for s in fence(NEW).splitlines()),
    "a file and how to run it": fence(NEW) + fence("python solution.py\n" * 20, "bash"),
    "a file and an example": fence(NEW) + fence("print(solve(1))\n" * 20),
    "a file and then the old one": fence(NEW) + "It was:\n" + fence(OLD),
    "a part and then the file": fence("def step(x):\n    return x\n") + fence(NEW),
    "second thoughts": fence(OLD.replace("10", "11")) + "No, wait:\n" + fence(NEW),
    "reasoning": f"<think>\n{edit('x > 1', 'x > 5')}</think>\n{fence(NEW)}",
    "reasoning with no opening tag": f"Hmm.\n{edit('x > 1', 'x > 5')}</think>\n\n{EDIT}",
    "reasoning that ends in mid-line": f"{edit('x > 1', 'x > 5')}Yes.</think>Here:\n{EDIT}",
    "reasoning twice": f"<think>a</think>\nSo.\n<THINK>\n{edit('x > 1', 'x > 5')}</THINK>{EDIT}",
    "reasoning after the answer": f"{fence(NEW)}<think>\nRight.\n</think>\nDone.",
    "reasoning in a channel": f"{edit('x > 1', 'x > 5')}<|channel|>final<|message|>{fence(NEW)}",
    "an edit that is said twice": f"{EDIT}In short:\n{EDIT}",
    "an edit in dashes and pluses": EDIT.replace("<", "-").replace(">", "+"),
    "a file in tags": f"<answer>{fence(NEW)[:-1]}</answer>",
    "a fence closed on the last line of code": f"```python\n{NEW[:-1]}```\nDone.",
    "a byte order mark": "\ufeff" + fence(NEW),
    "a bare file and a labelled example": fence(NEW, "") + fence("print(solve(1))\n"),
}


@pytest.mark.parametrize("reply", UNDERSTOOD.values(), ids=UNDERSTOOD)
def test_a_reply_is_understood(after, reply):
    assert after(reply) == NEW


@pytest.mark.parametrize("language", ["python", ""])
@pytest.mark.parametrize(
    "other",
    [
        fence("import solution\nprint(solution.answer)\n"),
        fence(">>> print(2)\n2\n"),
        fence("python solution.py\n", ""),
        fence("It will print a two\n", ""),
        fence("answer = something_much_better(data)\n"),
        fence('[print]\nname = "something"\n', "toml"),
    ],
)
def test_a_short_script_is_told_from_a_longer_fence_beside_it(after, language, other):
    script = fence("print(2)\n", language)
    assert (
        after(script + other, "print(1)\n") == after(other + script, "print(1)\n") == "print(2)\n"
    )


UNUSABLE = {
    "nothing": ("", "neither an edit nor a file"),
    "one word": ("Sorry", "neither an edit nor a file"),
    "only reasoning": (f"<think>{fence(NEW)}", "neither an edit nor a file"),
    "lines that are not there": (edit("    return y * 2", "0"), "nearest.*\n    return x \\* 2"),
    "one edit of two": (EDIT + edit("nowhere", "0"), "not in solution.py"),
    "the start of a number": (edit("step(x) + 1", "step(x) + 2"), "not in solution.py"),
    "lines that are there twice": (edit("return", "yield"), "2 times"),
    "an empty SEARCH": (edit("", "x = 1"), "SEARCH part is empty"),
    "no end": (EDIT.rpartition(">>>>>>>")[0], "no line >>>>>>> REPLACE"),
    "no start": (fence(EDIT.partition("\n")[2]), "no line <<<<<<< SEARCH"),
    "no divider": (EDIT.replace("=======\n", ""), "exactly one line ======="),
    "the same code": (fence(OLD.replace("\n\n", "\n")), "leaves the code as it is"),
    "one function of two": (fence("def step(x):\n    return x\n"), "lacks solve"),
    "the other function": (fence("def solve(x):\n    return step(x)\n"), "lacks step"),
    "a gap": (fence(NEW + "# ... rest of the code unchanged ...\n"), "leaves a part out"),
}


@pytest.mark.parametrize(("reply", "reason"), UNUSABLE.values(), ids=UNUSABLE)
def test_a_reply_that_cannot_be_used_says_why(after, reply, reason):
    with pytest.raises(InvalidReply, match=reason):
        after(reply)


@pytest.mark.parametrize("step", ["  ", "\t", "        "])
def test_new_lines_get_the_files_indentation(after, step):
    search = f"if x > 1:\n{step}x -= 1"
    new = after(edit(search, f"if x > 1:\n{step}while x:\n{step * 2}x -= 1\nx += 1"))
    assert "    if x > 1:\n        while x:\n            x -= 1\n    x += 1\n" in new


REWRITES = {
    "a helper that is dropped": "def solve(x):\n    return 5\n",
    "a method": "class A:\n    def step(self):\n        pass\ndef solve(x):\n    A().step()\n",
    "a nested function": "def solve(x):\n    def step(y):\n        pass\n    return step(x)\n",
    "a lambda": "def solve(x):\n    step = lambda y: y\n    return step(x)\n",
    "an import": "def solve(x):\n    from math import exp as step\n    return step(x)\n",
    "a parameter": "def solve(x, step=abs):\n    return step(x)\n",
    "a mention": "def solve(x):\n    # was step(x)\n    return len('step(x)')\n",
    "a comment": NEW + "# previous value is the same as x\n# the rest of the code needs it\n",
}


@pytest.mark.parametrize("code", REWRITES.values(), ids=REWRITES)
def test_a_correct_rewrite_is_not_sent_back(after, code):
    assert after(fence(code)) == code


def test_a_function_that_the_file_never_calls_may_go_unless_the_problem_names_it(after):
    old = OLD + "def plot():\n    pass\n"
    assert after(fence(NEW), old) == NEW
    with pytest.raises(InvalidReply, match="lacks plot"):
        after(fence(NEW), old, **{"check.py": "solution.plot()"})


PARAGRAPHS = ["# Title", "Run this:", "Some words.", "", "- an item\n  ```\n  code\n  ```"]
PARAGRAPHS += ["```\nmake test\n```", "```python\nx = 1\n```", "```\n\nmake\n```", "It's '''so"]


@given(
    st.lists(st.sampled_from(PARAGRAPHS), max_size=6),
    st.sampled_from(["\n", "\n\n"]),
    st.sampled_from(["```markdown", "```", "````md"]),
    st.sampled_from(["", "\nThat is all.", "\n\nCheck it:\n```sh\nwc guide.md\n```"]),
)
def test_a_document_with_fences_of_its_own_is_never_cut_short(after, parts, between, mark, end):
    new = between.join(["# Guide", *parts]).rstrip() + "\n"
    reply = f"guide.md\n{mark}\n{new}{mark.rstrip('markdown')}{end}"
    try:
        assert after(reply, "# Old\n", "guide.md") == new
    except InvalidReply as error:
        assert "longer fence" in str(error) and mark != "````md"
        assert "```\n\nmake" in new or "```\nmake" not in new or between == "\n"


@pytest.mark.parametrize(
    ("name", "new"),
    [
        ("guide.md", "# Guide\n\nRun this:\n\n```\nmake test\n```\n\nThen report.\n"),
        ("run.sh", "cat <<'END'\n```\nmake\n```\nEND\necho done\n"),
        ("main.c", "/* Use:\n```\nmain\n```\n*/\nint x;\n"),
        ("prompt.yaml", "prompt: |\n  ```\n  make\n  ```\nsize: 2\n"),
    ],
)
def test_a_file_of_any_kind_keeps_its_own_fences(after, name, new):
    assert after(f"{name}\n{fence(new, name.partition('.')[2])}Done.", "old\n", name) == new


def test_two_documents_in_one_reply_stay_apart(after):
    new = {"src/a.md": "Run:\n```\na\n```\nso.\n", "src/b.md": "Or:\n```\nb\n```\n"}
    reply = "\n".join(f"{path}\n{fence(text, 'md')}" for path, text in new.items())
    assert after(reply, FOLDER) == FOLDER | new


def test_an_edit_can_put_a_code_block_in_a_document(after):
    assert after(edit("here", "```\nmake\n```"), "# A\nhere\n", "a.md") == "# A\n```\nmake\n```\n"


@pytest.mark.parametrize("language", ["", "python"])
def test_a_document_with_no_fence_around_it_is_not_reduced_to_its_code(after, language):
    with pytest.raises(InvalidReply):
        after(f"# Guide\n\n{fence('make', language)[:-4]}\n```\nMore.", "# Guide\n", "guide.md")


@pytest.mark.parametrize(
    "text", ["```python\nsolve(1)\n```", "```\nsolve(1)\n```", "</think>", "<think>\n</think>"]
)
def test_a_fence_or_a_tag_inside_a_docstring_is_part_of_the_file(after, text):
    code = f'"""\n{text}\n"""\n{NEW}'
    assert after(fence(code)) == code


@pytest.mark.parametrize("reply", [EDIT, fence(NEW)])
def test_a_file_keeps_its_line_ends_and_byte_order_mark(after, reply):
    old, new = ("\ufeff" + text.replace("\n", "\r\n") for text in (OLD, NEW))
    assert after(reply, old) == new


@pytest.mark.parametrize(
    "reply",
    [
        edit("n = 1", "n = 2"),
        fence(MARKED.replace("n = 1", "n = 2")),
        fence("n = 2\n"),
        fence("    # EVOLVE-BLOCK-START\n    n = 2\n    # EVOLVE-BLOCK-END\n"),
    ],
)
def test_a_marked_block_can_be_given_alone(after, reply):
    assert after(reply, MARKED) == MARKED.replace("n = 1", "n = 2")


@pytest.mark.parametrize(
    "reply", [edit("import math", "import os"), fence("def f():\n    return 2\n")]
)
def test_a_change_outside_the_marked_block_is_named(after, reply):
    with pytest.raises(InvalidReply, match="outside the marked"):
        after(reply, MARKED)


@pytest.mark.parametrize(
    "label", ["src/lib/f.c", "`lib/f.c`:", "### **f.c**", "File: ./src/lib/f.c", "Now change f.c:"]
)
@pytest.mark.parametrize("change", [edit("int f = 1;", "int f = 2;"), fence("int f = 2;\n", "c")])
def test_a_file_of_a_folder_is_found_by_its_name(after, label, change):
    assert after(f"{label}\n{change}", FOLDER) == FOLDER | {"src/lib/f.c": "int f = 2;\n"}


def test_one_reply_can_edit_one_file_and_add_others(after):
    reply = edit("  return f();", "  return g();") + "\nsrc/g.c\n" + fence("int g;\n", "c")
    reply += fence("int h;\n", "c:h.h") + "Build it:\n" + fence("make\n", "sh")
    main = FOLDER["src/main.c"].replace("f()", "g()")
    added = {"src/g.c": "int g;\n", "src/h.h": "int h;\n"}
    assert after(reply, FOLDER) == FOLDER | {"src/main.c": main} | added


@pytest.mark.parametrize("path", ["../up.c", "/etc/up.c", "src/../../up.c", "src/main.c/in.c", ""])
def test_a_path_that_is_no_file_in_the_folder_is_refused(after, path):
    with pytest.raises(InvalidReply):
        after(f"{path}\n" + fence("int g;\n", "c"), FOLDER)


@given(st.lists(st.text("abc=( ", min_size=1).filter(str.strip), min_size=1, max_size=9), st.data())
def test_an_exact_edit_changes_its_lines_and_no_others(after, texts, data):
    lines = [f"{text} # {number}" for number, text in enumerate(texts)]
    start = data.draw(st.integers(0, len(lines) - 1))
    stop = data.draw(st.integers(start + 1, len(lines)))
    new = after(edit("\n".join(lines[start:stop]), "new"), "\n".join(lines))
    assert new.split("\n") == [*lines[:start], "new", *lines[stop:]]


SCRAPS = [*EDIT.split("\n"), "```", "```c", "```diff", "@@", "+x", "-", "+++ ", "f.c", "</think>"]


@given(st.lists(st.sampled_from(SCRAPS) | st.text(max_size=5)), st.sampled_from([MARKED, FOLDER]))
def test_any_reply_is_either_used_or_refused(after, lines, old):
    with suppress(InvalidReply):
        assert after("\n".join(lines), old) != old


# SmolLM2-360M-Instruct wrote the replies below, through llama.cpp. Their prose is shortened.
TAYLOR = "def approximate(x):\n    return 1.0 + 1.0 * x + 0.5 * x * x\n"
LOOP = (
    "def improve(x):\n    for i in range(1, 101):\n        x += 0.001\n    return approximate(x)\n"
)


def test_a_small_model_quotes_the_feedback_and_rambles_on(after):
    code = TAYLOR + "\n" + TAYLOR.replace("approximate", "c002")
    reply = (
        f"`c001` is a good baseline for testing the alternatives.\n\n`solution.py`:\n{fence(code)}"
        "\nThe verifier's feedback:\n\n```\nThe error is largest at x = 1.0.\n```\n\n"
        "# Other alternatives\n\nc003 scored 0.29"
    )
    assert after(reply, TAYLOR) == code


def test_a_small_model_quotes_a_traceback_that_is_longer_than_its_code(after):
    code = "import math\n" + LOOP.replace("approximate", "math.exp")
    traceback = (
        'Traceback (most recent call last):\n  File "problem/run.py", line 8, in <module>\n'
        '    approximate = runpy.run_path(os.environ["HILLCLIMB_SOLUTION"])["approximate"]\n'
        "KeyError: 'approximate'\n"
    )
    reply = f"{fence(code, 'py')}\nThe feedback is the same:\n\n{fence(traceback, '')}\nSo"
    assert after(reply, LOOP) == code


@pytest.mark.parametrize(
    ("old", "reply", "reason"),
    [
        (TAYLOR, f"We can use a simple `for` loop.\n\n{fence(LOOP)}", "lacks approximate"),
        (TAYLOR, fence(TAYLOR) + fence("The error is largest at x = 1.0.\n", ""), "as it is"),
        (LOOP, "The problem is that `improve(x)` modifies `x`.", "neither an edit nor a file"),
        (LOOP, f"I have fixed the issue in the code:\n{fence(LOOP)}", "leaves the code as it is"),
    ],
)
def test_a_small_models_useless_replies_are_sent_back(after, old, reply, reason):
    with pytest.raises(InvalidReply, match=reason):
        after(reply, old)
