"""What an analysis can see and do when audits are combined."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..engine.catalog import Catalog
from ..engine.context import Output
from ..engine.randomness import stream
from ..model.arrays import Bools, Ints, Texts
from ..model.cases import Cases, Labels
from ..model.components import Criterion
from ..model.evidence import Evidence
from ..model.verdicts import Verdicts
from ..results.behind import Behind, deferred
from ..results.cells import SAVED, CrossTables
from ..results.columns import Column, number
from ..results.disclosure import FEWEST_MAKERS, SMALL_COUNT, Ruling
from ..results.published_sets import PublishedSets
from ..results.sections import Table
from ..results.sums import merge_sums
from ..settings.model import Settings
from ..stats.counts import Counts
from ..stats.matched import MatchedComparison
from .remainders import MEASURES, publishable_levels
from .spellings import Spellings
from .submissions import Submission

T = TypeVar("T")
_WITHHELD = Ruling.of([False])
_LEVELS = (
    ("grouping", "group"),
    *(("attribute", level) for level in ("category", "first", "second", "text")),
)


class Unusable(Exception):
    """These institutions' sums cannot be right. The audits are combined again without them."""

    def __init__(self, institutions: set[str], problem: str) -> None:
        self.institutions, self.problem = institutions, problem


@dataclass
class Pool:
    """What an analysis's `combined` is given: the saved tables of all pooled audits, for one outcome.

    It holds no case. The tables are a stranger's, so check them with `require`. Only three kinds of set can
    be published: the total, declared by `Behind(pool.cases())`; each institution, by `own_rows`; and the
    levels of a group or a protected column, by `behind`.
    """

    audits: Sequence[Submission]
    settings: Settings
    """The protocol's, and otherwise those of most audits."""
    registry: Catalog
    outcome: str = ""
    """The outcome's common name."""
    columns: dict[str, Column] = field(default_factory=dict)
    """What analyses add to institutions.csv, with an entry for each of `institutions`."""
    _output: Output = field(default_factory=Output)

    @cached_property
    def institutions(self) -> Texts:
        """The names of the pooled folders."""
        return np.array([each.name for each in self.audits], object)

    @property
    def shared_ids(self) -> bool:
        """Whether one id is one maker in every institution."""
        return self.settings.maker_ids == "shared"

    @property
    def public(self) -> bool:
        """Whether the edition is the public one."""
        return self.settings.edition == "public"

    def frame(self, name: str, *needed: str) -> pd.DataFrame:
        """All tables of this name, stacked, with the columns that their CSV has. It may have no row.

        `institution` is each row's place in `institutions`. `maker` is qualified by the institution, and
        `local_id` is not. `attribute` and `grouping` have their common names. An audit whose table lacks a
        value of a `needed` column is left out.
        """
        parts = [
            (place, each, table)
            for place, each in enumerate(self.audits)
            for outcome in (
                None,
                *(o for o in each.settings["outcome"] if each.names.get(o, o) == self.outcome),
            )
            for table in each.tables.get((name, outcome), ())
        ]
        sizes = [len(next(iter(table.values()))) for _, _, table in parts]
        data: dict[str, Any] = {"institution": np.repeat([part[0] for part in parts], sizes).astype(np.intp)}
        for column in dict.fromkeys([*needed, *(key for _, _, table in parts for key in table)]):
            own = [
                table.get(column, np.full(n, np.nan)) for (_, _, table), n in zip(parts, sizes, strict=True)
            ]
            if column in ("attribute", "grouping"):
                own = [_renamed(values, part[1].names) for values, part in zip(own, parts, strict=True)]
            data.setdefault(column, np.concatenate([[], *own]))
        frame = pd.DataFrame(data)
        self.require(frame, frame[list(needed)].notna().all(axis=1), f"Its table {name} lacks a value.")
        if "maker" in frame:
            frame["local_id"] = ids = frame["maker"].astype(str)
            frame["maker"] = ids if self.shared_ids else self.institutions[data["institution"]] + "/" + ids
        for grouping, level in _LEVELS:
            if {grouping, level} <= data.keys():
                pairs = [
                    self._spellings.of(*pair) for pair in zip(frame[grouping], frame[level], strict=True)
                ]
                if self.public and name != "set_caseloads":
                    pairs = [(pair[0], self._public_names.get(pair, pair[1])) for pair in pairs]
                frame[grouping], frame[level] = np.array(pairs, object).reshape(-1, 2).T
        return frame

    def require(self, frame: pd.DataFrame, holds: ArrayLike, problem: str) -> None:
        """Leave out, with `problem` as the reason, each audit that has a row where `holds` is false."""
        if len(faulty := frame["institution"].to_numpy()[~np.asarray(holds, bool)]):
            raise Unusable(set(self.institutions[faulty]), problem)

    def merge(self, kind: type[T], frame: pd.DataFrame, by: Sequence[str]) -> tuple[pd.DataFrame, T]:
        """`merge_sums` of a frame of saved sums: its distinct values of `by`, sorted, and their sums."""
        sums = frame.drop(columns="institution").select_dtypes("number")
        # A column that one folder adds must not make all the others incomplete.
        sums = sums.loc[:, sums.notna().groupby(frame["institution"]).any().mean() > 0.5]
        self.require(frame, np.isfinite(sums).all(axis=1), "Its saved sums are incomplete.")
        table = Table("sums", "", {str(name): number(values) for name, values in sums.items()})
        return merge_sums(kind, [table], keys=[frame[list(by)]])

    def options(self, component: str) -> Any:
        """A component's options, as the audits have them in common."""
        return self.registry.options(component, self.settings.set)

    def provide(self, product: object) -> None:
        """Offer a product to the analyses that run later."""
        self._output.products.append(product)

    def product(self, kind: type[T]) -> T:
        """What an earlier analysis provided, or else CannotCompute.

        `verdicts` runs first, and provides the `Verdicts` and an `Evidence` with no case.
        """
        return self._output.product(kind, kind.__name__)

    @cached_property
    def caseloads(self) -> pd.DataFrame:
        """`n`, `flags` and `events` for each maker in each institution."""
        return self.frame("caseloads")

    def cases(self, makers: Texts | None = None) -> Cases:
        """A stand-in that knows how many cases there are, and these makers' ids. `Behind` takes it."""
        nothing = np.empty(0, np.int8)
        return Cases(
            row=np.broadcast_to(np.int8(0), int(self.caseloads["n"].sum())),
            decision=nothing,
            decision_levels=(),
            flag=nothing > 0,
            outcomes={},
            maker=None if makers is None else Labels(nothing, makers),
        )

    @cached_property
    def criterion(self) -> str:
        """The one that gave every audit's verdicts."""
        saved = self.audits[0].saved
        return next(iter(saved.criterion.values()), "") if saved else ""

    def evidence(self, makers: Texts, counts: Counts, comparison: MatchedComparison) -> Evidence:
        """Evidence that has these sums, and no case."""
        cases = self.cases(makers)
        found = Evidence(
            cases=cases, outcome=cases.decision, score=np.empty(0), min_cases=self.settings.min_cases
        )
        vars(found).update(counts=counts, comparison=comparison)
        return found

    def judge(self, evidence: Evidence) -> Verdicts | None:
        """The criterion's verdicts, or None if it needs more than the sums."""
        known = {each.name: each for each in self.registry.all(Criterion) if each.reads_only_sums}
        if (name := self.criterion) not in known:
            return None
        return self.registry.judge(
            known[name], evidence, self.options(name), stream(self.settings.seed, name)
        )

    @property
    def own_rows(self) -> Behind:
        """The declaration for a table with a row for each of `institutions`."""
        return deferred(lambda rule: self.on_institutions)

    def behind(self, column: str, levels: Sequence[str] | Texts) -> Behind:
        """The declaration for these levels of a --group or --protected column."""
        keys = [(column, level) for level in levels]
        return deferred(lambda rule: Ruling.stack(self._public_levels.get(key, _WITHHELD) for key in keys))

    @cached_property
    def on_institutions(self) -> Ruling:
        own, place = CrossTables.read(self._totals), self.caseloads["institution"].to_numpy()
        allowed = self._by_maker(self.caseloads).decide(place, len(self.audits), SMALL_COUNT + 1, own)
        return Ruling(allowed, own.secret_counts())

    @cached_property
    def secret_counts(self) -> frozenset[float]:
        return frozenset(self._pooled(self._totals, np.zeros(len(self.audits), int), 1).secret_counts()[0])

    def _pooled(self, parts: pd.DataFrame, level: Ints, levels: int) -> CrossTables:
        return CrossTables.read(parts).pooled(level, levels, self.shared_ids)

    @cached_property
    def _totals(self) -> pd.DataFrame:
        """A row for each institution."""
        totals = self.caseloads.groupby("institution", as_index=False)[list(MEASURES)].sum()
        totals = totals.merge(self.frame("cells", *SAVED), "left", "institution")
        counted = totals[SAVED].notna().all(axis=1) & ~totals["institution"].duplicated()
        self.require(totals, counted, "It saved no count of its distinct cases.")
        return totals

    @cached_property
    def _public_levels(self) -> dict[tuple[Any, str], Ruling]:
        sets, small = self._sets[self._sets["n"] > 0], self.too_small(self.caseloads)
        pairs = zip(sets["grouping"], sets["group"], strict=True)
        # A group less the institutions whose rows are shown would give those whose rows are not.
        listed = self.on_institutions.allowed[sets["institution"]]
        sets = sets.assign(
            group=[self._public_names.get(pair, pair[1]) for pair in pairs],
            unlisted=sets["grouping"].isin(self.settings.group) & ~listed,
        )
        allowed = publishable_levels(sets, self._totals[small], self._remainders_pass)
        found: dict[tuple[Any, str], Ruling] = {}
        for column, own in sets.groupby("grouping"):
            level, names = pd.factorize(own["group"])
            shown = np.array([(column, name) in allowed for name in names])
            ruling = Ruling(shown, self._pooled(own, level, len(names)).covered(shown).secret_counts())
            found |= {(column, name): ruling.take([each]) for each, name in enumerate(names) if shown[each]}
        return found

    @cached_property
    def _spellings(self) -> Spellings:
        counted = (
            (each.names.get(column, column), level, n)
            for each in self.audits
            for table in each.tables.get(("set_caseloads", None), ())
            for column, level, n in zip(table["grouping"], table["group"], table["n"], strict=True)
        )
        return Spellings(counted, self.settings.protected)

    @cached_property
    def _sets(self) -> pd.DataFrame:
        return self.frame("set_caseloads", "grouping", "group", "publishable", *MEASURES, *SAVED)

    @cached_property
    def _public_names(self) -> dict[Any, str]:
        """A level that no institution may publish, and that few have, could be a maker's name."""
        sets = self._sets[self._sets["n"] > 0].groupby(["grouping", "group"])["publishable"]
        own = (sets.max() == 0) & (sets.size() < FEWEST_MAKERS)
        unnamed = [key for key in own.index[own] if key[1] != "unknown"]
        return {key: f"(unnamed {number})" for number, key in enumerate(unnamed, 1)}

    def _remainders_pass(
        self, parts: pd.DataFrame, level: Ints, levels: int, counts: Sequence[str] = MEASURES
    ) -> Bools:
        if self.shared_ids:
            # One maker may stand behind the parts of several institutions.
            return np.asarray(np.bincount(level, parts[counts[0]], levels) == 0)
        sets = PublishedSets(parts["institution"].to_numpy(), *parts[list(counts)].to_numpy(float).T)
        return sets.decide(level, levels, FEWEST_MAKERS, self._pooled(parts, level, levels))

    def _by_maker(self, frame: pd.DataFrame, counts: Sequence[str] = MEASURES) -> PublishedSets:
        maker = pd.factorize(frame["maker"])[0] if "maker" in self.caseloads else None
        return PublishedSets(maker, *frame[list(counts)].to_numpy(float).T)

    def too_small(self, frame: pd.DataFrame, counts: Sequence[str] = MEASURES) -> Bools:
        """The institutions that could not publish their own totals of these counts. Cases come first."""
        place, many = frame["institution"].to_numpy(), len(self.audits)
        passed = self._by_maker(frame, counts).passes(place, many, FEWEST_MAKERS)
        passed &= CrossTables.read(self._totals).enough_cases
        return np.asarray(~passed & (np.bincount(place, frame[counts[0]], many) > 0))

    def hides(self, frame: pd.DataFrame, counts: Sequence[str] = MEASURES) -> bool:
        """Whether the totals, less the other institutions' own editions, would not give those away."""
        small = frame[self.too_small(frame, counts)[frame["institution"]]]
        parts = small.groupby("institution", as_index=False)[list(counts)].sum()
        parts = parts.merge(self._totals[["institution", *SAVED]])
        return bool(self._remainders_pass(parts, np.zeros(len(parts), np.intp), 1, counts)[0])


def _renamed(values: np.ndarray, names: dict[str, str]) -> np.ndarray:
    """An intersection's name joins its attributes' names."""
    return np.array(
        [" × ".join(names.get(part, part) for part in str(v).split(" × ")) for v in values], object
    )
