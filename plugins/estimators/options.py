"""Options that take a grid of numbers."""

from typing import Any


def several(value: Any) -> Any:
    """One value needs no list."""
    return (value,) if isinstance(value, int | float | str) else value
