import os
import shutil
import socket
import subprocess
import tempfile
import traceback
from pathlib import Path

import pytest
import sqlalchemy as sql

from auditkit import InputError
from auditkit.reading.locations import public_name, without_password
from tests.plugins.adapters.formats import write
from tests.reading.loading import cases_of, loaded, plain, records, refusal

FRAME = records()
ROLES = {"case": "case_id", "group": "ward", "date": "day"}
PASSWORD = "hunter2-of-the-test"


@pytest.fixture(scope="module")
def postgres():
    """The URL of a throwaway server on loopback, with the cases in it."""
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    if not programs and os.environ.get("CI") != "true":
        pytest.skip("PostgreSQL is not installed")
    owner = "postgres" if os.geteuid() == 0 else None

    def run(program, *arguments):
        subprocess.run(
            [programs[-1] / program, *arguments], user=owner, cwd=folder, check=True, capture_output=True
        )

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    # Not under tmp_path, which the server's own user may not enter.
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, owner)
        Path(folder, "password").write_text(PASSWORD)
        run(
            "initdb",
            "-D",
            "data",
            "-U",
            "auditor",
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        )
        options = f"-p {port} -h 127.0.0.1 -k {folder} -F"
        run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", options)
        try:
            url = f"postgresql://auditor:{PASSWORD}@127.0.0.1:{port}/postgres"
            with sql.create_engine(url, poolclass=sql.NullPool).begin() as connection:
                FRAME.to_sql("cases", connection, index=False, dtype={"score": sql.Numeric(8, 4)})
                connection.exec_driver_sql(
                    'CREATE SCHEMA bi; CREATE VIEW bi."All Cases" AS SELECT * FROM cases'
                )
                connection.exec_driver_sql(
                    "CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM cases; SELECT 1' LANGUAGE sql"
                )
            yield url
        finally:
            run("pg_ctl", "stop", "-w", "-D", "data", "-m", "immediate")


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{write(FRAME, tmp_path, 'sqlite')}"
    return request.getfixturevalue("postgres")


def test_a_table_and_a_query_give_the_same_cases(url):
    expected = loaded(FRAME, **ROLES)
    query = "SELECT * FROM cases WHERE ward NOT LIKE '%:x' ORDER BY score -- any order\n;"
    for what in ({"table": "CASES"}, {"query": query}, {}):
        result = loaded(url, **what, **ROLES)
        assert plain(result.cases) == plain(expected.cases)
        assert result.inputs[0].sha256 == expected.inputs[0].sha256
    assert "Did you mean 'cases'?" in refusal(url, table="case")
    assert "no rows" in refusal(url, query="SELECT * FROM cases WHERE score < 0")
    assert "not both" in refusal(url, table="cases", query="SELECT 1")


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM cases",
        "SELECT * FROM cases; DELETE FROM cases",
        "SELECT 1) AS x; COMMIT; DELETE FROM cases; COMMIT; SELECT * FROM (SELECT 1",
        "WITH gone AS (DELETE FROM cases RETURNING *) SELECT * FROM gone",
        "SELECT decision, outcome, maker, wipe() AS score FROM cases",
    ],
)
def test_a_query_cannot_change_the_database(url, query):
    assert "cannot be read" in refusal(url, query=query)
    assert len(cases_of(url, table="cases")) == len(FRAME)


def test_a_view_in_a_schema(postgres):
    assert plain(cases_of(postgres, table="bi.all cases")) == plain(cases_of(FRAME))


def test_a_missing_sqlite_file_is_not_created(tmp_path):
    assert "no database file" in refusal(f"sqlite:///{tmp_path}/none.db")
    assert not list(tmp_path.iterdir())


def test_no_password_reaches_a_message(postgres):
    wrong = postgres.replace(PASSWORD, f"{PASSWORD}-x")
    as_option = postgres.replace(f":{PASSWORD}", "") + f"?password={PASSWORD}-x"
    unescaped = postgres.replace(PASSWORD, f"a@{PASSWORD}")
    no_driver = postgres.replace("postgresql", "postgresql+none")
    for url in (wrong, as_option, unescaped, no_driver, postgres.replace("postgresql", "unheard")):
        with pytest.raises(InputError) as stop:
            loaded(url, table="cases")
        assert PASSWORD not in "".join(traceback.format_exception(stop.value))


def test_no_password_reaches_the_output(postgres, tmp_path, cli):
    said = cli("init", postgres, "--table", "cases", "--out", tmp_path / "audit.toml")
    roles = ("--maker", "maker", "--decision", "decision", "--outcome", "outcome", "--score", "score")
    query = "SELECT maker, decision, outcome, score + coalesce(outcome, 0) AS score FROM cases"
    ran = cli(
        "run",
        postgres,
        "--query",
        query,
        *roles,
        "--outcome-affected",
        "no",
        "--analysis",
        "verdicts",
        "--criterion",
        "matched_workload",
        "--no-pdf",
        "--out",
        tmp_path / "out",
    )
    assert (said[0], ran[0]) == (0, 0)
    written = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in content for content in (*written, str((said, ran)).encode()))


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:SECRET@host:5432/audit",
        "postgresql://me:a/SECRET?b=c#d@e@host/audit",
        "postgresql://me@host/audit?sslmode=require&password=a@SECRET",
        "mssql+pyodbc://host/audit?odbc_connect=DSN%3Dx%3BPWD%3DSECRET",
    ],
)
def test_a_name_holds_no_password(url):
    assert "SECRET" not in without_password(url)
    assert public_name(url).endswith(" database audit")
