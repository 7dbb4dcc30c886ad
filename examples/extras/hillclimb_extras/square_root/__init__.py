"""Guess the square root of 2."""
