import sys
from dataclasses import replace

from hillclimb.sdk import hookimpl


class Pitfalls:
    """Add the latest error to the prompt, whichever the selector."""

    @hookimpl(wrapper=True)
    def hillclimb_select(self, state, busy):
        selection = yield
        errors = [c.error for c in state.journal.finished_candidates()[-5:] if c.error]
        if selection is None or not errors:
            return selection
        paragraph = f"{selection.prompt_context}\nA recent attempt failed with: {errors[-1]}"
        return replace(selection, prompt_context=paragraph.strip())


class Records:
    """Print each new best."""

    @hookimpl
    def hillclimb_candidate_finished(self, candidate, state):
        if candidate.promoted:
            print(f"record: {candidate.candidate_id} {candidate.val_score}", file=sys.stderr)
