"""The CSV files behind what the pages show: every figure, and every table that is not in tables/."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from ..results.exports import repeated, stacked
from ..results.figures import Figure
from ..results.record import Results
from ..results.sections import Section, Table
from .ownership import file_stems

Key = tuple[type, str, str]
_ROUNDED = "numbers are rounded; a blank may be withheld"


def _key(shown: Figure | Table) -> Key:
    return type(shown), shown.name, shown.title


class Numbers:
    """What has one name and title shares a file, whatever its outcome or period."""

    def __init__(self, results: Results) -> None:
        self._public = results.public
        self._shown: dict[Key, list[tuple[Section, Figure | Table]]] = {}
        for section in results.sections:
            tables = [table for table in section.tables if table.shown and len(table) and not table.exported]
            figures = [figure for figure in section.figures if any(panel.layers for panel in figure.panels)]
            parts: list[Figure | Table] = [*figures, *tables]
            for shown in parts:
                self._shown.setdefault(_key(shown), []).append((section, shown))
        names: list[str] = []
        for _, name, _ in self._shown:
            names.append(f"{name}-{len(names)}" if name in names else name)
        self._files = dict(zip(self._shown, file_stems(names).values(), strict=True))

    def file_of(self, shown: Figure | Table) -> str:
        if isinstance(shown, Table) and shown.exported:
            return f"tables/{shown.name}.csv"
        return f"numbers/{stem}.csv" if (stem := self._files.get(_key(shown))) else ""

    def tables(self, written: Iterable[str]) -> Iterator[tuple[str, pa.Table]]:
        """Each file. Of what only makers' dossiers show, it holds the rows of those that are `written`."""
        makers = pa.array([*written, None], pa.large_string())
        for parts in self._shown.values():
            tables = []
            for section, shown in parts:
                table = _figure_rows(shown) if isinstance(shown, Figure) else _table_rows(shown)
                if shown.scope == "maker" and "maker" in table.column_names:
                    table = table.filter(pc.is_in(table["maker"], makers))
                added = {"outcome": section.outcome, "period": section.period} if len(parts) > 1 else {}
                for name, value in added.items():
                    if value and name not in table.column_names:
                        table = table.append_column(name, repeated([value], len(table)))
                tables.append(table)
            table = stacked(tables)
            if self._public:
                table = table.append_column("public_edition", repeated([_ROUNDED], len(table)))
            yield self.file_of(parts[0][1]), table


def _table_rows(table: Table) -> pa.Table:
    keys = ("maker", "grouping", "group")
    shown = {name: column for name, column in table.columns.items() if column.shown or name in keys}
    return Table(table.name, table.title, shown).to_arrow()


def _figure_rows(figure: Figure) -> pa.Table:
    """Without what every row would repeat: an axis that all panels share is named in its column's heading."""
    left_out, headings = {"layer", *["panel"] * (len(figure.panels) == 1)}, {}
    for along in "xy":
        if len(labels := {getattr(panel, along).label for panel in figure.panels}) == 1:
            headings[along] = ": ".join(filter(None, [along, *labels]))
            left_out.add(f"{along}_axis")
    table = figure.to_arrow()
    kept = [
        name for name in table.column_names if name not in left_out and not _is_blank(table[name].chunk(0))
    ]
    return table.select(kept).rename_columns([headings.get(name, name) for name in kept])


def _is_blank(column: pa.Array) -> bool:
    is_text = isinstance(column, pa.DictionaryArray)
    return column.null_count == len(column) or (is_text and not any(column.dictionary.to_pylist()))
