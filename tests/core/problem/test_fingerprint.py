import pytest

from hillclimb.problem.fingerprint import fingerprint
from hillclimb.sdk import edit_outside_blocks, editable_spans

PYTHON = 'def f(x):\n    if x:\n        x = g(x, 1)\n    return "a b"\n'


def same(first, second, name="solution.py"):
    return fingerprint({name: first}) == fingerprint({name: second})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("\n", "  \n\n"),
        ("    ", "\t"),
        (" = ", "="),
        ("(x, 1)", "( x,1 )"),
        ("def", "\ndef"),
    ],
)
def test_white_space_that_cannot_matter_is_the_same_code(old, new):
    assert same(PYTHON, PYTHON.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("    return", "        return"),
        ("    return", "  return"),
        ("def", " def"),
        ("a b", "a  b"),
        ("if x", "ifx"),
        ("1)", "1)  # a comment"),
    ],
)
def test_white_space_that_matters_and_a_comment_are_new_code(old, new):
    assert not same(PYTHON, PYTHON.replace(old, new))


def test_operators_line_breaks_in_brackets_and_a_bom_make_no_difference():
    assert same("x = -1\ny = f(a[1:-1], 2)\n", "\ufeffx=-1\ny = f(\n    a[1 : -1],\n    2\n)\n")
    assert not same("x = a ** b", "x = a * * b")


def test_each_language_has_its_own_idea_of_white_space():
    assert same("int f(){\n  return a+b;\n}", "int f() {\n\treturn a + b;\n}\n", "kernel.c")
    assert not same("a - -b", "a --b", "kernel.c")
    assert not same("a\n\nb", "a\nb", "prompt.txt")
    assert not same("all:\n\tcc x", "all:\n    cc x", "Makefile")
    assert not same('s = """a\n\nb"""', 's = """a\nb"""')


MARKED = "top\n// EVOLVE-BLOCK-START\nfree\n// EVOLVE-BLOCK-END\nbottom\n"


def test_only_the_inside_of_a_marked_block_may_change():
    assert editable_spans(MARKED) == [range(2, 3)]
    inside = MARKED.replace("free", "new\nlines").replace("\n", "\r\n")
    assert edit_outside_blocks({"a": MARKED}, {"a": inside}) is None
    assert edit_outside_blocks({"a": "unmarked"}, {"a": "anything"}) is None


@pytest.mark.parametrize(
    "files",
    [
        {"a": MARKED.replace("bottom", "changed")},
        {"a": MARKED + "more\n"},
        {"a": MARKED.replace("// EVOLVE-BLOCK-END\n", "")},
        {"a": MARKED + MARKED},
        {"a": MARKED, "b": "new file"},
        {},
    ],
)
def test_an_edit_outside_the_marked_blocks_is_named(files):
    assert "outside the marked" in edit_outside_blocks({"a": MARKED}, files)
