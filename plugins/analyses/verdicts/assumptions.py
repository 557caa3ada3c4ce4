"""What the checks on the records changed, and what no check can show."""

import numpy as np

import auditkit as ak

TRUST = "What was taken on trust?"

_ASSERTED = {
    "independent-rows": "that the rows are independent",
    "complete-outcomes": "that the outcomes are complete",
    "real-scores": "that the scores are all real and comparable",
    "right-decisions": "that the flags are read the right way round",
}


def checks_found(context: ak.Context) -> list[ak.Finding]:
    """How the comparison was fitted to what the records showed."""
    cases = context.evidence.cases
    said = []
    if cases.inferred_cluster is not None:
        text = "Rows with the same {basis} tend to share their outcome, so they were kept together."
        said.append((text, " and ".join(cases.inferred_cluster.basis)))
    if len(cases.modality or ()) > 1:
        text = "Flags are matched inside each value of {basis}, and a verdict covers all of those readings."
        said.append((text, context.settings.modality or ""))
    if cases.block is not None and not context.evidence.flags_unseen:
        text = (
            "At equal scores, the readiness to flag seemed to differ by {basis}. Where it did, the machine's"
            " flags were matched inside each part."
        )
        said.append((text, ", ".join(cases.block.basis)))
    return [
        ak.Finding(
            text,
            {"basis": ak.label([basis])},
            question="How sure is it?",
            in_dossiers=True,
            support=len(cases),
        )
        for text, basis in said
    ]


def taken_on_trust(context: ak.Context, tipping: ak.Floats) -> list[ak.Finding]:
    """The first page's list of what the verdicts need and the records cannot show."""
    settings, cases = context.settings, context.evidence.cases
    trusted = ["the outcomes are right, and were found as surely whatever the decision"]
    if context.fits:
        trusted.append("every feature was known before the decision")
    else:
        trusted.append("the score was not trained on these [cases] and used nothing learnt afterwards")
    trusted.append("every [event] counts the same, and no kind of [case] called for a threshold of its own")
    if cases.date is None and cases.period is None:
        trusted.append("no threshold moved and no outcome is still to come (no dates were named)")
    if cases.unit is None and cases.named_unit is None and "independent-rows" not in settings.assume:
        trusted.append("each row is a separate [case] (no ids were named)")
    if settings.maker_ids == "shared":
        trusted.append("an id is the same [maker] in every file")
    text = f"That {'; that '.join(trusted)}."
    asserted = [_ASSERTED[name] for name in settings.assume]
    asserted.append(f"that a decision {'can' if settings.outcome_affected else 'cannot'} change the outcome")
    if settings.random_assignment:
        asserted.append("that [cases] reach [makers] as good as at random")
    if settings.allow_feature:
        asserted.append("that some features which nearly give the answer away were known in time")
    if settings.missing_outcomes == "drop":
        asserted.append("that outcomes are missing at random")
    text += (
        f" The auditor asserts {', and '.join(asserted)}. If any of this is untrue, a verdict can be wrong."
    )
    findings = [ak.Finding(text, question=TRUST, in_dossiers=True, support=len(cases))]
    if settings.edition == "internal" and len(known := tipping[np.isfinite(tipping)]):
        values = {"least": ak.count(known.min()), "most": ak.count(known.max())}
        span = "{least}" if known.min() == known.max() else "from {least} to {most}"
        text = f"To overturn a verdict would take {span} wrongly recorded {{most:?outcome|outcomes}}."
        findings.append(ak.Finding(text, values, question=TRUST, support=len(cases)))
    return findings


def assumptions(context: ak.Context) -> list[str]:
    """The limits of the comparison itself."""
    whole = context.evidence.cases.within is None and context.evidence.cases.block is None
    matched = "across all their [cases]" if whole else "inside each matched part of their [cases]"
    assumed = [
        (
            f"Each [maker] is compared with a machine that uses one threshold {matched}. Someone who rightly"
            " uses different thresholds for different kinds of [case] can lose with no less skill. Matching"
            " inside those kinds (--within) is the remedy."
        ),
        (
            "Every [event] counts the same, and so does every false alarm. A [maker] may have had other aims,"
            " or duties that the outcome does not record."
        ),
    ]
    if context.evidence.counts.unknown.any():
        assumed.append(
            "Each unknown outcome is counted against the claim being tested, so a verdict holds whatever it"
            " was."
        )
    return assumed
