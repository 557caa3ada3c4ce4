"""How oversight is judged."""

from pydantic import Field, PositiveInt

import auditkit as ak


class OversightOptions(ak.ComparisonOptions):
    """How overrides are read and judged."""

    margin: float = Field(default=0.1, gt=0, lt=0.5)
    """Following wrong advice is as ready as following right advice if the two rates differ by less."""
    flag_from: PositiveInt | None = None
    """For a recommendation on a scale of its own: the first level that advises a flag, counted from 0."""
