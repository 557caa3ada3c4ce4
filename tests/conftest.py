from pathlib import Path

import pytest

from auditkit.cli.main import main

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout that holds public data (data/) and reference values (reference/)."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the public data is not in ../shared, and is not ours to ship")
    return SHARED


@pytest.fixture
def cli(capsys):
    """Run a command line in this process; gives its exit status, standard output and standard error."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
