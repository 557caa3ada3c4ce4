"""Which kinds of maker the machine beats: the regional regressions of Hong, Lin, Tang and Wang (2019)."""

from collections.abc import Iterator, Sequence

import pandas as pd

import auditkit as ak
from auditkit.stats import GroupMembership

from .attributes import attribute_tables, pooled_attributes
from .declarations import Declarations
from .models import ALL, Makers, Regression, Specification, design, regress_gain, regress_verdict
from .section import QUESTION, TITLE, Study, describe
from .terms import Control, Predictor, shared_values

_PAPER_PANEL_B = "bootstrap_percentile"


class RegressionOptions(ak.Options):
    """The options of `regressions`."""

    caseload: Control | None = None
    """The control for cases and events: with a spline (the default), their logs, or none (the paper's)."""
    cluster: bool | None = None
    """Cluster by a group when an attribute varies only by group. On by default, off in the paper."""
    panels: str | tuple[str, ...] | None = None
    """Other criteria whose verdicts are regressed too. The paper adds bootstrap_percentile."""


def regressions(context: ak.Context, options: RegressionOptions) -> list[ak.Section]:
    evidence, cases = context.evidence, context.cases
    caseload = evidence.counts.n
    groupings = {
        name: GroupMembership.of(evidence.maker, caseload, group.codes).main_group(len(caseload))
        for name, group in cases.groups.items()
    }
    judged = evidence, context.criteria[0].name, context.verdicts()
    try:
        section = _study(context.settings, options, *judged, cases.attributes, groupings, context)
    except ak.CannotCompute as reason:
        # What does not vary in one institution may vary between them.
        section = ak.Section(TITLE, part="regressions", reason=str(reason))
    section.tables += attribute_tables(evidence, context.settings)
    return [section]


def combined_regressions(pool: ak.Pool, options: RegressionOptions) -> list[ak.Section]:
    """On the verdicts that allow for everyone. An attribute of institutions is clustered by institution."""
    if pool.public:
        raise ak.CannotCompute("It is withheld, since the institutions' own could be subtracted from it.")
    evidence, verdicts = pool.product(ak.Evidence), pool.product(ak.Verdicts)
    attributes, groupings = pooled_attributes(pool, evidence.makers)
    section = _study(pool.settings, options, evidence, pool.criterion, verdicts, attributes, groupings, None)
    if lacking := int(attributes.isna().all(axis=1).sum()):
        text = "It leaves out {lacking:[maker]|[makers]} of whom no attribute was saved."
        question = section.findings[0].question
        section.findings.insert(1, ak.Finding(text, {"lacking": ak.count(lacking)}, question=question))
    return [section]


def _study(
    settings: ak.Settings,
    options: RegressionOptions,
    evidence: ak.Evidence,
    criterion: str,
    verdicts: ak.Verdicts,
    attributes: pd.DataFrame | None,
    groupings: dict[str, ak.Ints],
    context: ak.Context | None,
) -> ak.Section:
    """Every maker with enough cases enters, `insufficient` or not.

    Being insufficient depends on skill, so leaving those makers out would select on the response.
    """
    entered, as_printed = evidence.eligible, settings.preset == "paper"
    if not verdicts.judged.any():
        raise ak.CannotCompute("No [maker] could be judged, so there are no verdicts to explain.")
    if entered.sum() < 3:
        raise ak.CannotCompute("A regression compares [makers] with one another, and needs at least three.")
    if attributes is None or attributes.columns.empty:
        raise ak.CannotCompute("There is no attribute of the [makers] to regress on.")
    control = options.caseload or ("none" if as_printed else "spline")
    clustered = not as_printed if options.cluster is None else options.cluster
    caseload = evidence.counts.n
    groupings = {name: codes[entered] for name, codes in groupings.items() if clustered}
    if clustered:
        groupings = shared_values(attributes[entered], groupings.values()) | groupings
    events = None if evidence.flags_unseen else evidence.counts.positives[entered].astype(float)
    makers = Makers(verdicts.machine_wins[entered], caseload[entered].astype(float), events, groupings)
    designs, left_out = _designs(attributes[entered], makers, control)
    if not designs:
        raise ak.CannotCompute("No attribute can be used. " + " ".join(dict.fromkeys(left_out.values())))

    comparison = evidence.comparison
    gain = comparison.against_machine.gain[entered]
    gain_known = (gain == comparison.against_human.gain[entered]).all()
    panels = {criterion: _panel(designs, verdicts.machine_wins[entered])}
    others = (_PAPER_PANEL_B if as_printed else ()) if options.panels is None else options.panels
    for name in (others,) if isinstance(others, str) else others:
        try:
            if context is None:
                raise ak.CannotCompute("Only the verdicts' own criterion is combined.")
            panels[name] = _panel(designs, context.verdicts(name).machine_wins[entered])
        except ak.CannotCompute as reason:
            left_out[name] = str(reason)
    gains = [regress_gain(d, gain, makers.caseload) for d in designs if gain_known]
    declared = Declarations(
        evidence.cases if context is None else context.cases, entered, makers, panels[criterion]
    )
    return describe(Study(makers, panels, gains, left_out, control, clustered, declared))


def _designs(
    frame: pd.DataFrame, makers: Makers, control: Control
) -> tuple[list[Specification], dict[str, str]]:
    """The specifications that can be fitted, and why the others cannot."""
    usable, designs, left_out = [], [], {}
    for name, column in frame.items():
        try:
            attribute = Predictor.of(str(name), column)
            designs.append(design([attribute], makers, control))
            usable.append(attribute)
        except ak.CannotCompute as reason:
            left_out[str(name)] = str(reason)
    if len(usable) > 1:
        try:
            designs.append(design(usable, makers, control))
        except ak.CannotCompute as reason:
            left_out[ALL] = str(reason)
    return designs, left_out


def _panel(designs: Sequence[Specification], machine_better: ak.Bools) -> list[Regression]:
    fitted = [regression for d in designs for regression in regress_verdict(d, machine_better)]
    return sorted(fitted, key=lambda regression: regression.model == "logit")


@ak.hookimpl
def auditkit_analyses() -> Iterator[ak.Analysis]:
    yield ak.Analysis(
        name="regressions",
        background=True,
        partitioned=True,
        description="Regress the verdicts and the gain on the makers' attributes, by OLS and logit.",
        options=RegressionOptions,
        run=regressions,
        combined=combined_regressions,
        title=TITLE,
        question=QUESTION,
        part="regressions",
        requires=("regress", "makers"),
    )


@ak.hookimpl
def auditkit_chapters() -> Iterator[ak.Chapter]:
    yield ak.Chapter("regressions", "What goes with a verdict", order=30)
