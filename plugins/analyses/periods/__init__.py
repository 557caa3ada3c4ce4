"""What changed from one period or saved audit to the next, and the case mix by which drift is measured."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

import auditkit as ak

from .case_mix_section import TITLE, case_mix_sections
from .command import COMPARE
from .comparable import (
    CASE_MIX,
    COUNTING,
    Obstacles,
    common_outcomes,
    differing,
    ignored,
    obstacles,
    taken_on_trust,
)
from .drift_section import drift_section
from .history import History, PeriodOptions
from .maker_sections import QUESTION, performance_section, verdict_section
from .period import of_cases, of_roster, of_saved
from .succession import check_succession

MOST_PERIODS = 120


def _within_one_audit(context: ak.Context, options: PeriodOptions) -> list[ak.Section]:
    labels = context.cases.period
    assert labels is not None
    present = np.flatnonzero(np.bincount(labels.codes))
    if len(present) < 2:
        raise ak.CannotCompute("All [cases] fall in one period, so there is nothing to compare.")
    if len(present) > MOST_PERIODS:
        raise ak.CannotCompute(
            f"The period column has more than {MOST_PERIODS} values. Use longer periods, such as quarters."
        )
    periods = context.workers.map(
        lambda code: of_cases(labels.names[code], context, np.flatnonzero(labels.codes == code)),
        present.tolist(),
        "Judging each period",
        "light",
    )
    history = History(periods, options, Obstacles())
    performance, *rest = _sections(history, ak.Behind(context.cases, by=labels)[present])
    # Inside one audit the periods are a side question, so the main report has only who changed.
    performance.figures = [replace(figure, annex=True) for figure in performance.figures]
    return [performance, *(replace(section, annex=True) for section in rest)]


def _between_audits(saved: Sequence[ak.Results], options: PeriodOptions) -> list[ak.Section]:
    if len(saved) < 2:
        raise ak.InputError("A comparison needs two or more saved audits, oldest first.")
    names = options.names_of(saved)
    if len(names) != len(saved) or len(set(names)) != len(saved):
        raise ak.InputError(f"periods.names must give each of the {len(saved)} audits a name of its own.")
    sections, ignore = [], ignored(options.ignore)
    for outcome in common_outcomes(saved, names):
        periods = [of_saved(name, results, outcome) for name, results in zip(names, saved, strict=True)]
        dated = check_succession(saved, periods, ignore)
        history = History(periods, options, obstacles(saved, periods, outcome, ignore, dated))
        sections += [
            replace(section, outcome=outcome) for section in _sections(history, _behind_audits(history))
        ]
    return sections or [_without_verdicts(saved, names, ignore)]


def _without_verdicts(saved: Sequence[ak.Results], names: Sequence[str], ignore: Sequence[str]) -> ak.Section:
    """Checks the audits for the other analyses, which compare them."""
    if changed := differing([results.settings for results in saved], (*COUNTING, *CASE_MIX), ignore):
        raise ak.InputError(
            f"The audits are not comparable: they differ in {' and '.join(changed)}. Run them with the same "
            f"settings or, if these mean the same, add --ignore {changed[0].lstrip('-')}."
        )
    dated = check_succession(saved, list(map(of_roster, names, saved)), ignore)
    question = "What was taken on trust?"
    trusted = f"That {'; that '.join(taken_on_trust(saved, ignore, dated))}."
    finding = ak.Finding(trusted, question=question, in_dossiers=True, behind=ak.Behind.stack([]))
    return ak.Section(question, part="data", findings=[finding], repeat_answers=False)


def _behind_audits(history: History) -> ak.Behind:
    """Each audit's cases and events, and what it differs by from each earlier one."""
    r, each = history.records, []
    cells = np.nan_to_num([r.n, r.flags, r.tp, r.fp, r.fn])
    for later, n in enumerate(cells[0]):
        parts = [n, cells[2, later] + cells[4, later]]
        for earlier in range(later):
            # A maker with the very same counts in both has the same cases, which a subtraction removes.
            differs = (cells[:, later] != cells[:, earlier]).any(axis=0)
            added = np.abs(n - cells[0, earlier])
            parts.append(added if history.obstacles.pooled else differs * np.maximum(n, cells[0, earlier]))
        each.append(ak.Behind.stack([ak.Behind.counts(part) for part in parts]).all())
    return ak.Behind.stack(each)


def _sections(history: History, behind: ak.Behind) -> list[ak.Section]:
    return [performance_section(history), verdict_section(history), drift_section(history, behind)]


@ak.hookimpl
def auditkit_analyses() -> Iterator[ak.Analysis]:
    yield ak.Analysis(
        name="case_mix",
        partitioned=True,
        description="How each maker's cases differ from everyone's, by the machine's score.",
        run=case_mix_sections,
        background=True,
        title=TITLE,
        part="verdicts",
        order=60,
    )
    yield ak.Analysis(
        name="periods",
        partitioned=True,
        description="Who and what changed between periods, with the error controlled over repeated looks.",
        options=PeriodOptions,
        run=_within_one_audit,
        background=True,
        standalone=_between_audits,
        title="Changes between periods",
        question=QUESTION,
        part="periods",
        requires=("period",),
    )


@ak.hookimpl
def auditkit_chapters() -> Iterator[ak.Chapter]:
    yield ak.Chapter("periods", "Change over time", order=60)


@ak.hookimpl
def auditkit_commands() -> Iterator[ak.Command]:
    yield COMPARE
