"""Who descends from whom, and the family tree as lines of text."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice

from hillclimb.history.candidate import Candidate
from hillclimb.history.journal import Journal
from hillclimb.views.text import number, score_format

LEGEND = "@ the best   * its ancestors   o passing   x failing   - abandoned   ? pending"
_MARKS = {"passing": "o", "failing": "x", "abandoned": "-", "pending": "?"}


def lineage(journal: Journal, candidate: Candidate | None) -> Iterator[Candidate]:
    """The candidate, its parent, and so on."""
    while candidate:
        yield candidate
        candidate = journal.get(candidate.parent_id) if candidate.parent_id else None


def trimmed(journal: Journal, rows: int) -> list[Candidate]:
    """At most `rows` candidates: the best with their nearest ancestors, then the newest."""
    kept: dict[str, Candidate] = {}
    for leader in (*journal.ranked_candidates()[:rows], *list(journal.candidates.values())[::-1]):
        if len(kept) == rows:
            break
        for member in islice(lineage(journal, leader), min(rows // 2, rows - len(kept))):
            kept[member.candidate_id] = member
    return sorted(kept.values(), key=lambda candidate: candidate.position)


def tree(journal: Journal, shown: list[Candidate]) -> Iterator[str]:
    """Like a commit graph: the main child goes straight down, so that depth costs no width."""
    best = journal.best_candidate()
    winners = {member.candidate_id for member in lineage(journal, best)}
    size = dict.fromkeys((candidate.candidate_id for candidate in shown), 1)
    children: defaultdict[str | None, list[Candidate]] = defaultdict(list)
    for candidate in reversed(shown):
        parent_id = candidate.parent_id if candidate.parent_id in size else None
        children[parent_id].append(candidate)
        if parent_id:
            size[parent_id] += size[candidate.candidate_id]

    rows: list[tuple[str, Candidate]] = []
    stack = [
        (root, "├─", "│ ") if i else (root, "└─", "  ") for i, root in enumerate(children[None])
    ]
    while stack:
        candidate, branch, trunk = stack.pop()
        mark = "*" if candidate.candidate_id in winners else _MARKS[candidate.status]
        rows.append((branch + ("@" if candidate is best else mark), candidate))
        if brood := children[candidate.candidate_id]:
            main = max(brood, key=lambda c: (c.candidate_id in winners, size[c.candidate_id]))
            stack.append((main, trunk, trunk))
            stack.extend((c, trunk + "├─", trunk + "│ ") for c in brood if c is not main)

    width = max((len(graph) + len(candidate.candidate_id) for graph, candidate in rows), default=0)
    score = score_format(candidate.val_score for candidate in shown)
    for graph, candidate in rows:
        notes = ["pruned"] if candidate.pruned else []
        if candidate.parent_id and candidate.parent_id not in size:
            notes.append(f"from {candidate.parent_id}")
        if candidate.operator == "ensemble":
            notes.append(f"with {', '.join(candidate.inspiration_ids)}")
        name = f"{graph} {candidate.candidate_id}".ljust(width + 1)
        row = f"{name}  {candidate.operator:<8}  {outcome(candidate, score):<11} {', '.join(notes)}"
        yield row.rstrip()


def outcome(candidate: Candidate, score: Callable[[float | None], str] = number) -> str:
    """The score or, without one, the status."""
    return score(candidate.val_score) if candidate.is_scored else candidate.status
