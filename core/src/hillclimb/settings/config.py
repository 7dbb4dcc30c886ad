"""A search's configuration: defaults, then what the run stored, then what the user gives now."""

import logging
import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any, TypeVar

import msgspec
from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, model_validator

from hillclimb import registry
from hillclimb.errors import ConfigError, PluginError
from hillclimb.history.events import BudgetTotals
from hillclimb.redaction import Redactor
from hillclimb.settings.document import Document, canonical, merged
from hillclimb.settings.layers import flattened, remaining
from hillclimb.settings.model import Configurable, Settings, validate

DEFAULT_ATTEMPTS = 100
_FLAGGED = "budgets_from_flags"  # a key of the stored settings, which is no setting itself

log = logging.getLogger("hillclimb")

Plugin = TypeVar("Plugin", bound=Configurable)

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"(\d+\.?\d*|\.\d+)\s*(d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?)\s*"


def _seconds(value: Any) -> Any:
    if isinstance(value, timedelta):
        return value.total_seconds()
    if not isinstance(value, str):
        return value
    text = value.strip().lower()
    if len(text) < 100 and re.fullmatch(f"(?:{_PART})+", text):
        return sum(float(amount) * _UNITS[unit[0]] for amount, unit in re.findall(_PART, text))
    try:
        return float(text)
    except ValueError:
        raise ValueError("write a time like 90s, 30m or 1h30m") from None


def one_or_many(value: Any) -> Any:
    """A `BeforeValidator` for lists: a lone text is a list of one."""
    return [value] if isinstance(value, str) else value


Duration = Annotated[float, Field(gt=0), BeforeValidator(_seconds)]
Id = Annotated[str, AfterValidator(str.strip)]


class Budget(Settings):
    attempts: Annotated[int, Field(gt=0, le=10**9)] | None = None
    """Attempts to make."""
    time: Duration | None = None
    """Time after which no attempt starts: seconds, or `30m`, `1h30m`."""
    cost_usd: Annotated[float, Field(gt=0)] | None = None
    """Dollars that the agent may spend."""

    def limit(self, default: BudgetTotals) -> BudgetTotals:
        """These totals or, only if none is given, the default."""
        given = BudgetTotals(self.attempts, self.time, self.cost_usd)
        return default if given == BudgetTotals() else given


class SelectorParams(Settings):
    """The schedule's settings. A selector adds its own in a nested `Params` subclass."""

    num_drafts: int = Field(3, ge=0)
    """Drafts to have before anything is built on."""
    debug: bool = True
    """Whether a failing candidate is repaired first."""
    max_debug_depth: int = Field(3, ge=0)
    """Failed fixes in a row after which a failure is left."""
    ensemble: bool = True
    """Whether the top candidates are combined near the end."""
    ensemble_reserve_fraction: float = Field(0.2, ge=0, le=1)
    """The last share of the budget, in which combining starts."""
    ensemble_top_k: int = Field(3, ge=1)
    """Distinct candidates in a combination; with fewer than two there is none."""
    ensemble_max_attempts: int = Field(2, ge=0)
    """Combinations to try."""


class Climber(Settings):
    selector_policy: Id = "best"
    """The selector's id."""
    operator_policy: Id = "greedy"
    """The id of the operator policy, which writes the prompts."""
    selector_params: dict[str, Any] = Field(default_factory=dict)
    """The schedule's settings, and the selector's own."""
    operator_params: dict[str, Any] = Field(default_factory=dict)
    """The operator policy's settings."""
    feature_params: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Settings of feature dimensions, by id."""


class AttemptLimits(Settings):
    agent_time: Duration = 3600
    """For one call of an agent that runs as a program."""
    verifier_time: Duration = 1800
    """For one verifier run. A problem's `time_limit_s` bounds the solution's own run."""
    memory_mb: int = Field(8192, gt=0)
    """Memory of a process and all its children."""
    output_mb: int = Field(1024, gt=0)
    """What one process may print."""
    file_mb: int = Field(2048, gt=0)
    """Any one file that a process writes; all of them may hold four times this."""
    solution_mb: int = Field(16, gt=0)
    """What one attempt may add to a solution's files."""


def _without_nulls(data: Any) -> Any:
    return {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data


class AgentEntry(Settings):
    agent: Id = ""
    """The agent's id."""
    agent_params: dict[str, Any] = Field(default_factory=dict)
    """Its settings."""
    weight: Annotated[float, Field(ge=0)] | None = None
    """Its fixed share of the attempts. Without weights, the search learns which agent pays."""


class Config(Settings):
    climber: Climber = Field(default_factory=Climber)
    feature_params: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """The same as `climber.feature_params`."""
    agent: Id = "mutate"
    """The id of the agent that writes candidates."""
    agent_params: dict[str, Any] = Field(default_factory=dict)
    """The agent's settings."""
    agents: Annotated[dict[str, AgentEntry], BeforeValidator(_without_nulls)] = Field(
        default_factory=dict
    )
    """Several agents by name, each with `agent` and `agent_params`, in place of those two."""
    budget: Budget = Field(default_factory=Budget)
    target: float | None = None
    """A score that ends the search once the best has reached it."""
    plateau: Annotated[int, Field(gt=0)] | None = None
    """Attempts in a row with no new best, after which the search ends."""
    parallel: int = Field(1, gt=0, le=4096)
    """Attempts in flight at once."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Fixes every random choice."""
    plugins: Annotated[list[Id], BeforeValidator(one_or_many)] = Field(default_factory=list)
    """Ids of wrappers and trackers, in the order that they are asked."""
    executor: Id = "local"
    """The id of the executor, which says where attempts run."""
    executor_params: dict[str, Any] = Field(default_factory=dict)
    """The executor's settings."""
    sandbox: bool = True
    """Whether candidates and agents are contained."""
    remeasure: bool = True
    """Whether scores are repeated to allow for noise. Turn it off for a costly, exact verifier."""
    python: str | None = None
    """The interpreter for solutions and verifiers, in place of the problem's or our own."""
    limits: AttemptLimits = Field(default_factory=AttemptLimits)
    problem: dict[str, Any] = Field(default_factory=dict)
    """Keys of `problem.yaml`, in place of the folder's own."""

    _source: Document = PrivateAttr(default_factory=Document)
    _flagged: list[str] = PrivateAttr(default_factory=list)  # the budgets that a flag has set

    @model_validator(mode="after")
    def _weights_fit_together(self) -> "Config":
        weights = [entry.weight for entry in self.agents.values()]
        if any(weight is not None for weight in weights) and (None in weights or not any(weights)):
            raise ValueError(
                "give every agent a weight, at least one of them above 0, or give none"
            )
        return self

    @classmethod
    def resolve(cls, given: Document, stored: Mapping[str, Any] | None = None) -> "Config":
        """What is given now, on top of what a run has stored."""
        stored, flags = dict(stored or {}), _canonical_keys(given.flags)
        now = validate(cls, given.data, given).model_dump(exclude_unset=True)
        flagged = set(_canonical_keys(flags.get("budget")))
        _keep_flagged_budget(now, stored, flagged)
        flagged |= {*stored.pop(_FLAGGED, stored.get("budget", ()))}
        if "agent" in flags and "agents" not in flags:
            now.pop("agents", None)
        elif now.get("agents") and "agents" not in flags:  # a file's list is the whole list
            stored.pop("agents", None)
        later = merged(_canonical_keys(given.data) | {"budget": {}}, now)
        if "agent" in now and not now.get("agents"):
            later["agents"] = None
        before = remaining(stored, later, SelectorParams.model_fields)
        source = Document(before) | Document(now, given.origins)
        config = validate(cls, source.data, source)
        config._source = source
        config._flagged = sorted(key for key in flagged if getattr(config.budget, key))
        if config.agents and {"agent", "agent_params"} & now.keys():
            raise ConfigError(
                f"{source.origin(('agents',)) or 'This run'} has `agents`, which is in place of "
                f"`agent` and `agent_params`. Give settings as agents.NAME.agent_params.KEY."
            )
        return config

    def agent_entries(self) -> dict[str, AgentEntry]:
        """The agents by name. A lone agent's name is its id."""
        used = {name: entry for name, entry in self.agents.items() if entry.weight != 0}
        return used or {self.agent: AgentEntry(agent=self.agent, agent_params=self.agent_params)}

    def stored(self) -> dict[str, Any]:
        """Defaults too, so that a later release's defaults do not change a resumed run."""
        open_to_executor = {"parallel"} - self.model_fields_set  # a cluster knows its own size
        text = self.model_dump_json(fallback=_plain, exclude=open_to_executor)
        return msgspec.json.decode(Redactor()(text), type=dict) | {_FLAGGED: self._flagged}

    def changes_from(self, before: "Config") -> list[str]:
        """A sentence for each setting that differs."""
        old, new = (dict(flattened(config.stored())) for config in (before, self))

        def shown(value: object) -> str:
            return "unset" if value is None else msgspec.json.encode(value).decode()[:100]

        return [
            f"{key} changes from {shown(old.get(key))} to {shown(new.get(key))}."
            for key in old | new
            if old.get(key) != new.get(key) and key != _FLAGGED
        ]

    def load(self, kind: str, plugin_id: str, base: type[Plugin], key: str) -> type[Plugin]:
        """The installed class that the setting `key` names."""
        try:
            return registry.load_class(kind, plugin_id, base)
        except ConfigError as error:
            origin = self._source.origin(tuple(key.split(".")))
            raise ConfigError(f"{origin or key}: {error}") from None

    def create_agent(self, name: str, base: type[Plugin]) -> Plugin:
        entry, at = self.agent_entries()[name], f"agents.{name}." if self.agents else ""
        kind = self.load("agent", entry.agent or name, base, f"{at}agent")
        return self.create(kind, entry.agent or name, entry.agent_params, f"{at}agent_params")

    def create(self, plugin: type[Plugin], plugin_id: str, data: Any, key: str) -> Plugin:
        """An instance with the settings `data`, which stand under `key`."""
        at = tuple(key.split("."))
        params = validate(plugin.Params, data, self._source, at=at, plugin_id=plugin_id)
        try:
            return plugin.create(params)
        except ConfigError:
            raise
        except Exception as error:
            raise PluginError.raised_by(plugin_id, error) from error


def _canonical_keys(data: object) -> dict[str, Any]:
    return {canonical(key): value for key, value in data.items()} if isinstance(data, dict) else {}


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _keep_flagged_budget(now: dict[str, Any], stored: Mapping[str, Any], flags: set[str]) -> None:
    """A file cannot raise a budget that a flag has set. Format 1 did not record which those are."""
    old, new = stored.get("budget", {}), now.get("budget") or {}
    for key in {*stored.get(_FLAGGED, old)} & new.keys() - flags:
        if old[key] is not None and (new[key] is None or new[key] > old[key]):
            log.warning("budget.%s stays %g. A file cannot raise it: give a flag.", key, old[key])
            del new[key]
