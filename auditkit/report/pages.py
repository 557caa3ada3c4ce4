"""Fills the templates."""

from collections.abc import Hashable, Iterator
from functools import cache, cached_property, partial
from itertools import chain, islice
from typing import Any

import jinja2
import pyarrow as pa
from markupsafe import Markup, escape

from ..errors import flag_of
from ..results.columns import VERDICTS
from ..results.figures import Scope
from ..results.formatting import Formatter
from ..results.record import Results
from ..results.words import Words
from ..settings.model import Assertions, Methods, Roles
from ..settings.reading import Reading
from . import inlining
from .cells import CellWriter, status_class
from .dossiers import Passages
from .drawing import Drawing, NamedMarks
from .glossary import Glossary, anchor_of, anchors_in, settled
from .links import Links, Place
from .members import Members
from .numbers import Numbers
from .outline import ReportOutline
from .ownership import places_in
from .paper import fitted, fitted_facts, for_paper
from .printing import PAPER_SHEETS
from .recipients import Recipients
from .replies import draft_keys, reply_of
from .roster import Rosters, script_data
from .stencils import Stencil
from .templating import Templates

_AT_ONCE = 2000
"""The dossiers whose cells are in memory together."""
_REPORT_ALONE = "/* The main report alone */"
_SCOPES: tuple[Scope, ...] = ("maker", "group")


def _chosen(settings: dict[str, Any]) -> list[str]:
    """The settings that bear on the results and are not the defaults, as they would be typed."""
    typed = []
    for group in (Roles, Assertions, Reading, Methods):
        for name, field in group.model_fields.items():
            value, flag = settings.get(name), flag_of(name)
            if isinstance(value, dict):
                typed += [
                    f"{flag} {owner}.{option}={v}" for owner in value for option, v in value[owner].items()
                ]
            elif isinstance(value, list):
                typed += [f"{flag} {item}" for item in value]
            elif value is not None and value != field.default:
                typed.append(f"{flag} {('no', 'yes')[value] if isinstance(value, bool) else value}")
    return typed


def _subject(results: Results) -> str:
    is_trial = results.settings.get("treatment")
    if results.criterion:
        return "Audit of [makers] against a machine" + (", with a trial" if is_trial else "")
    if is_trial:
        return "Trial of machine assistance"
    return "Audit of [makers]" if results.settings.get("maker") else "Audit of decisions"


class Pages:
    """The HTML of one audit. It depends on the results and the templates, and on nothing else."""

    def __init__(self, results: Results, templates: str | None = None, printed: bool = True) -> None:
        """`printed` is false where the PDFs that the settings ask for could not be made."""
        self.results, self._printed, self._templates = results, printed, Templates(templates)
        self._members, self._glossary = Members(results), Glossary(results)
        self._recipients = {scope: Recipients(results, scope) for scope in _SCOPES}
        makers = self._recipients["maker"]
        self._links = Links(
            {scope: recipients.stems for scope, recipients in self._recipients.items()},
            set(self.owners("maker")) - makers.stems.keys(),
            Numbers(results),
            printed and results.settings.get("pdf", True),
            reports=results.links,
        )
        self._cells = CellWriter(Formatter(rounded=results.public), self._links, self._glossary)
        self._rosters = Rosters(results, self._cells, self._members, makers.everyone)
        self._outline = ReportOutline(results, self._cells, self._rosters)
        self._background = cache(self._about_the_audit)
        self.overridden, text = self._templates.overridden, self._templates.text
        self.style = text(*PAPER_SHEETS)
        """For paper."""
        shared = text("style.css").partition(_REPORT_ALONE)[0]
        self._dossier_style = Markup(inlining.compact(shared + text("dossier.css")) + text("custom.css"))
        self._dossier_script = inlining.script(text("tables.js", "reply.js"), compact=True)
        words = Words(results.settings)
        # A filter that takes no context is run on fixed text as it compiles, in the first audit's words.
        self._templates.filters |= {
            "words": jinja2.pass_context(lambda _, text: words(text)),
            "terms": jinja2.pass_context(lambda _, text: self._glossary.linked(text)),
            "anchor": anchor_of,
        }
        self._templates.globals |= {
            "results": results,
            "settings": results.settings,
            "title": results.settings.get("title") or words(_subject(results)),
            "links": self._links,
            "marks": self._marks,
            "fitted": fitted,
            "fitted_facts": fitted_facts,
            "status_class": status_class,
            "sentence": self._cells.sentence,
            "linked_names": self._cells.names,
            "verdict_words": {status.name: status.label for status in VERDICTS},
        }

    def report(self, paper: bool = False) -> str:
        """index.html, or the page from which report.pdf is printed."""
        self._links.place = "paper" if paper else "report"
        outline, text = self._outline, self._templates.text
        code = "" if paper else text("tables.js", "makers.js", "figures.js")
        tallies = [
            (section.outcome, self._cells.grid(table, range(len(table))))
            for section, table in self.results.with_role("tally")
        ]
        return self._render(
            "report.html",
            paper=paper,
            style=Markup(text("style.css", "controls.css", "custom.css")),
            **inlining.script(code and f'"use strict";\nconst MAKERS = {self._rosters.directory()};\n{code}'),
            glossary=self._glossary.of_report,
            chapters=outline.chapters(paper),
            first_outcome_only=outline.first_outcome_only,
            assumptions=outline.assumptions(),
            tallies=tallies,
            chosen=_chosen(self.results.settings),
            on_demand=bool(self._links.on_demand),
            dossier_files={} if paper else self._links.files,
        )

    def notebook(self) -> str:
        """The report in a frame of its own, so that its styles stay inside."""
        page = escape(self.report(paper=True).replace("</head>", f"<style>{self.style}</style></head>", 1))
        return (
            '<iframe title="Audit report" sandbox style="width:100%;height:44em;border:0"'
            f' srcdoc="{page}"></iframe>'
        )

    def owners(self, scope: Scope) -> list[str]:
        """The makers, or the groups, who can have a dossier."""
        return [*self._recipients[scope].everyone.to_numpy()]

    def dossier(self, scope: Scope, owner: str, paper: bool = False, alone: bool = False) -> str:
        """`alone` is for a file that is written apart from the folder, and so links nothing in it."""
        place: Place = "paper" if paper else "alone" if alone else "dossier"
        return next(self._dossiers(scope, [owner], place)).decode()

    def numbers(self) -> Iterator[tuple[str, pa.Table]]:
        """The files of numbers/, with their names."""
        return self._links.numbers.tables(self._recipients["maker"].stems)

    def dossiers(self) -> Iterator[tuple[str, bytes]]:
        """Each HTML dossier that the folder holds, with its file name."""
        for scope in _SCOPES:
            owners = iter(stems := self._recipients[scope].stems)
            while some := list(islice(owners, _AT_ONCE)):
                names = (f"{scope}s/{stems[owner]}.html" for owner in some)
                yield from zip(names, self._dossiers(scope, some, "dossier"), strict=True)

    def dossiers_to_print(self) -> Iterator[tuple[str, str]]:
        """The pages that --dossier-pdfs asks for, with their file names."""
        for scope in _SCOPES:
            if owners := self._recipients[scope].pdfs:
                pages = self._dossiers(scope, list(owners), "paper")
                yield from zip(owners.values(), map(bytes.decode, pages), strict=True)

    def _dossiers(self, scope: Scope, owners: list[str], place: Place) -> Iterator[bytes]:
        self._links.place = place
        sections = [Passages(section, owners, self._cells) for section in self._recipients[scope].sections]
        own = self._own_values(scope, owners)

        def values_of(n: int) -> list[str]:
            return [*own[n], *chain.from_iterable(section.values[n] for section in sections)]

        def render(n: int, values: Iterator[str]) -> str:
            self._links.place = place
            # What is empty is of the shape, and takes no hole.
            pairs = zip(own[n], values, strict=False)
            name, key, pdf, members, *groups = (Markup(real and value) for real, value in pairs)
            passages = filter(None, [section.shown(n, values) for section in sections])
            page = self._render(
                "dossier.html",
                paper=place == "paper",
                style=self._dossier_style,
                **self._dossier_script,
                scope=scope,
                owner=owners[n],
                name=name,
                passages=sorted(passages, key=lambda passage: passage.status is None),
                background=self._background(scope, place != "dossier"),
                groups=groups,
                pdf=pdf,
                members=members,
                reply=reply_of(self.results, key),
            )
            if place == "paper" or self.overridden:
                return page
            return inlining.pruned(
                page, "".join(values_of(n)), self._dossier_style, self._dossier_script["script"]
            )

        # Fitting a page to paper reads the values, and so may a user's templates.
        reads_values = place == "paper" or any(name.endswith(".html") for name in self.overridden)
        stencils: dict[Hashable, Stencil] = {}
        for n in range(len(owners)):
            if reads_values:
                yield render(n, iter(values_of(n))).encode()
                continue
            shape = (*map(bool, own[n]), *[section.shapes[n] for section in sections])
            if shape not in stencils:
                stencils[shape] = Stencil(partial(render, n))
            yield stencils[shape].filled(values_of(n))

    def _own_values(self, scope: Scope, owners: list[str]) -> list[list[str]]:
        """As HTML, each one's name, draft reply's key, PDF's address, list of makers and links to groups."""
        groups = self._members.groups_of(owners) if scope == "maker" else [[]] * len(owners)
        links = {
            key: f'<a href="{address}">{escape(self.results.called(key))}</a>'
            for key in set(chain.from_iterable(groups))
            if (address := self._links.group(key))
        }
        pdfs = self._recipients[scope].pdfs if self._printed else {}
        return [
            [
                escape(self.results.called(owner) if scope == "group" else owner),
                draft,
                self._links.file(pdfs.get(owner, "")),
                self._makers_in(owner) if scope == "group" else "",
                *filter(None, map(links.get, keys)),
            ]
            for owner, draft, keys in zip(
                owners, draft_keys(self.results, scope, owners), groups, strict=True
            )
        ]

    def _makers_in(self, group: str) -> str:
        if not (members := self._members.by_status.get(group)):
            return ""
        return self._templates.filled(
            "members.html", owner=group, members=members, paper=self._links.place == "paper"
        )

    def _marks(self, drawing: Drawing) -> Markup:
        """For the script, who each mark of a figure in the main report is. Empty if none is anyone."""
        panels = drawing.named_marks() if self._links.place == "report" else []
        return (
            script_data([[self._named(s) for s in series] for series in panels]) if any(panels) else Markup()
        )

    def _named(self, series: NamedMarks) -> dict[str, Any]:
        """A maker goes by their place in the directory, and anyone else by a name and an address."""
        if series.scope == "group":
            who: list[Any] = [(self.results.called(key), self._links.group(key)) for key in series.names]
        else:
            places = places_in(self._rosters.makers, series.names).tolist()
            who = [at if at >= 0 else (name, "") for at, name in zip(places, series.names, strict=True)]
        return {"label": series.label, "who": who, "x": series.x, "y": series.y, "hidden": series.hidden}

    def _about_the_audit(self, scope: Scope, alone: bool) -> Markup:
        """What every dossier says of the audit as a whole. One that stands alone also explains its terms."""
        sections = [s for s in self.results.sections if any(f.in_dossiers for f in s.findings)]
        answers = {
            question: kept
            for question, found in self.results.answers().items()
            if (kept := [(outcome, finding) for outcome, finding in found if finding.in_dossiers])
        }
        assumptions = list(dict.fromkeys(text for section in sections for text in section.assumptions))
        prose = [*assumptions, *(finding.text for found in answers.values() for _, finding in found)]
        terms = self._glossary.of_dossiers(scope, prose) if alone else {}
        return Markup(
            self._templates.filled(
                "background.html", answers=answers, assumptions=assumptions, glossary=terms
            )
        )

    @cached_property
    def _report_terms(self) -> set[str]:
        """Those of the report's glossary to which a dossier can link."""
        return anchors_in(
            self._templates.filled("glossary.html", glossary=self._glossary.of_report, paper=False)
        )

    def _render(self, name: str, /, paper: bool, **values: Any) -> str:
        page = self._templates.filled(name, paper=paper, **values)
        if paper:
            return for_paper(settled(page, set()))
        if self._links.place == "dossier":
            return settled(page, self._report_terms, self._links.file("index.html"), once=True)
        return settled(page, anchors_in(page), once=self._links.place == "alone")
