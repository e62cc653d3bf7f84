"""Finding the audio file of each segment, and making sure that it is audio."""

import hashlib
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from truemark.providers.endpoint import LARGEST_AUDIO
from truemark.records import Columns, column_key
from truemark.suite.source import path_from
from truemark.templates import Template, as_text

FORMATS = ("wav", "mp3", "ogg", "flac")
_OPENING = re.compile(rb"RIFF|RF64|OggS|fLaC|ID3|\xff[\xe0-\xff]")
_SUPPLIED = frozenset({"segment", "language"})


@dataclass(frozen=True, slots=True)
class Clip:
    path: Path
    digest: str


class Recordings:
    """The files that a column or a pattern names. A path starts from the file in which it is written."""

    def __init__(self, written: str, suite_folder: Path, table_folder: Path) -> None:
        pattern = Template(written)
        self._pattern = None if pattern.is_constant else pattern
        self._folder = table_folder if pattern.is_constant else suite_folder
        self._column = column_key(written)
        self.columns = {self._column} if pattern.is_constant else set(pattern.required - _SUPPLIED)

    def require_columns(self, columns: Collection[str]) -> None:
        if missing := sorted(self.columns.difference(columns)):
            raise ValueError(
                f"The references have no column '{missing[0]}'. Name a column that holds file names, or "
                'write a pattern such as "audio/{{ language }}/{{ segment }}.wav".'
            )

    def clip(self, cells: Columns, segment: str, language: str) -> Clip:
        """Raises ValueError."""
        if self._pattern:
            name = self._pattern.render(Columns(cells, segment=segment, language=language))
        elif not (name := as_text(cells.get(self._column)).strip()):
            raise ValueError(f"'{self._column}' names no audio file.")
        path = path_from(self._folder, name).resolve()
        if path.suffix.lower().removeprefix(".") not in FORMATS:
            raise ValueError(f"{name} is in none of the audio formats {', '.join(FORMATS)}. Convert it.")
        if not path.is_file():
            raise ValueError(f"There is no audio file {path}.")
        try:
            return Clip(path, _digest(path))
        except OSError as error:
            raise ValueError(f"{path} cannot be read: {error.strerror}.") from None


def _digest(path: Path) -> str:
    """A file that is not audio would be scored as the pipeline's failure, when it is ours."""
    if path.stat().st_size > LARGEST_AUDIO:
        raise ValueError(f"{path} is larger than {LARGEST_AUDIO // 2**20} MB. Shorten or compress it.")
    with path.open("rb") as file:
        if not _OPENING.match(file.read(4)):
            raise ValueError(f"{path} holds no audio. Is it empty, or a Git LFS pointer?")
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
