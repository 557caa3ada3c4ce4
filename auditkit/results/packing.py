"""How results.json holds an array: as a list or, if it is long, compressed."""

import base64
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import PlainSerializer, PlainValidator, SerializationInfo, ValidationInfo, WithJsonSchema
from pydantic_core import from_json, to_json
from typing_extensions import TypeAliasType

LONGEST_LIST = 2_000
_TYPES = ("<f8", "<i8", "<i4", "<i2", "|i1")


@dataclass
class Allowance:
    """The bytes that one file may still unpack to, so that a small one cannot fill the memory."""

    left: int
    levels: dict[str, pd.CategoricalDtype] = field(default_factory=dict)
    """Those unpacked so far. Most long tables repeat the same makers' ids."""

    @classmethod
    def of(cls, saved: bytes) -> "Allowance":
        return cls(2**28 + 40 * len(saved))


def _dump(values: Any, info: SerializationInfo) -> Any:
    """The context, if there is one, keeps the levels packed so far."""
    if not isinstance(values, pd.Categorical):
        return None if values is None else _pack(values)
    levels, known = values.categories, {} if info.context is None else info.context
    if not levels.equals(known.get(len(levels), [None])[0]):
        known[len(levels)] = levels, _pack(levels.to_numpy())
    return {"levels": known[len(levels)][1], "codes": _pack(values.codes)}


def _pack(values: Any) -> Any:
    if len(values) <= LONGEST_LIST:
        return values.tolist()
    raw: Any
    if values.dtype == object:
        saved, raw = {"type": "json"}, to_json(values.tolist())
    elif values.dtype.kind == "i":
        planes = np.ascontiguousarray(values).view(np.uint8).reshape(len(values), -1).T
        saved, raw = {"type": values.dtype.str, "order": "planes"}, planes.tobytes()
    else:
        saved, raw = {"type": values.dtype.str}, np.ascontiguousarray(values).view(np.uint8)
    return saved | {"bytes": len(raw), "zstd": base64.b64encode(pa.compress(raw, "zstd")).decode()}


def _load(saved: Any, info: ValidationInfo) -> Any:
    if isinstance(saved, dict) and "zstd" not in saved:
        levels, known = saved.get("levels", ()), info.context.levels if info.context else {}
        if (key := repr(levels)) not in known:
            known[key] = pd.CategoricalDtype(pd.Index(unpack(levels, info.context), dtype=str))
        return pd.Categorical.from_codes(unpack(saved.get("codes", ()), info.context), dtype=known[key])
    return unpack(saved, info.context)


def unpack(saved: Any, allowance: Allowance | None) -> Any:
    if not isinstance(saved, dict):
        return saved
    kind, size = saved.get("type"), saved.get("bytes")
    if kind not in (*_TYPES, "json") or not isinstance(size, int) or size < 0:
        raise ValueError("holds a packed array of no known type or size")
    if allowance:
        allowance.left -= size
        if allowance.left < 0:
            raise ValueError("unpacks to far more than any audit of its size")
    try:
        raw = pa.decompress(base64.b64decode(saved.get("zstd", "")), size, "zstd", asbytes=True)
    except OSError as error:
        raise ValueError("holds an array that cannot be unpacked") from error
    if saved.get("order") == "planes":
        raw = np.frombuffer(raw, np.uint8).reshape(np.dtype(kind).itemsize, -1).T.tobytes()
    return from_json(raw) if kind == "json" else np.frombuffer(raw, kind)


def _array(items: str | list[str], types: tuple[str, ...]) -> list[dict[str, Any]]:
    packed = {
        "type": "object",
        "description": "A long array, as base64 of Zstandard. It unpacks to `bytes` of this NumPy type.",
        "required": ["type", "bytes", "zstd"],
        "properties": {
            "type": {"enum": [*types]},
            "order": {
                "const": "planes",
                "description": "Every value's first byte, then every second, and so on.",
            },
            "bytes": {"type": "integer"},
            "zstd": {"type": "string"},
        },
    }
    return [{"type": "array", "items": {"type": items}}, packed]


_CODED_TEXT = {
    "type": "object",
    "description": "Text as positions in `levels`; -1 is missing.",
    "required": ["levels", "codes"],
    "properties": {
        "levels": {"anyOf": _array("string", ("json",))},
        "codes": {"anyOf": _array("integer", _TYPES[1:])},
    },
}
Values = TypeAliasType(
    "Values",
    Annotated[
        Any,
        PlainValidator(_load),
        PlainSerializer(_dump),
        WithJsonSchema({"anyOf": [*_array(["number", "null"], _TYPES[:2]), _CODED_TEXT, {"type": "null"}]}),
    ],
)
"""A float or integer array, or a Categorical of text. A missing value is NaN."""
