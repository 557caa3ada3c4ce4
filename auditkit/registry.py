"""Finds the plugins and holds their components by name."""

import hashlib
import importlib.metadata
import importlib.util
import re
import sys
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
import pluggy

from . import hookspecs
from .components import Adapter, Analysis, Component, Criterion, Estimator, Scorer
from .errors import CannotCompute, InputError, PluginError, did_you_mean
from .results.record import Used
from .settings.fields import Options

C = TypeVar("C", bound=Component)

PACKAGE = "decision-auditkit"
HOOKS: dict[str, type[Component]] = {
    "auditkit_adapters": Adapter,
    "auditkit_scorers": Scorer,
    "auditkit_criteria": Criterion,
    "auditkit_estimators": Estimator,
    "auditkit_analyses": Analysis,
}


@dataclass(frozen=True)
class Provider:
    """Whose a component is: a distribution and its version, or a file and its hash."""

    name: str
    version: str


@contextmanager
def _blame(culprit: str) -> Iterator[None]:
    try:
        yield
    except (InputError, PluginError, CannotCompute, MemoryError):
        raise
    except Exception as error:
        raise PluginError(f"{culprit} failed: {type(error).__name__}: {error}") from error


class Registry:
    """The installed components, and those of `plugins`: Python files, plugin objects or components.

    `providers` limits the installed ones to those of some distributions.
    """

    def __init__(self, plugins: Iterable[object] = (), providers: Container[str] | None = None) -> None:
        self._components: dict[str, Component] = {}
        self._providers: dict[str, Provider] = {}
        packages: dict[int, Provider] = {}
        for entry in importlib.metadata.entry_points(group="auditkit"):
            assert entry.dist is not None
            if id(entry.dist) not in packages:
                packages[id(entry.dist)] = Provider(entry.dist.name, entry.dist.version)
            provider = packages[id(entry.dist)]
            if providers is not None and provider.name not in providers:
                continue
            with _blame(f"Loading the plugin {entry.value} of {provider.name}"):
                self._register(entry.load(), provider)
        for plugin in plugins:
            if isinstance(plugin, str | Path):
                self._load_file(Path(plugin))
            elif isinstance(plugin, Component):
                self._add(plugin, Provider("the calling program", ""))
            else:
                self._register(plugin, Provider(getattr(plugin, "__name__", type(plugin).__name__), ""))

    @property
    def names(self) -> set[str]:
        return set(self._components)

    def all(self, kind: type[C]) -> list[C]:
        """Every component of a kind, by name, so that install order never matters."""
        return [found for _, found in sorted(self._components.items()) if isinstance(found, kind)]

    def get(self, kind: type[C], name: str) -> C:
        """The component that a user named."""
        found = self._components.get(name)
        if not isinstance(found, kind):
            hint = did_you_mean(name, (component.name for component in self.all(kind)))
            raise InputError(f"No {getattr(kind, 'kind', 'component')} called {name!r} is installed. {hint}")
        return found

    def options(self, name: str, chosen: Mapping[str, Mapping[str, Any]]) -> Options:
        """A component's options, given the `set` setting."""
        return self.get(Component, name).options.checked(dict(chosen.get(name, {})), owner=name)

    def describe(self, component: Component, options: Options | None = None) -> Used:
        """What is saved about a component."""
        by = self._providers[component.name]
        values = {} if options is None else options.model_dump(mode="json")
        return Used(component.kind, component.name, component.description, by.name, by.version, values)

    @contextmanager
    def running(self, component: Component) -> Iterator[None]:
        """Turn a crash inside a component into an error that says whose it is."""
        with _blame(f"The {component.kind} {component.name!r} of {self._providers[component.name].name}"):
            yield

    def _load_file(self, path: Path) -> None:
        if not path.is_file() or path.suffix != ".py":
            raise InputError(f"--plugin {path} is not a Python file.")
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        spec = importlib.util.spec_from_file_location(f"auditkit_file_{digest[:16]}", path)
        assert spec is not None and spec.loader is not None
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        cloudpickle.register_pickle_by_value(module)  # A worker process cannot import it by name.
        with _blame(f"Loading the plugin {path.name}"):
            spec.loader.exec_module(module)
            self._register(module, Provider(path.name, f"sha256:{digest}"))

    def _register(self, plugin: object, provider: Provider) -> None:
        manager = pluggy.PluginManager("auditkit")
        manager.add_hookspecs(hookspecs)
        manager.register(plugin)
        for name in dir(plugin):
            marked = manager.parse_hookimpl_opts(plugin, name) is not None
            if marked and name not in HOOKS:
                raise PluginError(
                    f"{provider.name} implements {name}, which is no hook. {did_you_mean(name, HOOKS)}"
                )
            if name in HOOKS and not marked:
                raise PluginError(f"{provider.name} defines {name} without the @auditkit.hookimpl mark.")
        for hook, kind in HOOKS.items():
            for components in getattr(manager.hook, hook)():
                for component in components:
                    if not isinstance(component, kind):
                        raise PluginError(f"{hook} of {provider.name} must yield {kind.__name__} objects.")
                    self._add(component, provider)

    def _add(self, component: Component, provider: Provider) -> None:
        name = component.name
        if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
            raise PluginError(f"{provider.name} calls a component {name!r}. Use a to z, digits and _.")
        if name in self._providers:
            both = sorted([self._providers[name].name, provider.name])
            raise PluginError(
                f"Both {both[0]} and {both[1]} provide a component called {name!r}. Remove one."
            )
        self._components[name], self._providers[name] = component, provider
