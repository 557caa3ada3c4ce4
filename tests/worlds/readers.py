"""Reader studies and double reading with known truth."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.stats import norm

from auditkit.stats import cross_codes, placements
from auditkit_plugins.analyses.reader_study.obuchowski_rockette import by_modality, reader_mean


def difference(rating, outcome, reader, modality, case):
    """The test of two modalities, from coded arrays."""
    found = placements(rating, outcome, 2 * reader + modality, 2 * (reader.max() + 1))
    return reader_mean(*by_modality(found, modality, 2, cross_codes(reader, case)))


def roe_metz(rng, readers, positives, negatives, separation, case_share, reader_variance, blocks=1, effect=0):
    """The arguments of `difference`, drawn without the product's simulator.

    `case_share` is the variance of each of the case's two effects: 0.3 for high correlation, 0.1 for low.
    """
    y = np.repeat([1, 0], [positives, negatives])
    n = len(y)

    def draw(variance, *shape):
        return variance**0.5 * rng.standard_normal(shape)

    rating = (draw(reader_variance, readers, 2) + draw(reader_variance, 2, readers, 2))[
        ..., y
    ] + separation * y
    rating += draw(case_share, n) + draw(case_share, 2, 1, n) + draw(0.2, readers, n)
    rating += draw(0.8 - 2 * case_share, 2, readers, n)
    rating[1] += effect * y
    reads = np.broadcast_to(np.arange(readers)[:, None] % blocks == np.arange(n) % blocks, rating.shape)
    modality, reader, case = np.nonzero(reads)
    return rating[reads], y[case], reader, modality, case


PREVALENCE, SHIFT, CUT, NOISE, MACHINE_NOISE = 0.15, 2.0, 1.5, 0.8, 0.6


def double_reading(rng, cases, readers=4, pool=12):
    """Readers and the machine each see a case's signal with their own noise."""
    y = (rng.random(cases) < PREVALENCE).astype(int)
    signal = SHIFT * y + rng.standard_normal(cases)
    score = signal + MACHINE_NOISE * rng.standard_normal(cases)
    maker = rng.random((cases, pool)).argsort(axis=1)[:, :readers].ravel()
    case = np.arange(cases).repeat(readers)
    decision = (signal[case] + NOISE * rng.standard_normal(len(case)) > CUT).astype(int)
    return pd.DataFrame(
        {"maker": maker, "case": case, "decision": decision, "outcome": y[case], "score": score[case]}
    )


def pathway_truth(thresholds=None):
    """By quadrature, at these thresholds or at those that the default options aim for."""
    x = np.linspace(-7, 9, 1601)
    density = np.array([norm.pdf(x), norm.pdf(x - SHIFT)]) * (x[1] - x[0])
    everyone = np.array([1 - PREVALENCE, PREVALENCE]) @ density
    p = norm.cdf((x - CUT) / NOISE)
    two, reads = p**2 * (3 - 2 * p), 2 + 2 * p * (1 - p)

    def machine(name, weight, wanted):
        def above(t):
            return norm.cdf((x - t) / MACHINE_NOISE)

        return above(thresholds[name] if thresholds else brentq(lambda t: weight @ above(t) - wanted, -9, 9))

    m = machine("machine_second", everyone, everyone @ p)
    kept = machine("rule_out", density[1] * two, 0.99 * density[1] @ two)
    net = machine("safety_net", everyone * (1 - two), 0.02 * everyone @ (1 - two))
    differs = m * (1 - p) + (1 - m) * p
    found = {
        "one_reader": (p, 1 + 0 * p),
        "two_readers": (two, reads),
        "machine_second": (m * p + differs * p, 1 + differs),
        "rule_out": (kept * two, kept * reads),
        "safety_net": (two + (1 - two) * net, reads),
    }
    rows = {
        name: (density[1] @ c, density[0] @ c, everyone @ c, everyone @ r) for name, (c, r) in found.items()
    }
    truth = pd.DataFrame(rows, index=["tpr", "fpr", "flag_rate", "reads_per_case"]).T
    return truth.join((truth - truth.loc["two_readers"]).add_suffix("_change"))
