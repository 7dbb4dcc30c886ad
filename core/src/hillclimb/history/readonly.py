"""Containers that are handed to plugins without a copy, and so cannot be changed."""

from collections.abc import Iterator, Sequence
from typing import Any, NoReturn, TypeVar, overload

T = TypeVar("T")


class FrozenDict(dict[str, T]):
    """Still a dict, so that `json.dumps` takes it."""

    __slots__ = ()

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("the history is read-only; change a copy made with dict(...)")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


EMPTY: FrozenDict[Any] = FrozenDict()


def frozen(mapping: dict[str, T]) -> FrozenDict[T]:
    return FrozenDict(mapping) if mapping else EMPTY


class Picked(Sequence[T]):
    """The items at the given positions of a list."""

    __slots__ = ("_items", "_positions")

    def __init__(self, items: list[T], positions: Sequence[int]) -> None:
        self._items = items
        self._positions = positions

    def __len__(self) -> int:
        return len(self._positions)

    def __iter__(self) -> Iterator[T]:
        return map(self._items.__getitem__, self._positions)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[T]: ...
    def __getitem__(self, index: int | slice) -> T | Sequence[T]:
        if isinstance(index, slice):
            return [self._items[position] for position in self._positions[index]]
        return self._items[self._positions[index]]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))
