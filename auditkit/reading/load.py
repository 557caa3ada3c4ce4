"""Reads a source into Cases, with an account of every row."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..cases import Cases
from ..components import Adapter
from ..registry import Registry
from ..results.record import Input
from ..results.sections import Section
from ..settings.model import Settings


@dataclass(frozen=True)
class Loaded:
    """The cases, and what the audit must record about where they came from."""

    cases: Cases
    sections: list[Section]
    """The report's data-quality part."""
    inputs: list[Input]
    adapters: list[Adapter]


def load(source: str | Path | pd.DataFrame, settings: Settings, registry: Registry) -> Loaded:
    """Read, check and code the source, or raise InputError."""
    raise NotImplementedError
