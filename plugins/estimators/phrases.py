"""The names and assumptions that the trial's sections share."""

import auditkit as ak

from .methods.trial import Trial

ARMS = ("Not shown", "Shown")

RANDOMISED = (
    "Whether the recommendation was shown was decided at random, and showing it for one [case] or cluster "
    "does not change decisions on others."
)
ORDERED = (
    "The recommendation changes an outcome only by changing the decision, and a stricter decision never "
    "causes the [event]."
)
UNCONFOUNDED = (
    "Among [cases] with the same covariates, the decision tells nothing of the risk, and one model of the "
    "outcome holds for all groups and [makers]."
)
FIXED = "The outcome would have been the same whatever the decision."
MULTIPLICITY = ", allowing for the number of comparisons"
"""Follows a verdict that is more cautious than the 95% intervals beside it."""
SHIFT_EFFECTS = {
    "more lenient": "which favours safe [cases] over those at risk even if the tool knows nothing",
    "stricter": "which favours [cases] at risk over safe ones even if the tool knows nothing",
}
AGAINST = "What speaks against the assumptions?"
_RANDOM, _THROUGH = "random assignment with no spillover", "the tool acting only through decisions"
_MONOTONE = "strictness never causing the [event]"
RESTS_ON_RANDOMISATION = f"{_RANDOM}. If not, a difference between the arms need not be the tool's doing"
RESTS_ON_DECISIONS = (
    f"{_RANDOM}, and {_THROUGH}. If not, the machine's unseen outcomes could lie outside these ranges"
)
_ORDINALS = ("second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth", "eleventh")


def assumptions(trial: Trial, *, scores: bool) -> list[str]:
    """What an estimate by stratum assumes, with principal scores or without."""
    if not trial.affected:
        return [RANDOMISED, FIXED]
    return [RANDOMISED, ORDERED, UNCONFOUNDED] if scores else [RANDOMISED, ORDERED]


def rests_on(trial: Trial, *, scores: bool) -> str:
    """The same in a few words, and what would follow if it failed."""
    if not trial.affected:
        return (
            f"{_RANDOM}, and an outcome that no decision can change. If not, a flag that worked counts as"
            " an error"
        )
    if scores:
        return (
            f"{_RANDOM}; {_THROUGH}; {_MONOTONE}; and [makers] seeing no risk that the covariates miss, "
            "under one model of risk for all. If not, [cases] that are taken as of equal risk may not be, "
            "and the answer could reverse"
        )
    return f"{_RANDOM}; {_THROUGH}; and {_MONOTONE}. If not, the changes stand but do not show who gained"


def strata_defined(trial: Trial) -> str:
    if not trial.affected:
        return "Safe [cases] are those without the [event], and risky ones those with it."
    return (
        "Safe [cases] would not have the [event] whatever was decided, and risky ones always would. "
        "Preventable ones would have it unless the decision was strict enough."
    )


def decision_name(trial: Trial, decision: int) -> str:
    """The user's label or their records' word. A bare number is told by its place."""
    code = int(trial.codes[decision])
    level = trial.cases.decision_levels[code]
    if given := (trial.labels and trial.labels[code]) or (any(map(str.isalpha, level)) and level):
        return given
    if decision in (0, trial.k):
        return "the strictest decision" if decision else "the most lenient decision"
    return "the middle decision" if trial.k == 2 else f"the {_ORDINALS[decision - 1]} most lenient decision"


def stratum_word(trial: Trial, stratum: int) -> str:
    """What stands before [cases] in a sentence."""
    if stratum in (0, trial.k + 1):
        return "risky" if stratum else "safe"
    return "preventable" if trial.k == 1 else f"preventable (by {decision_name(trial, stratum)})"


def cases_in(trial: Trial, stratum: int) -> tuple[str, dict[str, ak.Column]]:
    """A stratum in words that need no glossary, for the first page, with the values that they refer to."""
    if not trial.affected:
        return f"[cases] {'with' if stratum else 'without'} the [event]", {}
    if stratum in (0, trial.k + 1):
        return f"[cases] that would {'' if stratum else 'not '}have the [event] whatever was decided", {}
    decision = ak.label([decision_name(trial, stratum)])
    return "[cases] in which it takes {decision} to avert the [event]", {"decision": decision}


def stratum_name(trial: Trial, stratum: int) -> str:
    return capitalised(stratum_word(trial, stratum))


def effect_words(trial: Trial, stratum: int) -> str:
    """The decisions whose share a stratum's summary effect follows."""
    return (
        "the most lenient" if stratum == 0 else "strict enough" if stratum <= trial.k else "not the strictest"
    )


def effect_name(trial: Trial, stratum: int) -> str:
    return f"{stratum_name(trial, stratum)}: {effect_words(trial, stratum)}"


def capitalised(words: str) -> str:
    """With a capital, and the user's own words left as they are."""
    return words[0].upper() + words[1:]
