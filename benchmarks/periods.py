"""How often the comparison of periods reports a change, on simulated makers with known skill.

Each row draws whole series of audits. A false report is a series in which any unchanged maker is called
worse or better, at any look.
"""

import argparse

import numpy as np

from auditkit.simulation import World, national_caseloads, simulate
from auditkit.simulation.signals import correlation_for
from auditkit_plugins.analyses.periods.case_mix import Mix, departures
from auditkit_plugins.analyses.periods.comparable import Obstacles
from auditkit_plugins.analyses.periods.history import History, PeriodOptions
from auditkit_plugins.analyses.periods.period import of_evidence

from .measuring import report, timed

BASE = World(makers=20, cases=1000, prevalence=0.2, auc=0.8, case_mix=0.3)
SKILL = np.linspace(0.5, 1.2, BASE.makers)
SLIPPED = np.where(np.arange(BASE.makers) == 14, 0.5, 1) * SKILL


def period(rng, skill=SKILL, **changes):
    """Thresholds and case mix are drawn afresh, so they change for every maker in every period."""
    evidence = simulate(BASE.model_copy(update=changes), rng, skill=skill).evidence()
    return of_evidence("", evidence, None)


def series(rng, *periods, **options):
    return History([period(rng, **changes) for changes in periods], PeriodOptions(**options), Obstacles())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=100)
    repeats, rng = parser.parse_args().series, np.random.default_rng(0)
    small, rare = {"cases": 100}, {"prevalence": 0.054, "auc": 0.7}
    patients, tied, large = {"rows_per_patient": 5}, {"score_levels": 5}, {"cases": 5000}
    # A maker's skill is relative to the machine, so these two hold the makers' own signal fixed.
    stronger = {"auc": 0.87, "skill": SKILL * signal(0.8) / signal(0.87)}
    unchanged = {
        "nothing changes": [{}, {}],
        "100 cases each": [small, small],
        "5.4% prevalence, AUC 0.70": [rare, rare],
        "five rows a patient": [patients, patients],
        "five tied scores": [tied, tied],
        "100 cases, then 5,000": [small, large],
        "flag rate from 20% to 40%": [{}, {"flag_rate": 0.4}],
        "prevalence from 20% to 8%": [{}, {"prevalence": 0.08}],
        "both of those, 5,000 cases": [large, large | {"flag_rate": 0.4, "prevalence": 0.08}],
        "cases get harder for all, AUC 0.80 to 0.70": [{}, {"auc": 0.7}],
        "a better machine, AUC 0.80 to 0.87": [{}, stronger],
        "twelve periods of 300 cases": [{"cases": 300}] * 12,
    }
    for name, periods in unchanged.items():
        drawn = (series(rng, *periods) for _ in range(repeats))
        wrong = np.mean([(history.worse | history.better).any() for history in drawn])
        report(f"False reports: {name}", wrong, at_most=0.05)
    for cases in (300, 1000, 3000):
        for name, skill in (("halves", SLIPPED), ("vanishes", np.where(SLIPPED < SKILL, 0, SKILL))):
            sized = {"cases": cases}
            found = [series(rng, sized, sized | {"skill": skill}).worse[1, 14] for _ in range(repeats // 2)]
            report(f"Found: one maker's skill {name}, {cases:,} cases a period", np.mean(found))

    national = simulate(World(), caseloads=national_caseloads(rng)).evidence()
    report("Case mix of 28,716 makers, CPU s", timed(lambda: departures(Mix.of(national), national)).cpu)


def signal(auc):
    return correlation_for(auc, BASE.prevalence)


if __name__ == "__main__":
    main()
