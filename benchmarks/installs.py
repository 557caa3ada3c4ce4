"""Installs the committed tree as a user would, in clean environments outside the checkout, and runs it.

Arguments: the Pythons to try, as uv takes them. By default 3.11 and 3.13.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def run(folder, *command):
    return subprocess.run(
        list(map(str, command)), cwd=folder, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def check(folder, python, requirement, example):
    folder.mkdir()
    run(folder, "uv", "venv", "--quiet", "--python", python, "env")
    install, auditkit = ("uv", "pip", "install", "--quiet", "--python", "env"), folder / "env/bin/auditkit"
    run(folder, *install, requirement)
    run(folder, auditkit, "demo", "--out", "plain")
    assert (folder / "plain/audit/report.pdf").is_file() and (folder / "plain/trial/report.pdf").is_file()

    run(folder, *install, example)
    added = [
        c
        for c in json.loads(run(folder, auditkit, "plugins", "--json"))
        if c["provider"] != "decision-auditkit"
    ]
    assert len({component["kind"] for component in added}) == 5
    run(folder, auditkit, "demo", "--out", "extended")
    reports = "".join(page.read_text(encoding="utf-8") for page in folder.glob("extended/*/index.html"))
    # An adapter or a scorer takes part only when the source or --scorer calls for it.
    assert all(c["name"] in reports for c in added if c["kind"] not in ("adapter", "scorer"))


def main(pythons):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run(folder, "git", "clone", "--quiet", ROOT, "tree")
        run(folder, "uv", "build", "--quiet", "--wheel", "--out-dir", "dist", "tree")
        sources = {"wheel": next(folder.glob("dist/*.whl")), "git": f"git+{(folder / 'tree').as_uri()}"}
        for number, python in enumerate(pythons):
            for name, requirement in sources.items():
                check(folder / f"{name}{number}", python, requirement, folder / "tree/examples/plugin")
                print(f"Python {python}, from the {name}: the demo runs, also with the example plugin")


if __name__ == "__main__":
    main(sys.argv[1:] or ["3.11", "3.13"])
