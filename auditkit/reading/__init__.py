"""From a source to Cases. What an adapter needs is exported here."""

from .records import Records, Source

__all__ = ["Records", "Source"]
