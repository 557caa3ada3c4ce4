"""Records that break an assumption, made from a simulated world. They go through the checks as users' do."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

Draw = Callable[..., pd.DataFrame]
"""Gives the world's cases, from the same random numbers each time. Keywords change the world."""


@dataclass(frozen=True)
class Flaw:
    """How records are spoilt, and the roles that their user gives beside maker, decision and outcome."""

    corrupt: Callable[[Draw, np.random.Generator], pd.DataFrame]
    roles: Mapping[str, Any] = field(default_factory=lambda: {"score": "score"})


def _dated(rows: pd.DataFrame, time: ArrayLike) -> pd.DataFrame:
    return rows.assign(date=np.datetime64("2026-01-01") + (np.asarray(time) * 365).astype("m8[D]"))


def _returning(draw: Draw, rng: np.random.Generator) -> pd.DataFrame:
    rows = draw()
    return rows.assign(visit=np.arange(len(rows)))


def _shared(draw: Draw, rng: np.random.Generator) -> pd.DataFrame:
    rows = draw(threshold_spread=0)
    first = rows.groupby("maker").cumcount()
    return rows.iloc[first].assign(maker=rows["maker"].to_numpy())


def _moving(steps: int) -> Callable[[Draw, np.random.Generator], pd.DataFrame]:
    def corrupt(draw: Draw, rng: np.random.Generator) -> pd.DataFrame:
        worlds = [draw(flag_rate=rate) for rate in np.linspace(0.11, 0.33, steps)]
        time = rng.random(len(worlds[0]))
        decision = np.choose((time * steps).astype(int), [rows["decision"] for rows in worlds])
        return _dated(worlds[0].assign(decision=decision), time)

    return corrupt


def _late(draw: Draw, rng: np.random.Generator) -> pd.DataFrame:
    rows = draw()
    time = rng.random(len(rows))
    return _dated(rows.assign(outcome=rows["outcome"].mask((time > 0.75) & (rows["decision"] == 0), 0)), time)


def _other_years(draw: Draw, rng: np.random.Generator) -> pd.DataFrame:
    """Each maker sits for one of four years, and the risk that no score shows rises from year to year."""
    rows = draw()
    year, lenient = rows["maker"].cat.codes % 4, rows["maker"].cat.codes % 20 < 4
    years = [draw(prevalence=rate)["outcome"] for rate in (0.15, 0.2, 0.27, 0.35)]
    decision = np.where(lenient, draw(flag_rate=0.04)["decision"], draw(flag_rate=0.35)["decision"])
    return rows.assign(outcome=np.choose(year, years), decision=decision, year=2023 + year.astype(int))


def _one_sided(draw: Draw, rng: np.random.Generator) -> pd.DataFrame:
    rows = draw()
    return rows.assign(
        outcome=rows["outcome"].mask((rng.random(len(rows)) < 0.3) & (rows["decision"] == 0), 0)
    )


def _leaking(draw: Draw, rng: np.random.Generator) -> pd.DataFrame:
    rows = draw()
    return rows.assign(x0=rows["outcome"] * (rng.random(len(rows)) < 0.7))


def _coded(draw: Draw, rng: np.random.Generator) -> pd.DataFrame:
    rows = draw()
    return rows.assign(score=rows["score"].mask(rng.random(len(rows)) < 0.08, 999))


def _in_sample(draw: Draw, rng: np.random.Generator) -> pd.DataFrame:
    rows = draw()
    return rows.assign(score=rows["score"] + 0.1 * (rows["outcome"] - rows["score"]))


_DATED, _FITTED = {"score": "score", "date": "date"}, {"features": "x*", "case": "visit"}
RETURNING = Flaw(_returning, _FITTED)
RETURNING_UNNAMED = Flaw(lambda draw, rng: _returning(draw, rng).drop(columns="patient"), _FITTED)
SHARED = Flaw(_shared)
COPIED = Flaw(lambda draw, rng: pd.concat([draw()] * 3))
STEP, DRIFT = Flaw(_moving(2), _DATED), Flaw(_moving(8), _DATED)
LATE = Flaw(_late, _DATED)
OTHER_YEARS = Flaw(_other_years, {"score": "score", "period": "year", "random_assignment": True})
ONE_SIDED = Flaw(_one_sided)
LEAKING = Flaw(_leaking, {"features": "x*"})
CODED = Flaw(_coded)
IN_SAMPLE = Flaw(_in_sample)
