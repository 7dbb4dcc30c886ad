import pytest

from hillclimb.history.statistics import interval, t_exceeded


@pytest.mark.parametrize(
    ("chance", "freedom", "tabulated"),
    [
        (0.025, 1, 12.706),
        (0.025, 2, 4.303),
        (0.025, 7, 2.365),
        (0.025, 30, 2.042),
        (0.0005, 5, 6.869),
    ],
)
def test_t_agrees_with_the_tables(chance, freedom, tabulated):
    assert t_exceeded(chance, freedom) == pytest.approx(tabulated, abs=1e-3)


def test_an_interval_needs_two_values():
    assert interval([1]) is None
    assert interval([1, 2, 3]) == pytest.approx((2 - 2.484, 2 + 2.484), abs=1e-3)
