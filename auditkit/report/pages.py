"""Fills the templates."""

import hashlib
from collections.abc import Hashable, Iterator
from functools import cache, cached_property, partial
from importlib.resources import files
from itertools import chain, islice
from pathlib import Path
from types import CodeType
from typing import Any, ClassVar

import jinja2
import pandas as pd
import pyarrow as pa
from jinja2.bccache import Bucket
from markupsafe import Markup, escape

from ..errors import InputError, flag_of
from ..results.columns import FINDING_TONES, VERDICTS
from ..results.figures import Scope
from ..results.formatting import Formatter
from ..results.record import Results
from ..results.words import Words
from ..settings.model import Assertions, Methods, Roles
from ..settings.reading import Reading
from . import inlining
from .cells import CellWriter, status_class
from .dossiers import DossierSection, Passages, dossier_sections, owners_in, with_findings
from .drawing import Drawing, NamedMarks
from .glossary import Glossary, anchor_of, anchors_in, settled
from .links import Links, Place
from .members import Members
from .numbers import Numbers
from .outline import ReportOutline
from .ownership import file_stems, places_in
from .paper import fitted, fitted_facts, for_paper
from .printing import PAPER_SHEETS
from .replies import draft_keys, reply_of
from .roster import Rosters, script_data
from .stencils import Stencil

EVERY_DOSSIER_UP_TO = 1000
"""With more makers than this, those who are `insufficient` get a dossier only on demand."""
_AT_ONCE = 2000
"""The dossiers whose cells are in memory together."""
_BUILT_IN = Path(str(files("auditkit_templates")))
_REPORT_ALONE = "/* The main report alone */"
_SCOPES: tuple[Scope, ...] = ("maker", "group")


def overrides(folder: str | None) -> dict[str, str]:
    """The hash of each file in a --templates folder that replaces a built-in one."""
    if folder is None:
        return {}
    names = sorted(path.name for path in _BUILT_IN.iterdir() if path.suffix in (".html", ".css", ".js"))
    found = {n: hashlib.sha256(p.read_bytes()).hexdigest() for n in names if (p := Path(folder, n)).is_file()}
    if not found:
        raise InputError(f"--templates {folder} holds none of: {', '.join(names)}.")
    return found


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


class _Compiled(jinja2.BytecodeCache):
    """Keeps templates for the process's later audits: compiling them is half the work of a small folder."""

    _code: ClassVar[dict[tuple[str, str], CodeType | None]] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.code = self._code.get((bucket.key, bucket.checksum))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key, bucket.checksum] = bucket.code


class Pages:
    """The HTML of one audit. It depends on the results and the templates, and on nothing else."""

    def __init__(self, results: Results, templates: str | None = None, printed: bool = True) -> None:
        """`printed` is false where the PDFs that the settings ask for could not be made."""
        self.results, self.overridden, self._printed = results, overrides(templates), printed
        self._members, self._glossary = Members(results), Glossary(results)
        self._links = Links(
            {}, (), Numbers(results), printed and results.settings.get("pdf", True), reports=results.links
        )
        self._cells = CellWriter(Formatter(rounded=results.public), self._links, self._glossary)
        self._background = cache(self._about_the_audit)
        self._links.files = self._files
        self._links.on_demand = set(self.owners("maker")) - self._files["maker"].keys()
        self._loader = jinja2.FileSystemLoader([*([templates] if templates else []), _BUILT_IN])
        self._jinja = jinja2.Environment(
            loader=self._loader,
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            optimized=False,  # Looking for constants costs more than it saves.
            bytecode_cache=_Compiled(),
        )
        style, custom = self._source("style.css"), self._source("custom.css")
        dossier = self._source("dossier.css")
        self.style = "".join(map(self._source, PAPER_SHEETS))
        """For paper."""
        self._report_style = Markup(style + self._source("controls.css") + custom)
        self._dossier_style = Markup(inlining.compact(style.partition(_REPORT_ALONE)[0] + dossier) + custom)
        self._dossier_script = inlining.script(
            self._source("tables.js") + self._source("reply.js"), compact=True
        )
        subject = "Audit of [makers]" if results.settings.get("maker") else "Audit of decisions"
        if results.criterion:
            subject = "Audit of [makers] against a machine"
            subject += ", with a trial" if results.settings.get("treatment") else ""
        elif results.settings.get("treatment"):
            subject = "Trial of machine assistance"
        words = Words(results.settings)
        # A filter that takes no context is run on fixed text as it compiles, in the first audit's words.
        self._jinja.filters |= {
            "words": jinja2.pass_context(lambda _, text: words(text)),
            "terms": jinja2.pass_context(lambda _, text: self._glossary.linked(text)),
            "anchor": anchor_of,
        }
        self._jinja.globals |= {
            "results": results,
            "settings": results.settings,
            "title": results.settings.get("title") or words(subject),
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
        outline = ReportOutline(self.results, self._cells, self._rosters)
        code = "" if paper else "".join(map(self._source, ("tables.js", "makers.js", "figures.js")))
        tallies = [
            (section.outcome, self._cells.grid(table, range(len(table))))
            for section, table in self.results.with_role("tally")
        ]
        return self._render(
            "report.html",
            paper=paper,
            style=self._report_style,
            **inlining.script(code and f'"use strict";\nconst MAKERS = {self._rosters.directory()};\n{code}'),
            glossary=self._glossary.of_report,
            chapters=outline.chapters(paper),
            first_outcome_only=outline.first_outcome_only,
            assumptions=outline.assumptions(),
            tallies=tallies,
            chosen=_chosen(self.results.settings),
            on_demand=bool(self._links.on_demand),
            dossier_files={} if paper else self._files,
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
        return [*self._owners[scope].to_numpy()]

    def dossier(self, scope: Scope, owner: str, paper: bool = False, alone: bool = False) -> str:
        """`alone` is for a file that is written apart from the folder, and so links nothing in it."""
        return next(
            self._dossiers(scope, [owner], "paper" if paper else "alone" if alone else "dossier")
        ).decode()

    def numbers(self) -> Iterator[tuple[str, pa.Table]]:
        """The files of numbers/, with their names."""
        return self._links.numbers.tables(self._files["maker"])

    def dossiers(self) -> Iterator[tuple[str, bytes]]:
        """Each HTML dossier that the folder holds, with its file name."""
        for scope in _SCOPES:
            owners = iter(stems := self._files[scope])
            while some := list(islice(owners, _AT_ONCE)):
                names = (f"{scope}s/{stems[owner]}.html" for owner in some)
                yield from zip(names, self._dossiers(scope, some, "dossier"), strict=True)

    def dossiers_to_print(self) -> Iterator[tuple[str, str]]:
        """The pages that --dossier-pdfs asks for, with their file names."""
        for scope in _SCOPES:
            if owners := self._to_print[scope]:
                pages = self._dossiers(scope, list(owners), "paper")
                yield from zip(owners.values(), map(bytes.decode, pages), strict=True)

    def _dossiers(self, scope: Scope, owners: list[str], place: Place) -> Iterator[bytes]:
        self._links.place = place
        sections = [Passages(section, owners, self._cells) for section in self._sections[scope]]
        own = self._own_values(scope, owners)

        def render(n: int, values: Iterator[str]) -> str:
            self._links.place = place
            name, key, pdf, *groups = map(Markup, islice(values, len(own[n])))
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
                members=self._members.by_status.get(owners[n], []) if scope == "group" else [],
                pdf=own[n][2] and pdf,
                reply=reply_of(self.results, key),
            )
            if place == "paper" or self.overridden:
                return page
            return inlining.pruned(page, self._dossier_style, self._dossier_script["script"])

        # A group's list of makers, the cutting of text for paper and a user's templates all read the values.
        alike = (
            scope == "maker" and place != "paper" and not any(n.endswith(".html") for n in self.overridden)
        )
        stencils: dict[Hashable, Stencil] = {}
        for n, first in enumerate(own):
            values = [*first, *chain.from_iterable(section.values[n] for section in sections)]
            if not alike:
                yield render(n, iter(values)).encode()
                continue
            shape = (len(first), bool(first[2]), *[section.shapes[n] for section in sections])
            stencil = stencils.get(shape) or stencils.setdefault(shape, Stencil(partial(render, n)))
            yield stencil.filled(values)

    def _own_values(self, scope: Scope, owners: list[str]) -> list[list[str]]:
        """As HTML: each one's name, their draft reply's key, their PDF's address, and links to groups."""
        names = map(self.results.called, owners) if scope == "group" else owners
        pdfs = (self._links.file(self._to_print[scope].get(owner, "") * self._printed) for owner in owners)
        groups = self._members.groups_of(owners) if scope == "maker" else [[]] * len(owners)
        links = {
            key: f'<a href="{address}">{escape(self.results.called(key))}</a>'
            for key in set(chain.from_iterable(groups))
            if (address := self._links.group(key))
        }
        return [
            [escape(name), draft, pdf, *filter(None, map(links.get, keys))]
            for name, draft, pdf, keys in zip(
                names, draft_keys(self.results, scope, owners), pdfs, groups, strict=True
            )
        ]

    @cached_property
    def _to_print(self) -> dict[Scope, dict[str, str]]:
        """The file name of each dossier's PDF, for those who have one."""
        wanted, found = self.results.settings.get("dossier_pdfs"), {}
        for scope in _SCOPES:
            owners = list(stems := self._files[scope]) if wanted in ("all", "verdicts") else []
            owners = with_findings(self._sections[scope], owners) if wanted == "verdicts" else owners
            found[scope] = {owner: f"{scope}s/{stems[owner]}.pdf" for owner in owners}
        return found

    @cached_property
    def _sections(self) -> dict[Scope, list[DossierSection]]:
        return {scope: dossier_sections(self.results, scope) for scope in _SCOPES}

    @cached_property
    def _owners(self) -> dict[Scope, "pd.Index[str]"]:
        return {scope: owners_in(sections) for scope, sections in self._sections.items()}

    @cached_property
    def _files(self) -> dict[str, dict[str, str]]:
        makers = self.owners("maker")
        if len(makers) > EVERY_DOSSIER_UP_TO and (assessed := self._assessed()):
            wanted = set().union(*assessed)
            makers = [maker for maker in makers if maker in wanted]
            # Each has a dossier in their own institution's folder.
            makers = [] if self.results.combined and len(makers) > EVERY_DOSSIER_UP_TO else makers
        return {"maker": file_stems(makers), "group": file_stems(self.owners("group"))}

    def _assessed(self) -> list[list[str]]:
        """For each column of statuses, whom the first roster assessed, or who has a finding in another."""
        tables = [table for _, table in self.results.tables() if table.scope == "maker"]
        first = {table.name for _, table in self.results.with_role("roster")}
        found = []
        # A comparison has no roster, but its tables hold each period's verdicts.
        for table in [table for table in tables if table.role == "roster"] or tables:
            only_findings = self.results.combined or (first and table.name not in first)
            tones = FINDING_TONES if only_findings else (*FINDING_TONES, "ink")
            for column in (column for column in table.columns.values() if column.statuses):
                names = [status.name for status in column.statuses if status.tone in tones]
                found.append(table.owners()[column.values.isin(names)].tolist())
        return found

    @cached_property
    def _rosters(self) -> Rosters:
        return Rosters(self.results, self._cells, self._members, self._owners["maker"])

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
            self._filled("background.html", answers=answers, assumptions=assumptions, glossary=terms)
        )

    @cached_property
    def _report_terms(self) -> set[str]:
        """Those of the report's glossary to which a dossier can link."""
        return anchors_in(self._filled("glossary.html", glossary=self._glossary.of_report, paper=False))

    def _source(self, name: str) -> str:
        return self._loader.get_source(self._jinja, name)[0]

    def _filled(self, name: str, /, **values: Any) -> str:
        try:
            return self._jinja.get_template(name).render(values)
        except jinja2.TemplateError as error:
            if not self.overridden:
                raise
            raise InputError(f"A template in --templates is faulty: {error}") from None

    def _render(self, name: str, /, paper: bool, **values: Any) -> str:
        page = self._filled(name, paper=paper, **values)
        if paper:
            return for_paper(settled(page, set()))
        if self._links.place == "dossier":
            return settled(page, self._report_terms, self._links.file("index.html"), once=True)
        return settled(page, anchors_in(page), once=self._links.place == "alone")
