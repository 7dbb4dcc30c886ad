"""OpenEvolve's config.yaml, as our settings."""

import logging
import re
from collections.abc import Collection, Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

from hillclimb import registry
from hillclimb.errors import ConfigError
from hillclimb.settings.config import Config, Duration
from hillclimb.settings.document import Document, canonical
from hillclimb.settings.model import Configurable, Settings, validate

# A file with one of these at its top is OpenEvolve's.
_SIGNS = {
    *("max_iterations", "llm", "prompt", "database", "evaluator", "random_seed", "language"),
    *("checkpoint_interval", "diff_based_evolution", "max_code_length", "log_level"),
}
_SETTINGS = {
    "max_iterations": "budget.attempts",
    "random_seed": "seed",
    "evaluator.parallel_evaluations": "parallel",
    "prompt.include_artifacts": "problem.verifier_params.include_artifacts",
}
_AGENT_PARAMS = {
    "api_base": "base_url",
    "temperature": "temperature",
    "top_p": "extra_body.top_p",
    "max_tokens": "max_tokens",
    "reasoning_effort": "extra_body.reasoning_effort",
    "timeout": "timeout",
}
_STAGES = 3
_START_SECONDS = 60  # for the evaluator's imports

log = logging.getLogger("hillclimb")


class _Evaluator(Settings):
    """The keys of their `evaluator` section that the adapter reads. It has the defaults."""

    timeout: Duration | None = None
    cascade_evaluation: bool | None = None
    cascade_thresholds: list[float] | None = None
    evaluator_args: dict[str, Any] | None = None


def settings_of(file: Document, path: Path, later: Document) -> Document | None:
    """A --config file in our terms; None for one that is not theirs. `later` has the flags."""
    if _SIGNS.isdisjoint(map(canonical, file.data)):
        return None
    ours = {key: value for key, value in file.data.items() if canonical(key) in Config.model_fields}
    chosen = Config.resolve(Document(ours, file.origins) | later)
    theirs = _Translation(file, ours)
    for their_key, our_key in _SETTINGS.items():
        theirs.move(their_key, our_key)
    theirs.evaluator()
    if task := system_message(file.data, path.parent):
        theirs.move("prompt.system_message", "problem.task", task)
    climber = chosen.climber
    if "selector_policy" not in climber.model_fields_set or climber.selector_policy == "map-elites":
        theirs.database()
    theirs.model(chosen.agent)
    if unused := list(_leaves(theirs.left)):
        log.warning("Unused settings in OpenEvolve's %s: %s.", path.name, ", ".join(unused))
    return theirs.settings | Document(ours, {k: v for k, v in file.origins.items() if k})


def system_message(config: dict[str, Any], folder: Path) -> str:
    """The text, or that of the template which it names."""
    prompt = config.get("prompt")
    message = prompt.get("system_message") if isinstance(prompt, dict) else None
    if not isinstance(prompt, dict) or not isinstance(message, str):
        return ""
    if not re.fullmatch(r"[a-z_]{1,100}_[a-z]+", message):
        return message.strip()
    templates = Path(str(prompt.get("template_dir") or "."))
    files = (base / f"{message}.txt" for base in (folder / templates.name, templates))
    return next((f.read_text("utf-8-sig", "replace").strip() for f in files if f.is_file()), "")


class _Translation:
    """Moves keys from what is `left` of their file to our `settings`."""

    def __init__(self, file: Document, ours: Collection[str]) -> None:
        self.settings = Document()
        self.left = deepcopy({key: value for key, value in file.data.items() if key not in ours})
        self._file = file

    def move(self, their_key: str, our_key: str, instead: Any = None) -> Any:
        section, _, key = their_key.rpartition(".")
        value = self._section(section).pop(key, None)
        self._set(our_key, instead or value, their_key)
        return value

    def evaluator(self) -> None:
        section = self._section("evaluator")
        given = {key: section.pop(key) for key in _Evaluator.model_fields if key in section}
        checked = validate(_Evaluator, given, self._file, at=("evaluator",))
        for key, value in checked:
            self._set(f"problem.verifier_params.{key}", value, f"evaluator.{key}")
        if checked.timeout:  # which each stage has in full
            seconds = _STAGES * checked.timeout + _START_SECONDS
            self._set("limits.verifier_time", seconds, "evaluator.timeout")

    def database(self) -> None:
        database = self._section("database")
        dimensions = database.get("feature_dimensions")
        self._set("problem.verifier_params.feature_dimensions", dimensions, "database")
        if "database" in self.left and (known := _map_elites_settings()):
            self._set("climber.selector_policy", "map-elites", "database")
            for key in [key for key in database if key in known]:
                self.move(f"database.{key}", f"climber.selector_params.{key}")

    def model(self, agent: str) -> None:
        """The first model, but only for an agent that the user has named and that can call it."""
        llm = self._section("llm")
        models = llm.get("models") if isinstance(llm.get("models"), list) else None
        first = models[0] if models and isinstance(models[0], dict) else {}

        def take(key: str) -> Any:
            shared, own = llm.pop(key, None), first.pop(key, None)
            return shared if own is None else own

        name = first.get("name") or llm.get("primary_model") or llm.get("name")
        provider = first.get("provider") or llm.get("provider")
        caller = "claude-code" if provider == "claude_code" else "openai"
        if not name:
            return
        if agent != caller:
            log.warning(
                "The agent is %s. To call the model %s, give --agent %s.", agent, name, caller
            )
            return
        for key in ("name", "primary_model", "provider"):
            take(key)
        self._set("agent_params.model", str(name), "llm")
        if agent != "openai":
            return
        for their_key, our_key in _AGENT_PARAMS.items():
            self._set(f"agent_params.{our_key}", take(their_key), f"llm.{their_key}")
        if secret := take("api_key"):
            if variable := re.fullmatch(r"\$\{(\w+)\}", str(secret)):
                self._set("agent_params.api_key_env", variable[1], "llm.api_key")
            else:
                log.warning(
                    "A key is never read from a file. Export it, and write api_key: ${NAME}."
                )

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


def _map_elites_settings() -> Collection[str]:
    try:
        return registry.load_class("selector", "map-elites", Configurable).Params.model_fields
    except ConfigError:  # it is not installed
        return ()


def _leaves(section: dict[str, Any]) -> Iterator[str]:
    """Names alone, as a value may be a secret."""
    for key, value in section.items():
        if isinstance(value, dict):
            yield from (f"{key}.{inner}" for inner in value)
        elif value is not None:
            yield str(key)
