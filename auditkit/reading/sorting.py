"""Sorts texts as ids, or as people expect."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..model.arrays import Ints, Rows
from ..model.ordering import stable_order
from .text import try_cast

_FIRST_BYTES = np.array([2**64 - 2 ** (64 - 8 * size) for size in range(9)], np.uint64)
_WHOLE_NUMBER = re.compile(r"([0-9](?<![0-9].)(?<![0-9][.,].)[0-9]*)")
_NO_CHARACTER = "\ud800"
"""Half of a surrogate pair, which no name can hold."""


def sort_order(texts: pa.Array) -> Ints:
    """The positions that sort texts: by size if all are whole numbers, and otherwise as text."""
    numbers = try_cast(texts, pa.int64())
    if numbers is not None and numbers.cast(texts.type).equals(texts):
        return np.argsort(np.asarray(numbers))
    _, offsets, data = (texts := texts.cast(pa.large_string())).buffers()
    edges = np.frombuffer(offsets, np.int64)[texts.offset :][: len(texts) + 1]
    # From each byte on, the next eight as one number.
    words = np.ndarray(len(data) + 1, ">u8", b"".join([data, bytes(8)]), strides=1)

    def word(number: int, rows: Rows) -> Ints | None:
        ends = edges[1:][rows]
        starts = np.minimum(edges[:-1][rows] + 8 * number, ends)
        sizes = ends - starts
        return words[starts] & _FIRST_BYTES.take(sizes, mode="clip") if sizes.any() else None

    return stable_order(len(texts), word)


def natural_order(names: Iterable[str]) -> Ints:
    """The positions that sort distinct names as the report does, with numbers by their size.

    Examples
    --------
    >>> ak.natural_order(["Doctor 10", "Doctor 2"]).tolist()
    [1, 0]
    """
    texts = pa.array(names, pa.large_string())
    if try_cast(texts, pa.int64()) is not None:
        return sort_order(texts)
    # Whole numbers are padded to one width. Digits after a decimal mark already sort as text.
    parts = _WHOLE_NUMBER.split(_NO_CHARACTER.join(texts.to_pylist()))
    parts[1::2] = [number.lstrip("0").zfill(20) for number in parts[1::2]]
    keys = pa.table({"padded": "".join(parts).split(_NO_CHARACTER), "text": texts})
    return np.asarray(pc.sort_indices(keys, [("padded", "ascending"), ("text", "ascending")]), dtype=np.intp)
