"""All that an attempt is told of the history."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import takewhile

from hillclimb.attempt.digest import digest
from hillclimb.history.candidate import Candidate
from hillclimb.history.events import Operator, Step
from hillclimb.history.files import Files
from hillclimb.history.run import Run

MOST_TRIED = 8
MOST_ANCESTORS = 8
MOST_PRUNES = 20
MOST_FRUITLESS = 100  # that are counted


@dataclass(frozen=True)
class Brief:
    candidate_id: str
    operator: Operator
    higher_is_better: bool
    files: Files  # to start from: the parent's or, for a draft, the baseline's
    parent: Candidate | None = None
    inspirations: tuple[Candidate, ...] = ()
    prompt_context: str = ""  # the selector's paragraph
    tried: tuple[Candidate, ...] = ()  # the parent's last finished children, or the last drafts
    ancestors: tuple[Candidate, ...] = ()  # above the parent, nearest first, up to the baseline
    recent: tuple[Candidate, ...] = ()  # the last that were verified, up to the agent's `memory`
    baseline: Candidate | None = None
    best: Candidate | None = None
    # For the end of the prompt, whatever the operator policy.
    sections: Mapping[str, str] = field(default_factory=dict)
    digest: str = ""  # of the whole search: what gained, what did not, and what failed
    fruitless: int = 0  # this agent's attempts since the best was found
    # These two depend on the machine, so the worker fills them in.
    allowed_seconds: float | None = None  # for one run of the solution
    packages: tuple[str, ...] = ()  # each a name and a version

    @classmethod
    def of(cls, step: Step, run: Run, memory: int = 0) -> "Brief":
        journal = run.journal
        parent = journal.get(step.parent_id) if step.parent_id else None
        start = parent or run.baseline
        earlier = journal.children(parent.candidate_id) if parent else journal.drafts()
        finished = [c for c in earlier[-MOST_FRUITLESS:] if c.status != "pending"]
        tried = sorted(finished, key=lambda c: c.agent == step.agent)[-MOST_TRIED:]
        own = reversed(journal.finished_by(step.agent or "")[-MOST_FRUITLESS:])
        best_position = run.best.position if run.best else -1
        lineage = [parent] if parent else []
        while lineage and len(lineage) <= MOST_ANCESTORS:
            above = lineage[-1].parent_id
            # A draft starts from the baseline's files.
            origin = run.baseline if lineage[-1].operator == "draft" else None
            if (ancestor := journal.get(above) if above else origin) is None:
                break
            lineage.append(ancestor)
        recent = journal.finished_candidates()[-memory:] if memory else ()
        return cls(
            step.candidate_id,
            step.operator,
            run.higher_is_better,
            start.files if start else {},
            parent,
            tuple(map(journal.get, step.inspiration_ids)),
            step.prompt_context,
            tuple(sorted(tried, key=lambda child: child.position)),
            tuple(lineage[1:]),
            tuple(candidate for candidate in recent if candidate.status != "abandoned"),
            run.baseline,
            journal.best_candidate(),
            step.sections | _steering(run),
            digest(run, step),
            len(list(takewhile(lambda candidate: candidate.position > best_position, own))),
        )


def _steering(run: Run) -> dict[str, str]:
    sections = {}
    if run.prunes:
        lines = [
            f"- {name}: {reason or 'no reason was given'}"
            + (f" (its idea: {idea})" if (idea := run.get(name).summary) else "")
            for name, reason in list(run.prunes.items())[-MOST_PRUNES:]
        ]
        lead = "The user rejected these candidates, whatever they scored. Do not do as they did."
        sections["Rejected by the user"] = "\n".join([lead, *lines])
    if run.hints:
        sections["Hints from the user"] = "\n\n".join(run.hints)
    return sections
