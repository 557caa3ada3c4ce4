"""Keeps makers' names out of the columns of a public or pseudonymous audit, and out of what it writes."""

import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, is_dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, flag_of
from ..model.arrays import Bools, Ints
from ..model.cases import Cases, Labels
from ..model.partitions import lookup
from .columns import Column, Kind
from .disclosure import Contributions
from .figures import Layer
from .record import WITHHELD, Results

_TOKEN = re.compile(r"[^\W_]+")
_NO_NAME = re.compile(r"unknown|\d{4}(-?[QHW]?\d\d?){0,2}")
"""The label of a missing value, and a period of the calendar."""
_FREE_TEXT = ("title", "auditor", "label", "reply_to", "reply_by", "covariates", "features", "regress", "set")
_OWN_SHARE = 0.9
_SHORTEST_ID, _SHORTEST_WORD, _SHORTEST_NUMBER, _MOST_TOKENS = 4, 6, 7, 8
_KEY = re.compile(rf"[^\W_]+(?:[\W_]+[^\W_]+){{0,{_MOST_TOKENS - 1}}}")
"""An id is known by its first tokens, as many as a search joins."""


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


class IdSearch:
    """Finds the ids that would not stand in a text by chance, as quickly among many as among few."""

    def __init__(self, ids: Iterable[str]) -> None:
        self.folded = {_folded(name): name for name in ids}
        self._by_key = {key[0]: name for folded, name in self.folded.items() if (key := _KEY.search(folded))}

    def find(
        self, text: str, words: bool = False, ordinary: Callable[[str], bool] = lambda word: False
    ) -> str | None:
        """An id in the text. `words` includes those of one plain word, which prose may hold, like Jensen.

        An `ordinary` word makes no id distinctive, alone or with a short number, as in "Panel 2".
        """
        tokens = list(_TOKEN.finditer(text := _folded(text)))
        for place, first in enumerate(tokens):
            for last in tokens[place : place + _MOST_TOKENS]:
                key = text[first.start() : last.end()]
                if key in self._by_key and _is_distinctive(key, words, ordinary):
                    return self._by_key[key]
        return None


def _is_distinctive(key: str, words: bool, ordinary: Callable[[str], bool]) -> bool:
    if key.isalpha():
        caseless = not key.isascii() and key == key.upper()
        long_enough = words and (len(key) >= _SHORTEST_WORD or caseless)
    else:
        long_enough = len(key) >= (_SHORTEST_ID if any(map(str.isalpha, key)) else _SHORTEST_NUMBER)
    return long_enough and not all(len(word) < 3 or ordinary(word) for word in key.split())


def without_own_levels(cases: Cases, rename: Callable[[str], str], public: bool) -> Cases:
    """Rename each level that one maker holds, or that holds an id: it may be their name in another column.

    In the public edition that is every level that fails the dominance rule. Otherwise the levels are sorted
    anew, since their old order would give the names away.
    """
    if (maker := cases.maker) is None:
        return cases
    search = IdSearch(maker.names)

    def renamed(codes: Ints, names: Any, owner: Ints, ordered: bool = False) -> tuple[Ints, Any]:
        found = Contributions.of(codes + 1, len(names) + 1, owner)
        size = found.cases[1:]
        own: Bools = (found.dominated if public else found.first >= _OWN_SHARE * found.cases)[1:]
        # A lone maker holds every level, and has only one name.
        own &= (size > 0) & (len(maker) > 1 or np.count_nonzero(size) == 1)
        # Where most cases are in such levels it is a column of names, and a shared one is a name too.
        own |= size[own].sum() > size.sum() / 2
        # Where nearly every level is a maker's id, as with a supervisor's, even a short one is no chance.
        spelt = [not str(name).isdigit() and _folded(str(name)) in search.folded for name in names]
        named = np.mean(spelt) > 0.5 and np.sum(spelt) > 2
        new = np.array(
            [
                rename(name)
                if not ((ordered or name == "unknown") and _NO_NAME.fullmatch(name))
                and (is_own or (named and is_id) or search.find(name, words=True))
                else name
                for name, is_own, is_id in zip(map(str, names), own, spelt, strict=True)
            ],
            dtype=object,
        )
        changed = new != np.asarray(names).astype(str)
        if public or ordered or not changed.any():
            return codes, new
        order = np.argsort(np.where(changed, new, ""), kind="stable")
        return lookup(np.append(np.argsort(order), -1).astype(codes.dtype), codes), new[order]

    def labels(column: Labels | None, ordered: bool = False) -> Any:
        return column and Labels(*renamed(column.codes, column.names, maker.codes, ordered))

    def frame(columns: Any, owner: Ints) -> Any:
        if isinstance(columns, dict):
            return {
                name: labels(each) if isinstance(each, Labels) else each for name, each in columns.items()
            }
        if columns is not None:
            columns = columns.copy(deep=False)
            for name, column in columns.select_dtypes("category").items():
                codes, names = renamed(column.cat.codes.to_numpy(np.int32), column.cat.categories, owner)
                columns[name] = pd.Categorical.from_codes(codes, pd.Index(names, dtype=str))
        return columns

    return replace(
        cases,
        within=labels(cases.within),
        groups={name: labels(column) for name, column in cases.groups.items()},
        protected={name: labels(column) for name, column in cases.protected.items()},
        modality=labels(cases.modality),
        period=labels(cases.period, ordered=True),
        covariates=frame(cases.covariates, maker.codes),
        attributes=frame(cases.attributes, np.arange(len(maker))),
    )


def maker_ids(results: Results, cases: Cases | None) -> set[str]:
    """Every id that the audit met, including those of makers whose rows were all left out."""
    columns = (column for _, table in results.tables() for column in table.columns.values())
    listed = {id(c.values.categories): c.values.categories for c in columns if c.kind is Kind.MAKER}
    ids = {name for names in listed.values() for name in names.tolist()}
    return ids if cases is None or cases.maker is None else ids.union(cases.maker.names)


def guarded(results: Results, ids: set[str]) -> Results:
    """The last guard: stop if any text of the folder holds an id. A file's name is only withheld."""
    settings, search = results.settings, IdSearch(ids)
    places = {f"the setting {flag_of(name)}": set(_texts(value, True)) for name, value in settings.items()}
    for section in results.sections:
        places.setdefault(f"the results of {section.component or 'reading'}", set()).update(_texts(section))
    places["a component's options"] = set(_texts([used.options for used in results.components]))
    prose = " ".join(text for texts in places.values() for text, is_name in texts if not is_name)
    own = {word for used in results.components for word in _TOKEN.findall(used.name)}
    # What the user called a role's column is a word of this audit. Other columns may be one for each maker.
    roles = [value for name, value in settings.items() if name not in _FREE_TEXT]
    own |= {word for text, _ in _texts(roles) for word in _TOKEN.findall(_folded(text)) if word.isalpha()}
    said, written = set(_TOKEN.findall(prose)), cache(_words_of_the_code)

    def ordinary(word: str) -> bool:
        return word in own or (word in said and word in written())

    def ordinary_in_prose(word: str) -> bool:
        return word in own or word in written()

    for place, texts in places.items():
        for text, is_name in sorted(texts):
            found = search.find(text, is_name, ordinary) or search.find(text, True, ordinary_in_prose)
            # A component's own key, such as combined, is not the id Combined.
            if found and not (text == found.lower() != found and found.isalpha()):
                raise InputError(
                    f"The maker's id {found!r} stands in {place}: {text[:200]!r}. This audit must name no "
                    "maker, so nothing was written. Change that text, or leave out the column or the "
                    "component that it comes from."
                )
    # A name that is withheld by chance costs little, so short ids count too. A lone maker's file is theirs.
    short = {folded for folded, name in search.folded.items() if not name.isdigit()}

    def names_a_maker(file: str) -> bool:
        return bool(
            len(ids) == 1 or search.find(file, True, ordinary) or short & {*_TOKEN.findall(_folded(file))}
        )

    inputs = [replace(i, name=WITHHELD) if names_a_maker(i.name) else i for i in results.inputs]
    return replace(results, inputs=inputs)


def _words_of_the_code() -> set[str]:
    """The words in the source of the package and its plugins, which a sentence need not owe to an id."""
    modules = [module for name, module in [*sys.modules.items()] if name.startswith("auditkit")]
    files = [Path(file) for module in modules if (file := getattr(module, "__file__", None))]
    source = " ".join(file.read_text("utf-8", "ignore") for file in files if file.is_file())
    return set(re.findall("[a-z]+", source.lower()))


def _texts(item: Any, is_name: bool = False) -> Iterator[tuple[str, bool]]:
    """Each text, and whether it is a name rather than prose. Declared ids are gone or replaced by now."""
    if isinstance(item, str):
        yield item, is_name
    elif isinstance(item, pd.Categorical):
        yield from ((text, is_name) for text in item.categories.tolist())
    elif isinstance(item, Column):
        yield from _texts([item.heading, item.statuses])
        yield from _texts(None if item.kind is Kind.MAKER else item.values, item.kind is not Kind.TEXT)
    elif isinstance(item, Layer):
        yield item.label, False
        yield from _texts(item.text, True)
    elif isinstance(item, dict):
        yield from _texts([*item], False)
        yield from _texts([*item.values()], is_name)
    elif isinstance(item, list | tuple):
        for part in item:
            yield from _texts(part, is_name)
    elif is_dataclass(item):
        for field in fields(item):
            yield from _texts(getattr(item, field.name), field.name in ("categories", "period"))
