"""Pages that differ only in their values are rendered once, with holes in place of the values."""

import re
from collections.abc import Callable, Iterator
from itertools import count

_HOLE = re.compile(rb"<hole (\d+)>")
"""Nobody's text can pass for one, since a page holds its < escaped."""


class Stencil:
    def __init__(self, render: Callable[[Iterator[str]], str]) -> None:
        """`render` makes a page of values that are HTML, and must not look into them."""
        self._pieces = _HOLE.split(render(f"<hole {number}>" for number in count()).encode())
        self._holes = list(map(int, self._pieces[1::2]))

    def filled(self, values: list[str]) -> bytes:
        self._pieces[1::2] = [values[number].encode() for number in self._holes]
        return b"".join(self._pieces)
