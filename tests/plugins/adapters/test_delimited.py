import csv

import pytest

from tests.reading.loading import cases_of, left_out, loaded, names, plain, records, refusal, small

FRAME = records().drop(columns="day")
CLEAN = FRAME.to_csv(index=False)
HEADER, BODY = CLEAN.split("\n", 1)
ROLES = {"case": "case_id", "group": "ward"}

SAME = {
    "semicolons and decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "bars": FRAME.to_csv(index=False, sep="|"),
    "all quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL, decimal=","),
    "row index": FRAME.to_csv(),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": f"Audit export, 2026\n\nExported by:,Records office\n\n{CLEAN}",
    "padded title": f'"Audit\nexport",,,,,\n,,,,,\n{CLEAN}',
    "sep line": f"sep=;\n{FRAME.to_csv(index=False, sep=';')}",
    "headings above": f"Who,,What,,,Where\n{CLEAN}",
    "units below": f"{HEADER}\n,,(0/1),(0/1),points,\n{BODY}",
    "blank rows": CLEAN.replace("north\n", "north\n\n,,,,,\n   \n") + "\n\n",
    "header again": CLEAN.replace("north\n", f"north\n{HEADER}\n", 2),
    "total": f"{CLEAN}Total,,31,17,80.5,\n",
    "footnotes": f"{CLEAN}# checked\n(60 rows affected)\nSource: records office\n",
    "separator after each row": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "separator after the header": f"{HEADER},\n{BODY}",
    "spaces": FRAME.to_csv(index=False, sep=";").replace(";", " ; ").replace('; "', ';"'),
    "a null byte in an unused cell": FRAME.assign(note="a\0b").to_csv(index=False, sep="\t"),
    "line end in an unused cell": FRAME.assign(note="one\ntwo").to_csv(index=False),
}


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "Cases.CSV").write_bytes(text.encode(encoding))
        return tmp_path / "Cases.CSV"

    return save


@pytest.mark.parametrize("form", SAME)
def test_other_forms_give_the_same_cases(saved, form):
    assert plain(cases_of(saved(SAME[form]), **ROLES)) == plain(cases_of(FRAME, **ROLES))


@pytest.mark.parametrize("name", ["Müller", "Ørsted", "O’Neil", "Muñoz García", "José", "François Noël"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_western_encodings_are_found(saved, name, encoding):
    path = saved(small(maker=[name] * 3).to_csv(index=False), encoding)
    assert cases_of(path).maker.names.tolist() == [name]


@pytest.mark.parametrize(
    ("name", "legacy"),
    [("王医生", "gb18030"), ("Иванов", "cp1251"), ("محمد", "cp1256"), ("さとう", "shift_jis")],
)
def test_other_scripts(saved, name, legacy):
    text = small(maker=[name] * 3).rename(columns={"maker": name}).to_csv(index=False)
    for encoding, stated in (("utf-8", None), ("utf-16", None), (legacy, legacy)):
        assert names(cases_of(saved(text, encoding), maker=name, encoding=stated).maker) == [name] * 3
    assert "--encoding" in refusal(saved(text, legacy), maker=name)


def test_an_accent_deep_in_a_file_decides_its_encoding(saved):
    text = "maker,decision,outcome,score\n" + "A,0,0,0.5\n" * 110_000 + "Noël,1,1,0.5\n"
    assert cases_of(saved(text, "cp1252")).maker.names.tolist() == ["A", "Noël"]


def test_rows_are_numbered_as_a_spreadsheet_shows_them(saved):
    text = "Title\n\nmaker,decision,outcome,score\nA,1,1,0.5\n\n# note\nA,0,0,0.4\n"
    result = loaded(saved(text))
    assert result.cases.row.tolist() == [4, 7]
    assert left_out(result) == {"Blank, a repeated header or a total": 1}
    assert "row 8: '5'" in refusal(saved(text + "A,5,0,0.3\n"))
    assert "row 8: there are 5 cells" in refusal(saved(text + "A,1,0,0,3\n"))


@pytest.mark.parametrize("later", ["fine", '"quoted, later"'])
def test_a_stray_quote_cannot_swallow_rows(saved, later):
    rows = [
        "maker,decision,outcome,score,note",
        "A,1,1,0.5,ok",
        "A,0,0,0.4,ok",
        'A,0,0,0.3,"5 inch',
        "A,1,0,0.2,ok",
    ]
    message = refusal(saved("\n".join([*rows, f"A,1,0,0.1,{later}", ""])))
    assert "line 4" in message or "row 4" in message


def test_a_row_in_another_separator_is_no_footnote(saved):
    assert "row 62" in refusal(saved(CLEAN + "Dr van der Berg;61;1;0;0.5;10:30\n"))


def test_row_names_with_no_heading_do_not_shift_the_columns(saved):
    assert "row 2: there are 7 cells" in refusal(saved(FRAME.to_csv()[1:]))


def test_a_faulty_first_row_is_not_taken_for_units(saved):
    text = "maker,decision,outcome,score\nAnn,yes,no,high\nBo,yes,no,0.5\nBo,no,yes,0.4\nBo,no,no,0.3\n"
    assert "row 2: 'high'" in refusal(saved(text))


def test_the_layout_can_be_stated(saved):
    path = saved("x\n" * 70 + FRAME.to_csv(index=False, sep="~"))
    assert plain(cases_of(path, separator="~", header_row=71)) == plain(cases_of(FRAME))
    assert "one plain character" in refusal(path, separator="~~")
    assert "not known" in refusal(path, encoding="klingon")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\n\n", "is empty"),
        (HEADER, "no rows"),
        (f"{HEADER}\n\n", "no rows"),
        (BODY, "no row of column names"),
    ],
)
def test_a_file_with_no_table(saved, text, words):
    assert words in refusal(saved(text))


def test_valid_utf8_is_never_taken_for_anything_else(saved):
    path = saved(small(score=["−0.5", "−654.65"]).to_csv(index=False))
    assert cases_of(path).scores["outcome"].tolist() == [-0.5, -654.65]


def test_points_may_mark_thousands_where_semicolons_part_the_cells(saved):
    frame = small(score=["80.352", "1.200"])
    assert cases_of(saved(frame.to_csv(index=False))).scores["outcome"].tolist() == [80.352, 1.2]
    assert "--decimal" in refusal(saved(frame.to_csv(index=False, sep=";")))


def test_a_file_of_mostly_unused_columns(saved):
    text = FRAME.assign(**{f"x{number}": 1 for number in range(30)}).to_csv(index=False)
    assert plain(cases_of(saved(text + "# end\n"))) == plain(cases_of(FRAME))
    assert "row 62: there are 3 cells" in refusal(saved(text + "A,61,1"))


@pytest.mark.parametrize("separator", ";\t|")
def test_commas_in_a_title_names_and_numbers_are_not_the_separator(saved, separator):
    frame = small(maker=["Smith, J."] * 4)
    text = "Export, 2026\n\n" + frame.to_csv(index=False, sep=separator, decimal=",") + "Source: x, y\n"
    assert plain(cases_of(saved(text))) == plain(cases_of(frame))


@pytest.mark.parametrize("separator", ";\t")
def test_apostrophes_do_not_hide_the_separator(saved, separator):
    frame = records(52, 2098, [".0", "--'.'"])
    assert plain(cases_of(saved(frame.to_csv(index=False, sep=separator)))) == plain(cases_of(frame))


@pytest.mark.parametrize("shift", range(3))
def test_a_character_across_two_blocks_is_still_utf8(saved, shift):
    text = "maker,decision,outcome,score\n" + "A" * (shift + 1) + ",1,1,1\n" + f"{'王' * 900},0,0,0\n" * 400
    assert cases_of(saved(text)).maker.names[-1] == "王" * 900


@pytest.mark.parametrize(
    ("encoding", "makers"),
    [
        ("cp1250", ["Dvořák", "Černý"]),
        ("cp1250", ["Łukasz"]),
        ("mac-roman", ["Müller", "Schäfer"]),
        ("mac-roman", ["José", "Muñoz", "García"]),
        ("cp850", ["Müller", "Schäfer", "Weiß"]),
        ("cp850", ["José", "Muñoz", "García"]),
        ("cp1254", ["Yılmaz", "Doğan", "Şahin"]),
    ],
)
def test_names_in_another_code_page_are_not_garbled(saved, encoding, makers):
    frame = small(maker=makers * 3)
    assert f"--encoding {encoding}" in refusal(path := saved(frame.to_csv(index=False), encoding))
    assert names(cases_of(path, encoding=encoding).maker) == names(cases_of(frame).maker)


def test_a_doubtful_encoding_stops_nothing_that_does_not_depend_on_it(saved):
    frame = small(maker=["Novák"] * 2, note=["Dvořák", "Černý"], score=["1\xa0234,5", "2,5"])
    assert plain(cases_of(saved(frame.to_csv(index=False), "cp1250"))) == plain(cases_of(frame))


def test_a_stated_code_page_leaves_the_files_in_utf8_as_they_are(tmp_path):
    for encoding in ("cp1250", "utf-8"):
        small(maker=["Dvořák"] * 2).to_csv(tmp_path / f"{encoding}.csv", encoding=encoding)
    assert cases_of(f"{tmp_path}/*.csv", encoding="cp1250").maker.names.tolist() == ["Dvořák"]


def test_a_file_in_two_encodings_makes_no_second_maker(saved):
    path = saved("maker,decision,outcome,score\nMüller,1,1,0.5\n")
    path.write_bytes(path.read_bytes() + "Müller,0,0,0.4\n".encode("cp1252"))
    assert "--encoding" in refusal(path)


@pytest.mark.parametrize(("row", "size"), [(1, 200_000), (55, 200_000), (55, 3_000_000)])
def test_an_unused_cell_may_be_long(saved, row, size):
    frame = FRAME.assign(note="one\ntwo")
    frame.loc[row, "note"] = "a; b, " * (size // 6)
    assert plain(cases_of(saved(frame.to_csv(index=False)))) == plain(cases_of(FRAME))


def test_a_file_that_is_cut_in_its_last_cell_makes_no_maker(saved):
    text = "decision,outcome,score,maker\n" + "1,1,0.5,D104\n0,0,0.4,D104\n" * 3
    assert "row 7: the file ends with 'D10'" in refusal(saved(text[:-2]))
    assert cases_of(saved(text[:-1])).maker.names.tolist() == ["D104"]
    assert cases_of(saved(text[:-2] + "\n")).maker.names.tolist() == ["D10", "D104"]


def test_a_repeated_name_is_offered_by_position(saved):
    path = saved("maker,decision,outcome,score,v_score,score\nA,1,1,0.5,1,7\nA,0,0,0.4,2,6\n")
    assert "2 columns called 'score'. Name one for --score: 'score [column 4]' or" in refusal(path)
    assert cases_of(path, score="score [column 6]").scores["outcome"].tolist() == [7, 6]
