"""The protected attributes and their intersections."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from auditkit import Labels

UNRECORDED = "unknown"


def with_intersections(protected: Mapping[str, Labels]) -> Iterator[tuple[str, Labels]]:
    """Each attribute, then each pair, then all of them together."""
    yield from protected.items()
    crossings = [*combinations(protected, 2), *([tuple(protected)] if len(protected) > 2 else [])]
    for names in crossings:
        crossed = protected[names[0]]
        for name in names[1:]:
            crossed = cross(crossed, protected[name])
        yield " × ".join(names), crossed


def cross(first: Labels, second: Labels) -> Labels:
    """The combinations that occur. A case is unknown here if it is unknown in either."""
    codes, pairs = pd.factorize(first.codes.astype(np.int64) * len(second) + second.codes)
    left, right = first.names[np.asarray(pairs) // len(second)], second.names[np.asarray(pairs) % len(second)]
    named = Labels.of(np.where((left == UNRECORDED) | (right == UNRECORDED), UNRECORDED, left + ", " + right))
    return named[codes]
