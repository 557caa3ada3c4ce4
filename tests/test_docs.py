"""The manual's examples run, its links lead somewhere, and it names only what exists."""

import re
import shlex
import sqlite3
import tomllib
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import pytest

from auditkit import Command, Registry, audit
from auditkit.cli.main import COMMANDS
from auditkit.model.components import Component
from tests.conftest import WINE

ROOT = Path(__file__).parents[1]
PATHS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES = {path.name: path.read_text(encoding="utf-8") for path in PATHS}
README = PAGES["README.md"]
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.S | re.M)
BUILT_IN = Registry(providers={"decision-auditkit"})
EXAMPLE_PROJECT = (ROOT / "examples/plugin/pyproject.toml").read_text(encoding="utf-8")


def entry_groups(project):
    """Those of the example plugin are known to work."""
    return tomllib.loads(project)["project"]["entry-points"].keys()


def write_the_readers_files(page, clinic):
    """The files that a page takes for the reader's own."""
    cases = clinic.rename(
        columns={"maker": "doctor", "decision": "recalled", "outcome": "cancer", "score": "risk"}
    )
    if "screening.csv" in page:
        cases.to_csv("screening.csv", index=False)
    if "records.db" in page:
        with closing(sqlite3.connect("records.db")) as database:
            cases.assign(year=2025 + cases.index % 2).to_sql("cases", database, index=False)
    if "readers.xlsx" in page:
        observers = {f"Observer {i}": cases["recalled"].to_numpy()[i::50][:60] for i in range(4)}
        cases[[]][:60].assign(slide=range(60), **observers).to_excel("readers.xlsx", index=False)


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if BLOCK.search(page)])
def test_a_pages_examples_run_in_order(name, cli, clinic, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_the_readers_files(PAGES[name], clinic)
    variables = {"__name__": "example"}
    for language, code in BLOCK.findall(PAGES[name]):
        if language == "python":
            exec(code, variables)
            continue
        if language == "toml":
            if code.startswith("[project"):
                assert entry_groups(code) == entry_groups(EXAMPLE_PROJECT)
                continue
            Path("shown.toml").write_text(code, encoding="utf-8")
            code = "auditkit run shown.toml --analysis verdicts --out shown"
        if "<<" in code:
            file, text, code = re.fullmatch(r"cat > (\S+) <<'END'\n(.*\n)END\n(.*)", code, re.S).groups()
            Path(file).write_text(text, encoding="utf-8")
        for line in code.replace("\\\n", " ").splitlines():
            program, *words = shlex.split(line.removeprefix("uv run "), comments=True)
            if WINE and "--partitioned" in words:
                pytest.skip("Dask waits for a tick of Windows' coarse clock, which Wine lacks")
            # The demo has tests of its own, and takes as long as all the other examples.
            if program != "pytest" and words != ["demo"]:
                status, _, error = cli(*words, *["--no-pdf"] * (words[0] == "run"))
                assert (program, status) == ("auditkit", 0), (line, error)


@pytest.mark.parametrize("path", ["docs/install.md", "examples/plugin/README.md"])
def test_what_pip_and_pytest_are_given_exists(path):
    """pip needs the network, so benchmarks/installs.py runs it."""
    page = (ROOT / path).read_text(encoding="utf-8")
    ((folder, rest),) = re.findall(r"^pip install (\S+)(.*)", page, re.M)
    project = tomllib.loads((ROOT / folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    for extras in re.findall(r"\[(.*)\]", rest):
        assert set(extras.split(",")) <= project["optional-dependencies"].keys()
    for tests in re.findall(r"^pytest (\S+)", page, re.M):
        assert any((ROOT / tests).glob("test_*.py"))


def test_every_command_is_listed():
    commands = [*COMMANDS, *(command.name for command in BUILT_IN.all(Command))]
    assert not [name for name in commands if f"`{name}`" not in PAGES["install.md"]]


def test_every_flag_and_option_that_is_named_exists(cli):
    commands = [*COMMANDS, *(command.name for command in BUILT_IN.all(Command))]
    known = set(re.findall(r"--[\w-]+", "".join(cli(command, "--help")[1] for command in commands)))
    options = {component.name: component.options.model_fields for component in BUILT_IN.all(Component)}
    for name, page in PAGES.items():
        if name != "performance.md":  # It gives the benchmarks' flags.
            assert set(re.findall(r"(?<![\w`])`(--[\w-]+)", page)) <= known, name
        for component, option in re.findall(r"`(\w+)\.(\w+)[`=]", page):
            assert component not in options or option in {*options[component], "csv"}, (
                name,
                component,
                option,
            )


@pytest.mark.parametrize(
    "path", [*PATHS, ROOT / "CHANGELOG.md", ROOT / "examples/plugin/README.md"], ids=lambda p: p.stem
)
def test_links_lead_to_files_and_headings(path):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)", path.read_text(encoding="utf-8")
    ):
        file = path.parent / target if target else path
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}, anchor


def test_the_readme_lists_every_page():
    assert not [path.name for path in PATHS[1:] if f"(docs/{path.name})" not in README]


def test_every_page_that_the_code_names_exists():
    folders = ("auditkit", "plugins", "templates", "examples", "benchmarks", "tests")
    files = [
        file for folder in folders for file in (ROOT / folder).rglob("*") if file.suffix in (".py", ".html")
    ]
    named = {
        name for file in files for name in re.findall(r"docs/([\w-]+\.md)", file.read_text(encoding="utf-8"))
    }
    assert named and named <= PAGES.keys()


def test_ci_runs_the_readmes_test_command():
    command = re.search(r"^uv run pytest[^#\n]*", README, re.M)[0].strip()
    assert command in (ROOT / ".ci/run").read_text(encoding="utf-8").splitlines()


def test_the_page_of_tables_has_every_table_and_only_real_columns(clinic, cli, tmp_path):
    for kind, size in {
        "trial": ("--cases", 600),
        "court": ("--makers", 6),
        "readers": ("--makers", 3),
    }.items():
        assert cli("simulate", kind, *size, "--out", tmp_path / f"{kind}.csv")[0] == 0
    clinic = clinic.assign(
        wave=clinic.index % 2, advice=clinic["score"] > 0.3, rival=clinic["score"].round(1)
    )
    levels = {"group": "region", "period": "wave"}
    judged = {"outcome": "outcome", "score": "score", "outcome_affected": False}
    everything = {
        "other_score": "rival",
        "threshold": 0.3,
        "regress": "region",
        "protected": "community",
        "recommendation": "advice",
        "criterion": "all",
        "set": {"standards": {"sensitivity": [0.5, None]}, "overall": {"margin": 0.05}},
    }
    trial = {
        "treatment": "shown",
        "covariates": "x*",
        "protected": "community",
        "recommendation": "recommendation",
    }
    columns = defaultdict(set)
    for source, settings in [
        (clinic, levels | judged | everything),
        (clinic, levels),
        (tmp_path / "trial.csv", trial | {"outcome": "outcome"}),
        (tmp_path / "court.csv", judged | {"outcome_affected": True, "random_assignment": True}),
        (tmp_path / "readers.csv", judged | {"case": "case", "modality": "modality", "rating": "rating"}),
    ]:
        result = audit(source, maker="maker", decision="decision", pdf=False, jobs=1, **settings)
        for table in result.tables:
            columns[table] |= set(result.table(table))

    page, name = PAGES["tables.md"], re.compile(r"`(\w+)`")
    assert columns.keys() - set(name.findall(page)) == set()
    rows = re.findall(r"^\| (`.*?) \|(.*)", page, re.M)
    unknown = {
        tables: set(name.findall(rest)).difference(*(columns[table] for table in name.findall(tables)))
        for tables, rest in rows
    }
    assert rows and not {tables: names for tables, names in unknown.items() if names}
