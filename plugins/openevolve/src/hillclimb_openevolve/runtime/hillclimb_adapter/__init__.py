"""Runs an OpenEvolve evaluator, and writes the result that hillclimb reads."""
