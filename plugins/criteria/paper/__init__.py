"""The criteria of Hong, Lin, Tang and Wang (2019): each maker's (FPR, TPR) against the pooled ROC curve."""

from collections.abc import Iterator

import auditkit as ak

from . import criteria
from .agreement import TITLE, agreement
from .curve_comparison import POOLED
from .options import BayesOptions, CurveOptions, DeltaOptions, EllipseOptions, OneSidedOptions
from .preset import PAPER

_FEW = "With few [events] it often finds against a [maker] who is as good as the machine."

_CRITERIA = (
    (
        criteria.bayes,
        BayesOptions,
        "The posterior probability that one point of the machine's curve beats the maker on both rates.",
        "A posterior probability, which limits no rate of false verdicts. With few [cases] the prior "
        "decides: against a strong machine it can find against a [maker] who made no mistake.",
    ),
    (
        criteria.bayes_below,
        BayesOptions,
        "The posterior probability that the maker's rates lie under the machine's curve.",
        "A posterior probability, which limits no rate of false verdicts. With few [cases] the prior "
        "decides, and no one setting of the machine need beat the [maker].",
    ),
    (
        criteria.bayes_normal,
        CurveOptions,
        "As bayes, with a normal posterior.",
        f"A large-sample approximation, which limits no rate of false verdicts. {_FEW}",
    ),
    (
        criteria.ellipse,
        EllipseOptions,
        "Whether the best corner of the maker's confidence ellipse lies under the machine's curve.",
        f"False verdicts are rare only with many [cases], all alike. {_FEW}",
    ),
    (
        criteria.one_sided_set,
        OneSidedOptions,
        "Whether the corner of a one-sided confidence set for the maker lies under the machine's curve.",
        f"False verdicts are rare only with many [cases], all alike. {_FEW}",
    ),
    (
        criteria.delta_test,
        DeltaOptions,
        "A one-sided test, each way, of the gap between the maker's TPR and the curve at the maker's FPR.",
        f"It holds its level only with many [cases], all alike. {_FEW}",
    ),
    (
        criteria.t1,
        CurveOptions,
        "Whether the curve, at the maker's FPR, is outside the maker's confidence ellipse.",
        "It holds no stated level, even in large samples: it ignores the error in the false positive rate, "
        "which matters where the curve is steep.",
    ),
    (
        criteria.t2,
        CurveOptions,
        "Whether the whole curve is outside the maker's confidence ellipse.",
        "It gives fewer false verdicts than its level allows, but only with many [cases], all alike.",
    ),
    (
        criteria.t3,
        CurveOptions,
        "Whether one point of the curve beats, or is beaten by, the maker's whole confidence ellipse.",
        "It gives far fewer false verdicts than its level allows, but only with many [cases], all alike.",
    ),
    (
        criteria.bootstrap_percentile,
        CurveOptions,
        "The largest share of bootstrap samples that one point of the curve beats on both rates.",
        f"A share of resamples, which limits no rate of false verdicts. {_FEW}",
    ),
    (
        criteria.bootstrap_basic,
        CurveOptions,
        "As bootstrap_percentile, with the bootstrap's errors reflected about the estimate.",
        f"False verdicts are rare only with many [cases], all alike. {_FEW}",
    ),
    (
        criteria.bootstrap_reverse,
        CurveOptions,
        "The smallest bootstrap chance that the maker beats a point of the curve. Not a valid test.",
        "Not a valid test: it finds against a third or more of [makers] who are exactly as good as the "
        "machine, however many [cases] they have.",
    ),
)


@ak.hookimpl
def auditkit_criteria() -> Iterator[ak.Criterion]:
    for judge, options, description, guarantee in _CRITERIA:
        yield ak.Criterion(
            name=judge.__name__,
            description=description,
            options=options,
            judge=judge,
            reads_scores=False,
            # A dozen second opinions would invite shopping among them.
            on_request=judge not in (criteria.bayes, criteria.ellipse),
            guarantee=f"{guarantee} {POOLED}",
        )


@ak.hookimpl
def auditkit_analyses() -> Iterator[ak.Analysis]:
    yield ak.Analysis(
        name="agreement",
        description="How far the criteria agree, what each controls, and how the ellipse and bayes decide.",
        run=agreement,
        title=TITLE,
        part="criteria",
        order=10,
        background=True,
    )


@ak.hookimpl
def auditkit_presets() -> Iterator[ak.Preset]:
    yield PAPER
