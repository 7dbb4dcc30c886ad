"""All that a plugin imports."""

from hillclimb.attempt.agent import Agent, Attempt
from hillclimb.attempt.brief import Brief
from hillclimb.attempt.executor import Executor
from hillclimb.attempt.jobs import Job, Workshop, WriteJob
from hillclimb.attempt.operator import OperatorPolicy, Prompt
from hillclimb.containment import Finished, allowed_environment
from hillclimb.errors import (
    AgentUnavailable,
    AttemptFailed,
    Cancelled,
    ConfigError,
    HillclimbError,
    PluginError,
    WorkerLost,
    did_you_mean,
)
from hillclimb.history.candidate import Candidate
from hillclimb.history.events import Step, Usage
from hillclimb.history.files import Files, write_files
from hillclimb.history.journal import Journal
from hillclimb.hookspecs import hookimpl
from hillclimb.problem.blocks import edit_outside_blocks, editable_spans
from hillclimb.problem.folder import Problem, load_problem
from hillclimb.problem.result import Measurement
from hillclimb.search import Search
from hillclimb.selection.budget import BudgetLeft
from hillclimb.selection.features import FeatureDimension
from hillclimb.selection.panels import Bars, Cell, Grid, Panel, Table
from hillclimb.selection.policy import Selection, SelectorPolicy
from hillclimb.selection.state import SearchState
from hillclimb.settings.config import Budget, Config, Duration, SelectorParams, one_or_many
from hillclimb.settings.model import Settings

# fmt: off
__all__ = [  # noqa: RUF022 (grouped by the kind of plugin)
    # Any plugin
    "Settings", "Duration", "one_or_many", "hookimpl", "Candidate", "Files",
    "HillclimbError", "ConfigError", "PluginError", "did_you_mean",
    # Selectors and features
    "SelectorPolicy", "SelectorParams", "Selection", "FeatureDimension",
    "SearchState", "Journal", "BudgetLeft", "Step", "Search",
    "Panel", "Grid", "Cell", "Bars", "Table",
    # Agents and operator policies
    "Agent", "Attempt", "OperatorPolicy", "Prompt", "Brief", "Problem", "Budget", "Usage",
    "Finished", "Measurement", "AgentUnavailable", "AttemptFailed", "Cancelled",
    "allowed_environment", "editable_spans", "edit_outside_blocks", "write_files",
    # Executors
    "Executor", "Workshop", "Job", "WriteJob", "WorkerLost", "Config", "load_problem",
]
# fmt: on
