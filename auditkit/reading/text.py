"""Normalises and searches text: single names, and whole Arrow arrays."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..model.arrays import Bools

NA_STRINGS = (
    *("na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none", "missing", "unknown", "\\n"),
    *("?", "??", "???", "-", "--", "–", "—", ".", ".."),
    *("0000-00-00", "0000-00-00 00:00:00"),
)
"""Missing values among numbers, dates and yes or no. In an id or a category they are ordinary labels."""

EMPTY_DECIMALS = r"^(-?\d+)(?:[.,]0+)?(?:e[-+]0+)?$|^(0)e-\d+$"
"""A whole number in lower case, as in 1.0, 1.00e+00 or 0e-8. Its two groups hold it without the rest."""

_SPREADSHEET_ERROR = r"^#([^\s#]+[!?]|N/A|NV|N/B|N/D|Н/Д|##+)$"
_UNCLEAN = bytes([*b" #=", *range(32), *range(127, 256)])
_SPACE = re.compile("[\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]")
_INVISIBLE = re.compile(
    "[\xad\u034f\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
    # Joiners are part of the spelling in Persian, Indian scripts and emoji, but only inside a word.
    "|(?<![\u0600-\U0010ffff])[\u200c\u200d]|[\u200c\u200d](?![\u0600-\U0010ffff])"
)


def normalize_unicode(text: str) -> str:
    """The text as it looks: with one kind of space, one way to write an accent, and nothing unseen."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _SPACE.sub(" ", _INVISIBLE.sub("", text)))


def has_match(texts: pa.Array, pattern: str, *, needs: bytes = b"") -> Bools:
    """Which texts hold a match of the regular expression.

    `needs` lists bytes of which any match has one. Looking for those is many times quicker.
    """
    if needs:
        data = bytes(texts.buffers()[2] or b"")
        lowest, highest = (int(end(np.frombuffer(data or b"0", np.uint8))) for end in (np.min, np.max))
        if not any(lowest <= byte <= highest and byte in data for byte in needs):
            return np.zeros(len(texts), bool)
    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))


def is_na_string(texts: pa.Array) -> Bools:
    return np.asarray(pc.is_in(pc.utf8_lower(texts), pa.array(NA_STRINGS)))


def ascii_digits(texts: pa.Array) -> pa.Array:
    """Digits and signs of any script or width, as ASCII."""
    if pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        return texts
    normal = [unicodedata.normalize("NFKC", text) for text in texts.to_pylist()]
    table = {ord(c): str(unicodedata.decimal(c)) for c in set("".join(normal)) if c.isdecimal()}
    table |= {ord(fancy): plain for fancy, plain in zip("−–’٫٬", "--'.'", strict=True)}
    return pa.array([text.translate(table) for text in normal], texts.type)


def clean(texts: pa.Array) -> pa.Array:
    """The texts as they look, without the spaces around them. Blanks and spreadsheet errors become null."""
    blank = pc.min(pc.binary_length(texts)).as_py() == 0
    if not blank and not has_match(texts, r"^[ #=]| $|[^ -~]", needs=_UNCLEAN).any():
        return texts
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        texts = pa.array([text and normalize_unicode(text) for text in texts.to_pylist()], texts.type)
    # Quotes survive a space after the separator, and ="007" is how exports keep their zeros in Excel.
    texts = pc.replace_substring_regex(texts, r'^(?: +|=)"(.*)"\s*$', r"\1")
    texts = pc.utf8_trim(texts, " \t\r\n\v\f\0\x85")
    return pc.if_else(has_match(texts, f"^$|{_SPREADSHEET_ERROR}"), None, texts)


def try_cast(texts: pa.Array | pa.ChunkedArray, kind: pa.DataType) -> pa.Array | pa.ChunkedArray | None:
    """The texts as numbers or dates, if all are written as a program writes them."""
    try:
        texts[:20].cast(kind)  # A cast that fails is slow, so try a few first.
        return texts.cast(kind)
    except pa.ArrowInvalid:
        return None


def normalize(text: str) -> str:
    """The text without what a reader would overlook: letter case, width and the spaces around it."""
    return " ".join(unicodedata.normalize("NFKC", normalize_unicode(text)).casefold().split())


def normalize_name(name: str) -> str:
    """As `normalize`, and `case_id` is `Case ID`."""
    return normalize(name).replace("_", " ")


def unique_names(header: Iterable[object]) -> list[str]:
    """The header without stray spaces. A blank or repeated name gains its position: `age [column 7]`."""
    names = ["" if cell is None else " ".join(normalize_unicode(str(cell)).split()) for cell in header]
    times = Counter(names)
    return [
        name if name and times[name] == 1 else f"{name} [column {position}]".lstrip()
        for position, name in enumerate(names, start=1)
    ]
