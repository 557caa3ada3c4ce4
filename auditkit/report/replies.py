"""A maker's right of reply: where it goes, and whether a file holds one."""

import hashlib
import re
from pathlib import Path
from urllib.parse import quote

from ..results.figures import Scope
from ..results.record import Results

_EMAIL = re.compile(r"(?<![\w.+'-])[\w.+'-]+@[\w-]+(?:\.[\w-]+)+")
_FILLED = re.compile(
    rb'<textarea [^<>]*name="reply"[^<>]*>\s*[^<\s]'
    rb'|<input [^<>]*name="reply_\w+"[^<>]* value="[^"]'
)
_LARGEST = 20_000_000


def reply_of(results: Results, key: str) -> dict[str, str]:
    """Where and by when, a link to the first email address in that, and the key of the browser's draft."""
    to, by = (str(results.settings.get(name) or "") for name in ("reply_to", "reply_by"))
    address = _EMAIL.search(to)
    return {"to": to, "by": by, "mailto": f"mailto:{quote(address[0], '@')}" if address else "", "key": key}


def draft_keys(results: Results, scope: Scope, owners: list[str]) -> list[str]:
    """They differ for each dossier of each audit."""
    rows = [results.settings.get(name) for name in ("title", "where", "from_", "to", "outcome")]
    audit = f"{rows}, {[read.sha256 for read in results.inputs]}"
    return [hashlib.sha256(f"[{scope!r}, {owner!r}, {audit}]".encode()).hexdigest()[:16] for owner in owners]


def holds_reply(path: Path) -> bool:
    """Whether this is a dossier, as HTML or PDF, whose reply form was filled in."""
    if path.suffix.lower() not in (".html", ".pdf") or path.stat().st_size > _LARGEST:
        return False
    if path.suffix.lower() == ".html":
        return bool(_FILLED.search(path.read_bytes()))
    from pypdf import PdfReader

    try:
        fields = PdfReader(path).get_form_text_fields()
    except Exception:  # pypdf fails in many ways on a damaged file.
        return False
    return any(value for name, value in fields.items() if name.startswith("reply"))
