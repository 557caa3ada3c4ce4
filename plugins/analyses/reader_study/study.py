"""Every modality of a reader study, and every difference between two."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

import auditkit as ak
from auditkit.stats import Placements, cross_codes, effective_clusters, placements

from .obuchowski_rockette import ReaderAucs, ReaderMean, by_modality, reader_mean


class AucContrast(NamedTuple):
    """A modality's AUC, or a difference."""

    sides: tuple[str, ...]
    modalities: tuple[int, int]
    """Whose readings it rests on."""
    mean: ReaderMean
    positives: int
    negatives: int
    aucs: tuple[float, ...]
    """Of each side, over the readers whom the contrast counts."""
    paired_rows: ak.Ints | None
    """The rows behind a difference, if pairing left some readers out."""

    @property
    def name(self) -> str:
        return " - ".join(self.sides)


@dataclass(frozen=True)
class ReaderStudy:
    """Some rows of an audit, each with a rating and a known outcome."""

    cases: ak.Cases
    outcome: ak.Ints
    score: ak.Floats | None
    modality: ak.Labels
    rows: ak.Ints

    @property
    def machine_name(self) -> str:
        return "machine alone" if "machine" in self.modality.names else "machine"

    @cached_property
    def _readers(self) -> tuple[ak.Ints, ak.Ints]:
        assert self.cases.maker is not None
        return pd.factorize(self.cases.maker.codes[self.rows], sort=True)

    @property
    def makers(self) -> ak.Ints:
        """The code of each reader among the audit's makers."""
        return self._readers[1]

    @cached_property
    def group(self) -> ak.Ints:
        return self._readers[0] * len(self.modality) + self.modality.codes[self.rows]

    @cached_property
    def placed(self) -> list[Placements]:
        """Of the ratings and then, if there is a machine, of its scores on each reader's own cases."""
        groups, given = len(self.makers) * len(self.modality), (self.cases.rating, self.score)
        outcome = self.outcome[self.rows]
        return [placements(x[self.rows], outcome, self.group, groups) for x in given if x is not None]

    @cached_property
    def _cluster(self) -> ak.Ints:
        unit = self.cases.unit
        return np.arange(len(self.rows)) if unit is None else pd.factorize(unit.codes[self.rows])[0]

    @cached_property
    def aucs(self) -> list[list[ReaderAucs]]:
        """For each of `placed`, by modality."""
        cells, modality = cross_codes(self._readers[0], self._cluster), self.modality[self.rows]
        return [by_modality(found, modality.codes, len(modality), cells) for found in self.placed]

    @cached_property
    def usable(self) -> ak.Bools:
        """For each group, whether it has an AUC."""
        return np.asarray(~np.isnan(np.column_stack([side.auc for side in self.aucs[0]]).ravel()))

    @property
    def used(self) -> ak.Ints:
        """The rows behind some AUC."""
        return self.rows[self.usable[self.group]]

    @cached_property
    def contrasts(self) -> list[AucContrast]:
        """Modalities, the machine, then the differences. Nothing unless some modality has two readers."""
        if max(side.readers for side in self.aucs[0]) < 2:
            return []
        case = self.cases.case or self.cases.inferred_cluster
        most_df = np.inf
        if self.cases.unit is not self.cases.case:
            # Hillis takes the covariance as known, which a few large clusters do not allow.
            most_df = max(float(effective_clusters(np.bincount(self._cluster))) - 1, 1)
        used, found = self.used, []
        for names, modalities, sides in self._wanted():
            rows = used[np.isin(self.modality.codes[used], modalities)]
            both = ~np.isnan(sides[0].auc - sides[-1].auc)
            if fewer := 1 < both.sum() < max(side.readers for side in sides):
                rows = rows[both[self._readers[0][np.searchsorted(self.rows, rows)]]]
            ids = rows if case is None else case.codes[rows]
            positives, negatives = (len(pd.unique(ids[self.outcome[rows] == y])) for y in (1, 0))
            mean = reader_mean(*sides, most_df=most_df)
            aucs = tuple(float(np.nanmean(side.auc[both] if both.sum() > 1 else side.auc)) for side in sides)
            ends = modalities[0], modalities[-1]
            found.append(AucContrast(names, ends, mean, positives, negatives, aucs, rows if fewer else None))
        return found

    def _wanted(self) -> Iterator[tuple[tuple[str, ...], list[int], list[ReaderAucs]]]:
        names, (rated, *scored) = self.modality.names, self.aucs
        present = [each for each, side in enumerate(rated) if side.readers]
        yield from (((names[a],), [a], [rated[a]]) for a in present)
        yield from (((self.machine_name,), present, [_averaged(machine)]) for machine in scored)
        yield from (((names[a], names[b]), [a, b], [rated[a], rated[b]]) for a, b in combinations(present, 2))
        for machine in scored:
            yield from (((names[a], self.machine_name), [a], [rated[a], machine[a]]) for a in present)


def _averaged(sides: list[ReaderAucs]) -> ReaderAucs:
    """Each reader's mean over the modalities in which they have an AUC."""
    present = np.array([~np.isnan(side.auc) for side in sides])
    weights, cells = present / np.maximum(present.sum(axis=0), 1), sides[0].cells
    auc = np.nansum(weights * [side.auc for side in sides], axis=0)
    terms = np.sum(weights[:, cells.first] * [side.terms for side in sides], axis=0)
    return ReaderAucs(np.where(present.any(axis=0), auc, np.nan), terms, cells)
