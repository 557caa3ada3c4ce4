"""Names for the array types that pass between the core and its plugins."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Texts: TypeAlias = NDArray[np.object_]
Rows: TypeAlias = Ints | Bools | slice
"""A choice of cases: ascending positions, a mask or a slice."""
