import pytest


@pytest.mark.parametrize(
    "line",
    [
        "a = " + "[" * 5000 + "]" * 5000,
        "set = " + "{a = " * 200 + "1" + "}" * 200,
        "set" + ".a" * 5000 + " = 1",
    ],
    ids=["lists", "tables", "dotted key"],
)
def test_deeply_nested_toml_is_refused(tmp_path, cli, line):
    (tmp_path / "audit.toml").write_text(f'source = "cases.csv"\n{line}\n')
    status, _, error = cli("run", tmp_path / "audit.toml", "--out", tmp_path / "out")
    assert status == 2 and "nested too deeply" in error


def test_a_deeply_nested_option_is_refused(cli):
    status, _, error = cli("inspect", "cases.csv", "--set", "csv.a=" + "[" * 5000 + "]" * 5000)
    assert status == 2 and "nested too deeply" in error
