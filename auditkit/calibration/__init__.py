"""A criterion's false-verdict rate and power, measured on simulated makers whose skill is known."""

from .measuring import calibrate
from .presenting import sections
from .scenarios import STANDARD, Scenario
from .shaping import shaped_like

__all__ = ["STANDARD", "Scenario", "calibrate", "sections", "shaped_like"]
