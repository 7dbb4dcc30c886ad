"""A search's selector and plugins, registered with pluggy so that a fault names its author."""

import inspect
from collections.abc import Callable, Generator
from types import SimpleNamespace
from typing import Any

import pluggy

from hillclimb import hookspecs
from hillclimb.errors import ConfigError, HillclimbError, PluginError

# Given a plugin's id and its answer, returns the answer or raises PluginError.
Check = Callable[[str, Any], Any]


class Plugins:
    def __init__(self, checks: dict[str, Check]) -> None:
        """`checks` has, by the name of a hook, what each answer to it must pass."""
        self._checks = checks
        self._manager = pluggy.PluginManager("hillclimb")
        self._manager.add_hookspecs(hookspecs)
        # Each hook, by its name. Until a plugin implements it, a call skips pluggy and gives None.
        names = vars(self._manager.hook)
        self.hook = SimpleNamespace(**dict.fromkeys(names, lambda **arguments: None))

    def has(self, hook: str) -> bool:
        return isinstance(getattr(self.hook, hook), pluggy.HookCaller)

    def register(self, plugin_id: str, plugin: object) -> None:
        """The last one to be registered is asked first."""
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
            setattr(self.hook, hook.name, hook)
            for impl in hook.get_hookimpls():
                if impl.plugin is plugin:
                    _check_arguments(plugin_id, hook.name, impl)
                    guarded = _guarded(name, impl, self._checks.get(hook.name))
                    impl.function = guarded  # type: ignore[misc]


def call(plugin_id: str, function: Callable[..., Any], *arguments: object) -> Any:
    """Calls a plugin's code. What that raises becomes an error that names the plugin."""
    try:
        return function(*arguments)
    except HillclimbError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError.raised_by(plugin_id, error) from error


def _guarded(plugin_id: str, impl: pluggy.HookImpl, check: Check | None) -> Callable[..., Any]:
    function = impl.function

    def checked(answer: object) -> object:
        return check(plugin_id, answer) if check and answer is not None else answer

    def plain(*arguments: object) -> object:
        return checked(call(plugin_id, function, *arguments))

    def wrapper(*arguments: object) -> Generator[None, object, object]:
        try:
            answer = yield from function(*arguments)  # type: ignore[misc]
        except HillclimbError:
            raise
        except (Exception, SystemExit) as error:
            raise PluginError.raised_by(plugin_id, error) from error
        return checked(answer)

    return wrapper if impl.wrapper or impl.hookwrapper else plain


def _check_arguments(plugin_id: str, hook: str, impl: pluggy.HookImpl) -> None:
    for argument in inspect.signature(impl.function).parameters:
        if argument not in impl.argnames:
            raise ConfigError(
                f"The plugin {plugin_id} would never be given `{argument}` in {hook}: pluggy "
                f"withholds an argument that has a default or is keyword-only. Make it a plain "
                f"argument."
            )
