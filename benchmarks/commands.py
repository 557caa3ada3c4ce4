"""Every command, Python entry and kind of audit, on a small and a large simulated input.

`python -m benchmarks.commands [WORD...]` times only the lines that hold every word, such as `large verify`.
The inputs have another seed and shape than the national audit, and nothing was tuned to them.
"""

import argparse
import io
import shutil
import tempfile
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

import auditkit
from auditkit import simulation
from benchmarks.measuring import Cost, timed, timed_python
from benchmarks.national import save

SEED, INSTITUTIONS = 41, 8
ROLES = {role: role for role in ("maker", "decision", "outcome", "score")}
ROLES |= {"outcome_affected": False, "group": "region", "protected": "community"}
MAKERS = "--maker=maker --decision=decision"
OUTCOME = f"{MAKERS} --outcome=outcome --outcome-affected=no"
LEVELS = "--group=region --protected=community"
MACHINE = f"{OUTCOME} --score=score {LEVELS}"
AUDITS = {
    "against a machine": ("cases", MACHINE),
    "four periods": ("cases", f"{MACHINE} --period=quarter"),
    "a fitted score": ("cases", f"{OUTCOME} --features=x* {LEVELS}"),
    "no machine": ("cases", f"{OUTCOME} --covariates=x* {LEVELS} --set=standards.sensitivity=[0.3,null]"),
    "selection rates": ("cases", f"--decision=decision --score=score {LEVELS}"),
    "oversight": ("cases", f"{OUTCOME} --recommendation=advice {LEVELS}"),
    "rival machines": ("cases", f"{MACHINE} --other-score=rival1 --other-score=rival2 --threshold=0.2"),
    "hidden outcomes": (
        "court",
        f"{MAKERS} --outcome=outcome --outcome-affected=yes --score=score --random-assignment --within=court",
    ),
    "reader study": (
        "readers",
        "--maker=maker --case=case --modality=modality --rating=rating --outcome=outcome "
        "--outcome-affected=no",
    ),
    "pathways": ("pairs", f"{OUTCOME} --score=score --case=case --analysis=pathways"),
    "trial": (
        "trial",
        f"{MAKERS} --outcome=outcome --treatment=shown --covariates=x* --protected=community "
        "--recommendation=recommendation --day=day",
    ),
    "public edition": ("cases", f"{MACHINE} --edition=public"),
    "pseudonyms and labels": ("cases", f"{MACHINE} --pseudonym-key=KEY --label=community:Origin"),
    "partitioned": ("cases", f"{MACHINE} --partitioned"),
}
"""Each kind's records and flags."""


@dataclass
class Inputs:
    """Records of one size, and their audits. Each is made, untimed, when it is first needed."""

    folder: Path
    makers: int
    regions: int

    @cached_property
    def cases(self):
        world = simulation.World(
            makers=self.makers,
            cases=120,
            caseload_spread=0.9,
            prevalence=0.14,
            auc=0.78,
            skill=0.8,
            skill_spread=0.3,
            case_mix=0.2,
            regions=self.regions,
            minority=0.35,
            features=3,
            rivals=2,
        )
        cases = simulation.simulate(world, SEED).cases.sample(frac=1, random_state=SEED, ignore_index=True)
        return cases.round(5).assign(quarter=cases.index % 4 + 1, advice=(cases["score"] > 0.2) * 1)

    @property
    def court(self):
        world = simulation.CourtWorld(makers=self.makers // 4, cases=600, courts=self.regions)
        return simulation.simulate_court(world, SEED).cases

    @property
    def readers(self):
        world = simulation.ReaderWorld(
            makers=2 * self.regions, positives=self.makers, negatives=2 * self.makers
        )
        return simulation.simulate_readers(world, SEED).cases

    @property
    def pairs(self):
        """Each case is read by two makers."""
        first = self.cases.head(len(self.cases) // 2).reset_index(names="case")
        rng, second = np.random.default_rng(SEED), first.copy()
        second["maker"] = first["maker"].cat.rename_categories(np.roll(first["maker"].cat.categories, 1))
        second["decision"] ^= rng.random(len(first)) < 0.1
        return pd.concat([first, second])

    @property
    def trial(self):
        return simulation.simulate_trial(simulation.TrialWorld(cases=30 * self.makers, makers=25), SEED).cases

    def file(self, records="cases"):
        path = self.folder / f"{records}.csv"
        return path if path.exists() else save(getattr(self, records), path)

    def run(self, kind, *flags):
        records, roles = AUDITS[kind]
        (key := self.folder / "key").write_text("a secret of some length")
        roles = [flag.replace("KEY", str(key)) for flag in roles.split()]
        return ["run", self.file(records), *roles, *flags, "--out", self.folder / kind, "--overwrite"]

    def audit(self, kind="against a machine"):
        if not (self.folder / kind).exists():
            timed_python("-m", "auditkit", *self.run(kind, "--no-pdf"))
        return self.folder / kind

    @cached_property
    def institutions(self):
        parts = self.cases.groupby(self.cases["maker"].cat.codes % INSTITUTIONS)
        return [
            auditkit.audit(part, **ROLES, pdf=False).write(self.folder / f"site {n}") for n, part in parts
        ]

    @property
    def out(self):
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        return self.folder / "out"

    @property
    def busiest(self):
        return self.cases["maker"].value_counts().index[0]


COMMANDS = {
    "inspect": lambda own: ["inspect", own.file()],
    "init": lambda own: ["init", own.file(), "--out", own.folder / "audit.toml", "--overwrite"],
    "run, with the PDF": lambda own: own.run("against a machine"),
    **{f"run, {kind}": lambda own, kind=kind: own.run(kind, "--no-pdf") for kind in AUDITS},
    "dossier": lambda own: ["dossier", own.audit(), own.busiest, "--out", own.out],
    "dossier --pdf": lambda own: ["dossier", own.audit(), own.busiest, "--pdf", "--out", own.out],
    "figures": lambda own: ["figures", own.audit(), "--out", own.out],
    "verify": lambda own: ["verify", own.audit()],
    "verify --source": lambda own: ["verify", own.audit(), "--source", own.file()],
    "compare": lambda own: ["compare", own.audit(), own.audit("four periods"), "--no-pdf", "--out", own.out],
    "combine": lambda own: ["combine", *own.institutions, "--no-pdf", "--out", own.out],
    "plan from an audit": lambda own: ["plan", own.audit()],
    "calibrate on records": lambda own: ["calibrate", own.file(), *MACHINE.split(), *FEW_AUDITS],
    "simulate": lambda own: [
        "simulate",
        "--makers",
        own.makers,
        "--out",
        own.folder / "s.csv",
        "--overwrite",
    ],
}
FEW_AUDITS = ["--criterion=matched_workload", "--audits=5"]
WITHOUT_INPUT = {
    "--help": lambda own: ["--help"],
    "plugins": lambda own: ["plugins"],
    "plan": lambda own: ["plan"],
    "calibrate": lambda own: ["calibrate", *FEW_AUDITS],
    "demo": lambda own: ["demo", "--out", own.out],
}
ENTRIES = {
    "audit(frame)": lambda own: partial(auditkit.audit, own.cases, **ROLES, pdf=False),
    "open_audit": lambda own: partial(auditkit.open_audit, own.audit()),
    "verify(folder)": lambda own: partial(auditkit.verify, own.audit()),
    "combine(folders)": lambda own: partial(auditkit.combine, own.institutions),
    "Audit.table": lambda own: partial(auditkit.open_audit(own.audit()).table, "makers"),
    "Audit.figure": lambda own: partial(_draw, auditkit.open_audit(own.audit())),
    "Audit.write": lambda own: partial(auditkit.open_audit(own.audit()).write, own.out, overwrite=True),
    "Audit in a notebook": lambda own: auditkit.open_audit(own.audit())._repr_html_,
}
"""Timed in this process, at their second call, so without their imports."""
_SORT_AND_SEARCH = """() => {
    document.querySelectorAll(".roster th button")[3].click();
    const search = document.querySelector(".roster input");
    search.value = "17";
    search.dispatchEvent(new Event("input"));
    document.body.getBoundingClientRect();
}"""


def _draw(audit):
    audit.figure("roc").savefig(io.BytesIO(), format="svg")


def _command(arguments, own):
    return timed_python("-m", "auditkit", *arguments(own))


def _bare_read(own):
    return timed_python("-c", f"import pandas; pandas.read_csv({str(own.file())!r})")


def _in_the_browser(own):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto((own.audit() / "index.html").as_uri())
        return Cost(timed(partial(page.evaluate, _SORT_AND_SEARCH), repeats=1).wall, np.nan)


def jobs(scratch):
    """By its line, a function that gives each job's cost."""
    small, large = Inputs(scratch / "small", 100, 4), Inputs(scratch / "large", 2500, 12)
    found = {name: partial(_command, arguments, small) for name, arguments in WITHOUT_INPUT.items()}
    for size, own in {"small": small, "large": large}.items():
        own.folder.mkdir(exist_ok=True)
        found[f"{size}: bare read"] = partial(_bare_read, own)
        found |= {f"{size}: {name}": partial(_command, each, own) for name, each in COMMANDS.items()}
        for name, entry in ENTRIES.items():
            found[f"{size}: Python {name}"] = lambda entry=entry, own=own: timed(entry(own), repeats=2)
        found[f"{size}: sort and search in Chromium"] = partial(_in_the_browser, own)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    words = parser.parse_args().words
    print(f"{'':<44}{'seconds':>9}{'CPU':>9}{'MB':>7}")
    with tempfile.TemporaryDirectory() as scratch:
        for name, job in jobs(Path(scratch)).items():
            if all(word in name for word in words):
                print("{:<44}{:>9.2f}{:>9.2f}{:>7.0f}".format(name, *job()).replace("nan", "  –"), flush=True)


if __name__ == "__main__":
    main()
