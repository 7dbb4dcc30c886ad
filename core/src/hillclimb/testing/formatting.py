"""A history and the answers to it, as an author reads them."""

import json

from hillclimb.history.events import Step
from hillclimb.testing.recording import Answer, Recording
from hillclimb.views.text import number

SHOWN = 12  # candidates


def history(recording: Recording) -> str:
    scenario = recording.scenario
    facts = ["higher is better" if scenario.higher_is_better else "lower is better"]
    facts += [f"{key}: {json.dumps(value)}" for key, value in scenario.schedule.items()]
    lines = [f"On {scenario.name} ({', '.join(facts)}):"]
    candidates = list(recording.run.journal.candidates.values())
    if len(candidates) > SHOWN:
        lines.append(f"  ({len(candidates) - SHOWN} earlier candidates)")
    for candidate in candidates[-SHOWN:]:
        origin = f"{candidate.operator} {candidate.parent_id or ''}"
        score = number(candidate.val_score) if candidate.is_scored else ""
        lines.append(
            f"  {candidate.candidate_id}  {origin:15}{candidate.status:11}{score}".rstrip()
        )
    return "\n".join(lines if candidates else [*lines, "  (no candidates yet)"])


def difference(kind: str, recording: Recording, index: int, label: str, other: Answer) -> str:
    """The history before a decision, with the live answer and one that differs."""
    live = recording.answers()[index]
    words = _in_words(live, other), _in_words(other, live)
    if kind == "feature":
        words = live.reason, other if isinstance(other, str) else other.reason
    return f"{history(recording.until(index))}\nlive: {words[0]}\n{label}: {words[1]}"


def choice(answer: Answer) -> str:
    """An answer without its wording, which may quote scores."""
    if isinstance(answer, str):
        return answer
    beside = f" with {', '.join(answer.inspiration_ids)}" if answer.inspiration_ids else ""
    return f"{answer.operator} {answer.parent_id or ''}{beside}".strip()


def _in_words(answer: Answer, other: Answer) -> str:
    words = [choice(answer)]
    if isinstance(answer, Step) and choice(answer) == choice(other):
        for field in ("prompt_context", "meta", "reason"):
            if getattr(answer, field) != getattr(other, field):
                words.append(f"{field} {getattr(answer, field)!r}")
    return ", ".join(words)
