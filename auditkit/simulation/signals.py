"""Normal signals of a hidden liability, and the names of those who see them."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from ..model.arrays import Floats


def correlated(rho: Floats | float, shared: Floats, fresh: Floats) -> Floats:
    """A standard normal that has correlation rho with `shared`."""
    return np.asarray(rho * shared + np.sqrt(1 - rho**2) * fresh)


def risk_given(signal: Floats, rho: Floats | float, margin: Floats) -> Floats:
    """P(liability + margin > 0), given a signal that has correlation rho with the liability."""
    return np.asarray(ndtr((rho * signal + margin) / np.sqrt(1 - rho**2)))


def numbered(prefix: str, many: int) -> pd.Index:
    """Names from 1 that sort as their numbers do."""
    width = len(str(many))
    return pd.Index([prefix + str(number).zfill(width) for number in range(1, many + 1)])


def correlation_for(auc: float, prevalence: float) -> float:
    """The rho at which rho z + noise has this AUC for the event that z is in its top `prevalence`."""
    from scipy.optimize import brentq

    grid = (np.arange(200) + 0.5) / 200
    lead = ndtri(1 - prevalence * grid)[:, None] - ndtri((1 - prevalence) * grid)
    rho = brentq(lambda r: ndtr(r * lead / np.sqrt(2 - 2 * r**2)).mean() - auc, 0, 1 - 1e-12, xtol=1e-14)
    # Rounded, so that a seed gives the same cases whatever the solver's last digits.
    return float(np.floor(rho * 2**20) / 2**20)


def coarsen(signal: Floats, levels: int) -> Floats:
    """To this many equally likely values. 0 leaves it as it is."""
    if not levels:
        return signal
    return np.asarray(ndtri((np.minimum(np.floor(ndtr(signal) * levels), levels - 1) + 0.5) / levels))
