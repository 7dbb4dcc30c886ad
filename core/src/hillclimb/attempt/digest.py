"""What the whole search has taught so far, in a size that does not grow with it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice, zip_longest

from hillclimb.history.candidate import Candidate
from hillclimb.history.events import Step
from hillclimb.history.run import Run

# With lines of at most 250 characters, a digest stays under 9,000.
MOST_GAINS = 8
MOST_MISSES = 12
MOST_FAILURE_KINDS = 4
MOST_IN_FLIGHT = 4
RECENT = 100  # of each agent's attempts, which are all that misses and failures are taken from


def digest(run: Run, step: Step) -> str:
    recent = _recent(run)
    misses = (c for c in recent if c.is_scored and not c.promoted)
    gains = [c for c in run.journal.records()[-MOST_GAINS:] if c is not run.baseline]
    parts = {
        "These set a new best, the latest last": [_idea(run, c) for c in gains],
        "These set no new best, so do not repeat them": [
            _idea(run, c) for c in islice(misses, MOST_MISSES)
        ],
        "Common failures": list(_failures(run, recent)),
        "Being tried at this moment, so choose something else": list(_in_flight(run, step)),
    }
    return "\n\n".join(
        "\n- ".join([f"{title}:", *lines]) for title, lines in parts.items() if lines
    )


def _recent(run: Run) -> list[Candidate]:
    """Newest first, and from the agents in turn, so that a quick one crowds out no other."""
    journal = run.journal
    own = (reversed(journal.finished_by(agent)[-RECENT:]) for agent in journal.agents())
    return [candidate for candidate in chain(*zip_longest(*own)) if candidate]


def _idea(run: Run, candidate: Candidate) -> str:
    start = run.start_of(candidate)
    before = f"{start.val_score:.10g} -> " if start and start.is_scored else ""
    origin = f" from {start.candidate_id}" if start else ""
    scores = f"{before}{candidate.val_score:.10g}"
    if not candidate.promoted and run.beats(candidate.val_score or 0.0, run.best):
        scores += ", a lead that is within the noise"
    return f"{candidate.candidate_id}{origin} ({scores}): {candidate.summary or candidate.operator}"


def _failures(run: Run, recent: list[Candidate]) -> Iterator[str]:
    kinds: defaultdict[str, list[Candidate]] = defaultdict(list)
    for candidate in recent:
        if candidate.status == "failing":
            kinds[_kind(candidate.error or "")].append(candidate)
    for group in sorted(kinds.values(), key=len, reverse=True)[:MOST_FAILURE_KINDS]:
        last = group[0]
        times = f"{len(group)} times, last" if len(group) > 1 else "Once,"
        line = f"{times} in {last.candidate_id}: {' '.join((last.error or '').split())[:240]}"
        if last.summary:
            line += f"\n  Its idea was: {last.summary}"
        children = (child for c in group for child in run.journal.children(c.candidate_id)[-4:])
        if fix := next((child for child in children if child.is_scored), None):
            line += f"\n  Repaired in {fix.candidate_id}: {fix.summary}"
        yield line


@lru_cache(maxsize=1024)
def _kind(error: str) -> str:
    """Errors that differ only in their numbers are of one kind."""
    return re.sub(r"[-+]?\d[\d.e+-]*", "0", error[:600])


def _in_flight(run: Run, step: Step) -> Iterator[str]:
    others = (s for s in reversed(run.open_steps.values()) if s.candidate_id != step.candidate_id)
    for other in islice(others, MOST_IN_FLIGHT):
        if not (candidate := run.get(other.candidate_id)).pruned:
            start = f" {other.parent_id}" if other.parent_id else ""
            is_twin = (other.operator, other.parent_id) == (step.operator, step.parent_id)
            unknown = "the same job as yours, so it takes the most obvious idea" * is_twin
            idea = candidate.summary or unknown or "not written yet"
            yield f"{other.candidate_id} ({other.operator}{start}): {idea}"
