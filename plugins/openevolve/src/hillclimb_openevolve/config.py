"""OpenEvolve's config.yaml, as our settings."""

import logging
import shutil
import sys
from collections.abc import Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from pydantic import NonNegativeInt

from hillclimb.sdk import (
    Budget,
    Config,
    ConfigError,
    Document,
    Duration,
    ProblemSpec,
    SelectorPolicy,
    Settings,
    canonical,
    did_you_mean,
    installed_ids,
    validate,
)
from hillclimb_openevolve.models import Llm, Model, agent_entries
from hillclimb_openevolve.task import task_of

# A file with one of these at its top is OpenEvolve's.
THEIR_KEYS = {
    *("llm", "prompt", "database", "evaluator", "evolution_trace", "max_iterations", "random_seed"),
    *("language", "file_suffix", "checkpoint_interval", "checkpoint_on_improvement", "log_level"),
    *("log_dir", "logger_prefix", "diff_based_evolution", "full_rewrite_probability"),
    *("max_code_length", "enforce_evolve_blocks", "diff_pattern", "max_tasks_per_child"),
    *("early_stopping_patience", "convergence_threshold", "early_stopping_metric"),
}
_PARAMS = "problem.verifier_params"
_STAGES = 3
_START_SECONDS = 60  # for the evaluator's imports

log = logging.getLogger("hillclimb")


class _Evaluator(Settings):
    """The keys of their `evaluator` section that the adapter reads. It has the defaults."""

    timeout: Duration | None = None
    max_retries: NonNegativeInt | None = None
    cascade_evaluation: bool | None = None
    cascade_thresholds: list[float] | None = None
    evaluator_args: dict[str, Any] | None = None


def settings_of(
    file: Document, path: Path, flags: Document, stored: Mapping[str, Any]
) -> Document | None:
    """A --config file and the flags in our terms; None for a file that is not OpenEvolve's."""
    if THEIR_KEYS.isdisjoint(map(canonical, file.data)):
        return None
    ours = {key: value for key, value in file.data.items() if _is_ours(key, value)}
    theirs = with_their_flags(_without(file, ours), flags)
    origins = {key: place for key, place in file.origins.items() if key}
    given = Document(ours, origins) | _without(flags, THEIR_KEYS)

    translation = _Translation(theirs, given, stored)
    translation.search()
    translation.task(path)
    translation.evaluator()
    translation.database()
    translation.models()
    if unused := list(_leaves(translation.left)):
        log.warning("Unused settings in OpenEvolve's %s: %s.", path.name, ", ".join(unused))
    return translation.settings | translation.given


def with_their_flags(file: Document, flags: Document) -> Document:
    """As after `--set llm.primary_model=NAME`. A flag replaces a key's whole value."""
    data = dict(file.data)
    for key in THEIR_KEYS.intersection(flags.data):
        old, new = data.get(key), flags.data[key]
        data[key] = old | new if isinstance(old, dict) and isinstance(new, dict) else new
    return Document(data, file.origins | flags.origins)


def _is_ours(key: Any, value: Any) -> bool:
    """OpenEvolve ignores unknown keys, so people add their own, and some have our names."""
    name = canonical(key)
    if name == "budget" and isinstance(value, dict):  # a misspelt limit must not go unnoticed
        return any(did_you_mean(str(inner), Budget.model_fields) for inner in value)
    if name not in Config.model_fields:
        return False
    if name == "climber" or name.endswith("_params"):  # nobody else's, so a fault is an error
        return True
    try:
        config = validate(Config, {name: value}, Document())
        keys = {key: value for key, value in config.problem.items() if key != "evaluator"}
        validate(ProblemSpec, {"metric": "", "higher_is_better": True} | keys, Document())
    except ConfigError:
        return False
    if name in ("agent", "executor"):
        return getattr(config, name) in installed_ids(name)
    if name == "python":
        return bool(shutil.which(Path(config.python or "").expanduser()))
    files = (config.problem.get(key, "") for key in ("evaluator", "description", "contract"))
    return all(isinstance(file, str) and " " not in file for file in files)


class _Translation:
    """Moves keys from what is `left` of their file to our `settings`. What is `given` wins."""

    def __init__(self, file: Document, given: Document, stored: Mapping[str, Any]) -> None:
        self.settings = Document()
        self.given = given
        self.left = deepcopy(file.data)
        self._file = file
        self._stored = stored
        self._chosen = Config.resolve(given)

    def search(self) -> None:
        if self.left.get("max_iterations") == 0:  # it scores the initial program, and stops
            self.left["max_iterations"] = 1
            self._set("target", -sys.float_info.max, "max_iterations")
        self._move("max_iterations", "budget.attempts")
        self._move("random_seed", "seed")
        self._move("evaluator.parallel_evaluations", "parallel")
        patience = self.left.get("early_stopping_patience")
        metric = self.left.get("early_stopping_metric", "combined_score")
        if patience is None or metric != "combined_score":
            return
        self.left.pop("early_stopping_metric", None)
        if isinstance(patience, int) and patience <= 0:
            del self.left["early_stopping_patience"]
            self._move("convergence_threshold", "target")
        else:
            self._move("early_stopping_patience", "plateau")

    def task(self, path: Path) -> None:
        prompt = self._section("prompt")
        task = task_of(self._file.data, path)
        if task or not self._stored:  # even an empty one, in place of the folder's config.yaml's
            self._set("problem.task", task, "prompt.system_message")
        for key in ("system_message", "island_system_messages", "template_dir"):
            prompt.pop(key, None)
        self._move("prompt.include_artifacts", f"{_PARAMS}.include_artifacts")

    def evaluator(self) -> None:
        section = self._section("evaluator")
        given = {key: section.pop(key) for key in _Evaluator.model_fields if key in section}
        checked = validate(_Evaluator, given, self._file, at=("evaluator",))
        for key, value in checked:
            self._set(f"{_PARAMS}.{key}", value, f"evaluator.{key}")
        if checked.timeout:  # which each stage, and each retry, has in full
            calls = _STAGES + (checked.max_retries or 1)
            seconds = calls * checked.timeout + _START_SECONDS
            self._set("limits.verifier_time", seconds, "evaluator.timeout")
        if section.get("use_llm_feedback"):
            log.warning(
                "No model judges candidates here, so the score is the evaluator's alone. With "
                "evaluator.use_llm_feedback, OpenEvolve's is 70% that and 30% a model's opinion."
            )
        suffix = self.left.pop("file_suffix", None)
        dimensions = self._section("database").get("feature_dimensions")
        if not self._stored:  # a run is scored to its end as it began
            self._set(f"{_PARAMS}.feature_dimensions", dimensions, "database")
            self._set(f"{_PARAMS}.file_suffix", None if suffix == ".py" else suffix, "file_suffix")

    def database(self) -> None:
        database, climber = self._section("database"), self._chosen.climber
        if "selector_policy" in climber.model_fields_set:
            selector = climber.selector_policy
        elif self._stored.get("problem", {}).keys() & {"task", "verifier_params"}:
            selector = self._stored["climber"]["selector_policy"]  # chosen beside such a file
        else:
            selector = "map-elites"
        is_wanted = "database" in self.left and selector == "map-elites"
        if not (is_wanted and selector in installed_ids("selector")):
            return
        params = self._chosen.load("selector", selector, SelectorPolicy, "database").Params
        self._set("climber.selector_policy", selector, "database")
        for key in [key for key in database if key in params.model_fields]:
            if not _is_out_of_range(params, key, database[key]):
                self._move(f"database.{key}", f"climber.selector_params.{key}")

    def models(self) -> None:
        """The ensemble, but only once the user has named an agent that calls one of its models."""
        section, chosen = self._section("llm"), self._chosen
        if chosen.agents:
            return
        before = self._stored.get("agents") or {}
        named = [chosen.agent]
        if self._stored and "agent" not in chosen.model_fields_set:
            named = [entry["agent"] for entry in before.values()] or [self._stored["agent"]]
        try:
            models = Llm.of(self._file).ensemble(chosen.agent_params.get("model"))
        except ConfigError:
            if {"openai", "claude-code", "codex"}.isdisjoint(named):
                return
            raise
        callable_now = [model for model in models if model.agent in named]
        if not callable_now:
            _say_how_to_call(models, named[0])
            return
        agent = str(callable_now[0].agent)
        if name := chosen.agent_params.get("model"):
            like = next((model for model in callable_now if model.name == name), callable_now[0])
            models = [like.model_copy(update={"name": str(name)})]
        self._set_agents(agent_entries(models, agent, chosen.agent_params), before)
        for key in Llm.model_fields:
            section.pop(key, None)

    def _set_agents(self, entries: dict[str, Any], before: Mapping[str, Any]) -> None:
        if len(entries) == 1 and not before:
            (entry,) = entries.values()
            self._set("agent_params", entry["agent_params"], "llm")
            return
        alone = self._stored.get("agent_params", {})
        server = {key: alone[key] for key in ("base_url", "api_key_env") if key in alone}
        for entry in entries.values():  # a run that had one model stays with its server
            if entry["agent"] == "openai" and "base_url" not in entry["agent_params"]:
                entry["agent_params"] = server | entry["agent_params"]
        self._set(
            "agents", {name: {**before[name], "weight": 0} for name in before} | entries, "llm"
        )
        self.given = _without(self.given, {"agent", "agent_params", "agents"})  # now in `entries`

    def _move(self, their_key: str, our_key: str) -> None:
        section, _, key = their_key.rpartition(".")
        self._set(our_key, self._section(section).pop(key, None), their_key)

    def _section(self, name: str) -> dict[str, Any]:
        section = self.left.get(name) if name else self.left
        if not isinstance(section, dict | None):
            place = self._file.origin((name,))
            raise ConfigError(f"{place}: {name} should be a section of `key: value` settings.")
        return section or {}

    def _set(self, our_key: str, value: Any, their_key: str) -> None:
        if value is not None:
            origin = self._file.origin(tuple(their_key.split(".")))
            self.settings |= Document.of(our_key, value, origin)


def _is_out_of_range(params: type[Settings], key: str, value: Any) -> bool:
    """OpenEvolve checks only a value's type, so such a value is left out and not refused."""
    if not (isinstance(value, int | float) or value == []):
        return False
    try:
        validate(params, {key: value}, Document())
    except ConfigError:
        return True
    return False


def _say_how_to_call(models: list[Model], agent: str) -> None:
    names = ", ".join(dict.fromkeys(str(model.name) for model in models))
    if caller := next((model.agent for model in models if model.agent), None):
        log.warning("The agent is %s. To call %s, give --agent %s.", agent, names, caller)
    elif models:
        log.warning(
            "No agent here calls %s as this file does. Use --agent command to run another "
            "program, or --agent external to answer prompts yourself.",
            names,
        )


def _without(document: Document, keys: Any) -> Document:
    data, flags = (
        {key: value for key, value in part.items() if key not in keys}
        for part in (document.data, document.flags)
    )
    return Document(data, document.origins, flags)


def _leaves(section: dict[str, Any]) -> Iterator[str]:
    """Names alone, as a value may be a secret."""
    for key, value in section.items():
        if isinstance(value, dict):
            yield from (f"{key}.{inner}" for inner in value)
        elif value is not None:
            yield str(key)
