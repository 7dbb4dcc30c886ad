"""The promise of resume: the same journal and settings give the same next decision."""

import os
import pickle
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hillclimb import Search, registry

SELECTORS = registry.installed_ids("selector")
ATTEMPTS = 40


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


def plan(seed, parallel, failing):
    """What happens in turn: None is an ask, and a pair is which open step ends, and how."""
    rng, actions, out = Random(seed), [], 0
    for _ in range(ATTEMPTS):
        actions.append(None)
        out += 1
        while out and (out >= parallel or rng.random() < 0.3):
            result = {
                "code": "for x in y: pass\n" * rng.randrange(9) + "z" * rng.randrange(30),
                "score": None if rng.random() < failing else rng.choice([-1, 0, 2, rng.random()]),
                "abandoned": rng.random() < 0.1,
                "metrics": {"runtime_ms": rng.randrange(5)},
                "instance_scores": {name: rng.randrange(3) for name in "abc"},
            }
            actions.append((rng.randrange(out), result))
            out -= 1
    return actions


def follow(search, actions, out):
    """`out` holds the steps that are open, before and after."""
    asked = []
    for action in actions:
        if action is None:
            asked.append(search.ask())
            out.append(asked[-1])
        else:
            search.tell(out.pop(action[0]), **action[1])
    return asked


def reopen_and_follow(run_dir, actions, out, **overrides):
    with Search.open(run_dir, **overrides) as search:
        assert [search.ask() for _ in out] == out, "the open steps come again, in order"
        return follow(search, actions, out)


@pytest.mark.parametrize("selector", SELECTORS)
@settings(max_examples=25)
@given(
    seed=st.integers(0, 2**32),
    parallel=st.integers(1, 6),
    failing=st.sampled_from([0.2, 0, 0.7]),
    maximise=st.booleans(),
    drafts=st.integers(0, 3),
    stops=st.lists(st.integers(0, 2 * ATTEMPTS), min_size=1, max_size=5),
)
def test_a_reopened_search_equals_the_live_one(
    selector, seed, parallel, failing, maximise, drafts, stops
):
    keywords = {"attempts": ATTEMPTS, "seed": seed, "higher_is_better": maximise}
    keywords["selector_params"] = {"num_drafts": drafts}
    actions = plan(seed, parallel, failing)
    live = follow(Search(selector, **keywords), actions, [])
    with TemporaryDirectory() as run_dir:
        Search(selector, run_dir=run_dir, **keywords).close()
        resumed, out, edges = [], [], [0, *sorted(stops), len(actions)]
        for start, end in pairwise(edges):
            resumed += reopen_and_follow(run_dir, actions[start:end], out)
    assert resumed == live


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_it_does_in_another_process_with_another_hash_seed(hash_seed):
    actions, jobs, expected = plan(int(hash_seed), parallel=4, failing=0.2), [], []
    for selector in SELECTORS:
        live = follow(Search(selector, attempts=ATTEMPTS), actions, [])
        with Search(selector, attempts=ATTEMPTS, run_dir=selector) as search:
            before = follow(search, actions[:25], out := [])
        jobs.append((selector, actions[25:], out))
        expected.append(live[len(before) :])
    assert all(out for _, _, out in jobs), "steps are in flight at the stop"
    Path("jobs").write_bytes(pickle.dumps(jobs))
    environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
    subprocess.run([sys.executable, __file__], env=environment, check=True)
    assert pickle.loads(Path("steps").read_bytes()) == expected


@pytest.mark.parametrize("second", SELECTORS)
@pytest.mark.parametrize("first", SELECTORS)
def test_another_selector_takes_over_from_the_history_alone(first, second):
    actions = plan(3, parallel=3, failing=0.2)
    outcomes = []
    for run_dir, stop in (("once", len(actions)), ("twice", 55)):
        with Search(first, attempts=ATTEMPTS, run_dir=run_dir) as search:
            follow(search, actions[:30], out := [])
        steps = reopen_and_follow(run_dir, actions[30:stop], out, selector=second)
        outcomes.append(steps + reopen_and_follow(run_dir, actions[stop:], out))
    assert outcomes[0] == outcomes[1]
    assert "improve" in {step.operator for step in outcomes[0]}


if __name__ == "__main__":
    steps = [reopen_and_follow(*job) for job in pickle.loads(Path("jobs").read_bytes())]
    Path("steps").write_bytes(pickle.dumps(steps))
