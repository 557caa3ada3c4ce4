import hashlib

import numpy as np
import pandas as pd
import pytest

from auditkit import Adapter, Records, Registry, Settings
from auditkit.reading import limits
from auditkit.reading.load import load
from tests.reading.loading import (
    ROLES,
    cases_of,
    left_out,
    loaded,
    names,
    plain,
    records,
    refusal,
    small,
    table,
)


def test_rows_in_equal_rows_used_plus_rows_left_out():
    frame = small(
        maker=["A", "A", "A", None, "B", "B", "C"],
        decision=[1, 0, None, None, 1, 0, 1],
        score=[0.9, 0.8, None, 0.5, 0.4, None, None],
        outcome=[1, 0, 0, 0, None, 0, 0],
    )
    result = loaded(frame)
    assert left_out(result) == {"No record of who decided": 1, "No decision": 1, "No score": 2}
    assert table(result, "rows").rows.sum() == len(frame)
    assert table(result, "rows_by_maker").to_numpy().tolist() == [
        ["A", 3, 2, 1, 1, 0],
        ["B", 2, 1, 1, 0, 1],
        ["C", 1, 0, 1, 0, 1],
    ]
    assert result.cases.maker.names.tolist() == ["A", "B"]
    assert result.cases.outcomes["outcome"].tolist() == [1, 0, -1]


def test_dropping_leaves_out_only_rows_with_no_outcome_at_all():
    frame = small(outcome=[1, 0, None, None, None], other=[0, 1, 1, None, None], decision=[0, 0, 0, 0, 1])
    settings = {"outcome": ["outcome", "other"], "missing_outcomes": "drop"}
    assert cases_of(frame, **settings).row.tolist() == [1, 2, 3]
    # Dropping the flagged rows, whose outcome the flag hid, would erase every flag.
    assert cases_of(frame, **settings, outcome_affected=True).row.tolist() == [1, 2, 3, 5]


def test_ids_stay_text():
    assert names(cases_of(small(maker=["007", "7", "NA", "None"])).maker) == ["007", "7", "NA", "None"]
    for ids in ([12.0, 3.0], ["12.0", "3.0"], [12, "3"], pd.Categorical([12, 3], categories=[99, 12, 3])):
        assert cases_of(small(maker=ids)).maker.names.tolist() == ["3", "12"]
    assert names(cases_of(small(maker=[2**63 + 1, 2**63 + 2])).maker) == [str(2**63 + 1), str(2**63 + 2)]
    assert len(cases_of(small(maker=["Jose\u0301", "Jos\u00e9"])).maker) == 1
    for rounded in (["1.23457E+11", "5"], [1e18, 5.0]):
        assert "lost digits" in refusal(small(maker=rounded))


def test_ids_that_look_alike_are_pointed_out():
    result = loaded(small(maker=["Dr Li", "dr li", "DrLi", "Ng", "Ng ", "NA", "Roe"]))
    alike = table(result, "look_alike_ids")
    assert alike.maker.tolist() == ["Dr Li", "DrLi", "dr li", "Ng", "NA"]
    assert len(result.cases.maker) == 6


def test_repeated_cases_are_counted_and_kept():
    frame = small(maker=list("AAABB"), id=[1, 1, 2, 2, 3], outcome=[1, 1, 0, 1, 0])
    result = loaded(frame, case="id")
    said = {
        name: value.values[0] for f in result.sections[1].findings[:2] for name, value in f.values.items()
    }
    assert said == {"cases": 3, "repeated": 2, "n": 1}
    assert table(result, "repeats").to_numpy().tolist() == [["A", 1]]
    assert len(result.cases) == 5


def test_a_case_with_no_id_stands_alone():
    assert len(set(cases_of(small(id=["a", None, None, "a"]), case="id").case.codes)) == 3


def test_names_match_whatever_their_case_and_spaces():
    frame = small().rename(columns={"maker": " Maker ", "outcome": "OUTCOME", "score": "Risk Score"})
    assert plain(cases_of(frame, score="risk_score")) == plain(cases_of(small()))
    assert refusal(frame, score="risk scor").endswith("for --score. Did you mean 'Risk Score'?")
    assert "could be" in refusal(small().rename(columns={"score": "Score"}).assign(SCORE=1))
    assert "score [column" in refusal(pd.concat([small(), small().score], axis=1))


def test_globs_leave_the_other_roles_alone_unless_they_are_named():
    frame = small(z=[1, 2], Age=[3, 4], race=["a", "b"], id=[1, 2], **{"Unnamed: 0": [0, 1]})
    roles = {"score": (), "case": "id", "protected": "race"}
    assert list(cases_of(frame, features="*", **roles).features) == ["Age", "score", "z"]
    assert list(cases_of(frame, features=["race", "a*"], **roles).features) == ["Age", "race"]
    assert "matches no column" in refusal(frame, features="out*", **roles)
    assert list(
        cases_of(frame.assign(t=[0, 1]), treatment="t", covariates="*", protected="race").covariates
    ) == ["Age", "id", "z"]


def test_the_other_roles():
    frame = small(ward=["b", None, "a"], sex=["f", "f", "m"], second=[1, 2, 3], other=[0, 1, 1])
    cases = cases_of(
        frame,
        within=["ward", "sex"],
        group="ward",
        cluster="MAKER",
        outcome=["outcome", "other"],
        score=["score", "second"],
    )
    assert names(cases.within) == ["b / f", "unknown / f", "a / m"]
    assert cases.groups["ward"].names.tolist() == ["a", "b", "unknown"]
    assert cases.cluster is cases.maker
    assert cases.scores["other"].tolist() == [1, 2, 3]
    assert (cases.decision.dtype, cases.outcomes["other"].dtype) == (np.int8, np.int8)
    assert cases.maker.codes.dtype == cases.row.dtype == np.int32


def test_attributes_from_the_cases():
    frame = small(maker=list("AABB"), age=[30, 40, 50, None], town=["x", None, "y", "y"], ward=list("abbb"))
    result = loaded(frame, regress=["age", "town"])
    assert result.cases.attributes.to_dict("list") == {"age": [35, 50], "town": ["x", "y"]}
    assert any("mean" in finding.text for finding in result.sections[1].findings)
    assert "row 2: 'b' differs from 'a'" in refusal(frame, regress="ward")


@pytest.mark.parametrize(
    ("frame", "settings", "words"),
    [
        (small(outcome=[0, 0]), {}, "one class only"),
        (small(outcome=[1, None]), {}, "one class only"),
        (small(t=[1, 1]), {"treatment": "t"}, "one arm"),
        (small()[:0], {}, "no rows"),
        (pd.DataFrame(), {}, "is empty"),
        (small(score=[None, None]), {}, "no score: 2"),
        (small(), {"outcome": "decision"}, "named by --decision and again by --outcome"),
        (small(300), {"decision": "score"}, "Is this the right column?"),
        (small(maker=["A", "x" * (limits.CELL_BYTES + 1)]), {}, "row 2: 'xxx"),
        ([1, 2], {}, "not a list"),
    ],
)
def test_bad_input_is_refused(frame, settings, words):
    assert words in refusal(frame, **settings)


def test_a_frame_is_left_as_it_was_and_its_index_may_hold_a_role():
    frame = records()
    before = frame.copy()
    assert plain(cases_of(frame.set_index("maker"))) == plain(cases_of(frame))
    pd.testing.assert_frame_equal(frame, before)


def test_inputs_have_a_hash_and_no_folder(tmp_path):
    frame = records()
    frame.to_csv(tmp_path / "cases.csv", index=False)
    (entry,) = loaded(tmp_path / "cases.csv").inputs
    assert (entry.role, entry.name) == ("source", "cases.csv")
    assert entry.sha256 == hashlib.sha256((tmp_path / "cases.csv").read_bytes()).hexdigest()
    assert (
        loaded(frame).inputs
        == loaded(frame[::-1]).inputs
        != loaded(frame.assign(score=frame.score + 1)).inputs
    )


def test_a_glob_pools_files_whose_columns_differ_in_order_and_type(tmp_path):
    frame = records()
    frame[:20].to_csv(tmp_path / "q1.csv", index=False)
    frame[20:40].iloc[:, ::-1].rename(columns=str.upper).to_csv(tmp_path / "q2.csv", sep=";", index=False)
    frame[40:].to_parquet(tmp_path / "q3.parquet")
    roles = {"case": "case_id", "date": "day"}
    result = loaded(tmp_path / "q*", **roles)
    assert plain(result.cases) == plain(cases_of(frame, **roles))
    assert [entry.name for entry in result.inputs] == ["q1.csv", "q2.csv", "q3.parquet"]
    (tmp_path / "q4.csv").write_bytes((tmp_path / "q1.csv").read_bytes())
    assert "q4.csv is a copy of q1.csv" in refusal(tmp_path / "q*")
    frame[:3].assign(decision=[0, 7, 1]).to_csv(tmp_path / "q4.csv", index=False)
    assert refusal(tmp_path / "q*").startswith("q4.csv, column 'decision', row 3")
    frame.drop(columns="score").to_csv(tmp_path / "q4.csv", index=False)
    assert "q4.csv has no column 'score'" in refusal(tmp_path / "q*")


def test_a_source_that_is_not_there(tmp_path):
    (tmp_path / "cases.pdf").write_text("x")
    assert "Did you mean 'cases.pdf'?" in refusal(tmp_path / "case.pdf")
    assert "No adapter recognises cases.pdf" in refusal(tmp_path / "cases.pdf")
    assert "is a folder" in refusal(tmp_path)


def test_a_third_party_adapter_and_a_dispute(tmp_path):
    path = tmp_path / "cases.csv"
    path.write_text("anything")
    rival = Adapter(
        name="rival", description="", claims=lambda _: True, read=lambda source, _: Records(small())
    )
    settings = ROLES | {"outcome_affected": False}
    with pytest.raises(Exception, match="--adapter: csv, rival"):
        load(path, Settings(**settings), Registry([rival]))
    assert load(path, Settings(**settings, adapter="rival"), Registry([rival])).adapters == [rival]


def test_the_blank_score_of_viper_is_left_out(shared):
    reference = pd.read_csv(shared / "reference/verdicts_viper.csv").set_index("maker").n
    used = table(loaded(shared / "data/viper.csv"), "rows_by_maker").set_index("maker").used
    assert used.to_dict() == reference.to_dict()


def test_categories_that_differ_only_by_case_are_one():
    frame = small(sex=["Female", "FEMALE", "Female", "Ｍale", "male", None, "Unknown", "Unknown", "male."])
    result = loaded(frame, protected="sex")
    assert names(result.cases.protected["sex"]) == ["Female"] * 3 + ["male"] * 2 + ["Unknown"] * 3 + ["male."]
    assert "full stops" in result.sections[1].findings[-1].text
