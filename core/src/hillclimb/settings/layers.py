"""How later settings change earlier ones: a run's stored ones, then a file, then flags."""

from collections.abc import Collection, Iterator, Mapping
from copy import deepcopy
from typing import Any

from hillclimb import registry
from hillclimb.errors import ConfigError
from hillclimb.settings.document import KeyPath, canonical
from hillclimb.settings.model import Configurable

Data = dict[str, Any]


def remaining(earlier: Mapping[str, Any], later: Data, schedule_keys: Collection[str]) -> Data:
    """The earlier settings that still hold beneath the later ones.

    A plugin's settings go with it; only the schedule's are handed on to the next selector.
    """
    kept = deepcopy(dict(earlier))
    for old, new in _agent_sections(kept, later):
        if _differs(old, new, "agent"):
            old["agent_params"] = {}
    drop_dependent_settings(kept, later, is_complete=True)
    _remove_nulls(kept, later)
    if _differs(kept, later, "executor"):
        kept["executor_params"] = {}
    climber, new_climber = _section(kept, "climber"), _section(later, "climber")
    if _differs(climber, new_climber, "operator_policy"):
        climber["operator_params"] = {}
    if _differs(climber, new_climber, "selector_policy"):
        params = _section(climber, "selector_params")
        climber["selector_params"] = {k: params[k] for k in params if canonical(k) in schedule_keys}
    return kept


def drop_dependent_settings(earlier: Data, later: Data, *, is_complete: bool = False) -> None:
    """Removes an agent's settings that belong to another which changes, as a model's price does.

    If the earlier settings are complete, as a run's are, leaving or taking a default is a change.
    """
    for old, new in _agent_sections(earlier, later):
        old_params, new_params = _section(old, "agent_params"), _section(new, "agent_params")
        changed = {canonical(key) for key in new_params if _differs(old_params, new_params, key)}
        if is_complete:
            changed |= {canonical(k) for k, v in new_params.items() if v != _value(old_params, k)}
        if not changed:
            continue
        try:
            name = str(_value(new, "agent") or _value(old, "agent"))
            depends_on = registry.load_class("agent", name, Configurable).Params.depends_on
        except ConfigError:  # reported, with its place, when the agent is made
            continue
        for key in list(old_params):
            if not changed.isdisjoint(depends_on.get(canonical(key), ())):
                del old_params[key]


def flattened(data: Mapping[str, Any], at: KeyPath = ()) -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        if isinstance(value, Mapping):
            yield from flattened(value, (*at, key))
        else:
            yield ".".join((*at, key)), value


def _agent_sections(earlier: Data, later: Data) -> Iterator[tuple[Data, Data]]:
    yield earlier, later
    old, new = _section(earlier, "agents"), _section(later, "agents")
    yield from ((_section(old, name), _section(new, name)) for name in new)


def _remove_nulls(earlier: Data, later: Data) -> None:
    for key in list(earlier):
        new = _value(later, key, missing=...)
        if new is None:
            del earlier[key]
        elif isinstance(new, dict) and isinstance(earlier[key], dict):
            _remove_nulls(earlier[key], new)


def _differs(old: Data, new: Data, key: str) -> bool:
    before, after = _value(old, key), _value(new, key)
    return None not in (before, after) and canonical(before) != canonical(after)


def _value(data: Data, key: str, missing: object = None) -> Any:
    return next((data[own] for own in data if canonical(own) == canonical(key)), missing)


def _section(data: Data, key: str) -> Data:
    section = _value(data, key)
    return section if isinstance(section, dict) else {}
