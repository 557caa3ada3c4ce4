"""The settings as an audit's folder keeps them, and back again."""

import base64
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..registry import Registry
from .model import Local, Settings

_LOGO_TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".svg": "svg+xml"}
_LOGO_BYTES = 500_000


def saved_form(settings: Settings, registry: Registry) -> dict[str, Any]:
    """Every setting that can change a result, and no folder of this machine."""
    saved = settings.model_dump(mode="json", exclude={"set", *Local.model_fields})
    saved["set"] = {
        name: registry.options(name, settings.set).model_dump(mode="json", exclude_unset=True)
        for name in sorted(settings.set)
    }
    return saved


def logo_of(settings: Settings) -> str | None:
    """The logo as a data URL, so that every page carries it and nothing is fetched."""
    if settings.logo is None:
        return None
    path = Path(settings.logo)
    if not path.is_file() or path.suffix.lower() not in _LOGO_TYPES or path.stat().st_size > _LOGO_BYTES:
        raise InputError(f"--logo {path} is not a PNG, JPEG or SVG file of at most {_LOGO_BYTES:,} bytes.")
    return (
        f"data:image/{_LOGO_TYPES[path.suffix.lower()]};base64,{base64.b64encode(path.read_bytes()).decode()}"
    )
