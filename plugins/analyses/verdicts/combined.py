"""The verdicts of many institutions, with the error control made again over everyone."""

from dataclasses import replace

import numpy as np
import pandas as pd

import auditkit as ak
from auditkit.stats import Estimate, MatchedComparison, group_sum

from .glossary import TERMS
from .scorecard import error_promise

_CELLS = ("tp", "fp", "fn", "tn", "unknown")
_NAMES = [verdict.name for verdict in ak.Verdict]


def combined_verdicts(pool: ak.Pool, options: ak.Options) -> list[ak.Section]:
    own = pool.frame("makers", "maker", "verdict", "n", "flags", *_CELLS)
    sums = pool.frame("maker_sums", "maker", "differing")
    _check(pool, own, sums)
    makers, (_, comparison) = ak.PooledMakers(own), pool.merge(MatchedComparison, sums, ["maker"])
    evidence = pool.evidence(makers.ids, _counts(makers), comparison)
    known = pool.criterion in pool.registry.names
    control = pool.options(pool.criterion) if known else None
    if not isinstance(control, ak.ErrorControl):
        control = pool.options("matched_workload") if own["q_machine"].notna().any() else None
    verdicts = pool.judge(evidence) or _from_saved(makers, evidence, control)
    pool.provide(evidence)
    pool.provide(verdicts)

    roster = _roster(pool, makers, evidence, verdicts)
    _, total = pool.merge(MatchedComparison, sums, [])
    totals = _totals(evidence, total)
    section = ak.Section(
        "Verdicts",
        part="verdicts",
        findings=_answers(pool, evidence, verdicts, roster, totals, control),
        tables=[_tally(own, verdicts, evidence, pool.public), totals, roster],
        terms={term: meaning for term, meaning in TERMS.items() if term != "Watch"},
        assumptions=[
            "Each [maker] is compared with their own institution's machine, on their own [cases]. The "
            "assumptions in that institution's report hold here too."
        ],
        repeat_answers=False,
    )
    return [section, *_by_institution(pool, own, sums, verdicts.machine_wins[makers.place], evidence)]


def _check(pool: ak.Pool, own: pd.DataFrame, sums: pd.DataFrame) -> None:
    """The counts must add up, and agree with the sums and with the caseloads."""
    keys, problem = ["institution", "local_id"], "Its makers' counts do not add up."
    for frame in (own, sums):
        pool.require(frame, ~frame.duplicated(keys), problem)
    both = own.merge(sums, "outer", keys, suffixes=("", "_summed"))
    both = both.merge(pool.caseloads[[*keys, "n"]], "left", keys, suffixes=("", "_all"))
    hidden, cells = both["flags"] - both["tp"] - both["fp"], both[list(_CELLS)]
    holds = (cells >= 0).all(axis=1) & (cells.sum(axis=1) == both["n"]) & hidden.between(0, both["unknown"])
    holds &= (both["n"] <= both["n_all"].fillna(0)) & both["verdict"].isin(_NAMES)
    holds &= (both["differing_summed"] - both["differing"]).abs().le(1e-6) & both["differing"].between(
        0, both["n"]
    )
    for name, trials in (("tpr", both["tp"] + both["fn"]), ("fpr", both["fp"] + both["tn"])):
        holds &= (trials == 0) | both[f"{name}_lower"].between(0, 1)
    for name in (name for name in both.columns if name.endswith(("_only", ".xx", ".yy"))):
        holds &= ~((both[name] < 0) | (both[name] > both["differing"] + 1e-6) & name.endswith("_only"))
    pool.require(both, holds & both["cells"].between(0, both["n"]), problem)


def _counts(makers: ak.PooledMakers) -> ak.Counts:
    tp, fp, fn, tn, unknown, flags = (
        makers.total(makers.rows[name]).astype(np.int64) for name in (*_CELLS, "flags")
    )
    return ak.Counts(tp, fp, fn, tn, flags - tp - fp, unknown - (flags - tp - fp))


def _from_saved(
    makers: ak.PooledMakers, evidence: ak.Evidence, control: ak.ErrorControl | None
) -> ak.Verdicts:
    """For a criterion that needs the cases. A maker of several institutions gets Bonferroni's p."""
    fields = {"statistic": np.full(len(evidence.makers), np.nan), "point": evidence.matched_points}
    own = makers.rows
    tests = makers.total(judged := own["verdict"] != "insufficient")
    untested = {"Their own institution's audit could not judge them.": tests == 0}
    if control is None:
        machine, human = (makers.total(own["verdict"] == name) == tests for name in _NAMES[:2])
        return ak.Verdicts.decide(
            evidence, machine_wins=machine, human_wins=human, insufficient=untested, **fields
        )
    p_machine, p_human = (makers.least_pvalue(own[name].where(judged)) for name in ("p_machine", "p_human"))
    return ak.Verdicts.from_pvalues(evidence, control, p_machine, p_human, untested, **fields)


def _pooled_rate(makers: ak.PooledMakers, name: str, hits: str, misses: str) -> ak.Column:
    value, lower, upper = makers.mean(name, makers.rows[hits] + makers.rows[misses])
    return ak.rate(value, lower=lower, upper=upper, shown=False)


def _roster(pool: ak.Pool, makers: ak.PooledMakers, evidence: ak.Evidence, verdicts: ak.Verdicts) -> ak.Table:
    own, row = makers.rows, makers.place
    counts, comparison, seen = evidence.counts, evidence.comparison, not evidence.flags_unseen
    gain, blank = comparison.gain(), np.full(len(evidence.makers), np.nan)
    places = pd.Series(pool.institutions[own["institution"]], dtype=object)
    each = places + ": " + own["verdict"].str.replace("_", " ")
    places, each = (
        names.groupby(row).agg("; ".join if pool.shared_ids else "first") for names in (places, each)
    )
    alone = np.where(makers.total() == 1, 0, np.nan)
    tests = {name: getattr(verdicts, name) for name in ("p_machine", "p_human", "q_machine", "q_human")}
    columns = {
        **makers.statuses("verdict", verdicts.names),
        "institution": ak.label(places, "Institution", shown=pool.shared_ids),
        "local_id": ak.maker_id(own["local_id"].groupby(row).first(), shown=False),
        "n": ak.count(counts.n, "[Cases]"),
        "flags": ak.count(counts.flags, "Flagged", shown=not seen),
        "positives": ak.count(counts.positives, "[Events]"),
        "tp": ak.count(counts.tp, "Caught", shown=seen),
        **{name: ak.count(getattr(counts, name), shown=False) for name in _CELLS[1:]},
        "tpr": _pooled_rate(makers, "tpr", "tp", "fn"),
        "fpr": _pooled_rate(makers, "fpr", "fp", "tn"),
        "gain": ak.estimate_column(ak.count, gain, "Machine's gain", shown=seen),
        **(ak.bound_columns("gain", ak.count, gain) if counts.unknown.any() else {}),
        **{
            name: ak.p_value(
                blank if p is None else p, name.replace("_", ", "), shown=name[0] == "q" and p is not None
            )
            for name, p in tests.items()
        },
        **{
            f"local_{name}": ak.p_value(own[name].groupby(row).first() + alone, shown=False)
            for name in ("q_machine", "q_human")
        },
        "local_verdicts": ak.label(each, shown=False),
        "reason": ak.text(verdicts.reason, shown=False),
    }
    caption = (
        "The verdict allows for the number of [makers] in all institutions, and their own audit's only for "
        "its own. The machine's gain is how many more [events] it catches with as many flags on the same "
        "[cases]."
    )
    sentences = (
        "On {n:[case]|[cases]}, {maker} flagged {flags}.",
        *[
            "They caught {tp} of {positives:[event]|[events]}. With as many flags, the machine's gain is "
            "{gain}."
        ]
        * seen,
        "{reason} That allows for the number of [makers] in all institutions.",
        "The verdict of their own audit, whose dossier has the details, was {local_verdicts}.",
    )
    return ak.Table(
        "makers",
        "Every [maker]",
        columns,
        caption=caption,
        scope="maker",
        role="roster",
        sentences=sentences,
        shown=False,
    )


def _tally(own: pd.DataFrame, verdicts: ak.Verdicts, evidence: ak.Evidence, public: bool) -> ak.Table:
    local = own["verdict"].value_counts().reindex(_NAMES, fill_value=0)
    columns = {
        "verdict": ak.verdict(_NAMES, "Verdict", basis=()),
        "makers": ak.count(
            np.bincount(verdicts.verdict, minlength=len(_NAMES)), "[Makers], over all institutions"
        ),
    }
    if not public:  # The institutions' own tallies could be subtracted from it.
        columns["local"] = ak.count(local, "In their own audits")
    behind = ak.Behind(evidence.cases)
    return ak.Table("verdict_counts", "How the verdicts fall", columns, role="tally", behind=behind)


def _share(gain: Estimate, counts: ak.Floats | ak.Ints) -> Estimate:
    return Estimate(*(ak.ratio(end, counts) for end in gain.ends))


def _totals(evidence: ak.Evidence, total: MatchedComparison) -> ak.Table:
    counts, gain = evidence.counts, total.gain()
    headings = {"n": "[Cases]", "flags": "Flagged", "positives": "[Events]", "tp": "Caught"}
    columns = {
        "makers": ak.count(np.count_nonzero(counts.n), "[Makers]"),
        **{
            name: ak.count(getattr(counts, name).sum(), headings.get(name, ""), shown=name in headings)
            for name in (*headings, *_CELLS[1:])
        },
        "gain": ak.estimate_column(ak.count, gain, "Machine's gain"),
        "gain_share": ak.estimate_column(
            ak.points, _share(gain, counts.positives.sum(keepdims=True)), "Per 100 [events]", basis=("gain",)
        ),
        "p_machine": ak.p_value(total.p_machine(), shown=False),
        "p_human": ak.p_value(total.p_human(), shown=False),
    }
    caption = (
        "Each [maker]'s own comparison, added up. It is about these [makers] alone, as if they shared no"
        " [case]." + ak.BOUNDS_CAPTION * bool(counts.unknown.any())
    )
    return ak.Table(
        "totals", "All institutions together", columns, caption=caption, behind=ak.Behind(evidence.cases)
    )


def _answers(
    pool: ak.Pool,
    evidence: ak.Evidence,
    verdicts: ak.Verdicts,
    roster: ak.Table,
    totals: ak.Table,
    control: ak.ErrorControl | None,
) -> list[ak.Finding]:
    everyone, found = ak.Behind(evidence.cases), "What was found?"
    tally = {v.name: ak.count(np.count_nonzero(verdicts.verdict == v)) for v in ak.Verdict}
    text = (
        "The machine did better than {machine_better:[maker]|[makers]}, and {human_better} did better than "
        "it."
    )
    findings = [ak.Finding(text, dict([*tally.items()][:2]), question=found, behind=everyone)]
    if not evidence.counts.unknown.any():
        values = {name: totals.columns[name] for name in ("tp", "positives")}
        # Its interval is for these makers alone, and must not stand beside the overall answer's.
        values["gain"] = ak.count(totals.columns["gain"].values)
        text = (
            "Together they caught {tp} of {positives:[event]|[events]}. With as many flags each, the "
            "machine's gain is {gain}."
        )
        findings.append(ak.Finding(text, values, question=found, behind=everyone))
    if not pool.public:
        local, wins = (
            np.asarray(roster.columns["local_verdict"].values, object),
            verdicts.machine_wins | verdicts.human_wins,
        )
        changed = local != np.asarray(verdicts.names, object)
        values = {
            "lost": ak.count((changed & np.isin(local, _NAMES[:2])).sum()),
            "new": ak.count((changed & wins).sum()),
        }
        text = (
            "Beside the institutions' own audits, {lost:verdict no longer stands|verdicts no longer "
            "stand}, and {new} {new:?is|are} new."
        )
        findings.append(ak.Finding(text, values, question=found))
    promise, level = error_promise(control)
    text = "The verdicts allow for the number of [makers] in all institutions together."
    if control is None:
        text = (
            "This criterion gives no p-values, so the verdicts are the institutions' own, with no error "
            "control."
        )
    follows = (
        "A verdict for the machine is grounds to review that [maker]'s work with them, not proof of fault."
    )
    return [
        *findings,
        ak.Finding(text + promise, level, question="How sure is it?", in_dossiers=True, behind=everyone),
        ak.Finding(follows, question="What follows?", in_dossiers=True, behind=everyone),
    ]


def _by_institution(
    pool: ak.Pool, own: pd.DataFrame, sums: pd.DataFrame, lost: ak.Bools, evidence: ak.Evidence
) -> list[ak.Section]:
    many, place = len(pool.institutions), own["institution"].to_numpy()
    # If nearly all of an institution have one verdict, their number tells of each.
    behind = pool.own_rows.support(group_sum(place, ~lost, many))
    beaten = ak.count(group_sum(place, lost, many), "Machine better", behind=behind, shown=not pool.public)
    if evidence.flags_unseen:
        pool.columns.setdefault("machine_better", beaten)
        return []
    _, each = pool.merge(MatchedComparison, sums, ["institution", "local_id"])
    own = own.sort_values(["institution", "local_id"])
    gain, variance = (each.against_machine.gain + each.against_human.gain) / 2, each.against_machine.variance
    words = "machine's gain per 100 [events]"
    section = ak.side_by_side(
        pool, "gain_share", words, own, gain, own["tp"] + own["fn"], of="[events]", variance=variance
    )
    if evidence.counts.unknown.any():
        section.assumptions.append(
            "Where outcomes are unknown, the funnel takes the middle of the gain's bounds."
        )
    if pool.outcome == pool.settings.outcome[0]:
        _, whole = pool.merge(MatchedComparison, sums, ["institution"])
        share, shown = (
            _share(whole.gain(), group_sum(own["institution"], own["tp"] + own["fn"])),
            pool.columns["gain_share"],
        )
        pool.columns["gain_share"] = replace(shown, values=share.value, lower=share.lower, upper=share.upper)
        pool.columns["machine_better"] = beaten
    return [replace(section, title="Each institution against its machine")]
