"""Candidates as JSON lines or as CSV."""

import csv
import json
from collections import Counter
from operator import attrgetter
from typing import Any, TextIO

from hillclimb.history.candidate import Candidate
from hillclimb.history.files import as_text
from hillclimb.history.run import Run
from hillclimb.views.text import printable

# The Candidate's own fields, then its usage, then its code.
FIELDS = (
    "candidate_id",
    "parent_id",
    "inspiration_ids",
    "operator",
    "status",
    "val_score",
    "promoted",
    "metrics",
    "instance_scores",
    "measurements",
    "climber_meta",
    "reason",
    "error",
    "feedback",
    "seconds",
    "agent",
    "summary",
    "pruned",
)
USAGE = ("cost_usd", "input_tokens", "output_tokens")
_KEYS = (*FIELDS, *USAGE, "code")
_fields_of, _usage_of = attrgetter(*FIELDS), attrgetter(*USAGE)
METRIC_COLUMNS = 200  # the commonest; all are in the column `metrics`


def record(candidate: Candidate, run: Run | None = None) -> dict[str, Any]:
    """One exported line. Given the run, that of a large project has only the changed files."""
    files = dict(run.result_files(candidate) if run else candidate.files)
    values = (*_fields_of(candidate), *_usage_of(candidate.usage), as_text(files))
    line = dict(zip(_KEYS, values, strict=True))
    if len(candidate.files) > 1:
        line["files"] = files
    return line


def write_jsonl(run: Run, output: TextIO) -> None:
    for candidate in run.candidates:
        output.write(json.dumps(record(candidate, run)) + "\n")


def write_csv(run: Run, output: TextIO) -> None:
    candidates = run.candidates
    counts = Counter(name for candidate in candidates for name in candidate.metrics)
    metrics = sorted(name for name, _ in counts.most_common(METRIC_COLUMNS))
    writer = csv.writer(output)
    writer.writerow([*_KEYS, *(_cell(f"metrics.{name}") for name in metrics)])
    for candidate in candidates:
        line = record(candidate, run)
        writer.writerow([*(_cell(line[c]) for c in _KEYS), *map(candidate.metrics.get, metrics)])


def _cell(value: object) -> object:
    if isinstance(value, dict | tuple):
        return json.dumps(value)
    if not isinstance(value, str):
        return value
    # The apostrophe is how a spreadsheet is told that a cell is text and not a formula.
    is_formula = value.startswith(("\t", "\r")) or value.lstrip().startswith(("=", "+", "-", "@"))
    return "'" * is_formula + printable(value)
