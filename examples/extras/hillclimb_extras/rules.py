from hillclimb.sdk import hookimpl


class HouseRules:
    """Ask for readable code, and stop at the third new best."""

    @hookimpl
    def hillclimb_prompt_sections(self, step, state):
        return {"House rules": "Give each constant a name."}

    @hookimpl
    def hillclimb_should_stop(self, state):
        if len(state.journal.records()) > 3:  # the baseline is the first
            return "three gains are enough"
        return None
