"""Settings models in a user's words, for `plugins show` and the tables in the docs."""

import ast
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum
from functools import cache
from inspect import cleandoc, get_annotations, getsource
from itertools import pairwise
from pathlib import PurePath
from textwrap import fill
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from hillclimb.settings.config import SelectorParams

_WORDS: dict[Any, str] = {
    bool: "true or false",
    int: "integer",
    float: "number",
    str: "text",
    PurePath: "path",
    Mapping: "section",
    BaseModel: "section",
    NoneType: "null",
}
_BOUNDS = {"gt": ">", "ge": ">=", "lt": "<", "le": "<="}


class Setting(NamedTuple):
    name: str  # dotted, inside a section
    type: str
    required: bool
    default: Any
    description: str

    @property
    def shown_default(self) -> str:
        return "required" if self.required else json.dumps(self.default, ensure_ascii=False)


def description(plugin: object) -> str:
    """The plugin's own docstring: that of a base class would describe something else."""
    return cleandoc(plugin.__doc__ or "")


def settings_of(plugin: object) -> list[Setting]:
    """The settings in a plugin's `Params`, the schedule's included."""
    model = getattr(plugin, "Params", None)
    return settings(model) if isinstance(model, type) and issubclass(model, BaseModel) else []


def own_settings(plugin: object) -> list[Setting]:
    """Without those of the schedule that it leaves as they are."""
    schedule = settings(SelectorParams)
    return [setting for setting in settings_of(plugin) if setting not in schedule]


def settings(model: type[BaseModel]) -> list[Setting]:
    return list(_settings(model, ""))


def as_text(rows: Iterable[Setting]) -> str:
    lines = []
    for row in rows:
        lines.append(f"  {row.name}: {row.shown_default}  ({row.type})")
        lines.append(fill(row.description, 100, initial_indent=" " * 6, subsequent_indent=" " * 6))
    return "\n".join(filter(None, lines))


def _settings(model: Any, prefix: str) -> Iterator[Setting]:
    for name, field in model.model_fields.items():
        key = prefix + (field.alias or name)
        if _is_a(field.annotation, BaseModel):
            yield from _settings(field.annotation, f"{key}.")
            continue
        derived = field.default_factory_takes_validated_data
        default = None if field.is_required() or derived else _default(field)
        meaning = " ".join((field.description or _docstring(model, name)).split())
        words = _in_words(field.annotation, field.metadata)
        yield Setting(key, words, field.is_required(), default, meaning)
        for part in get_args(field.annotation) if words == "section or null" else ():
            if _is_a(part, BaseModel) and not prefix:
                yield from _settings(part, f"{key}.")


def _docstring(model: type, name: str) -> str:
    """The text under a field. pydantic could read it, but would in every command, at import."""
    owner = next((c for c in model.__mro__ if name in get_annotations(c)), model)
    return _field_docstrings(owner).get(name, "")


@cache
def _field_docstrings(model: type) -> dict[str, str]:
    try:
        source = getsource(model)
        tree = ast.parse(f"if 1:\n{source}" if source[0].isspace() else source)
    except (OSError, TypeError):  # it was typed in, or made by a function
        return {}
    body = next(node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)).body
    found = {}
    for pair in pairwise(body):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found[name] = text
    return found


def _default(field: FieldInfo) -> Any:
    value = field.get_default(call_default_factory=True)
    # Through JSON text, which has no infinity.
    return json.loads(json.dumps(to_jsonable_python(value, fallback=str)), parse_constant=str)


def _in_words(annotation: Any, metadata: Sequence[Any] = ()) -> str:
    origin, parts = get_origin(annotation), get_args(annotation)
    kind = origin or annotation
    if origin is Annotated:
        return _in_words(parts[0], [*parts[1:], *metadata])
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(_in_words(part, metadata) for part in parts))
    if origin is Literal or (isinstance(kind, type) and issubclass(kind, Enum)):
        return "one of " + ", ".join(map(str, to_jsonable_python(list(parts or kind))))
    if kind in (list, tuple, set, frozenset, Sequence):
        return f"list of {_in_words(parts[0])}" if parts else "list"
    words = (text for base, text in _WORDS.items() if _is_a(kind, base))
    limits = " and ".join(_limits(metadata)) if kind in (int, float) else ""
    return f"{next(words, 'any value')} {limits}".strip()


def _is_a(kind: Any, base: type) -> bool:
    return isinstance(kind, type) and issubclass(kind, base)


def _limits(metadata: Sequence[Any]) -> Iterator[str]:
    for item in metadata:
        yield from _limits(getattr(item, "metadata", ()))
        for name, sign in _BOUNDS.items():
            if (bound := getattr(item, name, None)) is not None:
                yield f"{sign} {bound}"
