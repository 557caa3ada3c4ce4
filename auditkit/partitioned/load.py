"""From a source to partitioned cases, with the checks that need the source's own order."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd

from ..engine.catalog import Catalog
from ..engine.checks.clusters import hash_sample, infer_clusters, refuse_copies, score_keys, seeks_clusters
from ..engine.checks.maker_ids import refuse_ambiguous_ids
from ..errors import InputError
from ..model.arrays import Bools
from ..model.cases import Cases, Labels
from ..model.partitions import Cluster, Partitioned, gathered
from ..model.sums import leaves, mapped
from ..reading.arrow import as_arrow, encode
from ..reading.columns import CodedText
from ..reading.joins import read_joined
from ..reading.load import Loaded, described, identified
from ..reading.locations import AnySource
from ..reading.parsing import sort_ids
from ..reading.profile import find_id_columns, last_row_searched
from ..reading.roles import assign_roles
from ..settings.model import Settings
from .reading import PartitionedReader
from .shuffle import by_makers, numbered

_MOST_SAMPLED = 1_000_000


def load_partitioned(source: AnySource, settings: Settings, registry: Catalog, cluster: Cluster) -> Loaded:
    """As `load_checked`, but that rows which are found to belong together stop the audit."""
    reader = PartitionedReader(registry, settings.set, cluster=cluster)
    cases, row_counts, notes = assign_roles(read_joined(source, settings, reader), settings)
    if settings.maker_ids is None:
        refuse_ambiguous_ids(cases)
    basis = next(_what_joins_rows(source, settings, registry, cases, notes.unused), None)
    cases = by_makers(cases)
    # The workers keep whatever is still referred to.
    row_counts.maker = row_counts.maker and Labels(np.empty(0, np.int32), row_counts.maker.names)
    cases = numbered(cases)
    if "independent-rows" not in settings.assume:
        refuse_copies(cases)
    if basis is not None:
        named = f"--cluster {shlex.quote(basis)}" if basis in notes.unused else "--case or --cluster"
        raise InputError(
            f"Rows with the same {basis} tend to share their outcome, so they must be kept together, and "
            f"--partitioned does that only for a column that is named. Name it with {named}. If the rows are "
            "independent, pass --cluster none."
        )
    return described(cases, row_counts, notes, reader, settings)


def _what_joins_rows(
    source: AnySource, settings: Settings, registry: Catalog, cases: Cases, unused: list[str]
) -> Iterator[str]:
    """What `infer_clusters` finds in the samples that it would take of all the cases."""
    if not seeks_clusters(settings) or not (cases.cluster is None or cases.cluster is cases.maker):
        return
    if unused:
        first = _fetched(replace(cases, scores={}), cases.row <= last_row_searched(unused, cases))
        spare = partial(find_id_columns, source, settings, registry, unused, first, whole=False)
        yield from getattr(infer_clusters(first, spare).inferred_cluster, "basis", ())
    for keys in score_keys(cases).values():
        # A larger sample is of a few common values, which are no ids.
        if 0 < np.count_nonzero(sampled := hash_sample(keys)) <= _MOST_SAMPLED:
            yield from getattr(
                infer_clusters(_fetched(cases, sampled), lambda _: {}).inferred_cluster, "basis", ()
            )


def _fetched(cases: Cases, rows: Bools) -> Cases:
    """A sample of the source's rows, here."""
    sample = replace(cases, cluster=None, covariates=None, attributes=None).take(rows)
    parts = gathered(lambda *own: own)(*(columns := leaves(sample, Partitioned)))
    whole: dict[int, Any] = {
        id(column): np.concatenate(own)
        if isinstance(own[0], np.ndarray)
        else as_arrow(pd.concat(map(pd.Series, own)))
        for column, own in zip(columns, zip(*parts, strict=True), strict=True)
    }
    sample = cast(Cases, mapped(sample, Partitioned, lambda column: whole[id(column)]))
    codes: Any = sample.case.codes if sample.case is not None else None
    named = codes is not None and codes.null_count < len(sample)
    return identified(replace(sample, case=sort_ids(CodedText(*encode(codes))) if named else None))
