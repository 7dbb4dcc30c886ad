"""The adaptive selector for hillclimb, and the published selection rules."""
