"""A hillclimb agent that needs no model: genetic programming on Python source."""
