"""For which cases the recommendation should be shown."""

from auditkit import Context, Estimator, Finding, Options, Section, Table, count, label, rate

from .display import stated, support
from .export import estimates_tables
from .methods.decision_rule import forecast
from .methods.means import Measured
from .methods.principal import Strata
from .methods.provision import Provision, provision
from .methods.trial import Trial
from .wording import assumptions, rests_on

TITLE = "When to show the recommendation"


class ProvisionOptions(Options):
    """Options of `optimal_provision`."""

    use_protected: bool = False
    """Let the readable rule ask about protected attributes."""


def optimal_provision(context: Context, options: ProvisionOptions) -> list[Section]:
    strata: Strata = context.shared("principal_score")
    trial = strata.trial
    fold = trial.folds(context.rng)
    found = provision(strata, forecast(strata, fold), fold, options.use_protected)
    findings = [_answer(trial, found)]
    if 0 < found.picked < len(trial):
        findings.append(
            Finding(
                "The short rule that fits best shows it for {picked} of {n:[case]|[cases]}: where {rule}. "
                "The table says whether such a rule holds up on [cases] it was not learnt from.",
                {
                    "picked": count(found.picked),
                    "n": count(len(trial)),
                    "rule": label([found.rule.words(trial.design)]),
                },
                support=min(found.picked, len(trial) - found.picked),
            )
        )
    return [
        Section(
            TITLE,
            part="trial",
            findings=findings,
            tables=[_table(trial, found), *estimates_tables("optimal_provision", trial, found.estimates)],
            assumptions=assumptions(trial, scores=True),
        )
    ]


def _answer(trial: Trial, found: Provision) -> Finding:
    """A selective rule is named only if, out of fold, it beats both showing always and showing never."""
    always, over_never, over_always = (
        found.estimates.get(name, trial.everyone)
        for name in ("always_minus_never", "rule_minus_never", "rule_minus_always")
    )
    if over_never.sign[0] > 0 and over_always.sign[0] > 0 and 0 < found.picked < len(trial):
        text = (
            "Show it where {rule}. Such a rule raised the share of right decisions by {never:points} over "
            "never showing it, and by {always} over always."
        )
        values = {
            "rule": label([found.rule.words(trial.design)]),
            "never": stated(over_never),
            "always": stated(over_always),
        }
    else:
        verdict = ("The trial cannot say", "Show it for every [case]", "Show it for no [case]")[
            always.sign[0]
        ]
        text = (
            f"{verdict}. Always showing it changed the share of right decisions by {{always:points}}, and no "
            "short rule clearly beat both always and never."
        )
        values = {"always": stated(always)}
    return Finding(
        text,
        values,
        question="Who should see it?",
        rests_on=rests_on(trial, scores=True),
        support=support(trial.everyone),
    )


def _table(trial: Trial, found: Provision) -> Table:
    def column(*names: str | None) -> Measured:
        blank = found.estimates.get("value_never", trial.everyone).only(trial.shown[:1] & False)
        return Measured.join([found.estimates.get(name, trial.everyone) if name else blank for name in names])

    return Table(
        "provision",
        "Right decisions under each way of showing it",
        {
            "policy": label(["Never", "Always", "By a short rule", "By the full model"], "Shown"),
            "value": stated(
                column("value_never", "value_always", "value_rule", "value_model"), "Right decisions", rate
            ),
            "over_never": stated(
                column(None, "always_minus_never", "rule_minus_never", "model_minus_never"),
                "Over never, in points",
            ),
            "over_always": stated(
                column(None, None, "rule_minus_always", "model_minus_always"), "Over always, in points"
            ),
        },
        caption=(
            "The right decision is the most lenient one that prevents the [event]. "
            if trial.affected
            else "The right decision is the strictest with the [event], and the most lenient without. "
        )
        + "Each rule is learnt from two fifths of the [cases] and scored on others.",
        exported=False,
        support=support(trial.everyone),
    )


ESTIMATOR = Estimator(
    name="optimal_provision",
    description="A short rule for when to show the recommendation, tested against always and never.",
    title=TITLE,
    order=80,
    options=ProvisionOptions,
    needs=("principal_score",),
    run=optimal_provision,
)
