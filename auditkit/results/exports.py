"""Tables as Arrow holds them, on their way to a CSV file or a DataFrame."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa


def arrow_array(values: Any) -> pa.Array:
    """A Categorical as a dictionary of text, or an array of numbers. What is missing is null."""
    if not isinstance(values, pd.Categorical):
        return pa.array(values, from_pandas=True)
    codes, levels = values.codes.astype(np.int32), pa.array(values.categories.array, pa.large_string())
    levels = levels.combine_chunks() if isinstance(levels, pa.ChunkedArray) else levels
    return pa.DictionaryArray.from_arrays(codes, levels, mask=codes < 0, safe=False)


def repeated(texts: Sequence[str], times: Any) -> pa.Array:
    """Each text so many times."""
    return (
        pa.array(texts, pa.large_string()).dictionary_encode().take(np.repeat(np.arange(len(texts)), times))
    )


def stacked(tables: Sequence[pa.Table]) -> pa.Table:
    """One below another, with every column of any. A column whose kinds differ among them becomes text."""
    kinds: dict[str, set[Any]] = {}
    for field in (field for table in tables for field in table.schema):
        kinds.setdefault(field.name, set()).add(pa.float64() if field.type == pa.int64() else field.type)
    if mixed := {name for name, found in kinds.items() if len(found) > 1}:
        tables = [
            table.cast(pa.schema((f.name, pa.string()) if f.name in mixed else f for f in table.schema))
            for table in tables
        ]
    return pa.concat_tables(tables, promote_options="permissive")


def frame_of(table: pa.Table) -> pd.DataFrame:
    frame: pd.DataFrame = table.to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get, use_threads=False)
    # Arrow does not give pandas the type of text that has no level.
    blank = [name for name, kind in frame.dtypes.items() if kind == "category" and kind.categories.empty]
    return (
        frame.astype(dict.fromkeys(blank, pd.CategoricalDtype(pd.Index([], dtype=str)))) if blank else frame
    )
