"""The options of `peers`."""

from pydantic import Field

import auditkit as ak

from .funnel import Method


class PeerOptions(ak.ComparisonOptions):
    """How makers are compared with their colleagues."""

    method: Method = "random_intercept"
    """`spiegelhalter` is the funnel of national clinical audits: no case mix, and more false alarms."""
    min_cases: int = Field(default=10, ge=1)
    """Makers with fewer cases count toward the spread, and get no status."""
    trust_case_mix: bool = False
    """Asserts that no score or covariate was made with knowledge of who decided."""
