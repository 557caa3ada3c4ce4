"""A mix as tables, and back again, so that saved audits can be compared without their cases."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

import auditkit as ak

from .case_mix import BANDS, Mix, band_of

MAKERS = "case_mix"
_QUANTILES, _TOTALS = "score_quantiles", "case_mix_totals"
_BAND_NAMES = [f"band_{band + 1}" for band in range(BANDS)]
_HEADINGS = ("Lowest risk", "Low", "Middle", "High", "Highest risk")


def band_columns(mix: Mix) -> dict[str, ak.Column]:
    """Each maker's cases in each band, for the table called `MAKERS`."""
    return {
        name: ak.count(cases, heading, shown=bool(cases.any()))
        for name, heading, cases in zip(_BAND_NAMES, _HEADINGS, mix.counts.T, strict=True)
    }


def pooled_tables(mix: Mix, scale: ak.ScoreScale) -> list[ak.Table]:
    """The rest of the mix. A quantile is one case's score, so neither table offers the public any support."""
    totals = {name: ak.number(getattr(mix, name)) for name in ("effective", "event_rate", "event_rate_se")}
    quantiles = {
        "score": ak.number(scale.sign * mix.quantiles),
        "band": ak.number(band_of(mix.quantiles) + 1),
    }
    return [
        ak.Table(
            _QUANTILES, "Evenly spaced quantiles of the score, from the lowest risk", quantiles, shown=False
        ),
        ak.Table(_TOTALS, "The pooled mix", totals, shown=False, exported=False),
    ]


def saved_mix(tables: Mapping[str, ak.Table], makers: pd.Index) -> Mix | None:
    """The mix that one outcome's tables hold, over these makers. None if the analysis was not run."""
    if not tables.keys() >= {MAKERS, _QUANTILES, _TOTALS}:
        return None
    bands = tables[MAKERS].to_frame().astype({"maker": str}).set_index("maker")[_BAND_NAMES]
    scores = tables[_QUANTILES].columns["score"].values
    return Mix(
        # They are saved in order of risk, so they fall where a lower score is riskier.
        quantiles=scores if scores[0] <= scores[-1] else -scores,
        counts=bands.reindex(makers, fill_value=0).to_numpy(np.int64),
        **{name: float(column.values[0]) for name, column in tables[_TOTALS].columns.items()},
    )
