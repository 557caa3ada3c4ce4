"""The built-in readers."""

from collections.abc import Iterator

import pandas as pd

from auditkit import Adapter, Records, Source, hookimpl


def _read(source: Source, options: object) -> Records:
    if isinstance(source.location, pd.DataFrame):
        return Records(source.location)
    if source.location.endswith(".parquet"):
        return Records(pd.read_parquet(source.location))
    return Records(
        pd.read_csv(source.location, keep_default_na=False, na_values=[""], float_precision="round_trip")
    )


@hookimpl
def auditkit_adapters() -> Iterator[Adapter]:
    yield Adapter(name="csv", description="CSV, Parquet or a DataFrame.", claims=lambda _: True, read=_read)
