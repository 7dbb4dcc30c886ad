"""The operator policy `greedy`: a prompt for each of the four operators."""

import os
from itertools import islice

from pydantic import Field

from hillclimb.attempt.brief import Brief
from hillclimb.attempt.listing import Listing, by_importance, differing, fenced, names
from hillclimb.attempt.operator import OperatorPolicy, Prompt, inspiration_name
from hillclimb.history.candidate import Candidate
from hillclimb.history.changes import short_diff
from hillclimb.problem.blocks import has_blocks
from hillclimb.problem.folder import Problem
from hillclimb.settings.model import Settings

# In characters. With these, a prompt does not grow with the history or the logs.
TASK_SIZE = 200_000  # the description, and the contract
CODE_SIZE = 30_000  # files that do not fit are named: they are in the folder
INSPIRATIONS_SIZE = 20_000  # all of them together
MOST_INSPIRATIONS = 8
FEEDBACK_SIZE = 4_000
CONTEXT_SIZE = 4_000
DIFF_SIZE = 600
PACKAGES_SIZE = 3_000

JOBS = {
    "draft": "Write a new solution. Choose an approach that can beat the best so far and that "
    "differs from any draft below, and get it to work.",
    "debug": "This solution fails. Find the cause in the verifier's output, and fix it with the "
    "smallest change that keeps its approach. Do not hide the error or fall back on a trivial "
    "answer.",
    "improve": "Improve this solution's score. Work out what limits it now, and make one "
    "purposeful change that has not been tried yet. Keep what works.",
    "ensemble": "Combine the top solutions into one that beats each of them: take the strongest "
    "part of each, or use each where it does best. The result must stand alone, so copy what "
    "you need and import none of the others.",
}
AFTER_A_STALL = (
    "The search has stalled: your last {} attempts set no new best, so another small change is "
    "unlikely to. Try a different idea: change the algorithm, the representation or the structure "
    "of this solution, in a way that none of the attempts below has. Keep it correct."
)

# By the hashes of two solutions, since prompt after prompt shows the same children.
_diffs: dict[tuple[str, str], str] = {}


class Greedy(OperatorPolicy):
    """Repair a failing parent, improve a scored one, and say what the search has tried."""

    class Params(Settings):
        digest: bool = True
        """Whether a prompt says what gained, what did not and what failed in the whole search."""
        stall: int = Field(5, gt=0)
        """An agent's attempts with no new best, after which it is asked for a different idea."""

    def prompt(self, problem: Problem, brief: Brief) -> Prompt:
        job = JOBS[brief.operator]
        if brief.operator == "draft":
            job = problem.spec.draft or job
        elif brief.operator == "improve" and brief.fruitless >= self.params.stall:
            job = AFTER_A_STALL.format(brief.fruitless)
        sections = {
            f"Your job: {brief.operator}": job,
            "Where to start": _start(problem, brief),
            "Already tried from there": _tried(brief),
            "The search so far": brief.digest if self.params.digest else "",
            "Inspirations": _inspirations(problem, brief),
            "From the selector": _clip(brief.prompt_context, CONTEXT_SIZE),
        }
        return Prompt(_joined(_task(problem, brief)), _joined(sections))


def _task(problem: Problem, brief: Brief) -> dict[str, str]:
    """The same in every prompt of a search, so that a provider can cache it."""
    spec = problem.spec
    kind = "folder" if problem.solution_is_folder else "file"
    rules = [
        f"A verifier scores it by {spec.metric}: {'higher' if spec.higher_is_better else 'lower'} "
        "is better. Earn the score by solving the task, not by exploiting the verifier.",
    ]
    if not problem.project:
        rules = [
            f"The solution is the {kind} `{problem.solution}`. No other file of yours is kept.",
            *rules,
            "It runs beside two read-only folders: `problem`, and `data` with the inputs.",
        ]
    if spec.time_limit_s:
        rules.append(
            f"It must finish within {spec.time_limit_s:g} seconds on the clock, on as many cores "
            f"as $HILLCLIMB_CPUS says: {os.environ.get('HILLCLIMB_CPUS', '1')}. It may compute "
            "what it likes in that time. A fixed amount of work is better than stopping by the "
            "clock, which makes the score noisy."
        )
    if not spec.allow_internet_during_solution:
        rules.append("It has no network, and can use only the packages that are installed.")
    if spec.holdout:
        rules.append("The final solution is scored on other inputs too, so it must generalise.")
    if has_blocks(problem.baseline_files):
        rules.append(
            "Change only the lines between EVOLVE-BLOCK-START and EVOLVE-BLOCK-END. Keep those "
            "markers and all other lines exactly as they are."
        )
    references = [f"{label}: {score:.10g}" for label, score in spec.chart_baselines.items()]
    if problem.baseline_score is not None:
        references.insert(0, f"baseline: {problem.baseline_score:.10g}")
    if references:
        rules.append(_clip(f"Scores for reference: {'; '.join(references)}.", 1000))
    return {
        "Task": _clip(problem.description, TASK_SIZE) or f"Improve the {spec.metric}.",
        "What the solution must provide": _clip(problem.contract, TASK_SIZE),
        "Rules": "\n".join(f"- {rule}" for rule in rules),
        "Installed packages": names(brief.packages, PACKAGES_SIZE),
    }


def _start(problem: Problem, brief: Brief) -> str:
    start = brief.parent or brief.baseline
    if start is None:
        return f"There is no code yet. Write `{problem.solution}` from nothing."
    role = "the parent" if brief.parent else "the baseline"
    place = "Your folder" if problem.project else f"`{problem.solution}`"
    parts = [f"{place} holds {role}, {start.candidate_id}, which {_result(start)}"]
    if start.summary:
        parts[0] += f"\nIts last change: {start.summary}"
    if start.run_seconds is not None and brief.allowed_seconds:
        parts[0] += f"\nIt used {start.run_seconds:.2f} of its {brief.allowed_seconds:g} seconds."
    if brief.best and brief.best.candidate_id != start.candidate_id:
        parts[0] += f"\nThe best score so far is {brief.best.val_score:.10g}."
    listing = Listing(CODE_SIZE)
    mentions = f"{start.feedback} {start.error} {problem.description} {problem.contract}"
    for path in by_importance(start.files, mentions):
        text = start.files[path]
        if not listing.add(f"`{path}`:", path, text) and problem.project:
            listing.add_parts(path, text, mentions)
    parts += _listed(listing, 1500)
    if start.instance_scores:
        worst = sorted(start.instance_scores.items(), key=lambda item: item[1])
        worst = worst if brief.higher_is_better else worst[::-1]
        figures = _figures(dict(worst[: min(8, (len(worst) + 1) // 2)]))
        parts.append(f"The test instances on which it is weakest, with its scores: {figures}.")
    if start.feedback:
        parts += ["The verifier's feedback:", fenced(_clip(start.feedback, FEEDBACK_SIZE))]
    return "\n\n".join(parts)


def _tried(brief: Brief) -> str:
    entries = [
        f"{child.candidate_id} {_result(child)}{_change(brief.parent or brief.baseline, child)}"
        for child in brief.tried
    ]
    link = brief.parent
    for ancestor in brief.ancestors[:3]:
        if link and link.operator == "debug":
            entries.append(f"Before an earlier fix, {ancestor.candidate_id} {_result(ancestor)}")
        link = ancestor if link and link.operator == "debug" else None
    return "\n\n".join(entries)


def _inspirations(problem: Problem, brief: Brief) -> str:
    parts = []
    room = INSPIRATIONS_SIZE
    for number, other in enumerate(brief.inspirations[:MOST_INSPIRATIONS], 1):
        name, listing = inspiration_name(problem, number), Listing(room)
        for path, text in differing(other.files, brief.files).items():
            listing.add(f"`{path}` of {other.candidate_id}:", path, text)
        room = listing.room
        parts.append(f"`{name}` holds {other.candidate_id}, which {_result(other)}")
        parts += _listed(listing, 200)
    return "\n\n".join(parts)


def _listed(listing: Listing, names_size: int) -> list[str]:
    rest = [f"In the folder, but not shown here: {names(listing.left_out, names_size)}."]
    return listing.entries + (rest if listing.left_out else [])


def _result(candidate: Candidate) -> str:
    if candidate.val_score is None:
        verb = "failed" if candidate.status == "failing" else "was abandoned"
        return f"{verb}: {_clip(candidate.error or '', 600)}"
    metrics = f" ({_figures(dict(islice(candidate.metrics.items(), 12)))})"
    is_slow = candidate.run_seconds and candidate.run_seconds >= 1
    seconds = f" in {candidate.run_seconds:.1f} s" if is_slow else ""
    noise = ""
    if len(set(runs := candidate.measurements)) > 1:
        noise = f", the mean of {len(runs)} noisy runs from {min(runs):.4g} to {max(runs):.4g}"
    return (
        f"scored {candidate.val_score:.10g}{metrics if candidate.metrics else ''}{seconds}{noise}."
    )


def _change(start: Candidate | None, child: Candidate) -> str:
    if child.status == "abandoned":
        return ""
    if (diff := _diffs.get(key := (start.code_hash if start else "", child.code_hash))) is None:
        if len(_diffs) > 1000:
            _diffs.clear()
        diff = _diffs[key] = short_diff(start.files if start else {}, child.files, DIFF_SIZE)
    idea = f"\nIts idea: {child.summary}" if child.summary else ""
    return f"{idea}\n{fenced(diff, 'diff')}" if diff else idea


def _figures(values: dict[str, float]) -> str:
    return _clip(", ".join(f"{name} {value:.6g}" for name, value in values.items()), 500)


def _clip(text: str, size: int) -> str:
    if len(text) <= size:
        return text
    half = size // 2
    return f"{text[:half]}\n[... {len(text) - 2 * half:,} characters left out ...]\n{text[-half:]}"


def _joined(sections: dict[str, str]) -> str:
    return "\n\n".join(f"# {title}\n\n{body}" for title, body in sections.items() if body)
