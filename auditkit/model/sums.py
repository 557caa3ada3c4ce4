"""Sums that can be merged, over partitions or institutions."""

from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass, replace
from functools import reduce
from typing import Any, TypeVar, cast

import numpy as np

S = TypeVar("S")


def add_sums(parts: Iterable[S]) -> S:
    """Merge results of one shape, in the order given.

    Numbers and arrays add up, a Boolean is true if any is, sets unite and lists join. Dataclasses, tuples
    and dicts are merged entry by entry.

    Examples
    --------
    >>> ak.add_sums([{"n": 2, "seen": {"a"}}, {"n": 3, "seen": {"a"}}])
    {'n': 5, 'seen': {'a'}}
    """
    return cast(S, mapped(reduce(add_entries, parts), Unsettled, lambda each: each.settled()))


def sums_at(sums: S, levels: Any) -> S:
    """The sums of these levels, in this order. A level of -1 has no case."""
    return cast(S, mapped(sums, np.ndarray, lambda values: np.append(values, 0)[levels]))


class Unsettled:
    """A sum with terms that can be worked out only when every part has been added."""

    def settled(self) -> Any:
        raise NotImplementedError


def add_entries(one: Any, other: Any) -> Any:
    """As `add_sums`, for two parts of a whole that has more to come."""
    if one is None or other is None:
        return other if one is None else one
    if isinstance(one, bool | np.bool_ | set | frozenset):
        return one | other
    if isinstance(one, list) or (own := entries(one)) is None:
        return one + other
    theirs = entries(other) or {}
    return _rebuilt(one, {name: add_entries(own.get(name), theirs.get(name)) for name in own | theirs})


def entries(tree: Any) -> dict[Any, Any] | None:
    """What a dataclass, dict, tuple or list holds. None for anything else."""
    if isinstance(tree, dict):
        return tree
    if isinstance(tree, tuple | list):
        return dict(enumerate(tree))
    if is_dataclass(tree) and not isinstance(tree, type):
        return {field.name: getattr(tree, field.name) for field in fields(tree) if field.init}
    return None


def _rebuilt(tree: Any, held: dict[Any, Any]) -> Any:
    if isinstance(tree, dict):
        return held
    if isinstance(tree, tuple | list):
        return getattr(tree, "_make", type(tree))(held.values())
    return replace(tree, **held)


def mapped(tree: Any, kind: Any, change: Callable[[Any], Any]) -> Any:
    """The tree with each thing of this kind changed. What holds no such thing is not copied."""
    if isinstance(tree, kind):
        return change(tree)
    own = entries(tree) or {}
    new = {name: mapped(value, kind, change) for name, value in own.items()}
    return tree if all(new[name] is own[name] for name in own) else _rebuilt(tree, new)


def leaves(tree: Any, kind: Any) -> list[Any]:
    """Each thing of this kind in the tree."""
    if isinstance(tree, kind):
        return [tree]
    return [leaf for value in (entries(tree) or {}).values() for leaf in leaves(value, kind)]
