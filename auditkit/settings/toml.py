"""Settings from an audit.toml."""

import tomllib
from pathlib import Path
from typing import Any

from ..errors import InputError
from .model import Settings
from .reading import PATHS

_PATHS = ("source", "plugin", "logo", "templates", "pseudonym_key", *PATHS)


def resolve(source: Any, given: dict[str, Any]) -> tuple[Any, Settings]:
    """The data source and the settings. If `source` is an audit.toml, `given` overrides what it says."""
    if not isinstance(source, str | Path) or Path(source).suffix.lower() != ".toml":
        return source, Settings.checked(given)
    path = Path(source)
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as TOML in UTF-8: {error}") from None
    values = {key.lower().replace("-", "_"): value for key, value in values.items()}
    if not isinstance(values.get("source"), str):
        raise InputError(f'{path} does not say what to audit. Add a line such as source = "cases.csv".')
    for name in values.keys() & set(_PATHS):
        values[name] = _beside(path.parent, values[name])
    options = values.get("set", {})
    if "set" in given and isinstance(options, dict):
        given = given | {"set": options | {n: options.get(n, {}) | o for n, o in given["set"].items()}}
    return values.pop("source"), Settings.checked(values | given)


def _beside(folder: Path, value: Any) -> Any:
    if isinstance(value, list):
        return [_beside(folder, item) for item in value]
    return str(folder / value) if isinstance(value, str) and "://" not in value else value
