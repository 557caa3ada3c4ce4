"""`auditkit plan` against the simulated power of the real test, in worlds drawn at random."""

import sys

import numpy as np
from scipy import stats

import auditkit
from auditkit.simulation import World, simulate
from auditkit_plugins.analyses.plan.foresight import foresight
from auditkit_plugins.analyses.plan.options import PlanOptions
from auditkit_plugins.criteria.matched import ErrorControl, matched_workload

from .measuring import report
from .ranking import true_lead

ROLES = {"maker": "maker", "decision": "decision", "outcome": "outcome", "score": "score"}
MAKERS = 1500
"""Enough to measure a power of 80% to about one point."""


def planned(*audits, **options):
    return foresight(audits, PlanOptions(**options))[0].tables[0].to_frame().iloc[0]


def varied(world, **changes):
    return world.model_copy(update=changes)


def shortfall_of(world, skill):
    """The machine's TPR less that of makers with each skill."""
    return -true_lead(world, np.atleast_1d(skill), world.flag_rate) / world.prevalence


def power_of(world, cases, seed, level=0.05):
    evidence = simulate(varied(world, makers=MAKERS, cases=int(cases)), seed).evidence()
    return np.mean(matched_workload(evidence, ErrorControl()).p_machine <= level)


def audit_of(world, seed, **settings):
    cluster = "patient" if world.rows_per_patient > 1 else None
    settings |= {"analysis": ["plan"], "criterion": ["matched_workload"], "cluster": cluster}
    return auditkit.audit(simulate(world, seed).cases, **ROLES, outcome_affected=False, **settings)


def worlds(rng, many):
    """Those whose shortfall needs at most 1,000 cases, which keeps the simulation short."""
    while many:
        traits = {
            "prevalence": round(float(np.exp(rng.uniform(np.log(0.03), np.log(0.5)))), 3),
            "flag_rate": round(rng.uniform(0.05, 0.5), 2),
            "auc": round(rng.uniform(0.65, 0.97), 2),
            "shared_noise": round(rng.uniform(0, 0.8), 1),
        }
        world = World(**traits, skill=round(rng.uniform(0.2, 0.85), 2), threshold_spread=0)
        shortfall = shortfall_of(world, world.skill)[0]
        if planned(shortfall=shortfall, **traits)["cases"] <= 1000:
            many -= 1
            yield world, traits, shortfall


def audits(rng):
    errors = {"the model": [], "a saved audit": [], "the dossiers": []}
    for number, (world, traits, shortfall) in enumerate(list(worlds(rng, 24))):
        power, makers = (0.5, 0.8, 0.9)[number % 3], (1, 1, 1, 20)[number % 4]
        asked = {"shortfall": shortfall, "power": power, "makers": makers}
        cases, rough = planned(**asked, **traits)[["cases", "rough"]]
        errors["the model"].append((power_of(world, cases, rng, 0.05 / makers) - power, rough))

        world = varied(world, rows_per_patient=1 + 2 * (number % 2))
        pilot = audit_of(varied(world, skill=1, makers=100, cases=1000), rng)
        needed, rough = planned(pilot.results, **asked)[["cases", "rough"]]
        errors["a saved audit"].append((power_of(world, needed, rng, 0.05 / makers) - power, rough))

        # Make makers as short as the median dossier says that it could have shown, and test them.
        control = {"level": 0.05 / makers, "multiplicity": "none"}
        caseload = 2 * max(needed, planned(**asked | {"power": 0.8}, **traits)["cases"])
        told = audit_of(
            varied(world, skill=1, makers=300, cases=int(caseload)), rng, set={"matched_workload": control}
        )
        gap = rough = np.nan
        if "detectable" in told.results.exported():
            dossiers, skills = told.table("detectable"), np.linspace(1, 0, 101)
            said, rough = (
                dossiers["detectable_shortfall"].fillna(np.inf).median(),
                dossiers["rough"].mean() > 0.5,
            )
            short = varied(world, skill=np.interp(said, shortfall_of(world, skills), skills))
            gap = power_of(short, caseload, rng, 0.05 / makers) - 0.8
        errors["the dossiers"].append((gap, rough))
        figures = ", ".join(
            f"{100 * gap:+.1f}{' (rough)' * bool(rough == 1)}" for *_, (gap, rough) in errors.values()
        )
        print(
            f"{traits} shortfall {shortfall:.3f}, power {power}, {makers} makers, {cases:.0f} cases: "
            f"{figures}"
        )
    for source, results in errors.items():
        gaps, rough = np.array([pair for pair in results if not np.isnan(pair[0])], dtype=float).T
        report(f"From {source}: worlds within 5 points, of {len(gaps)}", np.sum(np.abs(gaps) <= 0.05))
        report(f"From {source}: largest gap in power, points", 100 * np.abs(gaps).max(), at_most=5)
        report(
            f"From {source}: the same among the {np.sum(rough == 0)} not marked rough",
            100 * np.abs(gaps[rough == 0]).max(initial=0),
            at_most=5,
        )


def many_short(rng):
    traits = {"prevalence": 0.2, "flag_rate": 0.25, "auc": 0.8}
    world = World(**traits, skill=0.5, threshold_spread=0)
    cases = planned(shortfall=shortfall_of(world, world.skill)[0], makers=100, short_makers=20, **traits)[
        "cases"
    ]
    skill, found = np.where(np.arange(100) < 20, 0.5, 1), []
    for _ in range(60):
        evidence = simulate(world, rng, caseloads=np.full(100, cases), skill=skill).evidence()
        found.append(matched_workload(evidence, ErrorControl()).machine_wins[:20])
    report(
        "20 short among 100, Benjamini-Hochberg: gap in power, points",
        abs(100 * np.mean(found) - 80),
        at_most=5,
    )


def trials(rng, repeats=2000):
    gaps = []
    for base, effect, shown, size, icc in [
        (0.3, -0.05, 0.5, 1, None),
        (0.05, 0.05, 0.3, 1, None),
        (0.6, 0.15, 0.5, 25, 0.05),
        (0.2, -0.1, 0.5, 100, 0.02),
        (0.4, 0.05, 0.7, 10, 0.3),
    ]:
        plan = planned(base_rate=base, effect=effect, shown_share=shown, cluster_size=size, icc=icc)
        arms = []
        for rate, rows in ((base + effect, plan["shown"]), (base, plan["not_shown"])):
            shape, weight = (int(rows) // size, repeats), 1 / (icc or 1e-9) - 1
            arms.append(rng.binomial(size, rng.beta(rate * weight, (1 - rate) * weight, shape)) / size)
        gaps.append(np.mean(stats.ttest_ind(*arms, equal_var=False).pvalue <= 0.05) - 0.8)
    report("Trials: largest gap in power, points", 100 * np.abs(gaps).max(), at_most=5)


if __name__ == "__main__":
    generator = np.random.default_rng(int(sys.argv[1]) if sys.argv[1:] else 0)
    audits(generator)
    many_short(generator)
    trials(generator)
