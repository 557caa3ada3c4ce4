"""The overrides of many institutions."""

import numpy as np

import auditkit as ak

from .options import OversightOptions
from .overrides import Claims, Overrides
from .section import TITLE
from .tables import COUNTS, JUDGED_RATES, STATUSES, fewest


def combined_oversight(pool: ak.Pool, options: OversightOptions) -> list[ak.Section]:
    own, leads = pool.frame("overrides", *COUNTS), not pool.settings.audits_makers
    made = own["stricter"] + own["more_lenient"]
    pool.require(
        own, (own[list(COUNTS)] >= 0).all(axis=1) & (made <= own["n"]), "Its overrides do not add up."
    )
    if pool.public and not pool.hides(own, list(COUNTS)):
        raise ak.CannotCompute("It is withheld, since it could tell of the few [makers] of one institution.")
    _, total = pool.merge(Overrides, pool.frame("override_sums"), [])
    everyone, judged = ak.Behind(pool.cases()), not total.counts["unknown"][0]
    columns = {name: ak.count(total.counts[name], heading) for name, heading in COUNTS.items()}
    for name, heading in (
        {"override_rate": "Overridden"} | JUDGED_RATES["all" if pool.outcome else "none"]
    ).items():
        behind = everyone.support(fewest(total, name))
        columns[name] = ak.estimate_column(ak.rate, total.shares[name].estimate, heading, behind=behind)
    text = (
        "The advice was overridden in {override_rate} of {n:[case]|[cases]}: {stricter} stricter and "
        "{more_lenient} more lenient."
    )
    text += (
        " Wrong advice was followed in {wrong_followed_rate}, and right advice in {right_followed_rate}."
        * judged
    )
    findings = [ak.Finding.using(text, columns, question="Is the advice followed?" * leads, behind=everyone)]
    caption = "Each rate has its 95% interval." + ak.BOUNDS_CAPTION * bool(pool.outcome and not judged)
    name = "overrides_overall" if pool.settings.maker else "overrides"
    tables = [ak.Table(name, "All overrides", columns, caption=caption, behind=everyone)]
    if pool.settings.maker:
        tables.append(roster := _roster(ak.PooledMakers(own)))
        if "q_follows_wrong" in roster.columns:
            text = (
                "Allowing for everyone, {follows:[maker] follows|[makers] follow} wrong advice about as "
                "readily as right advice, though their own colleagues catch its mistakes."
            )
            follows = {"follows": ak.count((roster.columns["status"].values == "follows_wrong").sum())}
            question = "Who follows the advice when it is wrong?" * leads
            findings.append(ak.Finding(text, follows, question=question, behind=everyone))
    return [
        ak.Section(TITLE, part="oversight", findings=findings, tables=tables),
        ak.side_by_side(pool, "override_rate", "override rate", own, made, own["n"], leads=leads),
    ]


def _roster(makers: ak.PooledMakers) -> ak.Table:
    """A maker of several institutions gets Bonferroni's p."""
    own, judged = makers.rows, "p_discerning" in makers.rows
    saved = own.reindex(columns=["p_discerning", "p_follows_wrong"])
    claims = Claims(*(makers.least_pvalue(saved[name]) for name in saved))
    n, stricter, more_lenient = counts = [makers.total(own[name]) for name in COUNTS]
    columns = makers.statuses("status", claims.status, STATUSES, shown=judged)
    columns |= {name: ak.count(each, COUNTS[name]) for name, each in zip(COUNTS, counts, strict=True)}
    columns["override_rate"] = ak.rate(ak.ratio(stricter + more_lenient, n), "Overridden")
    if judged:
        followed = ak.ratio(makers.total(own["wrong_followed"]), makers.total(own["advice_errors"]))
        followed[makers.total(own["wrong_followed_rate"].isna() & (own["advice_errors"] > 0)) > 0] = np.nan
        columns["wrong_followed_rate"] = ak.rate(followed, "Wrong advice followed")
        for name in ("q_discerning", "q_follows_wrong"):
            columns[name] = ak.p_value(getattr(claims, name), shown=False)
    said = (
        "Of {n:[case]|[cases]}, {maker} decided {stricter} more strictly than advised, and {more_lenient} "
        "more leniently."
    )
    title = "Every [maker]'s overrides"
    return ak.Table("overrides", title, columns, scope="maker", role="roster", sentences=(said,), shown=False)
