"""From a source to Cases. What an adapter needs is exported here."""

from . import limits
from .locations import SECRET_OPTION, is_url
from .names import fold, fold_name, unique_names
from .records import Records, Source
from .storage import as_arrow, concatenate, spell

__all__ = [
    "SECRET_OPTION",
    "Records",
    "Source",
    "as_arrow",
    "concatenate",
    "fold",
    "fold_name",
    "is_url",
    "limits",
    "spell",
    "unique_names",
]
