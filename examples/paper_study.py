"""The study of Hong, Lin, Tang and Wang (2019) at its own size and shape, on SIMULATED data.

The paper's records are not public, and nothing here describes a real doctor. The simulation copies their
outline: 584 doctors with at least 300 pregnancies each, 584,181 in all, in 31 provinces; 5.4% with a birth
defect; a machine with an AUC of 0.68. Township doctors are made less skilled, and GDP has no effect.

It audits the same records twice: by the paper's protocol as printed, and by auditkit's defaults.

    python examples/paper_study.py --out study
    python examples/paper_study.py --out fitted --quick --features 8

The paper fits 100 trees on 300 features. At full size, --features 300 --trees 100 takes hours.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import auditkit
from auditkit.simulation import World, simulate

DOCTORS, PREGNANCIES, FEWEST = 584, 584_181, 300
PROVINCES = 31
CLINICS = {1.0: 319, 0.0: 244, np.nan: 21}
"""Doctors in a township clinic, in an urban one, and with no record of which."""


def simulated_records(doctors: int, features: int, seed: int) -> pd.DataFrame:
    """One row a pregnancy."""
    rng = np.random.default_rng(seed)
    weight = rng.lognormal(0, 1.1, doctors)
    caseloads = FEWEST + rng.multinomial(
        doctors * PREGNANCIES // DOCTORS - doctors * FEWEST, weight / weight.sum()
    )
    township = rng.permutation(np.repeat(list(CLINICS), list(CLINICS.values())))[:doctors]
    skill = rng.normal(np.where(township == 1, 0.1, 0.45), 0.3)
    world = World(
        prevalence=0.054,
        auc=0.68,
        flag_rate=0.19,
        threshold_spread=0.45,
        regions=PROVINCES,
        features=features,
    )
    records = simulate(world, rng, caseloads=caseloads, skill=skill).cases
    records["township"] = township[records["maker"].cat.codes]
    records["gdp"] = rng.lognormal(-1.4, 0.6, PROVINCES).round(3)[records["region"].cat.codes]
    return records.rename(
        columns={"maker": "doctor", "decision": "high_risk", "outcome": "defect", "region": "province"}
    )


def summarise(title: str, result: auditkit.Audit) -> None:
    """Print the verdicts, the handover and the logit."""
    handover = result.table("handover")[
        ["criterion", "min_cases", "handed_over", "tpr_before", "tpr_after", "fpr_before", "fpr_after"]
    ]
    logit = result.table("regressions").query("model == 'logit' and specification == term")
    print(f"\n{title}\n{'=' * len(title)}")
    print(", ".join(f"{n} {verdict}" for verdict, n in result.makers["verdict"].value_counts().items()))
    for table in (handover, logit[["term", "estimate", "t", "n"]]):
        print(f"\n{table.round(3).to_string(index=False)}")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, required=True, help="the folder for the two audits")
    parser.add_argument("--quick", action="store_true", help="60 doctors, and no PDF")
    parser.add_argument("--features", type=int, default=0, help="fit the machine on this many features")
    parser.add_argument("--trees", type=int, default=10, help="in the paper's forest; the paper has 100")
    parser.add_argument("--seed", type=int, default=0)
    chosen = parser.parse_args(arguments)

    records = simulated_records(60 if chosen.quick else DOCTORS, chosen.features, chosen.seed)
    print(
        f"SIMULATED data: {records['doctor'].nunique()} doctors, {len(records):,} pregnancies, "
        f"{records['defect'].mean():.1%} with a defect."
    )
    for folder, method, preset in (
        ("paper", "the paper's protocol", "paper"),
        ("default", "auditkit's defaults", None),
    ):
        title = f"Simulated birth-defect study, by {method}"
        result = auditkit.audit(
            records,
            maker="doctor",
            decision="high_risk",
            outcome="defect",
            outcome_affected=False,
            **({"features": "x*"} if chosen.features else {"score": "score"}),
            group="province",
            regress=["gdp", "township"],
            preset=preset,
            set={"random_forest": {"trees": chosen.trees}},
            seed=chosen.seed,
            title=title,
            maker_word="doctor",
            case_word="pregnancy",
            outcome_word="defect",
            pdf=not chosen.quick,
        )
        summarise(title, result)
        print(f"\nReport: {result.write(chosen.out / folder) / 'index.html'}")


if __name__ == "__main__":
    main()
