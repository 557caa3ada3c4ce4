"""Keyed pseudonyms for blind review. The same key gives a maker the same name in every audit."""

import base64
import hmac
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ..errors import InputError
from ..model.cases import BlindIds, Cases
from ..settings.model import Settings
from .columns import Column, Kind
from .figures import Figure, Layer
from .identifiers import guarded, maker_ids, without_own_levels
from .record import Results
from .sections import Table

_SHORTEST_KEY = 16


class Pseudonyms:
    """Names made by HMAC-SHA256, so that nobody without the key can test a guess."""

    def __init__(self, key: bytes) -> None:
        self._key, self.name = key, cache(self._name)
        self._renamings: dict[int, tuple[Any, ...]] = {}
        """For each list of ids, of which many tables share one: itself, each id's new place and the names."""

    @classmethod
    def of(cls, settings: Settings) -> Self | None:
        """The pseudonyms that the settings ask for, if any."""
        if settings.pseudonym_key is None:
            return None
        path = Path(settings.pseudonym_key)
        key = path.read_bytes().strip() if path.is_file() else b""
        if len(key) < _SHORTEST_KEY:
            raise InputError(
                f"--pseudonym-key {path} is not a file with a secret of {_SHORTEST_KEY} or more bytes."
            )
        settings.keep_makers_unnamed("--pseudonym-key")
        return cls(key)

    def _name(self, maker: str) -> str:
        return "M-" + base64.b32encode(hmac.digest(self._key, maker.encode(), "sha256")).decode()[:10]

    def cases(self, cases: Cases) -> Cases:
        """The cases that components see: a level that could be a maker's name has a pseudonym of its own."""
        if (maker := cases.maker) is not None:
            places = np.argsort(np.argsort([*map(self.name, maker.names)]))
            blind = BlindIds(maker.codes, maker.names, places)
            cases = replace(cases, maker=blind, cluster=blind if cases.cluster is maker else cases.cluster)
        return without_own_levels(cases, lambda level: "L" + self.name(f"\0{level}")[1:], public=False)

    def throughout(self, results: Results) -> Results:
        """Replace every id, and reorder by the new names, since the old order would give the ids away."""
        sections = [
            replace(
                section,
                findings=[replace(f, values=self._columns(f.values)) for f in section.findings],
                figures=[self._figure(figure) for figure in section.figures],
                tables=[self._table(table) for table in section.tables if not table.may_name_makers],
            )
            for section in results.sections
        ]
        fingerprint = hmac.digest(self._key, b"\0fingerprint", "sha256").hex()[:16]
        blind = replace(results.without_names(), sections=sections, pseudonyms=fingerprint)
        return guarded(blind, maker_ids(results, None))

    def _renamed(self, ids: Any) -> Any:
        if id(ids.categories) not in self._renamings:
            names = np.array([*map(self.name, ids.categories.tolist())], str)
            order = np.argsort(names)
            renamed = pd.CategoricalDtype(pd.Index(names[order].tolist(), dtype=str))
            self._renamings[id(ids.categories)] = ids.categories, np.append(np.argsort(order), -1), renamed
        _, places, renamed = self._renamings[id(ids.categories)]
        return pd.Categorical.from_codes(places[ids.codes], dtype=renamed)

    def _columns(self, columns: dict[str, Column]) -> dict[str, Column]:
        return {
            name: replace(column, values=self._renamed(column.values))
            if column.kind is Kind.MAKER
            else column
            for name, column in columns.items()
        }

    def _table(self, table: Table) -> Table:
        table = replace(table, columns=self._columns(table.columns))
        ids = [column.values.codes for column in table.columns.values() if column.kind is Kind.MAKER]
        return table.take(np.argsort(ids[0], kind="stable")) if ids else table

    def _figure(self, figure: Figure) -> Figure:
        if figure.scope == "group":
            return figure
        panels = [replace(p, layers=[self._layer(layer) for layer in p.layers]) for p in figure.panels]
        return replace(figure, panels=panels)

    def _layer(self, layer: Layer) -> Layer:
        if layer.owners is None:
            return layer
        owners = self._renamed(layer.owners)
        return replace(layer, owners=owners).take(np.argsort(owners.codes, kind="stable"))
