"""The standards that a user declares."""

from typing import Annotated

from pydantic import AfterValidator

import auditkit as ak

from .indicators import Range


def _checked(limits: Range) -> Range:
    given = [limit for limit in limits if limit is not None]
    if not given or not all(0 <= limit <= 1 for limit in given) or given != sorted(given):
        raise ValueError(
            "give [LOW,HIGH] as shares from 0 to 1, such as [0.05,0.12]; null leaves a side open"
        )
    return limits


Standard = Annotated[Range, AfterValidator(_checked)] | None


class Standards(ak.ComparisonOptions):
    """Each is [LOW,HIGH], as shares from 0 to 1. `null` leaves a side open."""

    flag_rate: Standard = None
    """The standard for the share of cases that are flagged."""
    sensitivity: Standard = None
    """The standard for the share of events that are flagged."""
    specificity: Standard = None
    """The standard for the share of cases without the event that are not flagged."""
    ppv: Standard = None
    """The standard for the share of flagged cases that have the event."""
    npv: Standard = None
    """The standard for the share of unflagged cases that do not have the event."""
    detection_rate: Standard = None
    """The standard for the share of all cases that are flagged and have the event."""

    @property
    def declared(self) -> dict[str, Range]:
        return {name: limits for name, limits in self if name != "names" and limits is not None}
