"""What every first page says, whichever components ran: who was audited and when, and who is named."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..model.cases import Cases
from ..results.columns import Column, count, label, maker_id
from ..results.columns import text as prose
from ..results.questions import FOLLOWS, NAMED, STUDIED, WHO
from ..results.record import Results
from ..results.sections import Finding, Section, Table
from ..settings.model import Settings

_ROOM_FOR_NAMES = 360
"""The characters that the ids of one status may take, if the first page has no other list."""


def who_was_audited(cases: Cases, settings: Settings) -> Section:
    """The makers, the cases as distinct from the rows, and the dates."""
    question = STUDIED if settings.treatment and not settings.audits_makers else WHO
    rows, unit = len(cases), cases.unit
    distinct = rows if cases.case is None else len(cases.case)
    sets = len(unit) if unit is not None and unit is not cases.case and len(unit) < distinct else 0
    row, values = (
        "record" if cases.maker is None else "decision",
        {"rows": count(rows), "cases": count(distinct)},
    )
    # Rows are called cases only where nothing shows that several belong together.
    what = (
        f"{{rows}} {row}s" + " on {cases:[case]|[cases]}" * (distinct < rows)
        if sets or distinct < rows
        else ""
    )
    text = what or "The records of {cases:[case]|[cases]}"
    if cases.maker is not None:
        text = "{makers:[maker]|[makers]}, who " + (
            f"made {what}" if what else "decided on {cases:[case]|[cases]}"
        )
        values["makers"] = count(np.count_nonzero(np.bincount(cases.maker.codes)))
    tables = []
    if cases.date is not None and not np.isnat(cases.date).all():
        first, last = (label(str(end.reduce(cases.date).astype("M8[D]"))) for end in (np.fmin, np.fmax))
        text, values = text + " from {first} to {last}.", values | (span := {"first": first, "last": last})
        # By this `compare` checks the order of audits.
        tables = [Table("dates", "The dates audited", span, shown=False, exported=False)]
    elif cases.period is not None:
        ends = cases.period.names[np.flatnonzero(np.bincount(cases.period.codes))[[0, -1]]]
        text += " in period {last}." if ends[0] == ends[1] else " from period {period} to {last}."
        values |= {"period": label(ends[:1]), "last": label(ends[1:])}
    else:
        text += ", at dates that were not given."
    if sets:
        basis = cases.inferred_cluster.basis if cases.inferred_cluster else [settings.cluster or ""]
        text += f" The {row}s fall into {{sets:set|sets}} with the same {{basis}}."
        if cases.inferred_cluster and not settings.audits_makers:
            shared = "outcome" if cases.outcomes else "decision"
            text += f" Rows with the same {{basis}} tend to share their {shared}, so they were kept together."
        values |= {"sets": count(sets), "basis": label([" and ".join(basis)])}
    text += f" From here on, each {row} counts as a [case]." * bool(what)
    said = [(text, values), *_meanings(cases, settings)]
    findings = [Finding.using(*each, question=question, support=len(cases)) for each in said]
    return Section(question, part="data", findings=findings, tables=tables, repeat_answers=False)


def _meanings(cases: Cases, settings: Settings) -> Iterator[tuple[str, dict[str, Column]]]:
    """What a flag and an event are, where the records' names or the user's labels say anything."""
    column, levels = settings.decision or "", cases.decision_levels
    if settings.maker and column and not settings.treatment and cases.flag.any():
        flags = [levels[level] for level in np.flatnonzero(np.bincount(cases.decision[cases.flag]))]
        if levels != ("0", "1") or settings.label_of(column, "1"):
            yield "A flag means {flags}.", {"flags": label([" or ".join(flags)])}
        elif column != "decision" or settings.label_of(column):
            yield "A flag means {column}.", {"column": label([column])}
    if len(outcomes := list(cases.outcomes)) > 1:
        yield (
            "The outcomes, each called the [event] in its turn: {names}.",
            {"names": label(["; ".join(outcomes)])},
        )
    elif outcomes and (outcomes != ["outcome"] or settings.label_of("outcome")):
        yield "The [event] is {name}.", {"name": label(outcomes)}


def with_names(results: Results) -> Results:
    """Adds who has a finding in any roster. It follows the redaction, so a public edition has none."""
    lists = [
        (section, status, ids)
        for section, table in results.tables()
        if table.role == "roster" and not section.period
        for status, ids in table.findings()
    ]
    added = [
        Section(
            NAMED,
            part=section.part,
            findings=[_named(status, ids, _ROOM_FOR_NAMES * 2 // max(len(lists), 2))],
            repeat_answers=False,
            outcome=section.outcome,
        )
        for section, status, ids in lists
    ]
    if added and FOLLOWS not in results.answers():
        caution = Finding(
            "To be named is grounds for a review with that person, not proof of fault.", question=NAMED
        )
        added.append(Section(NAMED, part=added[0].part, findings=[caution], repeat_answers=False))
    return replace(results, sections=[*results.sections, *added])


def _named(status: str, ids: list[str], room: int) -> Finding:
    """All or none: to name a few by their place in the alphabet would single them out."""
    values = {"status": prose([status])}
    if sum(len(name) + 2 for name in ids) > room:
        text = "{status}: {makers:[maker]|[makers]}, who {makers:?is|are} named in the list of [makers]."
        return Finding(text, values | {"makers": count(len(ids))}, question=NAMED)
    values |= {f"maker{place}": maker_id([name]) for place, name in enumerate(ids)}
    return Finding(
        f"{{status}}: {', '.join(f'{{maker{n}}}' for n in range(len(ids)))}.", values, question=NAMED
    )
