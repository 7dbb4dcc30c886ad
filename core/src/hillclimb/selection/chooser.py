"""One search's plugins, and the one place where a decision is made."""

import inspect
import reprlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import msgspec
import pluggy

from hillclimb import hookspecs, registry
from hillclimb.errors import ConfigError, HillclimbError, PluginError
from hillclimb.history.candidate import Candidate
from hillclimb.history.events import Step
from hillclimb.history.files import wellformed
from hillclimb.history.store import Store
from hillclimb.selection import schedule
from hillclimb.selection.features import Features
from hillclimb.selection.panels import Panel
from hillclimb.selection.policy import Selection, SelectorPolicy
from hillclimb.selection.state import SearchState
from hillclimb.settings.config import Config

CLASS_PREFIX = "class "  # marks a selector that was given as a class, not by its id

T = TypeVar("T")


class Chooser:
    """Making one checks the settings of the selector, its features and the named plugins."""

    def __init__(self, config: Config, selector: type[SelectorPolicy] | None = None) -> None:
        self.config = config
        self._id = config.climber.selector_policy
        if selector is None and self._id.startswith(CLASS_PREFIX):
            raise ConfigError(
                f"This run's selector is the {self._id}, which has no id. Give it again, as in "
                f"Search.open(run_dir, selector={self._id.split()[1]}), or name another."
            )
        kind = selector or config.load(
            "selector", self._id, SelectorPolicy, "climber.selector_policy"
        )
        if not issubclass(kind.Params, SelectorPolicy.Params):
            raise ConfigError(
                f"The Params of {self._id} must be a subclass of hillclimb.sdk.SelectorParams."
            )
        params = config.climber.selector_params
        self._selector = config.create(kind, self._id, params, "climber.selector_params")
        self._params = self._selector.params
        self._manager = pluggy.PluginManager("hillclimb")
        self._manager.add_hookspecs(hookspecs)
        self._register(self._id, self._selector)
        for plugin_id in reversed(dict.fromkeys(config.plugins)):  # pluggy asks the last first
            plugin = registry.load("plugin", plugin_id)
            self._register(plugin_id, _instance(plugin_id, plugin))
        named = getattr(self._params, "feature_dimensions", ())
        self._features = Features(config, self._manager, named)
        self._hook = self._manager.hook

    def decide(self, store: Store, candidate_id: str) -> Step:
        state = self._state(store)
        self._features.check_names(state)
        self._call(self._hook.hillclimb_sync, state=state)
        state = self._state(store, deciding=True)
        duty = schedule.due(store.run, state.budget, self._params)
        if duty is None:
            busy = frozenset(step.parent_id for step in state.inflight if step.parent_id)
            selection = self._call(self._hook.hillclimb_select, state=state, busy=busy)
            if selection is not None:
                return self._improvement(candidate_id, selection, state)
            duty = schedule.Duty("draft", f"{self._id} chose to draft afresh.")
        note = self._call(self._selector.creation_meta, state) if duty.operator == "draft" else {}
        return Step(candidate_id, *duty, meta=_storable(note, self._id))

    def announce(self, store: Store, candidate: Candidate) -> None:
        hook = self._hook.hillclimb_candidate_finished
        self._call(hook, candidate=candidate, state=self._state(store))

    def panels(self, store: Store) -> list[Panel]:
        state = self._state(store)
        self._call(self._hook.hillclimb_sync, state=state)
        answers = self._call(self._hook.hillclimb_panels, state=state)
        return [panel for answer in answers for panel in answer]

    def _state(self, store: Store, *, deciding: bool = False) -> SearchState:
        def feature(name: str, candidate: Candidate) -> float | None:
            return self._features.value(name, candidate, store, lambda: self._state(store))

        return SearchState(store.run, self.config.seed, self._params, feature, deciding=deciding)

    def _improvement(self, candidate_id: str, selection: Selection, state: SearchState) -> Step:
        own = vars(self._selector).pop("_own_answer", None)

        def author(part: str = "") -> str:
            """A wrapper answers only for the parts that it changed."""
            unchanged = getattr(selection, part, selection) is getattr(own, part, own)
            return self._id if unchanged else self._others() or self._id

        if not isinstance(selection, Selection):
            raise PluginError(
                f"The plugin {author()} answered {reprlib.repr(selection)}: not a Selection. "
                f"Return Selection(candidate.candidate_id), or None for a draft."
            )
        others = selection.inspiration_ids
        if isinstance(others, str) or not isinstance(others, Iterable):
            plugin = author("inspiration_ids")
            raise PluginError(f"The plugin {plugin} must give inspiration_ids as a list of ids.")
        parent = _scored(selection.target_id, state, author("target_id"))
        beside = [_scored(name, state, author("inspiration_ids")) for name in others]
        parent_id, *inspiration_ids = dict.fromkeys(c.candidate_id for c in (parent, *beside))
        reason = selection.reason or (
            f"{author('target_id')} chose {parent_id}, which scores {parent.val_score:.6g}."
        )
        return Step(
            candidate_id,
            "improve",
            wellformed(str(reason)),
            parent_id,
            tuple(inspiration_ids),
            wellformed(str(selection.prompt_context or "")),
            _storable(selection.meta, author("meta")),
        )

    def _others(self) -> str:
        hookimpls = self._hook.hillclimb_select.get_hookimpls()
        return " or ".join(h.plugin_name for h in hookimpls if h.plugin is not self._selector)

    def _call(self, function: Callable[..., T], *args: Any, **kwargs: Any) -> T:
        try:
            return function(*args, **kwargs)
        except HillclimbError:
            raise
        except (Exception, SystemExit) as error:
            raise PluginError.raised_by(*self._blame(function, error)) from error

    def _blame(self, hook: object, error: BaseException) -> tuple[str, BaseException]:
        """The innermost plugin, since a wrapper only passes the error on, and its own frames."""
        hookimpls = hook.get_hookimpls() if isinstance(hook, pluggy.HookCaller) else []
        owners = {getattr(h.function, "__code__", None): h.plugin_name for h in hookimpls}
        culprit, start = self._id, error.__traceback__
        trace = start
        while trace:
            if trace.tb_frame.f_code in owners:
                culprit, start = owners[trace.tb_frame.f_code], trace
            trace = trace.tb_next
        return culprit, error.with_traceback(start)

    def _register(self, plugin_id: str, plugin: object) -> None:
        name = f"{plugin_id} (in plugins)" if self._manager.has_plugin(plugin_id) else plugin_id
        try:
            self._manager.register(plugin, name)
            self._manager.check_pending()
        except pluggy.PluginValidationError as error:
            raise ConfigError(f"The plugin {plugin_id} does not fit the hooks: {error}") from None
        hooks = self._manager.get_hookcallers(plugin)
        if not hooks:
            raise ConfigError(f"The plugin {plugin_id} has no function marked with @hookimpl.")
        for hook in hooks:
            for own in (impl for impl in hook.get_hookimpls() if impl.plugin is plugin):
                for argument in inspect.signature(own.function).parameters.values():
                    if argument.name not in own.argnames:
                        raise ConfigError(
                            f"The plugin {plugin_id} would never be given `{argument.name}` in "
                            f"{hook.name}: pluggy withholds an argument that has a default or is "
                            f"keyword-only. Make it a plain argument."
                        )


def _scored(name: object, state: SearchState, author: str) -> Candidate:
    found = state.journal.candidates.get(name) if isinstance(name, str) else None
    if found is None or not found.is_scored:
        fault = f"is {found.status}" if found else "is not the id of any candidate"
        raise PluginError(
            f"The plugin {author} selected {reprlib.repr(name)}, which {fault}. "
            f"A Selection may name only scored candidates, by their candidate_id."
        )
    return found


def _instance(plugin_id: str, plugin: object) -> object:
    try:
        return plugin() if isinstance(plugin, type) else plugin
    except Exception as error:
        raise PluginError.raised_by(plugin_id, error) from error


_encoder = msgspec.json.Encoder(
    enc_hook=lambda value: dict(value) if isinstance(value, Mapping) else value.tolist(),
)


def _storable(note: object, author: str) -> dict[str, Any]:
    """The note as it reads back from the journal, so that live and resumed searches agree."""
    try:
        return msgspec.json.decode(_encoder.encode(note or {}), type=dict)
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise PluginError(
            f"The plugin {author} gave a note that cannot be recorded ({error}). "
            f"A note is a dict of text, numbers, lists and dicts."
        ) from None
