"""Stands in for OpenEvolve in an evaluator's process, with the one class that they import."""
