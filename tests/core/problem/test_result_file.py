import json
import math
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hillclimb.problem.result import read_result


def read(content):
    Path("result").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_result(Path("result"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    ["0.001", "1e-3", "1E-03\r\n", "\n\n +.001 \n", '{\r\n"Score": 1e-3, "误差": "да"}\r\n\r\n'],
)
def test_a_result_as_programs_write_it_is_read(text, encoding):
    assert read(text.encode(encoding)).score == 0.001


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "no result"),
        ("nan", "NaN"),
        ("-inf", "Infinity"),
        ("1e999", "Infinity"),
        ("true", "true"),
        ('"1"', "not a finite number"),
        ('{"score": "1"}', "not a finite number"),
        ('{"value": 1}', "Name one of its keys `score`: value"),
        ('{"error": "overlap"}', "overlap"),
        ("1,5", "neither one number nor JSON"),
        ("1\n2", "neither one number nor JSON"),
        pytest.param("[" * 100_000, "neither one number nor JSON", id="deep"),
        pytest.param(" " * 5_000_000, "limit of 4 MB", id="huge"),
    ],
)
def test_anything_else_is_a_failure_with_a_reason(text, reason):
    result = read(text)
    assert result.score is None
    assert reason in result.error


def test_other_numbers_are_metrics_and_the_rest_is_dropped():
    extras = {"ms": 3, "ok": True, "name": "x", "nested": {"a": 1}, "bad": math.nan}
    result = read(json.dumps({"score": -1, "instances": {"a": 2}, "feedback": "slow", **extras}))
    assert (result.metrics, result.instance_scores) == ({"ms": 3}, {"a": 2})
    assert result.feedback == "slow"


def test_a_link_or_a_pipe_is_no_result():
    Path("other").write_text("1")
    Path("link").symlink_to("other")
    os.mkfifo("pipe")
    assert all("no result" in read_result(Path(name)).error for name in ("link", "pipe"))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: (
        st.lists(inner)
        | st.dictionaries(st.sampled_from(["score", "instances", "feedback", "error", "x"]), inner)
    ),
    max_leaves=6,
)


@settings(max_examples=400)
@given(st.binary() | VALUES.map(json.dumps))
def test_any_file_gives_a_finite_score_or_a_reason(content):
    result = read(content)
    assert result.error if result.score is None else math.isfinite(result.score)
    assert all(map(math.isfinite, [*result.metrics.values(), *result.instance_scores.values()]))
