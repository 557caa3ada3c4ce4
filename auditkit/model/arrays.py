"""Names for the array types that pass between the core and its plugins."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
"""An array of floats, in which NaN is a missing value."""
Ints: TypeAlias = NDArray[np.integer[Any]]
"""An array of integers."""
Bools: TypeAlias = NDArray[np.bool_]
"""An array of Booleans."""
Texts: TypeAlias = NDArray[np.object_]
"""An array of strings, of dtype object."""
Rows: TypeAlias = Ints | Bools | slice
"""A choice of cases: ascending positions, a mask or a slice."""


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    """part / whole, and NaN where the whole is 0: an undefined rate is missing, never 0.

    Examples
    --------
    >>> ak.ratio([1, 0], [4, 0])
    array([0.25,  nan])
    """
    top, bottom = np.asarray(part, dtype=float), np.asarray(whole, dtype=float)
    return np.asarray(top / np.where(bottom == 0, np.nan, bottom))
