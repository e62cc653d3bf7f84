"""The board file."""

import datetime as dt
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationInfo,
    field_validator,
)

from truemark.board.dates import to_datetime
from truemark.board.months import ROW_FIELDS
from truemark.board.scale import read_bands
from truemark.board.scores import LANGUAGE_COLUMNS, MODES
from truemark.errors import InputError, did_you_mean
from truemark.inputs import documents
from truemark.records import column_key
from truemark.suite.cases import plain
from truemark.suite.source import as_list

MAX_BY_COLUMNS = 4
TRANSLATION_COLUMNS = (*LANGUAGE_COLUMNS, "mode")

_UNITS = {"h": "hours", "d": "days", "w": "weeks"}
_WEB_ADDRESS = r"https?://[^\s/?#@]+"

_Threshold = Annotated[float, Field(ge=0, le=100)]


def to_duration(text: Any) -> dt.timedelta:
    found = re.fullmatch(r"(\d{1,5}) ?(h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?)", str(text).strip().lower())
    if not found:
        raise ValueError(f"'{text}' is not a length of time. Write it as 90d, 12w or 36h.")
    return dt.timedelta(**{_UNITS[found[2][0]]: int(found[1])})


class MethodChange(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    date: Annotated[dt.date, BeforeValidator(lambda text: to_datetime(text).date())]
    text: str = Field(min_length=1)


class Board(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    suite: str = Field(min_length=1, description="The name of the suite whose runs it publishes.")
    url: str = Field(description="The address at which the site is served.")
    name: str | None = Field(None, min_length=1, description="For a second board of the same suite.")
    run: Path | None = Field(None, description="The suite's file; only `board weekly` needs it.")
    out: Path = Field(Path("site"), validate_default=True, description="The folder to build the site in.")
    keep: Annotated[dt.timedelta, BeforeValidator(to_duration)] = Field(
        dt.timedelta(days=90), description="How long `board weekly` keeps its raw runs."
    )
    by: Annotated[tuple[str, ...], BeforeValidator(as_list)] = Field(
        TRANSLATION_COLUMNS, max_length=MAX_BY_COLUMNS, description="The case columns that make a row."
    )
    min_samples: int = Field(30, ge=0, description="A row with fewer scores is not indexed.")
    min_median: _Threshold | dict[str, _Threshold] = Field(
        {"chat": 60.0, "voice": 45.0}, description="A row with a lower median is not indexed."
    )
    title: str | None = Field(None, description="The site's name.")
    publisher: str | None = Field(None, description="Who makes the runs and publishes them.")
    about: str | None = Field(None, description="A paragraph for the front page.")
    caveat: str | None = Field(None, description="A sentence for the top of every page.")
    targets: dict[str, Annotated[str, Field(min_length=1)]] = Field(
        {}, description="The name by which readers know each target."
    )
    scale: Annotated[dict[float, str], BeforeValidator(read_bands)] = Field(
        {}, description="What the scores mean: each step's lowest score, and its words."
    )
    contact: str | None = Field(None, description="An email or web address for readers' questions.")
    changes: list[MethodChange] = Field([], description="Changes of method that the runs do not show.")

    _folder: Path | None = PrivateAttr(None)

    def model_post_init(self, context: Any) -> None:
        self._folder = context["folder"].resolve() if context else None

    @property
    def folder(self) -> Path | None:
        """Where its file is."""
        return self._folder

    @property
    def key(self) -> str:
        """The name under which the store keeps its history."""
        return self.name or self.suite

    @property
    def has_pairs(self) -> bool:
        return set(LANGUAGE_COLUMNS) <= set(self.by)

    def published(self) -> dict[str, Any]:
        """The settings that shape its pages. Paths on the publisher's machine are not among them."""
        return self.model_dump(mode="json", exclude={"name", "run", "out", "keep"})

    def median_needed(self, columns: Mapping[str, str]) -> float:
        if isinstance(self.min_median, dict):
            return self.min_median.get(columns.get("mode", ""), 0)
        return self.min_median

    @field_validator("url")
    @classmethod
    def _absolute(cls, url: str) -> str:
        if not re.fullmatch(rf"{_WEB_ADDRESS}(/[^\s?#]*)?", url):
            raise ValueError("Write the site's whole address, such as https://example.org/benchmark/.")
        return url.rstrip("/") + "/"

    @field_validator("contact")
    @classmethod
    def _link(cls, contact: str | None) -> str | None:
        if contact is None or re.fullmatch(rf"({_WEB_ADDRESS}|mailto:)\S*", contact):
            return contact
        if re.fullmatch(r"[^\s:@]+@[^\s@]+", contact):
            return f"mailto:{contact}"
        raise ValueError("Write an email address, or a web address that starts with https://.")

    @field_validator("run", "out")
    @classmethod
    def _beside_the_file(cls, path: Path | None, info: ValidationInfo) -> Path | None:
        return info.context["folder"] / path if path and info.context else path

    @field_validator("by")
    @classmethod
    def _case_columns(cls, by: tuple[str, ...]) -> tuple[str, ...]:
        # Targets are never pooled, so naming `target` adds nothing.
        columns = tuple(key for key in dict.fromkeys(map(column_key, by)) if key != "target")
        if taken := [column for column in columns if column in ROW_FIELDS]:
            raise ValueError(f"Each published row has its own '{taken[0]}'. Rename that column of the cases.")
        return columns

    @field_validator("min_median")
    @classmethod
    def _by_mode(cls, bars: float | dict[str, float], info: ValidationInfo) -> float | dict[str, float]:
        if not isinstance(bars, dict):
            return bars
        bars = {plain(mode): bar for mode, bar in bars.items()}
        unknown = [mode for mode in bars if mode not in MODES]
        if unknown and info.data.get("by") == TRANSLATION_COLUMNS:
            raise ValueError(f"The modes are chat and voice.{did_you_mean(unknown[0], MODES)}")
        return bars


def load_board(location: str | Path) -> Board:
    """Load a board file, or a folder's board.yaml."""
    path = Path(location, "board.yaml") if Path(location).is_dir() else Path(location)
    if not path.is_file():
        raise InputError(f"There is no board at {path}. A board is a YAML file with `suite` and `url`.")
    return documents.load(path).validate(Board, context={"folder": path.parent})
