"""The readers and cases that a reader study needs, from a pilot (Hillis, Obuchowski and Berbaum 2011)."""

import numpy as np
from scipy.special import nctdtr, stdtrit

import auditkit as ak

from .options import PlanOptions

OF_READER_STUDIES = {"auc_difference", "readers"}
DIFFERENCES = (0.03, 0.05)
READERS = (5, 10, 15, 20, 30)
MOST_CASES = 100_000


def reader_power(
    difference: float,
    readers: int,
    scale: ak.Floats,
    mean_square: float,
    error: float,
    covariance: float,
    level: float,
) -> ak.Floats:
    """The power of the two-sided test with `scale` times the pilot's cases, in the pilot's design."""
    between = (max(mean_square - error, 0) + error / scale) / readers
    variance = between + max(covariance, 0) / scale
    df = (readers - 1) * (variance / np.maximum(between, 1e-3 * variance)) ** 2
    # Beyond 30 the power is 1, and SciPy's far tail may be NaN.
    shift, critical = np.minimum(difference / np.sqrt(variance), 30), stdtrit(df, 1 - level / 2)
    return np.asarray(1 - np.nan_to_num(nctdtr(df, shift, critical)))


def reader_plans(audits: list[ak.Results], options: PlanOptions) -> list[ak.Section]:
    """One for each outcome whose reader study has a paired difference."""
    sections = [
        _plan(table, section.outcome or "", options)
        for audit in audits
        for section, table in audit.tables()
        if table.name == "reader_variance"
    ]
    if not sections and options.model_fields_set & OF_READER_STUDIES:
        raise ak.InputError(
            "A reader study is sized from a pilot. Name an internal audit with --rating, in which "
            "the same makers read under two modalities, or beside a machine."
        )
    return sections


def _plan(pilot: ak.Table, outcome: str, options: PlanOptions) -> ak.Section:
    rows, sizes = [], np.unique(np.geomspace(20, MOST_CASES, 1500).round())
    for each in pilot.to_frame().to_dict("records"):
        n, parts = (
            each["positives"] + each["negatives"],
            (each["mean_square"], each["error"], each["covariance"]),
        )
        for difference in options.auc_difference or DIFFERENCES:
            for readers in options.readers or READERS:
                enough = np.zeros(len(sizes), bool)
                if max(parts) > 0:
                    enough = (
                        reader_power(difference, readers, sizes / n, *parts, options.level) >= options.power
                    )
                cases = sizes[enough.argmax()] if enough.any() else np.nan
                rows.append(
                    (each["comparison"], difference, readers, cases, np.ceil(cases * each["positives"] / n))
                )
    comparison, differences, makers, needed, events = zip(*rows, strict=True)
    columns = {
        "comparison": ak.label(comparison, "Comparison"),
        "auc_difference": ak.number(differences, "Difference in AUC"),
        "readers": ak.count(makers, "Readers"),
        "cases": ak.count(needed, "[Cases] in all"),
        "events": ak.count(events, "Of which [events]"),
    }
    finding = ak.Finding(
        "A study of the size below has a chance of {power} of showing that difference. It keeps the pilot's "
        "share of [events], and the share of the [cases] that each reader reads. A pilot of a few readers "
        "measures their spread poorly, so allow for more.",
        {"power": ak.rate(options.power)},
    )
    caption = "A dash means that more [cases] cannot make up for so few readers." * bool(
        np.isnan(needed).any()
    )
    table = ak.Table("reader_plan", "Readers and cases needed", columns, caption=caption)
    return ak.Section(
        f"The size of a reader study: {outcome}", findings=[finding], tables=[table], outcome=outcome
    )
