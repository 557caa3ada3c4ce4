"""Makers against their own colleagues, allowing for everyone; and the institutions' flag rates."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

import auditkit as ak

from .funnel import ALARMS, two_sided_statuses
from .options import PeerOptions
from .section import SPREAD, TERMS, TITLE, UNUSUAL
from .tables import statuses


def combined_peers(pool: ak.Pool, options: PeerOptions) -> list[ak.Section]:
    """Each institution's case mix is its own, so a maker keeps the p that their own colleagues gave them."""
    leads = not pool.settings.audits_makers
    counts = pool.caseloads, pool.caseloads["flags"], pool.caseloads["n"]
    rates = ak.side_by_side(pool, "flag_rate", "flag rate", *counts, leads="funnel" not in pool.columns)
    own = pool.frame("peers", "maker", "status", "n", "flags", "expected")
    roster, spread = _roster(pool, ak.PooledMakers(own), leads), _spread(pool)
    status, everyone = np.asarray(roster.columns["status"].values), ak.Behind(pool.cases())
    values = {
        "makers": ak.count((status != "insufficient").sum()),
        "high": ak.count((status == "alarm_high").sum()),
        "low": ak.count((status == "alarm_low").sum()),
        "local": ak.count(own["status"].isin(ALARMS).sum()),
    }
    text = (
        "Of {makers:[maker]|[makers]}, {high} {high:?raises|raise} an alarm by flagging far more than "
        "their own colleagues, and {low} by flagging far less, allowing for everyone. Being unusual is not "
        "being wrong."
    )
    local = "The institutions' own audits raised {local:alarm|alarms}."
    ratio = {"ratio": spread.columns["median_odds_ratio"]}
    typical = (
        "In the middle institution, the odds of a flag typically differ {ratio} times between two [makers]."
    )
    findings = [
        *([] if pool.public else [ak.Finding(typical, ratio, question=SPREAD * leads)]),
        ak.Finding(text, values, question=UNUSUAL * leads, behind=everyone, internal=local),
    ]
    section = ak.Section(
        TITLE, part="peers", findings=findings, tables=[spread, roster], terms=TERMS, annex=not leads
    )
    return [rates, section]


def _spread(pool: ak.Pool) -> ak.Table:
    """A median is one institution's figure, so it is never public."""
    own = pool.frame("dispersion", "makers", "median_odds_ratio", "sd")
    lower, middle, upper = np.quantile(own["median_odds_ratio"], [0.25, 0.5, 0.75])
    columns = {
        "makers": ak.count(own["makers"].sum(), "[Makers]"),
        "median_odds_ratio": ak.number(middle, "Median odds ratio: middle institution"),
        "lower_quartile": ak.number(lower, "Lower quartile"),
        "upper_quartile": ak.number(upper, "Upper quartile"),
        "sd": ak.number(own["sd"].median(), shown=False),
    }
    return ak.Table("dispersion", "The spread inside institutions", columns, support=0)


def _roster(pool: ak.Pool, makers: ak.PooledMakers, leads: bool) -> ak.Table:
    """A maker of several institutions gets Stouffer's combination of their p-values."""
    own, total = makers.rows, makers.total
    tested = own["p"].notna() & (own["n"] >= pool.settings.min_cases)
    high = own["status"].str.endswith("_high") | (own["status"] == "usual") & (own["flags"] > own["expected"])
    z = np.where(tested, ndtri(own["p"].clip(1e-300) / 2) * np.where(high, -1, 1), 0)
    z = ak.ratio(total(z * np.sqrt(own["n"])), np.sqrt(total(own["n"] * tested)))
    p, q, status = two_sided_statuses(ndtr(-z), ndtr(z))
    ratio, lower, upper = makers.mean("ratio", own["expected"])
    columns = makers.statuses("status", status, statuses(len(status))) | {
        "n": ak.count(total(own["n"]), "[Cases]"),
        "flags": ak.count(total(own["flags"]), "Flagged"),
        "expected": ak.number(total(own["expected"]), "Expected"),
        "ratio": ak.number(ratio, "Ratio", lower=lower, upper=upper),
        "p": ak.p_value(p, "p"),
        "q": ak.p_value(q, "q"),
    }
    if "log_odds_ratio" in own:
        weight = own["log_odds_ratio_se"] ** -2
        columns["log_odds_ratio"] = ak.number(
            total(weight * own["log_odds_ratio"]) / total(weight), shown=False
        )
        columns["log_odds_ratio_se"] = ak.number(total(weight) ** -0.5, shown=False)
    said = (
        "On {n:[case]|[cases]}, this [maker] flagged {flags}. At their own colleagues' rates, they would "
        "have flagged about {expected}. Among colleagues their status is “{status}”."
    )
    table = ak.Table("peers", "Every [maker]", columns, scope="maker", sentences=(said,), shown=False)
    return replace(table, role="roster") if leads else table
