"""Keeps control characters in users' text out of terminals, figures and comments."""

import re
from collections.abc import Callable

_CONTROL = "[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def printable(line: str, instead: str | Callable[[re.Match[str]], str] = " ") -> str:
    """The text without what would end its line, reorder it, command a terminal, or be illegal in XML."""
    return re.sub(_CONTROL, instead, line)
