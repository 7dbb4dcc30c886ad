"""Candidates, the events that make them, and the journal that holds both."""
