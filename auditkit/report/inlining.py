"""Styles and scripts as pages hold them. Every dossier has its own, so that it can be sent alone."""

import base64
import hashlib
import re
from functools import lru_cache

from markupsafe import Markup

from ..results.columns import VERDICTS

_IN_VALUES = frozenset({"number", "name", "prose", "range", "panel", "verdict", *(v.name for v in VERDICTS)})
"""The classes of cells, sentences and figures, which a stencil does not show."""


def compact(style: str) -> str:
    """CSS without its comments and the spaces that mean nothing."""
    tokens = r"""("[^"]*"|'[^']*')|/\*.*?\*/\s*|\s*;?\s*(\})\s*|\s*([{;,])\s*|(:)\s+"""
    return re.sub(tokens, r"\1\2\3\4", style, flags=re.DOTALL)


def pruned(page: str, style: str, script: str) -> str:
    """The page without those selectors of its compact style that need a class which it cannot have."""
    classes = _IN_VALUES.union(re.findall(r' class="([^"]*)', page))
    return page.replace(style, _pruned(style, script, classes), 1)


@lru_cache(64)
def _pruned(style: str, script: str, classes: frozenset[str]) -> str:
    used = {*" ".join(classes).split(), *re.findall(r'"([\w-]+)"', script)}

    def kept(rule: re.Match[str]) -> str:
        selectors = [s for s in rule[1].split(",") if used.issuperset(re.findall(r"(?<!\()\.([\w-]+)", s))]
        return ",".join(selectors) + rule[2] if selectors else ""

    return re.sub(r"(?<=[{}])([^{}@]+)(\{[^{}]*\})", kept, style)


def script(code: str, compact: bool = False) -> dict[str, str]:
    """A page's one script, and the hash by which its content security policy lets that alone run."""
    code = re.sub(r"(?m)^ *(//.*\n|\n)?", "", code) if compact else code
    digest = hashlib.sha256(code.encode()).digest()
    return {"script": Markup(code), "script_hash": base64.b64encode(digest).decode()}
