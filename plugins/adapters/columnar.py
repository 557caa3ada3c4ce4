"""Tables that are stored by column: Parquet and Arrow files, and a pandas DataFrame."""

from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa

import auditkit as ak
from auditkit.reading import limits, unique_names


def _chosen(source: ak.Source, stored: list[str]) -> dict[str, int]:
    """The chosen columns with their positions."""
    positions = {name: position for position, name in enumerate(unique_names(stored))}
    return {name: positions[name] for name in source.choose(list(positions))}


def read_parquet(source: ak.Source, options: object) -> ak.Records:
    import pyarrow.parquet as pq

    with source.read_as("Parquet"):
        metadata = pq.read_metadata(source.location)
        source.announce(metadata.num_rows)
        limits.check_shape(source.name, rows=metadata.num_rows)
        schema = metadata.schema.to_arrow_schema()
        fields = [schema.field(position) for position in _chosen(source, schema.names).values()]
        # Text stays as the file has it, coded, so that a maker's id is not written out for every row.
        coded = [field.name for field in fields if field.type in (pa.string(), pa.large_string())]
        with pq.ParquetFile(
            source.location,
            metadata=metadata,
            read_dictionary=coded,
            pre_buffer=False,
            page_checksum_verification=True,
        ) as file:
            names = list(dict.fromkeys(field.name for field in fields))
            groups = (
                [pa.table(batch) for batch in islice(file.iter_batches(source.head, columns=names), 1)]
                if source.head
                else [file.read_row_group(group, names) for group in range(metadata.num_row_groups)]
            )
            table = pa.concat_tables(groups) if groups else file.read(names)
        table.validate(full=True)
    return ak.Records(table)


def split_parquet(source: ak.Source, options: object) -> list[Any]:
    import pyarrow.parquet as pq

    with source.read_as("Parquet"):
        metadata = pq.read_metadata(source.location)
        if metadata.num_rows <= limits.PIECE_ROWS:
            return []
        largest = max(metadata.row_group(group).num_rows for group in range(metadata.num_row_groups))
        if largest > 4 * limits.PIECE_ROWS:
            raise ak.InputError(
                f"{source.name} has a row group of {largest:,} rows, which is too much for one worker. Write "
                f"it with groups of at most {limits.PIECE_ROWS:,}."
            )

        import dask
        import dask.dataframe as dd

        stored = metadata.schema.to_arrow_schema().names
        names = [stored[position] for position in _chosen(source, stored).values()]
        groups = max(limits.PIECE_ROWS // largest, 1)
        frame = dd.read_parquet(
            source.location,
            columns=names,
            index=False,
            split_row_groups=groups,
            dtype_backend="pyarrow",
            dataset={"partitioning": None},
        )
    return list(map(dask.delayed(ak.Records), frame.to_delayed()))


def read_arrow(source: ak.Source, options: object) -> ak.Records:
    with source.read_as("Arrow"), pa.OSFile(source.location) as file:
        open_batches = pa.ipc.open_file if file.read(6) == b"ARROW1" else pa.ipc.open_stream
        file.seek(0)
        chosen = _chosen(source, open_batches(file).schema.names)
        file.seek(0)
        only = pa.ipc.IpcReadOptions(included_fields=sorted(chosen.values()))
        table = open_batches(file, options=only).read_all()[: source.head]
        table.validate(full=True)
    return ak.Records(table.rename_columns(sorted(chosen, key=chosen.__getitem__)))


def read_frame(source: ak.Source, options: object) -> ak.Records:
    frame = source.location
    if not isinstance(frame, pd.DataFrame):
        raise ak.InputError(f"{source.name} is not a DataFrame. Choose another --adapter.")
    frame = frame.iloc[: source.head]
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return ak.Records(frame.reset_index(level=levels) if levels else frame)


DATAFRAME = ak.Adapter(
    name="dataframe",
    description="A pandas DataFrame, passed from Python.",
    claims=lambda source: isinstance(source.location, pd.DataFrame),
    read=read_frame,
)
PARQUET = ak.Adapter(
    name="parquet",
    description="Parquet files.",
    claims=lambda source: source.ends_with(".parquet", ".pq"),
    read=read_parquet,
    split=split_parquet,
)
ARROW = ak.Adapter(
    name="arrow",
    description="Arrow and Feather files.",
    claims=lambda source: source.ends_with(".arrow", ".arrows", ".feather", ".ipc"),
    read=read_arrow,
)
