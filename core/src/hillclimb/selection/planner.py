"""The one place where a step is decided."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from hillclimb import registry
from hillclimb.errors import ConfigError
from hillclimb.history.candidate import Candidate
from hillclimb.history.events import Step
from hillclimb.history.store import Store
from hillclimb.selection import answers
from hillclimb.selection.agents import AgentTraits, choose_agent
from hillclimb.selection.features import Features
from hillclimb.selection.panels import Panel
from hillclimb.selection.plugins import Plugins, call
from hillclimb.selection.policy import SelectorPolicy
from hillclimb.selection.schedule import ScheduledStep
from hillclimb.selection.selection import Selection
from hillclimb.selection.state import SearchState
from hillclimb.settings.config import Config
from hillclimb.settings.model import Configurable

CLASS_PREFIX = "class "  # marks a selector that was given as a class, not by its id


class StepPlanner:
    """Making one checks the settings of the selector, its features and the named plugins."""

    _store: Store

    def __init__(self, config: Config, selector: type[SelectorPolicy] | None = None) -> None:
        self.config = config
        self._id = config.climber.selector_policy
        self._kind = selector or _selector_class(config)
        if not issubclass(self._kind.Params, SelectorPolicy.Params):
            raise ConfigError(
                f"The Params of {self._id} must be a subclass of hillclimb.sdk.SelectorParams."
            )
        self.agents: tuple[str, ...] = ()
        self._trackers: dict[str, object] = {}
        self._author, self._target = self._id, ""  # who named the last parent, and its id
        self._create_plugins()

    def attach(self, store: Store) -> None:
        self._store, self._revision = store, store.run.revision
        self.agents = tuple(self.config.agent_entries()) if store.run.problem else ()

    def decide(self, candidate_id: str) -> Step | str:
        """The next step, or a plugin's reason to stop."""
        self._sync()
        hook, state = self._plugins.hook, self._state(deciding=True)
        if reason := hook.hillclimb_should_stop(state=state):
            return str(reason)
        step = self._scheduled(candidate_id, state) or self._selected(candidate_id, state)
        agent = hook.hillclimb_choose_agent(step=step, state=state) or step.agent
        if self.agents:
            step = replace(step, agent=agent or self._default_agent(step, state))
        elif agent:
            step = replace(step, agent=agent)
        sections: dict[str, str] = {}
        for answer in hook.hillclimb_prompt_sections(step=step, state=state) or ():
            for title, text in answer.items():
                sections[title] = f"{sections[title]}\n\n{text}" if title in sections else text
        return replace(step, sections=sections) if sections else step

    def announce(self, candidate: Candidate) -> None:
        if self._plugins.has("hillclimb_candidate_finished") and not candidate.pruned:
            state = self._state()
            self._plugins.hook.hillclimb_candidate_finished(candidate=candidate, state=state)

    def panels(self) -> list[Panel]:
        self._sync(check_features=False)
        found = self._plugins.hook.hillclimb_panels(state=self._state())
        return [panel for answer in found for panel in answer]

    def _scheduled(self, candidate_id: str, state: SearchState) -> Step | None:
        # Through the class, because a selector may have data of its own under this name.
        answer = call(self._id, self._kind.schedule, self._selector, state)
        if answer is None:
            return None
        scheduled = answers.scheduled_step(self._id, answer, self._store.run)
        return self._step(candidate_id, scheduled, state)

    def _selected(self, candidate_id: str, state: SearchState) -> Step:
        busy = frozenset([step.parent_id for step in state.inflight if step.parent_id])
        self._target = ""
        selection = self._plugins.hook.hillclimb_select(state=state, busy=busy)
        if selection is None:
            draft = ScheduledStep("draft", f"{self._id} chose to draft afresh.")
            return self._step(candidate_id, draft, state)
        parent = state.journal.get(selection.target_id)
        reason = selection.reason or (
            f"{self._author} chose {parent.candidate_id}, which scores {parent.val_score:.10g}."
        )
        if parent.pruned:
            return self._step(candidate_id, self._instead_of_pruned(parent.candidate_id), state)
        others = self._usable(selection.inspiration_ids, parent.candidate_id)
        details = selection.prompt_context, dict(selection.meta), selection.agent
        return Step(candidate_id, "improve", reason, parent.candidate_id, others, *details)

    def _step(self, candidate_id: str, chosen: ScheduledStep, state: SearchState) -> Step:
        if chosen.parent_id and state.journal.get(chosen.parent_id).pruned:
            chosen = self._instead_of_pruned(chosen.parent_id)
        operator, reason, parent_id, others = chosen
        note = call(self._id, self._selector.creation_meta, state) if operator == "draft" else {}
        meta = answers.note(self._id, note)
        return Step(
            candidate_id, operator, reason, parent_id, self._usable(others, parent_id), meta=meta
        )

    def _instead_of_pruned(self, parent_id: str) -> ScheduledStep:
        return ScheduledStep("draft", f"{parent_id} was chosen, but is pruned.")

    def _usable(self, names: Sequence[str], parent_id: str | None) -> tuple[str, ...]:
        """Of these inspirations. A plugin may still know a pruned candidate by its id."""
        get = self._store.run.get
        return tuple([n for n in dict.fromkeys(names) if n != parent_id and not get(n).pruned])

    def _default_agent(self, step: Step, state: SearchState) -> str:
        if len(self.agents) == 1:
            return self.agents[0]
        return choose_agent(step, state, self._store.run, self._agent_traits)

    @cached_property
    def _agent_traits(self) -> dict[str, AgentTraits]:
        traits = {}
        for name, entry in self.config.agent_entries().items():
            agent: Any = self.config.create_agent(name, Configurable)
            traits[name] = AgentTraits(agent.paid, agent.only_tunes, entry.weight)
        return traits

    def _sync(self, *, check_features: bool = True) -> None:
        if self._revision != self._store.run.revision:  # what they have learned no longer holds
            self._create_plugins()
            self._revision = self._store.run.revision
        state = self._state()
        if check_features:
            self._features.check_names(state)
        self._plugins.hook.hillclimb_sync(state=state)

    def _state(self, *, deciding: bool = False) -> SearchState:
        run, seed, params = self._store.run, self.config.seed, self._selector.params
        return SearchState(run, seed, params, self._feature, self.agents, deciding=deciding)

    def _feature(self, name: str, candidate: Candidate) -> float | None:
        return self._features.value(name, candidate, self._store, self._state)

    def _create_plugins(self) -> None:
        config, params = self.config, self.config.climber.selector_params
        self._selector = config.create(self._kind, self._id, params, "climber.selector_params")
        self._plugins = Plugins(
            {
                "hillclimb_select": self._checked_selection,
                "hillclimb_choose_agent": lambda who, name: answers.agent(who, name, self.agents),
                "hillclimb_prompt_sections": answers.sections,
                "hillclimb_should_stop": answers.stop_reason,
            }
        )
        self._plugins.register(self._id, self._selector)
        for plugin_id in reversed(dict.fromkeys(config.plugins)):
            plugin = self._trackers.get(plugin_id) or registry.load("plugin", plugin_id)
            plugin = call(plugin_id, plugin) if isinstance(plugin, type) else plugin
            self._plugins.register(plugin_id, plugin)
            if not hasattr(plugin, "hillclimb_sync"):  # so it has nothing to unlearn after a prune
                self._trackers[plugin_id] = plugin
        named = getattr(self._selector.params, "feature_dimensions", ())
        self._features = Features(config, self._plugins, named)

    def _checked_selection(self, author: str, answer: object) -> Selection:
        selection = answers.selection(author, answer, self._store.run)
        if selection.agent is not None:
            answers.agent(author, selection.agent, self.agents)
        if selection.target_id != self._target:
            self._author, self._target = author, selection.target_id
        return selection


def _selector_class(config: Config) -> type[SelectorPolicy]:
    name = config.climber.selector_policy
    if name.startswith(CLASS_PREFIX):
        raise ConfigError(
            f"This run's selector is the {name}, which has no id. Give it again, as in "
            f"Search.open(run_dir, selector={name.split()[1]}), or name another."
        )
    return config.load("selector", name, SelectorPolicy, "climber.selector_policy")
