"""The true lead of a simulated maker, and how often the intervals of `ranking` hold it."""

import numpy as np
from scipy.special import ndtri

from auditkit.simulation import simulate
from auditkit.simulation.court import _failure_rate
from auditkit.simulation.signals import correlation_for
from auditkit_plugins.analyses.ranking.leads import leads
from auditkit_plugins.analyses.ranking.posterior import posterior


def true_lead(world, skill, flag_rate):
    """The events for each case that makers catch beyond the machine, in the long run."""
    skill, flag_rate = np.broadcast_arrays(skill, flag_rate)
    rho, margin = correlation_for(world.auc, world.prevalence), np.full(len(skill), ndtri(world.prevalence))
    machine, own = (
        _failure_rate(np.minimum(share * rho, 0.9999), margin, flag_rate, 0) for share in (skill**0, skill)
    )
    return machine - own


def ranked(evidence):
    own = leads(evidence.comparison, evidence.counts.n, evidence.counts.flags)
    return posterior(*own)


def coverage(world, audits, draws=lambda rng: {}):
    """The shares of true leads and ranks that the 95% intervals hold: of all, then of the outer tenths."""
    held = []
    for seed in range(audits):
        simulated = simulate(world, seed, **draws(np.random.default_rng([seed, 1])))
        found = ranked(simulated.evidence())
        lead = true_lead(world, *(simulated.makers[name].to_numpy() for name in ("skill", "flag_rate")))
        rank = 1 + np.argsort(np.argsort(-lead))
        inside = np.array(
            [
                (found.effect.lower <= lead) & (lead <= found.effect.upper),
                (found.rank.lower <= rank) & (rank <= found.rank.upper),
            ]
        )
        outer = np.minimum(rank, len(rank) + 1 - rank) <= np.ceil(len(rank) / 10)
        held.append([*inside.mean(axis=1), *inside[:, outer].mean(axis=1)])
    return np.mean(held, axis=0)
