"""Readings of code, kept from one attempt to the next, within a bound on memory."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")

_MOST_CHARACTERS = 1_500_000  # as tokens and trees, each takes over a hundred bytes
_clears: list[Callable[[], None]] = []
_characters = 0


def cached(function: Callable[P, T]) -> Callable[P, T]:
    wrapper = functools.cache(function)
    _clears.append(wrapper.cache_clear)
    return cast(Callable[P, T], wrapper)


def count(characters: int) -> None:
    global _characters
    _characters += characters


def trim() -> None:
    """Only between attempts: within one, equal code must stay the very same object."""
    global _characters
    if _characters > _MOST_CHARACTERS:
        _characters = 0
        for clear in _clears:
            clear()
