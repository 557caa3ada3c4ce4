"""Finds the encoding of a text file."""

import codecs
import re

from auditkit import InputError, Source

_ENCODINGS = ("utf-8", "utf-16", "cp1252")
"""Among more than these, a few accented names are too little to choose by."""
_NOT_WESTERN = re.compile(rb"[\xc0-\xff][\x80-\xff]{3}|(?:[\x82\x83][\x40-\xf1]){3}|\xc3[\x80-\xbf]")
"""What another script, or UTF-8 among other bytes, looks like. Windows-1252 would read it as gibberish."""


def find_encoding(source: Source, sample: bytes) -> str:
    """As stated, or that of the sample: a stretch that is not plain ASCII, if the file has one."""
    if stated := source.format.encoding:
        try:
            "".encode(stated)
        except LookupError:
            raise InputError(f"--encoding {stated} is not known. Try cp1251, gb18030 or shift_jis.") from None
        return codecs.lookup(stated).name.removesuffix("-sig")

    import chardet

    found = chardet.detect(
        sample,
        max_bytes=len(sample) + 1,
        include_encodings=_ENCODINGS,
        compat_names=False,
        no_match_encoding=None,
    )["encoding"]
    if found is None or (found == "cp1252" and _NOT_WESTERN.search(sample)):
        raise undecodable(source, "UTF-8, UTF-16 or Windows-1252")
    return found.removesuffix("-sig")


def undecodable(source: Source, encoding: str) -> InputError:
    return InputError(
        f"{source.name} is not text in {encoding} throughout. Name its encoding with --encoding, such as "
        "cp1251, gb18030 or utf-16-le; or, if it is not a text file, give it its proper ending."
    )
