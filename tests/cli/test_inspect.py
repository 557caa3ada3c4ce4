import json

TEXT = "Report\nDoctor;Referred;Risk;Seen;Note\n007;Yes;0,5;01/02/2026;\x1b[2J\n7;no;NA;02/02/2026;\n;;;;\n"


def test_inspect_shows_how_each_column_is_read(tmp_path, cli):
    (tmp_path / "a.csv").write_text(TEXT)
    found = json.loads(cli("inspect", tmp_path / "a.csv", "--json")[1])
    assert (found["rows"], found["columns"]) == (2, ["Doctor", "Referred", "Risk", "Seen", "Note"])
    assert found["inputs"] == [
        {"name": "a.csv", "adapter": "csv", "encoding": "utf-8", "separator": "semicolon", "header row": "2"}
    ]
    assert [(c["kind"], c["missing"]) for c in found["profiles"][:3]] == [
        ("text", 0),
        ("yes/no", 0),
        ("number", 1),
    ]
    assert "--date-format" in found["profiles"][3]["problem"]
    status, shown, _ = cli("inspect", tmp_path / "a.csv", "--date-format", "dmy")
    assert status == 0 and "2 rows, 5 columns" in shown
    assert "\x1b" not in shown and "--date-format" not in shown
