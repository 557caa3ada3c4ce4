"""Whose cases are riskier or safer than everyone's."""

import numpy as np
import pandas as pd

import auditkit as ak
from auditkit.stats import adjust_pvalues

from .case_mix import BANDS, Mix, departures
from .case_mix_tables import MAKERS, band_columns, pooled_tables

TITLE = "Case mix"
_LEVEL = 0.05
_ANSWERS = (
    "were riskier than {}, beyond chance",
    "were safer than {}, beyond chance",
    "do not clearly differ from {}",
)


def case_mix_sections(context: ak.Context, options: ak.Options) -> list[ak.Section]:
    evidence, counts = context.evidence, context.evidence.counts
    mix = Mix.of(evidence)
    if np.count_nonzero(mix.counts.sum(axis=0)) < 2:
        raise ak.CannotCompute("Nearly all [cases] have the same score, so it cannot tell caseloads apart.")
    found = departures(mix, evidence)
    q, known = adjust_pvalues(found.p), counts.positives + counts.negatives
    risk, lower, upper = found.risk.ends[1:]
    riskier, safer = (q <= _LEVEL) & (risk > found.typical), (q <= _LEVEL) & (risk < found.typical)
    others = "everyone's" if evidence.cases.within is None else "everyone's of the same kinds"
    answers = pd.Index(
        [f"By the machine's score, this [maker]'s [cases] {a.format(others)}." for a in _ANSWERS]
    )
    sentences = (
        f"{{mix}} On average one of them ranks above {{risk}} of all [cases], against {{typical}} for "
        f"{others}.",
        "Of {known:[case]|[cases]} with a known outcome, {positives} had the [event]: {event_rate}, against "
        f"{{typical_event_rate}} for {others}.",
    )
    columns = {
        "maker": ak.maker_id(evidence.maker_ids, "[Maker]"),
        "n": ak.count(counts.n, "[Cases]"),
        **band_columns(mix),
        # Rounded, since a national audit saves tens of thousands of each.
        "risk": ak.rate(risk.round(3), lower=lower.round(3), upper=upper.round(3), shown=False),
        "typical_risk": ak.rate(found.typical.round(3), shown=False),
        "q": ak.p_value(q.round(4), shown=False),
    }
    said = {
        "maker": columns["maker"],
        "mix": ak.text(pd.Categorical.from_codes(np.select([riskier, safer], [0, 1], 2), answers)),
        "risk": columns["risk"],
        "typical": columns["typical_risk"],
        "known": ak.count(known),
        "positives": ak.count(counts.positives),
        "event_rate": ak.rate(ak.ratio(counts.positives, known).round(4)),
        "typical_event_rate": ak.rate(found.typical_event_rate.round(4)),
    }
    even = np.allclose(mix.counts.sum(axis=0) / counts.n.sum(), 1 / BANDS, atol=0.02)
    caption = "The machine's score sorts everyone's [cases] into five bands" + (
        " of equal size, so each holds a fifth of them."
        if even
        else ". Tied scores share a band, so the bands differ in size."
    )
    finding = ak.Finding(
        "Of {makers:[maker]|[makers]}, {riskier} had [cases] that the machine rates riskier than "
        f"{others}, beyond chance, and {{safer}} had safer ones. Where caseloads differ, raw rates of "
        "catches and false alarms do not compare one [maker] with another.",
        {
            "makers": ak.count(np.count_nonzero(counts.n)),
            "riskier": ak.count(riskier.sum()),
            "safer": ak.count(safer.sum()),
        },
        support=int(np.count_nonzero(counts.n)),
        internal="Each dossier shows its own mix.",
    )
    tables = [
        ak.Table("own_mix", "", said, scope="maker", sentences=sentences, shown=False, exported=False),
        ak.Table(MAKERS, "[Cases] by the machine's risk", columns, caption=caption, scope="maker"),
        *pooled_tables(mix, ak.ScoreScale.of(context.settings)),
    ]
    return [ak.Section(TITLE, part="verdicts", findings=[finding], tables=tables, annex=True)]
