"""Moves the rows so that each partition is a stretch of the canonical order, with whole makers.

The stretches depend on the caseloads alone. So no split of the source, and no worker, changes a digit.
"""

from dataclasses import dataclass, replace
from operator import getitem
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from ..model.arrays import Ints
from ..model.cases import Cases, DistinctIds, Labels
from ..model.partitions import Partitioned, Partitions, casewise, gathered, kept, partitions_of, summed
from ..model.sums import leaves, mapped
from ..reading.arrow import as_arrow, encode
from ..reading.columns import CodedText, gather
from ..reading.load import order_of
from ..reading.parsing import sort_ids

ROWS, FEWEST = 1_500_000, 4
"""What a partition holds, unless one maker has more or there would be fewer than FEWEST."""
MOST_FOR_A_MAKER = 5_000_000
MOST_SHARED = 2_000_000
"""The most rows whose id also stands in another partition. One process adds up their clusters."""


@dataclass(frozen=True)
class _Slot:
    column: str


def by_makers(cases: Cases, fewest: int = FEWEST) -> Cases:
    """Start to move the pieces of the source. It does not wait, so that those can be let go of meanwhile.

    Ids are still text, and the rows have no numbers, until `numbered`.
    """
    assert cases.maker is not None
    pieces, firsts = partitions_of(cases.row), _first_makers(cases.maker, fewest)
    assert pieces is not None
    own = cases.cluster is cases.maker
    moving = replace(cases, row=None, file=None, attributes=None, cluster=None if own else cases.cluster)  # type: ignore[arg-type]
    columns = {str(id(column)): column for column in leaves(moving, Partitioned)}
    names = {key: str(place) for place, key in enumerate(columns)}
    layout = mapped(moving, Partitioned, lambda column: _Slot(names[str(id(column))]))
    ids = [each.codes.column for each in (layout.case, layout.cluster) if each is not None]
    to = np.searchsorted(firsts, cases.maker.codes, "right") - 1
    frames = _shuffled(
        casewise(_frame)(to, *columns.values()), Partitions(pieces.cluster, len(firsts) - 1, firsts)
    )
    ordered = kept(casewise(_in_order)(frames, layout, ids))
    stored = {name: kept(casewise(getitem)(ordered, name)) for name in names.values()}
    for column in stored.values():
        column.extent = stored[layout.flag.column].extent
    moved: Cases = mapped(layout, _Slot, lambda slot: stored[slot.column])
    return replace(moved, attributes=cases.attributes, cluster=moved.maker if own else moved.cluster)


def numbered(cases: Cases) -> Cases:
    """What `by_makers` gave, with codes for its ids, and each row's place in the canonical order."""
    flag: Any = cases.flag
    row = flag.elementwise(lambda own, start: np.arange(start, start + len(own)), flag, flag.starts)
    named = {"case": cases.case, "cluster": None if cases.cluster is cases.maker else cases.cluster}
    coded: dict[str, Any] = _coded_ids(
        {role: ids.codes for role, ids in named.items() if ids is not None}, row
    )
    return replace(cases, row=row, **coded)


def _first_makers(maker: Labels, fewest: int) -> list[int]:
    caseload = np.bincount(maker.codes, minlength=len(maker))
    if caseload.max() > MOST_FOR_A_MAKER:
        raise InputError(
            f"The maker {maker.names[caseload.argmax()]!r} has {caseload.max():,} rows, and one worker takes "
            f"at most {MOST_FOR_A_MAKER:,} of one maker's. Audit a shorter time with --from and --to, or do "
            "without --partitioned."
        )
    before, firsts = np.cumsum([0, *caseload]), [0]
    rows = min(ROWS, -(-before[-1] // fewest))
    while firsts[-1] < len(maker):
        firsts.append(
            max(int(np.searchsorted(before, before[firsts[-1]] + rows, "right")) - 1, firsts[-1] + 1)
        )
    return firsts


def _frame(to: Ints, *columns: Any) -> pd.DataFrame:
    return pd.DataFrame(
        {"to": to.astype(np.int32)} | {str(n): each for n, each in enumerate(columns)}, copy=False
    )


def _shuffled(frames: Any, partitions: Partitions) -> Any:
    return Partitioned(partitions, partitions.cluster.shuffle(kept(frames).source, partitions.size))


def _in_order(frame: pd.DataFrame, layout: Cases, ids: list[str]) -> dict[str, Any]:
    """Each column. One of ids is its codes and its distinct texts, sorted."""
    columns: dict[str, Any] = {str(name): frame[name].to_numpy() for name in frame if name not in ids}
    texts = {}
    for name in ids:
        labels = sort_ids(CodedText(*encode(as_arrow(pa.array(frame[name])))))
        columns[name], texts[name] = labels.codes, pa.array(labels.names)
    pa.default_memory_pool().release_unused()
    rows = order_of(mapped(layout, _Slot, lambda slot: columns[slot.column]))
    return {
        name: (values[rows], texts[name]) if name in ids else values[rows] for name, values in columns.items()
    }


def _coded_ids(ids: dict[str, Any], row: Any) -> dict[str, Labels]:
    """The ids that several partitions share get the first codes. The rest are numbered inside each."""
    partitions, rows, coded = row.partitions, len(row), dict[str, Labels]()
    found = {role: _shared_ids(own) for role, own in ids.items()}
    partitions.shared = max((len(shared) for shared, _ in found.values()), default=0)
    for role, (shared, repeats) in found.items():
        distinct = summed(lambda own: len(own[1]) + np.count_nonzero(own[0] < 0))(ids[role]) - repeats
        names = np.broadcast_to(np.array("", object), int(distinct))
        if distinct == rows:
            coded[role] = DistinctIds(row, names)
            continue
        codes: Any = kept(casewise(_recoded)(ids[role], shared, partitions.shared))
        _check_shared(int(np.count_nonzero(codes < partitions.shared)))
        codes.local, codes.extent = True, row.extent
        coded[role] = Labels(codes, names)
    return coded


def _shared_ids(ids: Any) -> tuple[pa.Array, int]:
    """The ids that stand in several partitions, and how many times too often that counts them.

    Only their hashes are shuffled. Those that repeat are then compared as text.
    """
    size = -(-ids.partitions.size // 2)

    def hashed(own: Any) -> pd.DataFrame:
        hashes = _hashes(own[1])
        return _frame(hashes % np.uint64(size), hashes)

    def repeated(frame: pd.DataFrame) -> Any:
        hashes = np.sort(frame["0"].to_numpy())
        return np.unique(hashes[1:][hashes[1:] == hashes[:-1]])

    frames = _shuffled(casewise(hashed)(ids), Partitions(ids.partitions.cluster, size))
    suspects = kept(casewise(repeated)(frames))
    del frames
    if not len(suspects):
        return pa.array([], pa.large_string()), 0
    _check_shared(len(suspects))
    texts = casewise(lambda own, hashes: own[1].filter(np.isin(_hashes(own[1]), hashes)))
    _check_shared(len(texts := kept(texts(ids, suspects[::1]))))
    times = pc.value_counts(every := pa.concat_arrays(gathered(lambda own: own)(texts)))
    return times.field("values").filter(pc.greater(times.field("counts"), 1)).sort(), len(every) - len(times)


def _hashes(texts: pa.Array) -> Any:
    blocks = (np.asarray(texts[start : start + 2**16]) for start in range(0, len(texts) + 1, 2**16))
    return np.concatenate([pd.util.hash_array(block, categorize=False) for block in blocks])


def _check_shared(rows: int) -> None:
    if rows > MOST_SHARED:
        raise InputError(
            f"Over {MOST_SHARED:,} rows share their --case or --cluster with other makers' rows, which is "
            "the limit of --partitioned. Audit a shorter time or one region, or do without --partitioned."
        )


def _recoded(own: tuple[Ints, pa.Array], shared: pa.Array, first: int) -> Ints:
    codes, texts = own
    place = np.asarray(pc.index_in(texts, shared).fill_null(-1))
    new = gather(np.where(place < 0, first + np.arange(len(texts)), place).astype(np.int32), codes, -1)
    # A row with no id stands alone.
    new[codes < 0] = first + len(texts) + np.arange(np.count_nonzero(codes < 0))
    return new
