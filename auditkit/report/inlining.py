"""Styles and scripts as pages hold them. Every dossier has its own, so that it can be sent alone."""

import base64
import hashlib
import re
from functools import lru_cache

from markupsafe import Markup

from ..results.columns import VERDICTS

_VARYING = frozenset({"range", "verdict", *(verdict.name for verdict in VERDICTS)})
"""The classes that one dossier's values may have, and those of another of its shape may lack."""


def compact(style: str) -> str:
    """CSS without its comments and the spaces that mean nothing."""
    tokens = r"""("[^"]*"|'[^']*')|/\*.*?\*/\s*|\s*;?\s*(\})\s*|\s*([{;,])\s*|(:)\s+"""
    return re.sub(tokens, r"\1\2\3\4", style, flags=re.DOTALL)


def pruned(page: str, values: str, style: str, script: str) -> str:
    """The page without those selectors of its compact style that need a class which it cannot have.

    If it is a stencil, `values` are those of one dossier that will fill it.
    """
    classes = _VARYING.union(re.findall(r' class="([^"]*)', page + values))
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
