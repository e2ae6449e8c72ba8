"""Files of health data: their owner's alone, written whole or not at all, never over another."""

import os
import re
import shutil
import tempfile
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self, TextIO

from threshlab_protocol.errors import InvalidError

_MAX_STEM = 50  # Characters, of up to four bytes each, where a name may have 255 bytes.
_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


class ExistsError(InvalidError):
    """Nothing was written. Ask the user, and call again with `overwrite=True`."""


class Written(NamedTuple):
    paths: tuple[Path, ...]
    remarks: tuple[str, ...]  # Sentences for whoever asked: what is inside, and what is not.


class Staging:
    """Files are written in a hidden folder, and moved into `folder` once all are complete."""

    def __init__(self, folder: Path, *, overwrite: bool) -> None:
        self._folder = folder
        self._overwrite = overwrite
        self._names: dict[Path, None] = {}

    def __enter__(self) -> Self:
        self._is_new = not self._folder.exists()
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not os.access(self._folder, os.W_OK):
            raise InvalidError(f"the folder {self._folder} cannot be written to")
        self._hidden = Path(tempfile.mkdtemp(prefix=".threshlab-", dir=self._folder))
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if not failure:
                self._publish()
        finally:
            shutil.rmtree(self._hidden)
            if self._is_new and not any(self._folder.iterdir()):
                self._folder.rmdir()

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(self._folder / name for name in self._names)

    def open(self, name: str | Path) -> TextIO:
        """To add text to a file. Call it before any long work, which a refusal would waste."""
        name = Path(name)
        if name not in self._names:
            self._refuse_taken([name])
            self._names[name] = None
            (self._hidden / name).parent.mkdir(exist_ok=True)
            (self._hidden / name).touch(mode=0o600)
        return (self._hidden / name).open("a", encoding="utf-8", newline="")

    def _publish(self) -> None:
        self._refuse_taken(self._names)
        for name in self._names:
            with (self._hidden / name).open("ab") as file:
                os.fsync(file.fileno())
            (self._folder / name).parent.mkdir(mode=0o700, exist_ok=True)
        for name in self._names:
            (self._hidden / name).replace(self._folder / name)

    def _refuse_taken(self, names: Iterable[Path]) -> None:
        for path in (self._folder / name for name in names):
            if path.is_dir():
                raise InvalidError(f"{path} is a folder, and a file of that name is to be written")
            if os.path.lexists(path) and not self._overwrite:
                raise ExistsError(f"{path} already exists")


class Stems:
    """File names from users' text: harmless on any system, and distinct in any letter case."""

    def __init__(self, *reserved: str) -> None:
        self._taken = set(reserved)

    def new(self, text: str) -> str:
        stem = re.sub(r"^-|[^\w -]", "_", unicodedata.normalize("NFC", text)[:_MAX_STEM]).strip()
        stem = f"_{stem}" if not stem or _DEVICES.fullmatch(stem) else stem
        free, copy = stem, 1
        while free.casefold() in self._taken:
            copy += 1
            free = f"{stem} ({copy})"
        self._taken.add(free.casefold())
        return free
