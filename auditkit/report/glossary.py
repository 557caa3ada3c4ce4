"""The terms that a report uses, and the links from its prose to their meanings."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import get_args

from markupsafe import Markup, escape

from ..engine.registry import PACKAGE
from ..results.columns import Column, Kind
from ..results.figures import Scope
from ..results.record import Results
from ..results.words import Words
from .terms import ALSO_WRITTEN, GENERAL_TERMS

_SLOT = r"\{[^{}]*\}"
_LINK = re.compile(r'<(?:a class="term" href="#([^"]*)">([^<]*)</a>|h[23]\b|thead)')


def anchor_of(term: str) -> str:
    return "term-" + re.sub(r"\W+", "-", term.casefold()).strip("-")


class Glossary:
    """The declared terms and the general ones, in the user's words."""

    def __init__(self, results: Results) -> None:
        words, self._results = Words(results.settings), results
        declared = {words(term): words(meaning) for term, meaning in results.glossary().items()}
        general = {words(term): words(meaning) for term, meaning in GENERAL_TERMS.items()}
        self._declared = list(declared)
        self._meanings = {anchor_of(term): (term, text) for term, text in (general | declared).items()}
        anchors = sorted(self._meanings, key=len, reverse=True)
        forms = [(anchor, form) for anchor in anchors for form in _spellings(self._meanings[anchor][0])]
        self._anchors = [anchor for anchor, _ in forms]
        # The group that names a spelling follows it, so that `re` can skip it on its first letter.
        spellings = "|".join(f"{form}()" for _, form in forms)
        self._pattern = re.compile(rf"{_SLOT}|(?<![\w'’&#-])(?:{spellings})(?![\w’]|-\w|\.\w)")
        self._unlinked = set(_third_parties_prose(results))
        self.linked = cache(self._linked)

    def _linked(self, text: str) -> Markup:
        """Fixed prose as HTML, with each term as a link. `settled` then decides which of them stay."""

        def link(found: re.Match[str]) -> str:
            if not found.lastindex:
                return found[0]
            return f'<a class="term" href="#{self._anchors[found.lastindex - 1]}">{found[0]}</a>'

        return escape(text) if text in self._unlinked else Markup(self._pattern.sub(link, str(escape(text))))

    @cached_property
    def of_report(self) -> dict[str, str]:
        """Every declared term, and the general ones that the report or its dossiers use."""
        prose = (text for scope in get_args(Scope) for text in self._prose(scope))
        return self._explained([*self._declared, "interval", "dossier", *prose])

    def of_dossiers(self, scope: Scope, background: Iterable[str]) -> dict[str, str]:
        """The terms that dossiers of this scope use, so that one which stands alone explains itself."""
        return self._explained(["interval", *background, *self._prose(scope)], nested=False)

    def _explained(self, texts: Iterable[str], nested: bool = True) -> dict[str, str]:
        used: set[str] = set()
        # A slot's noun, as in {n:false alarm|false alarms}, is used though it cannot be linked.
        texts = [re.sub(r"\{\w+:?", "0 ", text) for text in texts]
        while new := {found[1] for text in set(texts) for found in _LINK.finditer(self.linked(text))} - used:
            used |= new
            texts = [self._meanings[anchor][1] for anchor in new if nested]
        return dict(self._meanings[anchor] for anchor in sorted(used))

    def _prose(self, scope: Scope) -> Iterator[str]:
        """The fixed words on the pages of this scope."""
        for section in self._results.sections:
            columns: list[Column] = []
            tables = [table for table in section.tables if table.scope == scope]
            if scope == "audit":
                tables = [
                    table for table in section.tables if table.scope != "maker" or table.role == "roster"
                ]
                yield from (section.title, section.reason, *section.assumptions)
                for finding in section.findings:
                    yield from (finding.text, finding.question, finding.rests_on)
                    columns += finding.values.values()
            for table in tables:
                yield from table.sentences * (scope != "audit")
                if table.shown or (table.role == "roster" and scope == "audit"):
                    shown = [column for column in table.columns.values() if column.shown]
                    yield from (table.title, table.caption, *(column.heading for column in shown))
                    columns += [
                        column for column in shown if column.kind is not Kind.LABEL or len(table) < 200
                    ]
                said = "".join(table.sentences)
                columns += [column for name, column in table.columns.items() if f"{{{name}}}" in said]
                if table.role and table.status is not None:
                    columns.append(table.status)
            for column in columns:
                yield from (status.label for status in column.statuses)
                if column.kind in (Kind.TEXT, Kind.LABEL):
                    yield from column.values.categories[:200]
            for figure in (figure for figure in section.figures if figure.scope == scope):
                yield from (figure.title, figure.caption)
                for panel in figure.panels:
                    yield from (panel.title, panel.x.label, panel.y.label)
                    yield from (*panel.x.categories, *panel.y.categories)
                    yield from (layer.label for layer in panel.layers)


def _third_parties_prose(results: Results) -> Iterator[str]:
    """A plugin that declares no terms may not mean by a word what the glossary does."""
    theirs = {used.name for used in results.components if used.provider != PACKAGE}
    for section in results.sections:
        if section.component in theirs and not section.terms:
            yield from (finding.text for finding in section.findings)
            yield from (text for table in section.tables for text in (table.caption, *table.sentences))
            yield from (figure.caption for figure in section.figures)


def _spellings(term: str) -> Iterator[str]:
    """A word in any case or in the plural. An abbreviation or a symbol counts only as it is written."""
    if term in ALSO_WRITTEN:
        yield from ALSO_WRITTEN[term].split("|")
    for form in filter(None, map(str.strip, term.split(","))):
        written = str(escape(form))
        if form.isupper() or len(form) == 1:
            yield re.escape(written)
        else:
            yield f"[{re.escape(written[0].lower() + written[0].upper())}](?i:{re.escape(written[1:])}s?)"


def anchors_in(page: str) -> set[str]:
    """The terms that a page explains. A glossary that is the user's own may have no anchors."""
    return set(re.findall(r'<dt id="(term-[^"]*)"', page))


def settled(page: str, explained: set[str], glossary: str = "", once: bool = False) -> str:
    """Keep each explained term's first link in every section and table or, with `once`, in the whole page.

    `glossary` is the address of the page that explains them, if that is another.
    """
    unlinked = set(explained)

    def settle(found: re.Match[str]) -> str:
        if found[1] is None:
            unlinked.update(() if once else explained)
            return found[0]
        if found[1] not in unlinked:
            return found[2]
        unlinked.remove(found[1])
        return f'<a class="term" href="{glossary}#{found[1]}">{found[2]}</a>'

    return _LINK.sub(settle, page)
