import numpy as np
import pytest

from tests.reading.loading import cases_of, left_out, loaded, refusal, small, table

TRIAL = {"maker": None, "score": (), "treatment": "shown"}


def trial(decision, **columns):
    return small(decision=decision, shown=np.resize([0, 1], len(decision)), **columns)


@pytest.mark.parametrize(
    "labels",
    [
        ["Yes", "no", " YES "],
        ["Y", "n", "y"],
        ["TRUE", "False", "true"],
        [True, False, True],
        ["1.0", "0", "１"],
    ],
)
def test_yes_and_no_in_any_spelling(labels):
    cases = cases_of(small(decision=labels, outcome=labels))
    assert cases.flag.tolist() == [True, False, True]
    assert cases.outcomes["outcome"].tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    "labels", [[1, 2], ["M", "N"], ["positive", "favourable"], ["positive", "negative"], [1, -1]]
)
def test_an_uncertain_meaning_stops_and_names_the_option(labels):
    assert "--flagged" in refusal(small(decision=labels))
    assert "--positive" in refusal(small(outcome=labels))
    assert "--treated" in refusal(small(shown=labels), **TRIAL)
    cases = cases_of(small(decision=labels, outcome=labels), flagged=labels[0], positive=labels[1])
    assert (cases.flag.tolist(), cases.outcomes["outcome"].tolist()) == ([True, False], [0, 1])


@pytest.mark.parametrize("column", ["decision", "outcome"])
def test_a_third_value_is_named_with_its_file_column_and_row(tmp_path, column):
    small(**{column: [0, 1, 0, 2, 1, 2]}).to_csv(tmp_path / "q1.csv", index=False)
    message = refusal(tmp_path / "q1.csv")
    assert message.startswith(f"q1.csv, column '{column}', row 5: '2' is a third value")
    assert "--missing" in message


@pytest.mark.parametrize(
    ("labels", "positive", "stray"),
    [
        (["benign", "cancer", "benign", "cancre"], "cancer", "cancre"),
        (["no", "yes", "no", "pending"], "yes", "pending"),
        ([2, 1, 2, 3], 1, "3"),
        ([0, 1, 0, 9], 1, "9"),
        ([0, 1, 0, -1], 1, "-1"),
    ],
)
def test_naming_the_event_does_not_turn_a_stray_into_no_event(labels, positive, stray):
    assert f"row 4: '{stray}' is a third value" in refusal(small(outcome=labels), positive=positive)
    cases = cases_of(small(outcome=labels), positive=positive, missing=stray)
    assert cases.outcomes["outcome"].tolist() == [0, 1, 0, -1]


def test_several_labels_on_both_sides_are_all_named():
    frame = small(decision=["home", "gp", "ward", "icu"])
    assert "--unflagged gp --unflagged home" in refusal(frame, flagged=["ward", "icu"])
    cases = cases_of(frame, flagged=["ward", "ICU"], unflagged=["home", "gp"])
    assert cases.decision.tolist() == [0, 0, 1, 1]
    assert "'gp' is in neither" in refusal(frame, flagged=["ward", "icu"], unflagged="home")


def test_either_end_of_a_numeric_scale_can_be_named():
    frame = small(decision=[1, 2, 3, 4, 5], outcome=[1, 2, 3, 4, 5])
    cases = cases_of(frame, flagged=[1, 2], positive=[4, 5])
    assert cases.decision.tolist() == [4, 3, 2, 1, 0]
    assert cases.flag.tolist() == [True, True, False, False, False]
    assert cases.outcomes["outcome"].tolist() == [0, 0, 0, 1, 1]


def test_stated_order_keeps_a_level_that_nobody_used():
    frame = small(decision=["Release", "detain", "release"])
    cases = cases_of(frame, decision_order="release, bond, detain")
    assert (cases.decision.tolist(), cases.decision_levels) == ([0, 2, 0], ("release", "bond", "detain"))
    assert "row 2: 'detain' is not in" in refusal(frame, decision_order="release,bond")
    assert "last levels" in refusal(frame, decision_order="release,bond,detain", flagged="bond")
    frame = small(decision=["a", "b", "c"])
    assert cases_of(frame, decision_order=["a", "b", "c"], flagged="c").flag.tolist() == [False, False, True]


def test_levels_need_no_declaring_in_a_trial_unless_one_is_rare():
    cases = cases_of(trial([0, 1, 3] * 4), **TRIAL)
    assert cases.decision_levels == ("0", "1", "2", "3")
    assert cases.flag.tolist() == (cases.decision > 0).tolist()
    assert "third value" in refusal(trial([0, 1] * 20 + [2]), **TRIAL)
    assert "third value" in refusal(trial([0, 1, 9] * 4), **TRIAL)
    assert "no certain meaning" in refusal(trial([1, 2, 3] * 4), **TRIAL)
    assert "--decision-order" in refusal(small(decision=[0, 1, 2] * 4))


def test_none_and_na_can_be_answers():
    assert cases_of(small(outcome=["None", "defect"]), positive="defect").outcomes["outcome"].tolist() == [
        0,
        1,
    ]
    frame = small(outcome=["NA", "defect"])
    assert "--negative" in refusal(frame, positive="defect")
    assert cases_of(frame, positive="defect", negative="NA").outcomes["outcome"].tolist() == [0, 1]
    unknown = small(outcome=["1", "0", "None", "NA", "??", "#N/A", " ", None])
    assert cases_of(unknown).outcomes["outcome"].tolist() == [1, 0] + [-1] * 6


def test_a_blank_means_no_flag_only_when_stated():
    frame = small(decision=["x", None, "x"])
    assert "--unflagged ''" in refusal(frame, flagged="x")
    assert cases_of(frame, flagged="x", unflagged="").flag.tolist() == [True, False, True]


def test_abstentions_are_left_out_and_counted():
    result = loaded(small(decision=["yes", "no", "Unsure", None]), abstain="unsure")
    assert left_out(result) == {"Abstained": 1, "No decision": 1}
    assert "Unsure" in table(result, "labels").labels.tolist()


def test_a_mistyped_label_gets_a_suggestion():
    assert "Did you mean 'refer'?" in refusal(small(decision=["refer", "pass"]), flagged="refr")
    assert "two meanings" in refusal(small(decision=["refer", "pass"]), flagged="refer", unflagged="refer")


def test_named_labels_apply_to_the_outcomes_that_hold_them():
    frame = small(outcome=[0, 1], biopsy=["malignant", "benign"])
    outcomes = cases_of(frame, outcome=["outcome", "biopsy"], positive="malignant").outcomes
    assert (outcomes["outcome"].tolist(), outcomes["biopsy"].tolist()) == ([0, 1], [1, 0])


def test_a_recommendation_shares_the_labels_of_the_decision():
    frame = trial(["free", "held", "held", "free"], advice=["held", "held", "free", "free"])
    for labels in ({"flagged": "held"}, {"decision_order": "free,held"}):
        cases = cases_of(frame, **TRIAL, recommendation="advice", **labels)
        assert cases.recommendation[np.argsort(cases.row)].tolist() == [1, 1, 0, 0]
    frame["advice"] = ["hi", "lo", "lo", None]
    assert "--recommendation-order" in refusal(frame, **TRIAL, recommendation="advice", flagged="held")
    assert "row 4" in refusal(
        frame, **TRIAL, recommendation="advice", flagged="held", recommendation_order="lo,hi"
    )


@pytest.mark.parametrize("labels", [["F", "N"], ["T", "Y", "N"]])
def test_t_or_f_without_its_partner_has_no_certain_meaning(labels):
    assert f"row 1: '{labels[0]}'" in refusal(small(decision=labels))


def test_a_minus_beside_a_plus_is_not_dropped_as_missing():
    frame = small(decision=["+", "-", "+"])
    for unflagged in ((), ""):
        assert "--unflagged -." in refusal(frame, flagged="+", unflagged=unflagged)
    assert cases_of(frame, flagged="+", unflagged="-").flag.tolist() == [True, False, True]


def test_one_and_zero_may_be_written_with_an_exponent():
    cases = cases_of(small(decision=["1.000000e+00", "0.0E+00", "1", "0E-8"]))
    assert cases.flag.tolist() == [True, False, True, False]
    assert "'1e+01' is a third value" in refusal(small(decision=["1", "0", "1e+01"]))
