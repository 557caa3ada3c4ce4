"""Simulated decisions with known truth, for the demo, the tests, the benchmarks and calibration."""

from .makers import Simulated, World, national_caseloads, simulate

__all__ = ["Simulated", "World", "national_caseloads", "simulate"]
