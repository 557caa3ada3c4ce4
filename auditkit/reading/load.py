"""Reads a source into Cases, with an account of every row."""

import fnmatch
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..cases import UNKNOWN, Cases, Labels
from ..components import Adapter
from ..errors import InputError, did_you_mean
from ..registry import Registry
from ..results.record import Input
from ..results.sections import Section
from ..settings.model import Settings
from .records import Source


@dataclass(frozen=True)
class Loaded:
    """The cases, and what the audit must record about where they came from."""

    cases: Cases
    sections: list[Section]
    """The report's data-quality part."""
    inputs: list[Input]
    adapters: list[Adapter]


def load(source: str | Path | pd.DataFrame, settings: Settings, registry: Registry) -> Loaded:
    """Read, check and code the source, or raise InputError."""
    s = settings
    adapter = registry.get(Adapter, "csv")
    frame = adapter.read(Source(source if isinstance(source, pd.DataFrame) else str(source)), None).frame
    frame = frame.reset_index(drop=True)
    digest = hashlib.sha256(pd.util.hash_pandas_object(frame).to_numpy().tobytes()).hexdigest()
    table = pd.read_csv(s.makers, dtype={str(s.maker): str}).set_index(s.maker) if s.makers else None
    for column in () if table is None else table.columns:
        if table is not None and column not in frame:
            frame[column] = frame[s.maker].astype(str).map(table[column])
    roles = [c for c in (s.maker, s.decision, s.case, s.cluster, s.treatment, *s.outcome, *s.score) if c]
    for name in (*roles, *s.within, *s.group, *s.protected, *s.regress):
        if name not in frame:
            raise InputError(f"There is no column {name!r}. {did_you_mean(name, frame.columns)}")

    def expand(patterns: Sequence[str]) -> list[str]:
        free = [c for c in frame.columns if c not in (*roles, *s.protected)]
        return sorted({c for p in patterns for c in ([p] if p in frame else fnmatch.filter(free, p))})

    def typed(rows: pd.DataFrame) -> pd.DataFrame:
        kinds = {c: float if rows[c].dtype.kind in "biuf" else "category" for c in rows.columns}
        return rows.astype(kinds).reset_index(drop=True)

    def labels(name: str) -> Labels:
        return Labels.of(frame[name].astype(str).fillna("unknown"))

    frame = frame.dropna(subset=[c for c in (s.maker, s.decision, s.treatment, *s.score) if c])
    if s.missing_outcomes == "drop":
        frame = frame.dropna(subset=list(s.outcome), how="all")
    features, covariates = expand(s.features), expand(s.covariates)
    others = (s.case, s.cluster, *features, *covariates, *s.within, *s.group, *s.protected, s.date, s.period)
    keys = [c for c in (s.maker, *s.score[:1], *others, s.treatment, s.decision, *s.outcome) if c]
    keys = list(dict.fromkeys(keys))
    rising = [c not in s.score[:1] or s.score_direction == "lower" for c in keys]
    frame = frame.sort_values(keys, ascending=rising, key=lambda c: c.astype(str) if c.name == s.maker else c)
    decision = frame[s.decision].to_numpy(np.int8)
    maker = labels(s.maker) if s.maker else None
    sign = 1 if s.score_direction == "higher" else -1
    regress = list(s.regress or ([] if table is None else table.columns))
    within = frame[list(s.within)].astype(str).fillna("unknown")
    crossed = within.iloc[:, 0].str.cat(within.iloc[:, 1:], sep=" / ") if len(s.within) > 1 else within
    scores = s.score * len(s.outcome) if len(s.score) == 1 else s.score
    cases = Cases(
        row=frame.index.to_numpy(np.int32) + 2,
        decision=decision,
        decision_levels=tuple(map(str, range(max(int(decision.max()), 1) + 1))),
        flag=np.isin(decision, [int(v) for v in s.flagged]) if s.flagged else decision > 0,
        outcomes={c: frame[c].astype(float).fillna(UNKNOWN).to_numpy(np.int8) for c in s.outcome},
        maker=maker,
        scores={o: sign * frame[c].to_numpy(float) for o, c in zip(s.outcome, scores, strict=False)},
        features=typed(frame[features]) if features else None,
        case=labels(s.case) if s.case else None,
        cluster=None if not s.cluster else maker if s.cluster == s.maker else labels(s.cluster),
        within=Labels.of(crossed.to_numpy().ravel()) if s.within else None,
        groups={c: labels(c) for c in s.group},
        protected={c: labels(c) for c in s.protected},
        date=pd.to_datetime(frame[s.date]).to_numpy() if s.date else None,
        period=Labels.of(frame[s.period]) if s.period else None,
        treatment=frame[s.treatment].to_numpy(bool) if s.treatment else None,
        covariates=typed(frame[covariates]) if covariates else None,
        recommendation=frame[s.recommendation].to_numpy(np.int8) if s.recommendation else None,
        day=frame[s.day].to_numpy(np.int32) if s.day else None,
        attributes=typed(frame[regress].groupby(maker.codes).first()) if regress and maker else None,
    )
    name = "DataFrame" if isinstance(source, pd.DataFrame) else Path(source).name
    return Loaded(cases, [], [Input("source", name, digest)], [adapter])
