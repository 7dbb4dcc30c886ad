"""The base of every settings model, and its errors in a user's words."""

from collections.abc import Mapping
from types import NoneType
from typing import Any, ClassVar, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.fields import FieldInfo

from hillclimb.errors import ConfigError, did_you_mean
from hillclimb.settings.document import Document, KeyPath, canonical, merged

Model = TypeVar("Model", bound=BaseModel)


class Settings(BaseModel):
    """Refuses unknown keys. A docstring under a field is its description in `plugins show`."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    # By setting: the others that it belongs to. When one of those changes, it is dropped.
    depends_on: ClassVar[Mapping[str, tuple[str, ...]]] = {}

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, data: Any) -> Any:
        """Forgives letter case and empty keys, but not `true` where a number belongs."""
        if not isinstance(data, Mapping):
            return {} if data is None else data
        fields = cls.model_fields
        names = {canonical(name): name for name in fields}
        clean: dict[str, Any] = {}
        for key, value in data.items():
            name = key if key in fields else names.get(canonical(key), str(key))
            if name in fields:
                if value is None and not _takes_none(fields[name]):
                    continue
                if isinstance(value, bool) and _is_numeric(fields[name].annotation):
                    value = str(value).lower()
            clean[name] = merged(clean.get(name), value)
        return clean


def _takes_none(field: FieldInfo) -> bool:
    """Otherwise a key with nothing after it keeps its default."""
    return field.is_required() or field.annotation is Any or NoneType in get_args(field.annotation)


def _is_numeric(annotation: Any) -> bool:
    parts = get_args(annotation)
    return annotation in (int, float) or (bool not in parts and any(map(_is_numeric, parts)))


class Configurable:
    """A plugin class with settings: declare a nested `Params`, and read `self.params`."""

    Params: ClassVar[type[Settings]] = Settings
    params: Any

    def __init__(self, params: Settings | None = None) -> None:
        self.params = params or vars(self).get("params") or self.Params()

    @classmethod
    def create(cls, params: Settings) -> Self:
        """An instance whose `params` are set before its `__init__` runs, with no arguments."""
        plugin = cls.__new__(cls)
        plugin.params = params
        cls.__init__(plugin)
        return plugin


def validate(
    model: type[Model],
    data: Any,
    source: Document,
    *,
    at: KeyPath = (),
    plugin_id: str | None = None,
) -> Model:
    """`data`, which stands at `at` in `source`, as a model; or an error for each wrong key."""
    try:
        return model.model_validate(data)
    except ValidationError as invalid:
        faults: dict[KeyPath, str] = {}
        for fault in invalid.errors():
            keys, names = _locate(model, fault["loc"])
            path = (*at, *keys)
            place = f"{origin}: " if (origin := source.origin(path)) else ""
            sentence = _explain(fault, path, names, plugin_id)
            faults.setdefault(path, place + sentence)
        see = f" See: hillclimb plugins show {plugin_id}" if plugin_id else ""
        raise ConfigError("\n".join(list(faults.values())[:10]) + see) from None


def _locate(model: type[BaseModel], loc: tuple[int | str, ...]) -> tuple[KeyPath, list[str]]:
    """The keys that lead to a fault, and the names that are valid beside the last of them."""
    if not loc:
        return (), []
    key, rest = str(loc[0]), loc[1:]
    annotation = model.model_fields[key].annotation if key in model.model_fields else None
    for inner in (annotation, *get_args(annotation)) if rest else ():
        if isinstance(inner, type(BaseModel)) and issubclass(inner, BaseModel):
            keys, names = _locate(inner, rest)
            return (key, *keys), names
    return (key,), list(model.model_fields)


def _explain(
    fault: Mapping[str, Any], path: KeyPath, names: list[str], plugin_id: str | None
) -> str:
    key = ".".join(path)
    message = fault["msg"].removeprefix("Value error, ").rstrip(".")
    match fault["type"]:
        case "extra_forbidden":
            owner = f" of {plugin_id}" if plugin_id else ""
            known = f" The settings here are: {', '.join(names) or 'none'}."
            hint = " A selector's settings go under climber.selector_params."
            hint = hint if {"climber", "selector_params"} & set(names) else ""
            return f"{key} is not a setting{owner}.{did_you_mean(path[-1], names) or known}{hint}"
        case "missing":
            return f"{key} is missing, and has no default. Add it."
        case "model_type" | "dict_type":
            message = "it should be a section of `key: value` settings"
        case "value_error" if isinstance(fault["input"], Mapping):
            return f"{key}: {message}." if key else f"{message}."
    message = message.replace("Input should", "it should")
    return f"{key} cannot be {repr(fault['input'])[:80]}: {message}."
