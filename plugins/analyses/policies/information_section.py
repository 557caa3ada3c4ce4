"""What the report says of the information in the decisions."""

import numpy as np

import auditkit as ak
from auditkit.stats import adjust_pvalues

from .information import information
from .sample import PolicyCases

TITLE = "Do the decisions know something that the score does not?"
LEVEL = 0.05

_LIFT = (
    "Among [cases] with the same score, the [event] rate of those that {who} flagged, minus that of the "
    "others, is {{lift:point|points}}."
)
_MEANINGS = np.array(
    [
        "That does not show that their decisions add to the score, nor that they do not.",
        "So their decisions carry information that the score lacks, whatever the verdict.",
    ]
)


def information_section(sample: PolicyCases, sampled: bool) -> ak.Section:
    """The test for all makers together, and one row a maker."""
    overall, each = information(sample)
    if np.isnan(overall.p[0]):
        return ak.Section(
            TITLE,
            part="policies",
            annex=True,
            reason="[Cases] of like score were nearly always decided alike, so there is nothing to compare.",
        )
    q = adjust_pvalues(each.p)
    adds, tested = q <= LEVEL, ~np.isnan(q)
    answer = (
        "Yes: a flag says something about the [event] that the score does not."
        if overall.lift.lower[0] > 0
        else "The data do not show that a flag adds anything to the score."
    )
    notes = (
        ak.BOUNDS_CAPTION * (sample.known() is not sample)
        + " This rests on a sample of {n} [cases]." * sampled
    )
    n = ak.count(len(sample))
    findings = [
        ak.Finding(
            f"{answer} {_LIFT.format(who='a [maker]')}{notes}",
            {"lift": ak.estimate_column(ak.points, overall.lift), "n": n},
            support=sample.support,
        ),
        ak.Finding(
            "Of {tested:[maker]|[makers]} with enough [cases] to tell, {adds} can each be shown to add "
            "information, allowing for the number tested. A [maker] can lose to the machine and still do so.",
            {"tested": ak.count(tested.sum()), "adds": ak.count(adds.sum())},
            support=int(tested.sum()),
        ),
    ]
    pooled = {"n": n, "lift": ak.estimate_column(ak.points, overall.lift), "p": ak.p_value(overall.p)}
    makers = {
        "maker": ak.maker_id(sample.maker.names),
        "n": ak.count(np.bincount(sample.maker.codes, minlength=len(q))),
        "lift": ak.estimate_column(ak.points, each.lift),
        "p": ak.p_value(each.p),
        "q": ak.p_value(q),
        "adds_information": ak.yes_no(np.where(tested, adds, np.nan)),
    }
    said = {"maker": makers["maker"], "lift": makers["lift"], "meaning": ak.text(_MEANINGS[adds.astype(int)])}
    sentence = _LIFT.format(who="this [maker]") + " {meaning}"
    tables = [
        ak.Table("information", "What a flag adds", pooled, shown=False, support=sample.support),
        ak.Table("maker_information", "What each [maker]'s flags add", makers, scope="maker", shown=False),
        ak.Table(
            "own_information", "", said, scope="maker", sentences=(sentence,), shown=False, exported=False
        ),
    ]
    return ak.Section(TITLE, part="policies", findings=findings, tables=tables, annex=True)
