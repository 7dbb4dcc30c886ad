"""All that a plugin imports."""

from hillclimb.errors import ConfigError, HillclimbError, PluginError, did_you_mean
from hillclimb.history.candidate import Candidate
from hillclimb.history.events import Step, Usage
from hillclimb.history.journal import Journal
from hillclimb.hookspecs import hookimpl
from hillclimb.search import Search
from hillclimb.selection.budget import BudgetLeft
from hillclimb.selection.features import FeatureDimension
from hillclimb.selection.panels import Bars, Cell, Grid, Panel, Table
from hillclimb.selection.policy import Selection, SelectorPolicy
from hillclimb.selection.state import SearchState
from hillclimb.settings.config import Duration, SelectorParams, one_or_many
from hillclimb.settings.model import Settings

__all__ = [
    "Bars",
    "BudgetLeft",
    "Candidate",
    "Cell",
    "ConfigError",
    "Duration",
    "FeatureDimension",
    "Grid",
    "HillclimbError",
    "Journal",
    "Panel",
    "PluginError",
    "Search",
    "SearchState",
    "Selection",
    "SelectorParams",
    "SelectorPolicy",
    "Settings",
    "Step",
    "Table",
    "Usage",
    "did_you_mean",
    "hookimpl",
    "one_or_many",
]
