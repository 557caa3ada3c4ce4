"""Puts the user's words for maker, case and outcome into what plugins wrote."""

import re
from collections.abc import Mapping
from copy import copy
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

import pandas as pd

from ..settings.model import Presentation
from .columns import Column, Kind
from .sections import Finding

T = TypeVar("T")

_SETTING = {"maker": "maker_word", "case": "case_word", "event": "outcome_word"}
_TOKEN = re.compile(r"(\b[Aa]n? )?\[([Mm]aker|[Cc]ase|[Ee]vent)(s?)\]")
_PROSE = {"title", "reason", "text", "question", "rests_on", "caption", "sentences", "assumptions"}
_PROSE |= {"heading", "label", "categories"}


class Words:
    """Call it on a text to fill in [maker], [cases], [Event] and so on."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._forms = {}
        for token, setting in _SETTING.items():
            one, _, many = str(settings.get(setting, Presentation.model_fields[setting].default)).partition(
                "/"
            )
            self._forms[token] = (one, many or _plural(one))

    def __call__(self, text: str) -> str:
        return _TOKEN.sub(self._word, text) if "[" in text else text

    def throughout(self, item: T, prose: bool = False) -> T:
        """A copy of a section, or of anything in or made of sections, as it is saved.

        Its prose is filled in, and it has no `behind`, which would keep the cases in memory.
        """
        found: Any = item
        if isinstance(item, str) and prose:
            found = self(item)
        elif isinstance(item, list | tuple):
            found = type(item)(self.throughout(part, prose) for part in item)
        elif isinstance(item, dict):
            found = {key: self.throughout(part) for key, part in item.items()}
        elif is_dataclass(item):
            # A copy, not `replace`, which would check and copy every number again.
            parts = vars(found := copy(item))
            if isinstance(item, Finding) and item.internal:
                parts |= {"text": f"{item.text} {item.internal}", "internal": ""}
            for name in (field.name for field in fields(item)):
                part = parts[name]
                if name == "behind":
                    parts[name] = None
                elif isinstance(part, str | list | tuple | dict) or is_dataclass(part):
                    parts[name] = self.throughout(part, name in _PROSE)
            if isinstance(item, Column) and item.kind is Kind.TEXT:
                worded = pd.Series(item.values.categories.map(self), dtype="category").array
                found = replace(found, values=worded.take(item.values.codes, allow_fill=True))
        return cast(T, found)

    def _word(self, token: re.Match[str]) -> str:
        article, name, plural = token.groups()
        word = self._forms[name.lower()][bool(plural)]
        if name[0].isupper():
            word = word[0].upper() + word[1:]
        if article:
            return f"{article[0]}{'n' if word[0].lower() in 'aeiou' else ''} {word}"
        return word


def _plural(word: str) -> str:
    if re.search(r"[^aeiou]y$", word):
        return f"{word[:-1]}ies"
    if word.endswith("sis"):
        return f"{word[:-2]}es"
    return f"{word}es" if word.endswith(("s", "x", "ch", "sh")) else f"{word}s"
