"""The public names, all importable from `auditkit`."""

from .audits import Audit, audit, combine, open_audit, verify
from .cli.console import show
from .cli.flags import add_flags
from .cli.flags import given as given_flags
from .cli.reports import add_report_flags, write_report
from .combining.pool import Pool
from .combining.pooled_makers import PooledMakers
from .combining.side_by_side import side_by_side
from .engine.catalog import Command
from .engine.context import Context
from .engine.hookspecs import hookimpl
from .engine.randomness import split
from .engine.registry import Registry
from .engine.steps import Analysis, Estimator
from .engine.workers import Workers
from .errors import CannotCompute, InputError, PluginError, did_you_mean, flag_of
from .model.arrays import Bools, Floats, Ints, Rows, Texts, ratio
from .model.cases import UNKNOWN, Cases, Labels
from .model.components import Adapter, Criterion, Preset, Scorer, ScoringTask
from .model.curve import OperatingPoints, RocCurve
from .model.evidence import Evidence
from .model.partitions import by_maker, casewise, gathered, kept, lookup, summed
from .model.products import ErrorControl, Handover
from .model.sums import add_sums, sums_at
from .model.verdicts import Verdict, Verdicts
from .reading.sorting import natural_order
from .reading.sources import Records, Source
from .results.behind import Behind
from .results.category_effects import category_effects
from .results.columns import (
    Column,
    Kind,
    Status,
    count,
    group_id,
    label,
    maker_id,
    number,
    p_value,
    points,
    rate,
    text,
    verdict,
    yes_no,
)
from .results.comparisons import ComparisonOptions, common_tables
from .results.disclosure import FEWEST_MAKERS, SMALL_COUNT, makers_behind
from .results.estimates import BOUNDS_CAPTION, bound_columns, estimate_column, estimate_layer, estimate_of
from .results.figures import Axis, Figure, Layer, Panel, Tone, group_key
from .results.record import Results
from .results.sections import Chapter, Finding, Section, Table
from .results.sums import merge_sums, sums_table
from .results.verdict_marks import by_verdict
from .settings.fields import Options, Several
from .settings.model import Settings
from .settings.score_scale import ScoreScale
from .stats.counts import Counts

__all__ = [
    "BOUNDS_CAPTION",
    "FEWEST_MAKERS",
    "SMALL_COUNT",
    "UNKNOWN",
    "Adapter",
    "Analysis",
    "Audit",
    "Axis",
    "Behind",
    "Bools",
    "CannotCompute",
    "Cases",
    "Chapter",
    "Column",
    "Command",
    "ComparisonOptions",
    "Context",
    "Counts",
    "Criterion",
    "ErrorControl",
    "Estimator",
    "Evidence",
    "Figure",
    "Finding",
    "Floats",
    "Handover",
    "InputError",
    "Ints",
    "Kind",
    "Labels",
    "Layer",
    "OperatingPoints",
    "Options",
    "Panel",
    "PluginError",
    "Pool",
    "PooledMakers",
    "Preset",
    "Records",
    "Registry",
    "Results",
    "RocCurve",
    "Rows",
    "ScoreScale",
    "Scorer",
    "ScoringTask",
    "Section",
    "Settings",
    "Several",
    "Source",
    "Status",
    "Table",
    "Texts",
    "Tone",
    "Verdict",
    "Verdicts",
    "Workers",
    "add_flags",
    "add_report_flags",
    "add_sums",
    "audit",
    "bound_columns",
    "by_maker",
    "by_verdict",
    "casewise",
    "category_effects",
    "combine",
    "common_tables",
    "count",
    "did_you_mean",
    "estimate_column",
    "estimate_layer",
    "estimate_of",
    "flag_of",
    "gathered",
    "given_flags",
    "group_id",
    "group_key",
    "hookimpl",
    "kept",
    "label",
    "lookup",
    "maker_id",
    "makers_behind",
    "merge_sums",
    "natural_order",
    "number",
    "open_audit",
    "p_value",
    "points",
    "rate",
    "ratio",
    "show",
    "side_by_side",
    "split",
    "summed",
    "sums_at",
    "sums_table",
    "text",
    "verdict",
    "verify",
    "write_report",
    "yes_no",
]
