"""The hillclimb selector that builds on the best candidate."""
