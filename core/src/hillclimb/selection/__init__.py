"""Where the next attempt starts: the schedule, selectors and what they may see."""
