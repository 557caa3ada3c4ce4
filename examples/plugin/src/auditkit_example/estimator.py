"""An estimator reads a randomised trial, and returns sections of the report."""

import numpy as np

from auditkit import CannotCompute, Context, Estimator, Finding, Options, Section, Table, count, points

TITLE = "The change in the flag rate"


def run(context: Context, options: Options) -> list[Section]:
    """The difference in means, with a variance summed over what was randomised."""
    cases, shown = context.cases, context.cases.treatment
    fewest = int(min(shown.sum(), (~shown).sum()))
    if fewest < 2:
        raise CannotCompute("Each arm needs at least two [cases].")
    rates = np.array([cases.flag[~shown].mean(), cases.flag[shown].mean()])
    influence = (cases.flag - rates[shown.astype(int)]) / np.where(shown, shown.sum(), -(~shown).sum())
    if cases.cluster is not None:
        influence = np.bincount(cases.cluster.codes, influence)
    shift, margin = rates[1] - rates[0], 1.96 * np.sqrt((influence**2).sum())
    values = {
        "n": count(len(cases), "[Cases]"),
        "shift": points(shift, "Change, in points", lower=shift - margin, upper=shift + margin),
    }
    sentence = "Over {n:[case]|[cases]}, showing the recommendation moved the flag rate by {shift} points."
    finding, table = (
        Finding(sentence, values, support=fewest),
        Table("flag_shift", TITLE, values, shown=False),
    )
    return [Section(TITLE, part="trial", findings=[finding], tables=[table])]


FLAG_SHIFT = Estimator(
    name="flag_shift", description="How far the recommendation moves the flag rate.", run=run, title=TITLE
)
