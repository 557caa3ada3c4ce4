"""Checks of whatever runs inside an audit: scorers, criteria, estimators and analyses."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ..errors import CannotCompute, InputError
from ..folder.formats import as_saved, csv_bytes, results_json
from ..model.cases import UNKNOWN, Cases
from ..report.pages import Pages
from ..results.pseudonyms import Pseudonyms
from ..results.public import public_edition
from ..results.record import Results
from ..results.words import Words
from .partitions import differences, in_partitions
from .report import Check, require
from .subject import Subject

_SHORTEST_ID = 4
"""A shorter id could turn up in the results by chance."""


def audit_checks(subject: Subject) -> Iterator[tuple[str, Check]]:
    """Each check, by name."""

    @cache
    def ordinary() -> Results:
        return subject.results(subject.cases)

    def gives_a_result() -> None:
        sections = ordinary().sections
        reasons = " ".join(section.reason for section in sections)
        require(
            any(section.findings or section.figures or section.tables for section in sections),
            f"It gave nothing on an ordinary audit. Pass `settings` or `cases` that suit it. {reasons}",
        )

    def same_seed() -> None:
        require(
            results_json(subject.results(subject.cases)) == results_json(ordinary()),
            "Two runs with one seed differ. Draw only from the generator or seed that you are given.",
        )

    def row_order() -> None:
        shuffled = subject.read(subject.frame.sample(frac=1, random_state=0))
        require(
            results_json(subject.results(shuffled)) == results_json(ordinary()),
            "Shuffling the source's rows changed the results. Use `cases.row` only in messages.",
        )

    def leaves_its_input() -> None:
        ordinary()
        require(
            _contents(subject.cases) == _contents(subject.read(subject.frame)),
            "It changed the cases, which every other component shares. Copy an array before you alter it.",
        )

    def saved_and_rendered() -> None:
        results = Words(ordinary().settings).throughout(ordinary())
        saved = results_json(results)
        reopened = as_saved(results)
        require(results_json(reopened) == saved, "Its results change when they are saved and read back.")
        for name in reopened.exported():
            csv_bytes(reopened.to_arrow(name))
        pages = Pages(reopened)
        pages.report()
        pages.report(paper=True)
        list(pages.dossiers())

    def ids_can_be_withheld() -> None:
        makers = subject.cases.maker
        ids = [] if makers is None else [name for name in makers.names if len(name) >= _SHORTEST_ID]
        try:
            editions = (
                Pseudonyms(b"conformance").throughout(ordinary()),
                public_edition(ordinary(), subject.cases),
            )
        except InputError as stop:
            return require(False, f"An id stands outside a maker_id column or a layer's owners. {stop}")
        for results in editions:
            saved = results_json(results).decode()
            found = [name for name in ids if name in saved]
            require(not found, f"The ids {found[:3]} stand outside a maker_id column or a layer's owners.")
        return None

    def survives(cases: Cases, **changes: Any) -> None:
        try:
            results_json(subject.results(cases, **changes))
        except (CannotCompute, InputError) as refusal:
            require(str(refusal), "It refused without saying why.")

    def no_positives() -> None:
        survives(_with_outcomes(subject.cases, 0, 1))

    def unknown_outcomes() -> None:
        survives(_with_outcomes(subject.cases, UNKNOWN, 0.2))
        survives(subject.cases, outcome_affected=True)

    def few_cases() -> None:
        try:
            cases = subject.read(subject.frame.sample(min(len(subject.frame), 40), random_state=0))
        except InputError:
            cases = subject.cases.take(slice(0, None, max(len(subject.cases) // 40, 1)))
        survives(cases)

    def sums_merge() -> None:
        one, several = (
            subject.results(in_partitions(subject.cases, n), partitioned=True).sections for n in (1, 4)
        )
        found = next(differences(one, several), "")
        require(not found, f"Its results depend on the partitions, so something is no sum. {found}")

    yield "gives a result", gives_a_result
    yield "leaves its input alone", leaves_its_input
    yield "same seed, same result", same_seed
    yield "row order is irrelevant", row_order
    yield "results are saved and rendered", saved_and_rendered
    yield "makers' ids can be withheld", ids_can_be_withheld
    yield "no positives", no_positives
    yield "unknown outcomes", unknown_outcomes
    yield "few cases", few_cases
    if subject.component.partitioned and subject.cases.maker and not subject.settings.features:
        yield "the same in any partitions", sums_merge


def _with_outcomes(cases: Cases, value: int, share: float) -> Cases:
    chosen = np.random.default_rng(0).random(len(cases)) < share
    outcomes = {name: np.where(chosen, np.int8(value), seen) for name, seen in cases.outcomes.items()}
    return replace(cases, outcomes=outcomes)


def _contents(cases: Cases) -> list[bytes]:
    frames = [frame for frame in (cases.features, cases.covariates, cases.attributes) if frame is not None]
    arrays = [cases.decision, cases.flag, cases.treatment, *cases.outcomes.values(), *cases.scores.values()]
    arrays += [labels.codes for labels in (cases.maker, cases.unit) if labels is not None]
    hashes = [pd.util.hash_pandas_object(frame).to_numpy() for frame in frames]
    return [array.tobytes() for array in (*arrays, *hashes) if array is not None]
