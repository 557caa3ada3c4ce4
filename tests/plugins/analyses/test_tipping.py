import numpy as np
import pandas as pd
import pytest

import auditkit
from tests.conftest import QUICK, ROLES
from tests.worlds.records import clinic, first_page


def _verdict_after(rows, reversed_rows, maker):
    changed = rows.copy()
    changed.loc[reversed_rows, "outcome"] ^= 1
    return auditkit.audit(changed, **ROLES, **QUICK).makers.set_index("maker").loc[maker, "verdict"]


@pytest.mark.parametrize(("skill", "verdict"), [(0.55, "machine_better"), (4, "human_better")])
def test_a_whole_audit_again_loses_the_verdict_at_the_tipping_point_and_not_before(skill, verdict):
    rows = clinic(3, makers=4, cases=3000, skill=[skill, skill, 1, 1])
    found = auditkit.audit(rows, **ROLES, **QUICK).makers.set_index("maker")
    assert found["tipping_point"].notna().tolist() == found["verdict"].str.endswith("better").tolist()
    maker = found.index[found["verdict"] == verdict][0]
    own, tipping = rows[rows["maker"] == maker], int(found.loc[maker, "tipping_point"])
    machine = own["score"].rank(ascending=False) <= own["decision"].sum()
    winner = machine if verdict == "machine_better" else own["decision"] == 1
    supporting = own[(machine != own["decision"]) & (winner == own["outcome"])]
    # Far from the cut first, since the search holds the outcome rate beside the cut as it was.
    far = (own["score"].rank(ascending=False) - own["decision"].sum()).abs()
    supporting = supporting.loc[far[supporting.index].sort_values(ascending=False).index]
    orders = [supporting.sort_values("outcome", ascending=up, kind="stable").index for up in (True, False)]
    assert all(_verdict_after(rows, order[: tipping - 1], maker) == verdict for order in orders)
    assert any(_verdict_after(rows, order[:tipping], maker) != verdict for order in orders)


def test_another_criterions_verdicts_have_one_that_grows_with_the_lead():
    rows = clinic(1, makers=3, cases=1500, skill=[0.1, 0.5, 1])
    found = auditkit.audit(rows, **ROLES, **QUICK | {"criterion": "bayes"}).makers
    assert found["tipping_point"][0] > found["tipping_point"][1] > 0 and pd.isna(found["tipping_point"][2])


def test_with_unknown_outcomes_a_curve_criterion_is_tried_again_against_the_filled_curve():
    rows = clinic(1, makers=20, cases=1000, skill=[0.1] + [1] * 19)
    rows["outcome"] = rows["outcome"].mask(np.arange(len(rows)) % 50 == 0)
    settings = ROLES | QUICK | {"criterion": "bayes"}
    maker, tipping = auditkit.audit(rows, **settings).makers.loc[0, ["maker", "tipping_point"]]
    missed = rows.index[(rows["maker"] == maker) & (rows["outcome"] == 1) & (rows["decision"] == 0)]
    alarms = rows.index[(rows["maker"] == maker) & (rows["outcome"] == 0) & (rows["decision"] == 1)]

    def stands(reversals):
        # Reversing them moves the pooled curve a little, so the bounds below leave some room.
        changed = (
            rows["outcome"].mask(rows.index.isin(some[:reversals]), y)
            for some, y in ((missed, 0), (alarms, 1))
        )
        audits = (auditkit.audit(rows.assign(outcome=outcome), **settings) for outcome in changed)
        return all(audit.makers["verdict"][0] == "machine_better" for audit in audits)

    assert stands(int(tipping) - 3) and not stands(int(tipping) + 3)


def test_verdicts_that_one_sided_follow_up_made_tip_before_the_missed_events_are_restored():
    rows = clinic(2, makers=8, cases=2000)
    missed = (rows["outcome"] == 1) & (rows["decision"] == 0) & (np.arange(len(rows)) % 5 < 2)
    result = auditkit.audit(rows.assign(outcome=rows["outcome"].mask(missed, 0)), **ROLES, **QUICK)
    named = result.makers.set_index("maker").query("verdict == 'human_better'")
    assert len(named) and (named["tipping_point"] <= missed.groupby(rows["maker"]).sum()[named.index]).all()
    trusted = first_page(result)["What was taken on trust?"]
    assert f"from {named['tipping_point'].min():.0f} to" in trusted
    assert "as surely whatever the decision" in trusted and "not trained on these" in trusted
