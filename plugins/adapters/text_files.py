"""Opens a text file, compressed or not, in the encoding that was stated or that chardet finds."""

import bz2
import codecs
import contextlib
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import auditkit as ak
from auditkit.reading import limits

_BLOCK = 2**20
_KEPT_BYTES = 2**26
"""A compressed file that unpacks to no more than this is unpacked only once."""
_ASSUMED = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
"""Read unasked. A few names are too little to choose among the others by, so those are only suggested."""
_OTHERS = "mac-roman cp850 cp1250 cp1251 cp1253 cp1254 cp1255 cp1256 cp1257 cp874 gb18030 big5 cp932 cp949"
_PRIOR = {"cp1252": 2, "mac-roman": 2, "cp850": 2}
"""Without it, García and Muñoz pass for Czech."""
_ONLY_LETTERS = bytes.maketrans(bytes(range(64)), b"\n" * 64)


def _only_member(path: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        files = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(files) != 1:
            raise ak.InputError(
                f"{Path(path).name} holds {len(files)} files. Unpack it, and name those to read."
            )
        return archive.open(files[0])


_UNPACKERS: dict[str, Callable[[str], Any]] = {
    ".gz": lambda path: pa.input_stream(path, compression="gzip"),
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def ending(source: ak.Source) -> str:
    """The file's ending under any compression: `.csv` for cases.csv.gz, and nothing for cases.zip."""
    suffixes = source.suffixes[:-1] if source.ends_with(*_UNPACKERS) else source.suffixes
    return suffixes[-1] if suffixes else ""


class Encoding(NamedTuple):
    name: str
    alternatives: tuple[str, ...] = ()
    """Encodings that the text may be in instead."""


def stated_encoding(source: ak.Source) -> str | None:
    """Python's name for the --encoding, if one was given."""
    if not (stated := source.format.encoding):
        return None
    try:
        "".encode(stated)
    except LookupError:
        raise ak.InputError(f"--encoding {stated} is not known. Try cp1251, gb18030 or shift_jis.") from None
    return codecs.lookup(stated).name.removesuffix("-sig")


def find_encoding(source: ak.Source, sample: bytes) -> Encoding:
    """As stated, or that of the sample: a stretch that is not plain ASCII, if the file has one."""
    stated = stated_encoding(source)
    # One --encoding serves all of an audit's files, and a code page would garble those that are in UTF-8.
    if not sample or (stated and not stated.startswith(("cp125", "cp850", "mac", "iso8859"))):
        return Encoding(stated or "utf-8")

    import chardet

    # Only the accented words, which a table's figures would otherwise drown.
    lines = [line for line in sample.splitlines(keepends=True) if not line.isascii()]
    words = dict.fromkeys(
        b"".join(lines[:: len(lines) // 1000 + 1]).translate(_ONLY_LETTERS).splitlines(keepends=True)
    )
    accented = b"".join(word for word in words if not word.isascii()).replace(b"\n", b" ")
    guesses = chardet.detect_all(
        # UTF-16 cannot be cut into words byte by byte.
        sample if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else accented,
        ignore_threshold=True,
        include_encodings=(*_ASSUMED, *_OTHERS.split()),
        compat_names=False,
    )
    best = max(guesses, key=lambda g: g["confidence"] * _PRIOR.get(str(g["encoding"]), 1))["encoding"]
    if best in _ASSUMED and best != "cp1252":
        return Encoding(best.removesuffix("-sig"))
    return Encoding(stated) if stated else Encoding("cp1252", ("utf-8", best or "cp1252"))


def check_spelling(source: ak.Source, encoding: Encoding, texts: Iterable[str]) -> None:
    """Refuse a name or a label that an alternative encoding would spell otherwise."""
    # Figures such as €5 have no spelling, and a spreadsheet's error is missing in any.
    for text in (text for text in texts if not text.isascii() and re.match(r"(?!#).*[^\W\d]", text)):
        for name in encoding.alternatives:
            with contextlib.suppress(UnicodeError):
                if (other := text.encode(encoding.name).decode(name)) != text:
                    raise ak.InputError(
                        f"{source.name} is not in UTF-8 throughout, and does not say what it is in. Give "
                        f"--encoding {name} if it says {other[:60]!r}, or --encoding {encoding.name} if it "
                        f"says {text[:60]!r}; or save it again as UTF-8."
                    )


def undecodable(source: ak.Source, encoding: Encoding) -> ak.InputError:
    example = next((e for e in encoding.alternatives if e not in _ASSUMED), "cp1250, mac-roman or utf-16-le")
    return ak.InputError(
        f"{source.name} is not text in {encoding.name} throughout. Name its encoding, such as "
        f"--encoding {example}; or, if it is not a text file, give it its proper ending."
    )


@dataclass(frozen=True)
class TextFile:
    """A file that has been looked through once."""

    open_bytes: Callable[[], Any]
    encoding: Encoding
    size: int
    has_quotes: bool
    line_feeds: int
    ends_with_line_end: bool

    def open(self) -> IO[str]:
        """The text, with its line ends as they are."""
        encoding = "utf-8-sig" if self.encoding.name == "utf-8" else self.encoding.name
        return io.TextIOWrapper(self.open_bytes(), encoding, newline="")

    def checked(self, source: ak.Source, table: pa.Table) -> dict[str, str]:
        """What to say of the encoding, once sure that no text which the audit uses depends on a guess."""
        if not source.expected and (
            others := set(self.encoding.alternatives) - {"utf-8", self.encoding.name}
        ):
            return {"encoding": self.encoding.name, "likelier encoding": others.pop()}
        if source.expected and self.encoding.alternatives:
            check_spelling(source, self.encoding, table.column_names)
            for column in table.columns:
                if column.type in (pa.string(), pa.large_string()):
                    accented = column.filter(pc.invert(pc.string_is_ascii(column)))
                    check_spelling(source, self.encoding, accented.unique().to_pylist())
        return {"encoding": self.encoding.name}


@contextlib.contextmanager
def text_file(source: ak.Source, kind: str) -> Iterator[TextFile]:
    """As `Source.read_as`, with a plainer error for text that cannot be decoded."""
    with source.read_as(kind):
        file = _scan(source)
        try:
            yield file
        except UnicodeError:
            raise undecodable(source, file.encoding) from None


def _scan(source: ak.Source) -> TextFile:
    """Look through the bytes, to hold them to the limits and to find their encoding."""
    path = str(source.location)
    compressed = source.ends_with(*_UNPACKERS)
    unpack = _UNPACKERS[source.suffixes[-1]] if compressed else pa.OSFile
    packed, size, line_feeds, has_quotes = Path(path).stat().st_size, 0, 0, False
    sample, last, kept = b"", b"", []
    with unpack(path) as file:
        while block := file.read(_BLOCK):
            if not sample and not block.isascii():
                # A little more, in case the first accent is the block's last byte.
                sample = block = block + file.read(64)
            size, last = size + len(block), block[-2:]
            limits.check_unpacked(source.name, packed=packed, unpacked=size)
            has_quotes = has_quotes or b'"' in block
            line_feeds += int(np.count_nonzero(np.frombuffer(block, np.uint8) == 10))
            if compressed and size <= _KEPT_BYTES:
                kept.append(block)
    whole = b"".join(kept) if compressed and size <= _KEPT_BYTES else None
    return TextFile(
        open_bytes=lambda: unpack(path) if whole is None else pa.BufferReader(whole),
        encoding=find_encoding(source, sample),
        size=size,
        has_quotes=has_quotes,
        line_feeds=line_feeds,
        ends_with_line_end=last.rstrip(b"\0").endswith((b"\n", b"\r")),
    )
