"""What the overall comparison is told."""

from pydantic import Field

import auditkit as ak


class OverallOptions(ak.ComparisonOptions):
    """How the machine is held against the makers as a whole."""

    margin: float | None = Field(default=None, gt=0, lt=1)
    """The share of the events by which the machine may fall short and count as no worse, such as 0.05."""
