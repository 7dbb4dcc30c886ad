"""The hooks, through which a search asks its selector, its features and its other plugins.

A plugin that `plugins` names is asked before the selector: None passes the question on, and a
wrapper can change any answer. Arguments are passed by name, and must not have defaults.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from hillclimb.history.candidate import Candidate
    from hillclimb.history.events import Step
    from hillclimb.selection.panels import Panel
    from hillclimb.selection.selection import Selection
    from hillclimb.selection.state import SearchState

hookspec = pluggy.HookspecMarker("hillclimb")
hookimpl = pluggy.HookimplMarker("hillclimb")


@hookspec
def hillclimb_sync(state: SearchState) -> None:
    """Catch up with the journal. Called once before every decision, whichever its kind."""


@hookspec(firstresult=True)
def hillclimb_should_stop(state: SearchState) -> str | None:
    """Give a reason to end the search. It is recorded, and attempts in flight finish."""


@hookspec(firstresult=True)
def hillclimb_select(state: SearchState, busy: frozenset[str]) -> Selection | None:
    """Choose the candidate to build on. If nobody answers, the step is a draft."""


@hookspec(firstresult=True)
def hillclimb_choose_agent(step: Step, state: SearchState) -> str | None:
    """Name the agent that takes this step, from `state.agents`."""


@hookspec
def hillclimb_prompt_sections(step: Step, state: SearchState) -> Mapping[str, str] | None:
    """Add texts, by title, to this step's prompt. They are recorded with the step."""


@hookspec(firstresult=True)
def hillclimb_extract_feature(name: str, candidate: Candidate, state: SearchState) -> float | None:
    """Measure a feature that the verifier did not report. The value is recorded."""


@hookspec
def hillclimb_candidate_finished(candidate: Candidate, state: SearchState) -> None:
    """A candidate has just been recorded. Not repeated when a run is resumed."""


@hookspec
def hillclimb_panels(state: SearchState) -> Sequence[Panel] | None:
    """Add views to the page, as data. Called after `hillclimb_sync`, and never by a search."""
