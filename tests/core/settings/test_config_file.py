from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hillclimb import HillclimbError
from hillclimb.selection.planner import StepPlanner
from hillclimb.settings.config import Config
from hillclimb.settings.document import Document, read_document

CLEAN = """\
# Настройки 设置
climber:
  selector_policy: best
  selector_params:
    ensemble_reserve_fraction: 0.001
budget:
  attempts: 1000
  time: 90m
seed: 10
sandbox: false
"""


def load(content):
    Path("climb.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
    config = Config.resolve(read_document(Path("climb.yaml")))
    StepPlanner(config)
    return config


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n\n"),
        "---\n" + CLEAN.rstrip() + "\nagent_params:\nplugins:\nparallel:",
        CLEAN.replace("0.001", "1e-3").replace("1000", "1e3"),
        CLEAN.replace("1000", "1_000").replace("seed: 10", "seed: 010"),
        CLEAN.replace("budget", "Budget").replace("attempts", "ATTEMPTS").replace("false", "No"),
        CLEAN.replace("selector_policy", "selector-policy"),
        *(CLEAN.replace("90m", time) for time in ("1h30m", "1.5 Hours", "5400", "90 min")),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(variant):
    clean = load(CLEAN)
    assert (clean.budget.attempts, clean.budget.time, clean.seed) == (1000, 5400, 10)
    assert load(variant).stored() == clean.stored()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "attempts",
            "atempts",
            r"climb.yaml:7: budget.atempts is not a .* Did you mean attempts\?",
        ),
        (
            "ensemble_reserve",
            "ensemble_reserv",
            r"climb.yaml:5: .* of best. Did you mean ensemble_r",
        ),
        (
            "0.001",
            "1.5",
            r"climb.yaml:5: .*fraction cannot be 1.5: it should be less than or equal",
        ),
        ("1000", "yes", "climb.yaml:7: budget.attempts cannot be"),
        ("1000", "-1", "climb.yaml:7: budget.attempts cannot be -1"),
        ("90m", "1:30", "climb.yaml:8: .* like 90s, 30m or 1h30m"),
        ("90m", ".nan", "climb.yaml:8: .* finite"),
        ("seed: 10", "seed: 1\nseed: 2", "climb.yaml:10: seed is already given at climb.yaml:9"),
        ("  time", "\ttime", "climb.yaml:8: this is not valid YAML"),
        (
            "policy: best",
            "policy: bets",
            r"climb.yaml:3: .* Installed: .*best.* Did you mean best\?",
        ),
        ("policy: best", "policy: oldest.py", "hillclimb plugins new oldest --from oldest.py"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_the_cure(old, new, message):
    with pytest.raises(HillclimbError, match=message) as refusal:
        load(CLEAN.replace(old, new))
    assert refusal.value.exit_status == 2


def test_later_settings_win_key_by_key():
    Path("climb.yaml").write_text(CLEAN.replace("budget", "Budget"))
    config = Config.resolve(read_document(Path("climb.yaml")) | Document.of("budget.attempts", "7"))
    assert (config.budget.attempts, config.budget.time) == (7, 5400)


def test_aliases_that_unfold_without_end_are_refused():
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 12)]
    with pytest.raises(HillclimbError, match="values"):
        load("\n".join(["k0: &k0 x", *levels]))


@settings(max_examples=300)
@given(
    at=st.integers(0, len(CLEAN)),
    cut=st.integers(0, 12),
    text=st.text(max_size=4)
    | st.sampled_from(["[", "{a: 1}", "!!int x", "*a", "? [1]\n", "~", "- "]),
)
def test_any_typing_slip_gives_settings_or_a_clear_error(at, cut, text):
    try:
        assert load(CLEAN[:at] + text + CLEAN[at + cut :]).parallel == 1
    except HillclimbError as error:
        assert "climb.yaml" in str(error)
