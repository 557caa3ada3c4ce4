"""The templates, styles and scripts: the built-in ones, or the user's in their place."""

from importlib.resources import files
from pathlib import Path
from types import CodeType
from typing import Any, ClassVar

import jinja2
from jinja2.bccache import Bucket

from ..errors import InputError
from ..hashing import digest_of

_BUILT_IN = Path(str(files("auditkit_templates")))


def overrides(folder: str | None) -> dict[str, str]:
    """The hash of each file in a --templates folder that replaces a built-in one."""
    if folder is None:
        return {}
    names = sorted(path.name for path in _BUILT_IN.iterdir() if path.suffix in (".html", ".css", ".js"))
    found = {name: digest_of(path) for name in names if (path := Path(folder, name)).is_file()}
    if not found:
        raise InputError(f"--templates {folder} holds none of: {', '.join(names)}.")
    return found


class _Compiled(jinja2.BytecodeCache):
    """Keeps templates for the process's later audits: compiling them is half the work of a small folder."""

    _code: ClassVar[dict[tuple[str, str], CodeType | None]] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.code = self._code.get((bucket.key, bucket.checksum))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key, bucket.checksum] = bucket.code


class Templates(jinja2.Environment):
    def __init__(self, folder: str | None) -> None:
        self.overridden = overrides(folder)
        self._files = jinja2.FileSystemLoader([*([folder] if folder else []), _BUILT_IN])
        super().__init__(
            loader=self._files,
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            optimized=False,  # Looking for constants costs more than it saves.
            bytecode_cache=_Compiled(),
        )

    def text(self, *names: str) -> str:
        """These files as they are, one after another."""
        return "".join(self._files.get_source(self, name)[0] for name in names)

    def filled(self, name: str, /, **values: Any) -> str:
        try:
            return self.get_template(name).render(values)
        except jinja2.TemplateError as error:
            if not self.overridden:
                raise
            raise InputError(f"A template in --templates is faulty: {error}") from None
