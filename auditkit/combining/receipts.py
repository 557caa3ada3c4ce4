"""What the report says of the folders: which came, which were pooled, and how each departs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..results.behind import Behind
from ..results.columns import Column, Status, count, group_id, label, number, text, verdict, yes_no
from ..results.questions import LEFT_OUT, TRUST, WHO
from ..results.sections import Finding, Section, Table
from ..settings.model import Protocol
from ..settings.protocol import Departure
from .pool import Pool
from .submissions import Submission

_STATUSES = (
    Status("damaged", "Damaged", "machine"),
    Status("duplicate", "Handed in twice", "machine"),
    Status("incomparable", "Not comparable", "muted"),
    Status("unusable", "Cannot be pooled", "muted"),
    Status("too_small", "Too small to publish", "muted"),
    Status("pooled", "Pooled"),
)
_MOST_NAMED = 3
_PROTOCOL = "Which protocol was followed?"
_NOBODY = Behind.stack([])
"""What is said of folders rests on no case."""


def receipt_sections(
    submissions: Sequence[Submission], pool: Pool, protocol: Protocol | None
) -> list[Section]:
    """The first page's account of the folders, institutions.csv and the faults in detail."""
    findings = [
        _who(pool),
        *_left_out(submissions),
        *_compliance(pool, protocol),
        _trusted(pool),
    ]
    tables = [_institutions(submissions, pool, protocol), *_faults(submissions, pool.public), *_dates(pool)]
    return [
        Section(
            "The folders that were handed in",
            part="institutions",
            findings=findings,
            tables=tables,
            repeat_answers=False,
        )
    ]


def _named(chosen: Sequence[Submission]) -> Column:
    more = f" and {len(chosen) - _MOST_NAMED:,} more" * (len(chosen) > _MOST_NAMED)
    return label([", ".join(each.name[:40] for each in chosen[:_MOST_NAMED]) + more])


def _who(pool: Pool) -> Finding:
    own = pool.caseloads
    values = {"pooled": number(len(pool.audits)), "cases": count(own["n"].sum())}
    said = "{pooled:institution|institutions}, with {cases:[case]|[cases]}"
    if "maker" in own:
        values["makers"] = count(own["maker"].nunique())
        said = (
            "{pooled:institution|institutions}, whose {makers:[maker]|[makers]} decided on "
            "{cases:[case]|[cases]}"
        )
    for table in _dates(pool):
        said, values = said + " from {first} to {last}", values | table.columns
    return Finding(f"{said}.", values, question=WHO, behind=Behind(pool.cases()))


def _dates(pool: Pool) -> list[Table]:
    """By which `compare` checks the order of audits."""
    own = pool.frame("dates", "first", "last")
    if own["institution"].nunique() < len(pool.audits):
        return []
    valid = [
        pd.to_datetime(own[end], format="%Y-%m-%d", errors="coerce").notna() for end in ("first", "last")
    ]
    pool.require(own, valid[0] & valid[1], "Its dates are impossible.")
    span = {"first": label([own["first"].min()]), "last": label([own["last"].max()])}
    return [Table("dates", "The dates audited", span, shown=False, exported=False)]


def _left_out(submissions: Sequence[Submission]) -> list[Finding]:
    values, clauses = {"folders": number(len(submissions))}, []
    for status in _STATUSES[:-1]:
        if chosen := [each for each in submissions if each.status == status.name]:
            values |= {status.name: number(len(chosen)), f"{status.name}_names": _named(chosen)}
            clauses.append(f"{status.label.lower()}, {{{status.name}}} ({{{status.name}_names}})")
    said = f"Of {{folders:folder|folders}}: {'; '.join(clauses)}. They count in no figure."
    why = "The table “Folders that were left out” says why, and what to ask for." * bool(clauses)
    if not clauses:
        said = "Nothing: {folders:folder was|folders were} handed in, intact and with none twice."
    return [Finding(said, values, question=LEFT_OUT, behind=_NOBODY, internal=why)]


def _compliance(pool: Pool, protocol: Protocol | None) -> list[Finding]:
    said, values = "None was given, and most folders name none.", {}
    if protocol:
        said = "{name} (fingerprint {fingerprint})."
        values = {"name": label([protocol.name]), "fingerprint": label([protocol.fingerprint[:12]])}
        if departing := [each for each in pool.audits if each.deviations]:
            said += " {departing:pooled audit departs|pooled audits depart} from it: {who}, in {settings}."
            settings = _settings([one for each in departing for one in each.deviations])
            values |= {"departing": number(len(departing)), "who": _named(departing), "settings": settings}
        else:
            said += " Every pooled audit follows it."
    if differing := [each for each in pool.audits if each.differences]:
        said += " {differing:pooled audit differs|pooled audits differ} from the usual in {others}: {whose}."
        others = _settings([one for each in differing for one in each.differences])
        values |= {"differing": number(len(differing)), "others": others, "whose": _named(differing)}
    findings = [Finding(said, values, question=_PROTOCOL, behind=_NOBODY)]
    spans = pool.frame("dates", "first", "last")
    if len(spans) and spans["first"].max() > spans["last"].min():
        said = "The audits are not all of one time: one ends on {ends}, and another starts on {starts}."
        values = {"ends": label([spans["last"].min()]), "starts": label([spans["first"].max()])}
        findings.append(Finding(said, values, question=_PROTOCOL, behind=_NOBODY))
    return findings


def _settings(found: Sequence[Departure]) -> Column:
    names = list(dict.fromkeys(each.setting.removeprefix("--set ") for each in found))
    return label([", ".join(names[:4]) + " and more" * (len(names) > 4)])


def _trusted(pool: Pool) -> Finding:
    trusted = ["each folder follows from complete records, which only a rerun with them can check"]
    if pool.settings.maker:
        one = (
            "an id is the same [maker] everywhere"
            if pool.shared_ids
            else "no [maker] works in two institutions"
        )
        trusted.append(one)
    trusted.append("no [case] is in two audits, and a flag, an [event] and each label mean the same in all")
    said = f"That {'; that '.join(trusted)}. Each audit's own first page lists the rest."
    return Finding(said, question=TRUST, in_dossiers=True, behind=_NOBODY)


def _listed(found: Sequence[Departure], public: bool) -> str | None:
    """A value may name a maker, as a condition can."""
    return "; ".join(each.setting if public else str(each) for each in found) or None


def _protocol_of(one: Submission, protocol: Protocol | None) -> str | None:
    if one.saved is None or not isinstance(own := one.settings.get("protocol") or {}, dict):
        return None
    if not own or protocol is None:
        return "another" if own else "none"
    same = [own.get(digest) == getattr(protocol, digest) for digest in ("sha256", "fingerprint")]
    return "same file" if same[0] else "same settings" if same[1] else "another"


def _institutions(submissions: Sequence[Submission], pool: Pool, protocol: Protocol | None) -> Table:
    own, public = pool.caseloads, pool.public
    place = pd.Index(pool.institutions).get_indexer(pd.Index([each.name for each in submissions]))

    def spread(column: Column) -> Column:
        """From the pooled audits to every folder."""
        behind = column.behind and column.behind[place].support(np.where(place < 0, 0, np.inf))
        if column.is_text:
            return replace(column, values=column.values.take(place, allow_fill=True), behind=behind)
        parts = {name: getattr(column, name) for name in ("values", "lower", "upper")}
        filled: dict[str, Any] = {
            name: np.append(values, np.nan)[place] for name, values in parts.items() if values is not None
        }
        return replace(column, behind=behind, **filled)

    makers = np.bincount(own["institution"]) if "maker" in own else np.full(len(pool.audits), np.nan)
    measures = {
        "makers": count(makers, "[Makers]", behind=pool.own_rows, shown="maker" in own),
        "cases": count(np.bincount(own["institution"], own["n"]), "[Cases]", behind=pool.own_rows),
        "flags": count(np.bincount(own["institution"], own["flags"]), shown=False, behind=pool.own_rows),
        "gain_share": number(makers * np.nan, shown=False),
    }
    departs = [len(each.deviations) if "decision" in each.settings else np.nan for each in submissions]
    columns = {
        "institution": group_id([each.name for each in submissions], "Institution"),
        "status": verdict([each.status for each in submissions], "Folder", statuses=_STATUSES, basis=()),
        "intact": yes_no([each.intact for each in submissions], basis=(), shown=False),
        "deviations": label([_listed(each.deviations, public) for each in submissions], shown=False),
        "deviation_count": number(departs, "Departures", basis=(), shown=protocol is not None),
        **{name: spread(column) for name, column in (measures | pool.columns).items()},
        "differences": label([_listed(each.differences, public) for each in submissions], shown=False),
        "protocol": label([_protocol_of(each, protocol) for each in submissions], shown=False),
        "duplicate_of": label([each.duplicate_of for each in submissions], shown=False),
        "problem": label([None if public else each.problem or None for each in submissions], shown=False),
    }
    caption = "Departures are from the protocol." * bool(protocol)
    caption += " In index.html, each name leads to the institution's own report." * (not public)
    table = Table("institutions", "Every folder", columns, caption=caption.strip(), behind=_NOBODY.all())
    if len(table) <= 30 or public:
        return table
    # Paper has room for the first rows only.
    noted = [each.status != "pooled" or bool(each.deviations) for each in submissions]
    alarmed = columns["funnel"].values.isin(["alarm_high", "alarm_low"]) if "funnel" in columns else False
    return table.take(np.argsort(-2 * np.asarray(alarmed) - np.array(noted, int), kind="stable"))


def _faults(submissions: Sequence[Submission], public: bool) -> list[Table]:
    if public:
        return []
    left = [each for each in submissions if each.status != "pooled"]
    why = {
        "institution": group_id([each.name for each in left], "Institution"),
        "status": verdict([each.status for each in left], "Folder", statuses=_STATUSES),
        "problem": replace(text([each.problem for each in left], "Why"), kind=None),
    }
    rows = [
        (each.name, one.setting, one.used, one.expected, against)
        for each in submissions
        for against, found in (("the protocol", each.deviations), ("the usual", each.differences))
        for one in found
    ]
    names, *rest = zip(*rows, strict=True) if rows else [()] * 5
    headings = {"setting": "Setting", "used": "It used", "expected": "In place of", "against": "Which is"}
    how = {
        key: label(list(values), title) for (key, title), values in zip(headings.items(), rest, strict=True)
    }
    caption = (
        "An audit that departs is still pooled if its counts mean the same. Levels, standards and minimum "
        "caseloads are applied again here; dates and conditions cannot be."
    )
    return [
        Table("left_out", "Folders that were left out", why),
        Table(
            "deviations",
            "Departures",
            {"institution": group_id(list(names), "Institution")} | how,
            caption=caption,
        ),
    ]
