import pytest

from tests.reading.loading import cases_of, names, refusal, small


@pytest.mark.parametrize(
    "other", ["Ann\xa0Lee", "Ann\u202fLee", "Ann \u200bLee", "Ann L\xadee", "\u202aAnn Lee"]
)
def test_what_cannot_be_seen_makes_no_second_maker(other):
    frame = small(maker=["Ann Lee", other], ward=[other, "Ann Lee"])
    cases = cases_of(frame, group="ward", where="ward = 'Ann Lee'")
    assert (cases.maker.names.tolist(), len(cases)) == (["Ann Lee"], 2)


@pytest.mark.parametrize("name", ["علی\u200cزاده", "👩\u200d🔬"])
def test_a_joiner_that_is_part_of_a_spelling_stays(name):
    assert cases_of(small(maker=[name] * 2)).maker.names.tolist() == [name]


def test_a_round_id_as_r_writes_it():
    assert cases_of(small(maker=["1e+05", "100000", "99999"])).maker.names.tolist() == ["99999", "100000"]
    assert "lost digits" in refusal(small(maker=["1.23457e+07", "1"]))


@pytest.mark.parametrize("role", ["case", "cluster"])
def test_ids_that_never_repeat_keep_nothing_together(role):
    distinct, repeated = (cases_of(small(visit=[*ids]), **{role: "visit"}) for ids in ("abcd", "abca"))
    assert distinct.unit is None and distinct.take(slice(2)).unit is None
    assert distinct.named_unit.names.tolist() == [*"abcd"]
    assert len(repeated.unit) == 3


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (["b", "a ", None, "a", "", "b"], ["b", "a", "~no id 000000000", "a", "~no id 000000001", "b"]),
        (["12.0", "3", "12"], ["12", "3", "12"]),
        ([12.0, None, 3.0, 12.0], ["12", "~no id 000000000", "3", "12"]),
        ([None, None], ["~no id 000000000", "~no id 000000001"]),
    ],
)
def test_a_case_has_one_code_however_its_id_is_written(written, read):
    case = cases_of(small(visit=written), case="visit").case
    assert (names(case), len(case)) == (read, len(set(read)))
