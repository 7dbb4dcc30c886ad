"""A small folder in OpenEvolve's format."""

from pathlib import Path
from textwrap import dedent

from support import write_files

PROGRAM = "# EVOLVE-BLOCK-START\nX = 0.6\n# EVOLVE-BLOCK-END\n"
PREAMBLE = """\
import os, runpy, sys, time
from openevolve.evaluation_result import EvaluationResult
def x(path):
    return runpy.run_path(path)["X"]
"""
ONCE = ["--set", "remeasure=false"]  # for speed
PLAIN = "def evaluate(path): return {'combined_score': x(path)}"


def folder(evaluator=PLAIN, **files):
    files = {name.replace("_yaml", ".yaml"): text for name, text in files.items()}
    code = PREAMBLE + dedent(evaluator)
    return write_files(
        Path("theirs"), {"evaluator.py": code, "initial_program.py": PROGRAM, **files}
    )
