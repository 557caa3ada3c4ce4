"""The Python interface: run an audit, look at it, write it, open it again."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .engine import runner
from .engine.registry import Registry
from .engine.workers import Workers
from .errors import InputError
from .reading.locations import AnySource
from .report.gallery import Gallery
from .results.record import Results
from .settings.model import Local
from .settings.saving import logo_of
from .settings.toml import resolve

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from .folder.differences import Verification


class Audit:
    """A finished audit, from `audit`, `combine` or `open_audit`. It displays in a notebook.

    Attributes
    ----------
    results
        The saved `Results`.
    """

    def __init__(
        self, results: Results, *, templates: str | None = None, workers: Workers | None = None
    ) -> None:
        self.results = results
        self._templates, self._workers = templates, workers or Workers()

    @property
    def makers(self) -> pd.DataFrame:
        """The list of makers. With a machine, each one's counts, gain and verdict for each outcome."""
        return _plain_text(self.results.makers())

    @property
    def tables(self) -> list[str]:
        """The names that `table` takes."""
        return self.results.exported()

    def table(self, name: str) -> pd.DataFrame:
        """The table that tables/NAME.csv holds. A name that is not in `tables` raises KeyError."""
        return _plain_text(self.results.frame(name))

    @property
    def figures(self) -> list[str]:
        """The names of the report's figures, which `figure` draws."""
        return Gallery(self.results).names("audit")

    @property
    def dossier_figures(self) -> list[str]:
        """The names of the figures that `figure` draws only for a `maker` or a `group`."""
        return Gallery(self.results).names("maker", "group")

    def figure(
        self,
        name: str,
        ax: "Axes | Sequence[Axes] | None" = None,
        *,
        maker: str | int | None = None,
        group: str | int | None = None,
        outcome: str | None = None,
        period: str | None = None,
        panel: int | None = None,
        caption: bool = True,
    ) -> "Figure":
        """Draw a figure with matplotlib. It displays in a notebook, and `savefig` writes it.

        Parameters
        ----------
        name
            One of `figures` or `dossier_figures`.
        ax
            An Axes for each panel, or one whose room they share. By default a new figure is made.
        maker, group
            Leave out everyone else's marks.
        outcome, period, panel
            Draw only these panels; `panel` counts from 0. By default each outcome and period has its own.
        caption
            False leaves out the title and the caption.
        """
        gallery = Gallery(self.results)
        figure = gallery.describe(gallery.find(name, outcome, period), *gallery.owner(maker, group))
        if panel is not None:
            if panel not in range(many := len(figure.panels)):
                raise InputError(f"Figure {name!r} has no panel {panel!r}. Choose from 0 to {many - 1}.")
            figure = replace(figure, panels=[figure.panels[panel]])

        from .report.plotting import plot, plot_into

        return plot(figure, caption) if ax is None else plot_into(figure, ax, caption)

    def write(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the report, the tables and the results. The folder appears whole or not at all.

        Raises
        ------
        InputError
            If the folder holds files, unless they are an audit's and `overwrite` is set.
        """
        from .folder.writing import write_folder

        return write_folder(self.results, Path(folder), overwrite, self._templates, self._workers)

    def _repr_html_(self) -> str:
        from .report.pages import Pages

        return Pages(self.results, self._templates).notebook()

    def __repr__(self) -> str:
        return f"<Audit with tables {', '.join(self.tables)}>"


def audit(source: AnySource, *, plugins: Iterable[object] = (), **settings: Any) -> Audit:
    """Run an audit in memory. `Audit.write` saves it.

    Parameters
    ----------
    source
        A DataFrame, a data file or a glob, a database URL, or an audit.toml.
    plugins
        Components, chapters, Python files, and modules or objects that implement hooks.
    **settings
        The flags of `auditkit run`, with `_` for `-`. `scorer` may also be a scikit-learn classifier.

    Raises
    ------
    InputError
        If the data or the settings cannot be used.
    PluginError
        If a plugin fails.

    Examples
    --------
    >>> from auditkit.simulation import World, simulate
    >>> cases = simulate(World(prevalence=0.3, auc=0.85), caseloads=[400] * 3, skill=[0, 1, 1]).cases
    >>> roles = dict(maker="maker", decision="decision", outcome="outcome", score="score")
    >>> found = ak.audit(cases, **roles, outcome_affected=False, analysis="verdicts", pdf=False)
    >>> found.makers["verdict"].tolist()
    ['machine_better', 'inconclusive', 'inconclusive']
    >>> folder = found.write("north")
    """
    given = _with_text_paths(settings)
    if hasattr(given.get("scorer"), "fit"):
        given |= {
            "scorer": "sklearn",
            "set": given.get("set", {}) | {"sklearn": {"estimator": given["scorer"]}},
        }
    source, chosen = resolve(source, given)
    registry, workers = Registry([*chosen.plugin, *plugins]), Workers(chosen.jobs, chosen.scheduler)
    return Audit(runner.run(source, chosen, registry, workers), templates=chosen.templates, workers=workers)


class CombinedAudit(Audit):
    """Many institutions' audits as one. Its report links to theirs from wherever it is written."""

    folders: Sequence[Path] = ()
    reports: Mapping[str, Path] = {}

    def write(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        from .combining.combination import check_apart, links_from

        check_apart(Path(folder), self.folders)
        self.results = replace(self.results, links=links_from(Path(folder), self.reports))
        return super().write(folder, overwrite=overwrite)


def combine(
    folders: Iterable[str | os.PathLike[str]] | str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    plugins: Iterable[object] = (),
    **settings: Any,
) -> Audit:
    """Combine institutions' saved audits into one, without their cases.

    A folder that is damaged, handed in twice or unlike the rest is listed in the table `institutions`, and
    left out.

    Parameters
    ----------
    folders
        The audits' folders.
    out
        Where to write the result. By default it is not written.
    plugins
        As for `audit`.
    **settings
        `protocol`, `maker_ids` and the report's settings.

    Examples
    --------
    >>> cases = simulate(World(makers=4, prevalence=0.3, auc=0.85), seed=1).cases
    >>> found = ak.audit(cases, **roles, outcome_affected=False, analysis="verdicts", pdf=False)
    >>> len(ak.combine(["north", found.write("south")]).makers)
    7
    """
    from .combining.combination import Combining, check_apart, combine_folders, folders_of

    given = _with_text_paths(settings)
    chosen, local = (
        group.checked({name: given.pop(name) for name in given.keys() & group.model_fields.keys()})
        for group in (Combining, Local)
    )
    assert isinstance(chosen, Combining) and isinstance(local, Local)
    paths = folders_of([folders] if isinstance(folders, str | os.PathLike) else folders, out)
    if out is not None:
        check_apart(Path(out), paths)
    registry, logo = Registry([*local.plugin, *plugins]), logo_of(local)
    results, reports = combine_folders(paths, chosen, given, registry)
    combined = CombinedAudit(replace(results, logo=logo), templates=local.templates)
    combined.folders, combined.reports = paths, reports
    if out is not None:
        combined.write(out, overwrite=overwrite)
    return combined


def open_audit(folder: str | os.PathLike[str]) -> Audit:
    """Open a saved audit, of this release or an earlier one. Nothing in the folder is run.

    Raises
    ------
    InputError
        If it is no audit's folder, or results.json does not match the manifest.

    Examples
    --------
    >>> ak.open_audit("north").table("makers")["n"].tolist()
    [400, 400, 400]
    """
    from .folder.formats import read_results

    return Audit(read_results(Path(folder)))


def verify(
    folder: str | os.PathLike[str],
    source: AnySource | None = None,
    *,
    plugins: Iterable[object] = (),
    **settings: Any,
) -> "Verification":
    """Check a saved audit's hashes and, given its source, rerun it and compare.

    Parameters
    ----------
    source
        The records that were audited, in any form that `audit` takes.
    plugins
        Those that the audit was given.
    **settings
        Again, the settings that name a file, a query or a plugin.

    Returns
    -------
    Verification
        True when nothing differs. `differences` lists what does, `notes` what was and was not checked, and
        `rerun` says whether the results were compared with a rerun by the same versions.

    Examples
    --------
    >>> ak.verify("north").differences
    []
    """
    from .folder.verification import check

    return check(Path(folder), source, _with_text_paths(settings), plugins)


def _with_text_paths(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: os.fspath(v) if isinstance(v, os.PathLike) else v for name, v in settings.items()}


def _plain_text(frame: pd.DataFrame) -> pd.DataFrame:
    for column in frame.select_dtypes("category"):
        coded = frame[column].cat
        frame[column] = coded.categories.array.take(coded.codes.to_numpy(np.intp), allow_fill=True)
    return frame
