from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import auditkit


def alpha(cases, **roles):
    return auditkit.audit(cases, maker="maker", case="case", analysis="interrater", **roles).table(
        "interrater"
    )


def test_it_matches_the_coincidence_matrix():
    rng = np.random.default_rng(0)
    cases = pd.DataFrame({"case": np.arange(40).repeat(4), "maker": np.arange(160) % 4})
    cases = cases.assign(rating=cases.case % 3 + rng.integers(3, size=160)).sample(frac=0.6, random_state=0)
    pairs = np.zeros((5, 5))
    for _, own in cases.groupby("case").rating:
        for a, b in permutations(own, 2):
            pairs[a, b] += 1 / (len(own) - 1)
    n = pairs.sum(axis=0)
    ordinal = [
        [(n[min(a, b) : max(a, b) + 1].sum() - (n[a] + n[b]) / 2) ** 2 for a in range(5)] for b in range(5)
    ]
    expected = 1 - (n.sum() - 1) * (pairs * ordinal).sum() / (np.outer(n, n) * ordinal).sum()
    found = alpha(cases, rating="rating").iloc[0]
    assert found["alpha"] == pytest.approx(expected) and found["opinions"] == round(n.sum())


def test_only_readings_of_one_modality_are_compared():
    rng = np.random.default_rng(0)
    cases = pd.DataFrame(
        {"case": np.arange(200) // 2, "aid": np.arange(200) % 2, "d": rng.integers(2, size=200)}
    )
    cases = cases.merge(pd.DataFrame({"maker": list("abc")}), how="cross")
    assert alpha(cases, decision="d", modality="aid")["alpha"].tolist() == [1, 1, 1]


def test_the_interval_holds_the_truth():
    rng = np.random.default_rng(0)
    case = np.arange(2000).repeat(3)
    # Two makers' flags have the covariance of a uniform chance, 1/12, and each a variance of 1/4.
    cases = pd.DataFrame(
        {"case": case, "maker": np.arange(6000) % 7, "d": rng.random(6000) < rng.random(2000)[case]}
    )
    found = alpha(cases, decision="d").iloc[0]
    assert 0.28 < found["alpha_lower"] < 1 / 3 < found["alpha_upper"] < 0.39


def test_two_scales_do_not_pass_for_agreement():
    row = np.arange(4000)
    cases = pd.DataFrame({"case": row // 10, "aid": row % 2, "maker": row % 10 // 2})
    cases["rating"] = np.random.default_rng(0).integers(1, 6, 4000) * (1 + 19 * cases["aid"])
    assert (alpha(cases, rating="rating", modality="aid")["alpha"].abs() < 0.05).all()


def test_a_group_in_which_only_two_share_cases_is_not_public():
    row = np.arange(24 * 100)
    cases = pd.DataFrame({"maker": row // 100, "d": np.random.default_rng(0).integers(2, size=len(row))})
    # In the north only makers 0 and 1 share cases. The others share theirs with the south.
    cases["case"] = np.where(row < 200, 100 * 24 + row % 100, np.where(row < 1200, row, 200 + row % 1000))
    cases["case"] = cases["case"].mask((row >= 1200) & (row % 100 < 50), 5000 + row % 100)
    roles = {"maker": "maker", "case": "case", "decision": "d", "group": "site", "analysis": "interrater"}
    cases["site"] = np.where(row < 1200, "north", "south")
    inside, public = (
        auditkit.audit(cases, **roles, edition=edition)
        .table("interrater_by_group")
        .set_index("group")["alpha"]
        for edition in ("internal", "public")
    )
    assert inside.notna().all() and np.isnan(public["north"])


def test_compared_audits_keep_their_names(cli, tmp_path):
    cases = pd.DataFrame({"case": np.arange(300) // 3, "maker": np.arange(300) % 3})
    cases["rating"] = cases["case"] % 4 + np.random.default_rng(0).integers(2, size=300)
    audit = auditkit.audit(
        cases, maker="maker", case="case", rating="rating", analysis="interrater", pdf=False
    )
    folders = [audit.write(tmp_path / name) for name in ("spring", "autumn")]
    assert cli("compare", *folders, "--no-pdf", "--out", tmp_path / "out")[0] == 0
    assert pd.read_csv(tmp_path / "out/tables/interrater_by_audit.csv")["audit"].tolist() == [
        "spring",
        "autumn",
    ]
