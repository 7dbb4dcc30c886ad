"""OpenEvolve's `llm` section, as agents."""

import logging
import re
from typing import Annotated, Any

from pydantic import Field

from hillclimb.sdk import Document, Settings, validate

# The agent for each provider. OpenEvolve takes any other name to mean an OpenAI-compatible server.
_AGENTS = {"claude_code": "claude-code", "codex_app_server": "codex", "copilot_cli": None}
# OpenEvolve sends these models neither `temperature` nor `top_p`.
_REASONING_MODELS = ("o1", "o3", "o4-", "gpt-5", "gpt-oss-120b", "gpt-oss-20b")

Weight = Annotated[float, Field(ge=0)]

log = logging.getLogger("hillclimb")


class _Request(Settings):
    """What a model takes from the section around it, unless it has its own."""

    model_config = Settings.model_config | {"extra": "ignore", "coerce_numbers_to_str": True}

    provider: str | None = None
    api_base: str | None = None
    api_key: Any = None  # never validated, as an error would print it
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    timeout: float | None = None
    reasoning_effort: str | None = None
    manual_mode: bool | None = None


class Model(_Request):
    name: str | None = None
    weight: Weight = 1.0

    @property
    def agent(self) -> str | None:
        """None if hillclimb has no agent that would call it."""
        return None if self.manual_mode else _AGENTS.get(self.provider or "", "openai")

    def agent_params(self) -> dict[str, Any]:
        if self.agent == "claude-code":
            return _given(model=self.name)
        if self.agent == "codex":
            return _given(model=self.name, effort=self.reasoning_effort)
        samples = not (self.name or "").lower().startswith(_REASONING_MODELS)
        extra = _given(
            top_p=self.top_p if samples else None, reasoning_effort=self.reasoning_effort
        )
        return _given(
            model=self.name,
            base_url=self.api_base or None,
            api_key_env=self.key_variable,
            temperature=self.temperature if samples else None,
            max_tokens=self.max_tokens,
            timeout=self.timeout,
            extra_body=extra or None,
        )

    @property
    def key_variable(self) -> str | None:
        variable = re.fullmatch(r"\$\{(\w+)\}", str(self.api_key))
        return variable[1] if variable else None


class Llm(_Request):
    temperature: float | None = 0.7
    models: list[Model] = Field(default_factory=list)
    name: str | None = None  # these two count only where no other model is named
    model: str | None = None
    primary_model: str | None = None
    primary_model_weight: Weight | None = None
    secondary_model: str | None = None
    secondary_model_weight: Weight | None = None

    @classmethod
    def of(cls, config: Document) -> "Llm":
        return validate(cls, config.data.get("llm"), config, at=("llm",))

    def ensemble(self, fallback: str | None = None) -> list[Model]:
        """The models that OpenEvolve would call, or else the one that `fallback` names."""
        models = [model for model in self.models if model.name]
        for name, weight, default in (
            (self.primary_model, self.primary_model_weight, 1.0),
            (self.secondary_model, self.secondary_model_weight, 0.2),
        ):
            if name:
                models.append(Model(name=name, weight=default if weight is None else weight))
        if (name := self.name or self.model or fallback) and not models:
            models.append(Model(name=name))
        return [self._completed(model) for model in models if model.weight]

    def _completed(self, model: Model) -> Model:
        shared = {key: getattr(self, key) for key in _Request.model_fields}
        return model.model_copy(update=shared | model.model_dump(exclude_none=True))


def agent_entries(models: list[Model], agent: str, given: dict[str, Any]) -> dict[str, Any]:
    """For the setting `agents`. `given` are the user's own `agent_params`, for `agent`."""
    entries: dict[str, Any] = {}
    for model in models:
        if model.agent is None:
            log.warning("%s is never called, because no agent here reaches it.", model.name)
            continue
        name = f"{model.name}-{len(entries) + 1}" if model.name in entries else str(model.name)
        params = Document(model.agent_params()) | Document(given if model.agent == agent else {})
        entries[name] = {"agent": model.agent, "agent_params": params.data, "weight": model.weight}
    if any(model.api_key and not model.key_variable for model in models if model.agent == "openai"):
        log.warning("A key is never read from a file. Export it, and write api_key: ${NAME}.")
    return entries


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
