import numpy as np
import pandas as pd
import pytest

from tests.reading.loading import cases_of, left_out, loaded, names, plain, records, refusal, small, table


@pytest.fixture
def saved(tmp_path):
    def save(name, frame):
        pd.DataFrame(frame).to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save


def test_joined_scores_and_outcomes_give_the_same_cases(saved):
    frame = records()
    joins = [
        saved("scores.csv", frame[["case_id", "maker", "score"]][::-1]),
        saved("outcomes.csv", frame[["case_id", "outcome"]].dropna()),
    ]
    result = loaded(frame.drop(columns=["score", "outcome"]), case="case_id", join=joins)
    assert plain(result.cases) == plain(cases_of(frame, case="case_id"))
    assert [entry.role for entry in result.inputs] == ["source", "join", "join"]
    assert table(result, "joins").unmatched.tolist() == [0, frame.outcome.isna().sum()]


def test_unmatched_and_duplicate_keys_are_counted_and_add_no_row(saved):
    frame = small(id=["1", "2", "3", "4", "007", None]).drop(columns="score")
    scores = saved(
        "scores.csv", {"ref": [1, 2, 2, 3, 3, 4, 7, None], "score": [0.9, 0.8, 0.8, 0.7, 0.1, 0.6, 0.5, 0.4]}
    )
    result = loaded(frame, join=scores, on="id=ref")
    assert result.cases.scores["outcome"].tolist() == [0.9, 0.8, 0.6]
    assert left_out(result) == {"No score": 3}
    assert table(result, "joins").iloc[0].tolist() == ["scores.csv", 8, 2, 2, 2, 1]


def test_faults_of_a_join_are_named(saved):
    frame = small(id=[1, 2]).drop(columns="score")
    path = saved("s.csv", {"id": [2, 1], "score": ["0.5", "x"]})
    assert refusal(frame, case="id", join=path).startswith("s.csv, column 'score', row 3")
    assert "--on" in refusal(frame, join=path)
    assert "Both" in refusal(small(id=[1, 2]), case="id", join=path)
    assert "No row of s.csv matches" in refusal(frame.assign(id=["01", "02"]), case="id", join=path)


def test_a_table_of_makers_gives_attributes_and_groups(saved):
    makers = {
        "maker": list("DCBAZ"),
        "years": [4, None, 2, 1, 9],
        "region": list("nnssw"),
        "name": list("vwxyz"),
        "one": 1,
    }
    frame, path = small(maker=list("ABCDE")), saved("makers.csv", makers)
    cases = cases_of(frame, makers=path, group="Region")
    assert list(cases.attributes) == ["region", "years"]
    np.testing.assert_array_equal(cases.attributes.years, [1, 2, np.nan, 4, np.nan])
    assert names(cases.groups["Region"]) == ["s", "s", "n", "n", "unknown"]
    assert list(cases_of(frame, makers=path, regress="name").attributes) == ["name"]
    assert list(cases_of(frame, makers=path, score=(), features="*").features) == ["score"]
    renamed = saved("staff.csv", pd.DataFrame(makers).rename(columns={"maker": "code"}))
    assert "--makers-key" in refusal(frame, makers=renamed)
    assert plain(cases_of(frame, makers=renamed, makers_key="code", group="Region")) == plain(cases)


def test_a_wide_table_gives_the_same_cases_as_a_long_one(saved):
    wide = pd.DataFrame(
        {
            "id": [1, 2, 3],
            "Dr A": [1, 0, None],
            "Dr B": ["no", None, "yes"],
            "outcome": [1, 0, 1],
            "score": [0.3, 0.2, 0.1],
        }
    )
    long = wide.melt(["id", "outcome", "score"], var_name="maker", value_name="decision").dropna()
    for pattern in ("dr *", "*", ["Dr A", "Dr B"]):
        cases = cases_of(saved("wide.csv", wide), wide=pattern, case="id", maker=None, decision=None)
        assert plain(cases) == plain(cases_of(long, case="id"))
    # With no id, the decisions of one row must still be known to be on one case.
    assert cases_of(wide, wide="Dr*").case.codes.tolist() == [0, 1, 0, 2]
    wide.loc[2, "Dr B"] = "maybe"
    assert refusal(saved("wide.csv", wide), wide="Dr*").startswith("wide.csv, column 'Dr B', row 4: 'maybe'")
