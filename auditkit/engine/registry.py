"""Finds and loads the plugins."""

import hashlib
import importlib.metadata
import importlib.util
import sys
from collections.abc import Container, Iterable
from itertools import chain
from pathlib import Path

import cloudpickle
import pluggy

from ..errors import InputError, PluginError, did_you_mean
from ..model.components import Adapter, Component, Criterion, Preset, Scorer
from ..results.sections import Chapter
from . import hookspecs
from .catalog import Catalog, Command, Provider, blame
from .steps import Analysis, Estimator

PACKAGE = "decision-auditkit"
HOOKS: dict[str, type[Component | Chapter | Command]] = {
    "auditkit_adapters": Adapter,
    "auditkit_scorers": Scorer,
    "auditkit_criteria": Criterion,
    "auditkit_estimators": Estimator,
    "auditkit_analyses": Analysis,
    "auditkit_presets": Preset,
    "auditkit_chapters": Chapter,
    "auditkit_commands": Command,
}
_OWN_CHAPTERS = (
    Chapter("institutions", "The institutions", 5),
    Chapter("more", "Further results", 90),
    Chapter("data", "Data quality", 100, annex=True),
)


class Registry(Catalog):
    """The installed components, chapters and commands, by name.

    Parameters
    ----------
    plugins
        Further Python files, components, chapters, and modules or objects that implement hooks.
    providers
        Load only the installed plugins of these distributions. By default all are loaded.

    Examples
    --------
    >>> ak.Registry().get(ak.Criterion, "matched_workload").reads_only_sums
    True
    """

    def __init__(self, plugins: Iterable[object] = (), providers: Container[str] | None = None) -> None:
        super().__init__()
        self._manager = pluggy.PluginManager("auditkit")
        self._manager.add_hookspecs(hookspecs)
        for chapter in _OWN_CHAPTERS:
            self._add(chapter, Provider(PACKAGE, ""))
        packages: dict[int, Provider] = {}
        for entry in importlib.metadata.entry_points(group="auditkit"):
            assert entry.dist is not None
            if id(entry.dist) not in packages:
                packages[id(entry.dist)] = Provider(entry.dist.name, entry.dist.version)
            provider = packages[id(entry.dist)]
            if providers is not None and provider.name not in providers:
                continue
            with blame(f"Loading the plugin {entry.value} of {provider.name}"):
                self._register(entry.load(), provider)
        for plugin in plugins:
            if isinstance(plugin, str | Path):
                self._load_file(Path(plugin))
            elif isinstance(plugin, Component | Chapter):
                self._add(plugin, Provider("the calling program", ""))
            else:
                self._register(plugin, Provider(getattr(plugin, "__name__", type(plugin).__name__), ""))

    def _load_file(self, path: Path) -> None:
        if not path.is_file() or path.suffix != ".py":
            raise InputError(f"--plugin {path} is not a Python file.")
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        spec = importlib.util.spec_from_file_location(f"auditkit_file_{digest[:16]}", path)
        assert spec is not None and spec.loader is not None
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        cloudpickle.register_pickle_by_value(module)  # A worker process cannot import it by name.
        with blame(f"Loading the plugin {path.name}"):
            spec.loader.exec_module(module)
            self._register(module, Provider(path.name, f"sha256:{digest}"))

    def _register(self, plugin: object, provider: Provider) -> None:
        """One plugin at a time is on the hooks, so that whatever they yield is known to be its own."""
        self._manager.register(plugin)
        marked = {caller.name for caller in self._manager.get_hookcallers(plugin) or ()}
        for name in sorted(marked.difference(HOOKS)):
            raise PluginError(
                f"{provider.name} implements {name}, which is no hook. {did_you_mean(name, HOOKS)}"
            )
        for hook, kind in HOOKS.items():
            if hook not in marked and hasattr(plugin, hook):
                raise PluginError(f"{provider.name} defines {hook} without the @auditkit.hookimpl mark.")
            for component in chain.from_iterable(getattr(self._manager.hook, hook)()):
                if not isinstance(component, kind):
                    raise PluginError(f"{hook} of {provider.name} must yield {kind.__name__} objects.")
                self._add(component, provider)
        self._manager.unregister(plugin)
