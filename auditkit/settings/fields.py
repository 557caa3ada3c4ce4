"""What every group of settings, and every component's options, is built from."""

from pathlib import PurePath
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from ..errors import InputError, did_you_mean, flag_of

T = TypeVar("T")


def _as_several(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else () if value is None else (value,)


def _as_name(value: Any) -> Any:
    return str(value) if isinstance(value, int | float | PurePath) else value


Several = Annotated[tuple[T, ...], BeforeValidator(_as_several)]
"""The type of an option that takes a list, as in `Several[float]`. One value needs no list."""
Names = Several[Annotated[str, BeforeValidator(_as_name)]]
"""A setting that may repeat."""


class Options(BaseModel):
    """Base of a typed options model. A field's docstring is its help text."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True)

    @classmethod
    def checked(cls, values: dict[str, Any], owner: str = "") -> Self:
        """Validate what a user gave, or raise one InputError. `owner` names the component, if any."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
        field = str(first["loc"][0]) if first["loc"] else ""
        name = f"{owner}.{field}" if owner else flag_of(field)
        if first["type"] == "extra_forbidden":
            raise InputError(f"There is no option {name}. {did_you_mean(field, cls.model_fields)}")
        if first["type"] == "missing":
            raise InputError(f"{name} is required.")
        problem = first["msg"].removeprefix("Value error, ")
        raise InputError(f"{name} cannot be {first['input']!r}: {problem}" if field else problem)
