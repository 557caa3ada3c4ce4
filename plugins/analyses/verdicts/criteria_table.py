"""What every criterion says of every maker."""

import numpy as np
import pandas as pd

import auditkit as ak


def criteria_section(context: ak.Context) -> ak.Section:
    """One table for each criterion; they stack into criteria.csv."""
    makers = ak.maker_id(context.evidence.maker_ids)
    tables, skipped = [], {}
    for criterion in context.criteria:
        try:
            found = context.verdicts(criterion.name)
        except ak.CannotCompute as reason:
            skipped[criterion.name] = str(reason)
            continue
        columns = {
            "maker": makers,
            "criterion": ak.label(pd.Categorical([criterion.name]).repeat(len(makers))),
            "statistic": ak.number(found.statistic),
            "machine_wins": ak.yes_no(found.machine_wins),
            "threshold": ak.number(ak.ScoreScale.of(context.settings).sign * found.point.threshold),
            "tie_share": ak.number(found.point.share),
            "verdict": ak.verdict(found.names),
        }
        tests = {name: p for name in ("p_machine", "p_human") if (p := getattr(found, name)) is not None}
        columns |= {name: ak.p_value(p) for name, p in tests.items()} | dict(found.columns)
        tables.append(ak.Table("criteria", criterion.name, columns, scope="maker", shown=False))
    if skipped:
        reasons = list(dict.fromkeys(skipped.values()))
        names = [", ".join(name for name in skipped if skipped[name] == reason) for reason in reasons]
        columns = {"criterion": ak.label(np.array(names), "Criteria"), "reason": ak.text(reasons, "Why")}
        tables.append(ak.Table("criteria_skipped", "Criteria that could not be applied", columns))
    return ak.Section("What could be applied", part="criteria", tables=tables)
