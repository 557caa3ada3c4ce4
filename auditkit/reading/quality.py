"""The report's part on the data: what became of every row, checks on the records, and how they were read."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..model.arrays import Bools, Ints, Rows, Texts
from ..model.cases import UNKNOWN, Cases, Labels
from ..model.partitions import over_clusters, summed
from ..results.behind import Behind
from ..results.columns import Column, count, label, maker_id, rate, text
from ..results.disclosure import SMALL_COUNT
from ..results.questions import LEFT_OUT
from ..results.sections import Finding, Section, Table
from ..settings.model import Settings
from .columns import count_codes, in_use
from .filters import Exclusion, RowCounts
from .joins import Match
from .roles import ReadingNotes
from .tables import SourceInfo
from .text import clean, has_match, is_na_string


def rows_section(row_counts: RowCounts, cases: Cases, settings: Settings) -> Section:
    """Rows in equal rows used plus rows left out."""
    section, behind = Section("Rows used and left out", part="data"), _behind_rows(row_counts)
    section.findings.append(_left_out(row_counts, settings, behind))
    if settings.wide:
        _say(section, cases, "The source has one column for each [maker]. Each filled cell counts as a row.")
    for name, outcome in cases.outcomes.items():
        if unknown := int(np.count_nonzero(outcome == UNKNOWN)):
            sentence = "Among the rows used, {unknown} {unknown:?has|have} no recorded outcome in “{name}”."
            _say(section, cases, sentence, unknown=unknown, name=name)
    rows = np.array([row_counts.used, *row_counts.left_out.values()])
    table = Table(
        "rows",
        "What became of each row",
        {
            "status": label(["Used", *["Left out"] * len(row_counts.left_out)], "Rows that were"),
            "reason": label([None, *(reason.value for reason in row_counts.left_out)], "Reason"),
            "rows": count(rows, "Rows"),
            "share": rate(rows / row_counts.rows_in, "Share of all rows"),
        },
        caption="A row with several reasons is counted once, under the first.",
        shown=bool(row_counts.left_out),
        behind=behind,
    )
    section.tables += [table, *_by_maker(row_counts)]
    return section


def _left_out(row_counts: RowCounts, settings: Settings, behind: Behind | None) -> Finding:
    """The first page's answer. A filter's text can hold an id, so an edition that names nobody omits it."""
    read, used, internal = row_counts.rows_in, row_counts.used, settings.edition == "internal"
    values, said = {"rows": count(read)}, "No row: of {rows} that were read, all were used."
    if row_counts.left_out:
        values |= {"left": count(read - used)}
        said = "{left} of the {rows:row|rows} read"
        if internal or min(read - used, used) > SMALL_COUNT:
            said, values["share"] = said + " ({share})", rate((read - used) / read)
        reasons = []
        for reason, rows in row_counts.left_out.items():
            why = reason.value[0].lower() + reason.value[1:]
            if reason is Exclusion.where and internal and not settings.pseudonym_key:
                why, values["where"] = "outside the filter “{where}”", label([" and ".join(settings.where)])
            if internal and len(row_counts.left_out) > 1:
                why, values[reason.name + "_rows"] = f"{why} ({{{reason.name}_rows}})", count(rows)
            reasons.append(why)
        said += f": {'; '.join(reasons)}. No result speaks of those rows."
        by_maker = sum(row_counts.left_out_by_maker.values(), 0)
        if internal and row_counts.rows_in_by_maker is not None:
            gone = np.count_nonzero((by_maker == row_counts.rows_in_by_maker) & (by_maker > 0))
            said += " They include every row of {gone:[maker]|[makers]}." * bool(gone)
            values |= {"gone": count(gone)} if gone else {}
    if settings.query:
        said += " A query chose which rows were read, and what it left out is not known."
    return Finding(said, values, question=LEFT_OUT, support=used, behind=behind)


def _say(section: Section, cases: Cases, sentence: str, /, **values: int | str) -> None:
    """Add a finding that rests on all the cases."""
    columns = {name: label(v) if isinstance(v, str) else count(v) for name, v in values.items()}
    section.findings.append(Finding(sentence, columns, support=len(cases)))


def _behind_rows(row_counts: RowCounts) -> Behind | None:
    """The rows that a filter left out may be one maker's caseload."""
    if row_counts.rows_in_by_maker is None or row_counts.rows_in - row_counts.used <= SMALL_COUNT:
        return None
    nobody = np.zeros_like(row_counts.rows_in_by_maker)
    left = [row_counts.left_out_by_maker.get(reason, nobody) for reason in row_counts.left_out]
    return Behind.counts([row_counts.rows_in_by_maker - np.sum(left, axis=0), *left])


def _by_maker(row_counts: RowCounts) -> list[Table]:
    if row_counts.maker is None or row_counts.rows_in_by_maker is None:
        return []
    names, rows = row_counts.maker.names, row_counts.rows_in_by_maker
    left = sum(row_counts.left_out_by_maker.values(), np.zeros_like(rows))

    def columns(who: Rows) -> dict[str, Column]:
        reasons = {
            reason.name: count(counts[who], reason.value, shown=place < 3)
            for place, (reason, counts) in enumerate(row_counts.left_out_by_maker.items())
        }
        return {
            "maker": maker_id(names[who], "[Maker]"),
            "rows": count(rows[who], "Rows read"),
            "used": count((rows - left)[who], "Used"),
            "left_out": count(left[who], "Left out"),
        } | reasons

    everyone = Table(
        "rows_by_maker", "Rows used and left out", columns(slice(None)), scope="maker", shown=False
    )
    if not left.any():
        return [everyone]
    most = Table(
        "rows_most_left_out",
        "Whose rows were left out",
        columns(np.argsort(-left / rows, kind="stable")[: min(10, np.count_nonzero(left))]),
        caption=(
            "Up to ten [makers] with the largest share left out. A verdict speaks only of the rows used, so "
            "it says less about a [maker] who lost many. Every [maker] is in rows_by_maker.csv."
        ),
        exported=False,
    )
    own = Table(
        "own_rows",
        "What became of each row",
        columns(np.flatnonzero(left)),
        caption="The results speak only of the rows that were used.",
        scope="maker",
        exported=False,
    )
    return [everyone, most, own]


def checks_section(row_counts: RowCounts, cases: Cases, notes: ReadingNotes) -> Section:
    """Repeated cases, joins, and ids that look alike."""
    section = Section("Checks on the records", part="data")
    _add_repeats(section, cases)
    if notes.matches:
        _add_joins(section, notes.matches)
    if row_counts.maker is not None:
        _add_similar_ids(section, row_counts.maker.names, notes.maker_spellings)
    similar = [name for name, labels in notes.categories.items() if _have_similar(labels).any()]
    remarks = {
        "Some labels in {names} differ only by spaces, full stops or leading zeros. They were kept "
        "apart.": similar,
        "Where a [maker]'s rows differ in {names}, the regressions use that [maker]'s mean.": notes.averaged,
        "The regressions leave out {names} from the table of [makers]: a column must vary, and hold either "
        "numbers or a few labels.": notes.unusable,
    }
    for sentence, names in remarks.items():
        if names:
            _say(section, cases, sentence, names=", ".join(f"“{name}”" for name in names))
    return section


def _add_repeats(section: Section, cases: Cases) -> None:
    say, case, maker = partial(_say, section, cases), cases.case, cases.maker
    if case is None:
        return say("No column of [case] ids was named, so repeated [cases] could not be looked for.")
    if len(case) == len(cases):
        return say("No [case] stands in more than one row.")
    repeated, disputed = over_clusters(_repeated, case.codes, *cases.outcomes.values())
    say(
        "The rows cover {cases:[case]|[cases]}, of which {repeated} {repeated:?stands|stand} in more "
        "than one row. All of those rows were kept.",
        cases=len(case),
        repeated=repeated,
    )
    if disputed:
        say("On {n:[case]|[cases]} the rows disagree about the outcome. Each row kept its own.", n=disputed)
    if maker is None:
        return None
    again = _decided_again(case.codes, cases.modality, maker.codes, len(maker))
    if (who := again > 0).any():
        say(
            "In {n:row|rows} a [maker] decides a [case] that they have already decided. If those are copies, "
            "remove them and run the audit again.",
            n=int(again.sum()),
        )
        columns = {"maker": maker_id(maker.names[who]), "repeats": count(again[who])}
        sentence = "In {repeats:row|rows} the same [case] is decided again."
        section.tables.append(
            Table("repeats", "Repeated [cases]", columns, scope="maker", sentences=(sentence,), shown=False)
        )
    return None


def _repeated(case: Ints, *outcomes: Ints) -> tuple[int, int]:
    """How many cases have several rows, and how many have rows that disagree about an outcome."""
    size = int(case.max(initial=0)) + 1
    disputed = np.zeros(size, bool)
    for outcome in outcomes:
        disputed |= in_use(case[outcome == 0], size) & in_use(case[outcome == 1], size)
    return int(np.count_nonzero(count_codes(case, size) > 1)), int(disputed.sum())


@summed
def _decided_again(case: Ints, modality: Labels | None, maker: Ints, makers: int) -> Ints:
    readings = int(case.max(initial=0)) + 1
    rows = (count_codes(case, readings) > 1)[case]
    codes = case[rows]
    if modality is not None:
        codes, readings = codes + np.int64(readings) * modality.codes[rows], readings * len(modality)
    pairs = np.sort(maker[rows].astype(np.int64) * readings + codes)
    return count_codes(pairs[1:][pairs[1:] == pairs[:-1]] // readings, makers)


def _add_joins(section: Section, matches: Sequence[Match]) -> None:
    headings = {
        "rows": "Its rows",
        "unmatched": "Rows of the source with no match",
        "unused": "Its rows with no match",
        "duplicate_keys": "Repeated keys",
        "conflicting_keys": "Repeated keys that disagree",
    }
    columns = {"table": label([table for table, _ in matches], "Joined table")}
    columns |= {name: count([m[name] for _, m in matches], heading) for name, heading in headings.items()}
    caption = (
        "A row of the source with no match has gaps in the joined columns. So has one whose key is repeated "
        "with different values, since nothing shows which is right."
    )
    # The rows with no match may be one maker's caseload, so it claims no support.
    section.tables.append(Table("joins", "Tables joined to the source", columns, caption=caption, support=0))


def _have_similar(names: Texts) -> Bools:
    """Which names differ from another only by letter case, spaces, full stops or leading zeros."""
    bare = pc.utf8_lower(pa.array(names, pa.large_string()))
    for space in " \t\r\n":
        bare = pc.replace_substring(bare, space, "")
    bare = pc.replace_substring_regex(bare, r"(\D)\.", r"\1") if has_match(bare, r"\.").any() else bare
    codes = np.asarray(pc.utf8_ltrim(bare, "0").dictionary_encode().indices)
    return np.asarray(np.bincount(codes)[codes] > 1)


def _add_similar_ids(section: Section, names: Texts, spellings: pa.Array | None) -> None:
    texts, merged_ids = pa.array(names, pa.large_string()), np.zeros(len(names), bool)
    if spellings is not None:
        times = pc.value_counts(clean(spellings))
        several = times.field("values").filter(pc.greater(times.field("counts"), 1))
        merged_ids = np.asarray(pc.is_in(texts, several))
    kinds = [names[_have_similar(names)], names[merged_ids], names[is_na_string(texts)]]
    remarks = (
        "Differs from another id only by letter case, spaces, full stops or leading zeros; kept apart.",
        "Written both with and without spaces around it; read as one id.",
        "Often means that nobody was recorded; read as an id.",
    )
    ids = np.concatenate(kinds)
    if not len(ids):
        return
    sentence = (
        "The ids of {n:[maker]|[makers]} need a second look. If one person has two ids, or one id stands for "
        "nobody, correct the records and run the audit again."
    )
    section.findings.append(Finding(sentence, {"n": count(len(set(ids)))}))
    columns = {
        "maker": maker_id(ids, "Id"),
        "remark": text(np.repeat(remarks, [len(kind) for kind in kinds]), "Why"),
    }
    section.tables.append(Table("look_alike_ids", "Ids that need a second look", columns))


def reading_section(opened: Sequence[SourceInfo], notes: ReadingNotes, rows: int) -> Section:
    """The files and their formats, and the meaning that was given to each label."""
    described = ["; ".join(f"{name}: {value}" for name, value in o.details.items()) or None for o in opened]
    files = {
        "input": label([o.name for o in opened], "Input"),
        "adapter": label([o.adapter.name for o in opened], "Read as"),
        "details": label(described, "Details"),
    }
    read = [
        (column, ", ".join(name or "(blank)" for name in labels), meaning)
        for column, meanings in notes.meanings.items()
        for meaning, labels in meanings.items()
        if labels
    ]
    tables = [Table("inputs", "What was read", files, exported=False, may_name_makers=True)]
    if read:
        column, labels, meaning = zip(*read, strict=True)
        meanings = {
            "column": label(column, "Column"),
            "labels": label(labels, "Labels"),
            "meaning": text([each.replace("event", "[event]") for each in meaning], "Read as"),
        }
        title = "What the labels were taken to mean"
        caption = "Check these first: a label that is read the wrong way round reverses the results."
        tables.append(Table("labels", title, meanings, caption=caption, exported=False, support=rows))
    return Section("How the data was read", part="data", tables=tables)
