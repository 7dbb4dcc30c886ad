from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hillclimb_git.output import first_difference, metric_in, repeatable_part


def difference(baseline_runs, output):
    return first_difference(output, *repeatable_part(baseline_runs))


@pytest.mark.parametrize(
    ("runs", "same", "different"),
    [
        (["42\n"] * 3, "42\n", "43\n"),
        (["42\n"] * 3, "42\r\n", "42\nand more\n"),
        (["a\nb\n"] * 3, "a\nb", "b\na\n"),
        (["sum=7 took 0.5s\n"] * 3, "sum=7 took 0.1s\n", "sum=8 took 0.5s\n"),
        (["sum 7\nelapsed: 0.5\n"] * 3, "sum 7\nelapsed: 0.2\n", "elapsed: 0.5\n"),
        (["7 done in 0.3\n"] * 3, "7 done in 0.1\n", "8 done in 0.3\n"),
        (["7 at 1,200 rows/s\n"] * 3, "7 at 900 rows/s\n", "8 at 1,200 rows/s\n"),
        (["pid 1 sum 7\n", "pid 22 sum 7\n"], "pid 3 sum 7\n", "pid 3 sum 8\n"),
        (["2020-01-02\n"] * 3, "2020-01-02\n", "2020-01-03\n"),
        ([f"{n} (2020-01-02 03:04:05)" for n in "12"], "3 (2020-01-02 03:04:05)", "3 (2020-01-02)"),
        (["2020-01-02 03:04:05"] * 3, "2020-01-02 03:04:05", "2020-01-02 03:04:06"),
        ([f"{date.today()} 10:00:00 sum 7"] * 3, "2099-01-01 09:00:00 sum 7", "2099-01-01 sum 8"),
        (["0.51 7\n", "0.52 7\n"], "0.1 7\n", "7 8\n"),
        (["a\nb\nc\n", "b\na\nc\n"], "c\nb\na\n", "a\nb\n"),
        (["wait\nsum 7\n", "wait\nwait\nsum 7\n"], "wait\nsum 7\n", "wait\nsum 8\n"),
    ],
)
def test_output_must_stay_the_same_as_far_as_it_is_repeatable(runs, same, different):
    assert difference(runs, same) is None
    assert difference(runs, different)


WORDS = st.sampled_from([*"ab 12.=:s\n", "2020-01-02", " 03:04:05", f"{date.today()}"])


@given(st.lists(st.lists(WORDS, max_size=30).map("".join), min_size=1, max_size=4))
def test_each_run_of_the_baseline_has_the_baselines_output(runs):
    assert [difference(runs, run) for run in runs] == [None] * len(runs)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("loss: 3\nloss=1e-3\n", 0.001),
        ("loss = -.5 after 3 s\r\nval_loss: 9\nloss_total: 8", -0.5),
        ('{"loss": 1,234.5}', 1234.5),
        ("\x1b[1mLoss\x1b[0m: 2ms", 2),
        ("loss: 1\nloss: nan", None),
        ("loss: 1\nloss: info follows", 1),
        ("loss is 4", None),
    ],
)
def test_the_metric_is_the_last_one_printed(text, value):
    assert metric_in(text, "loss") == value
