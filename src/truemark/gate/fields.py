"""Read JSON data as one line for each field, such as "Harbor Cafe / hours / Monday: 8:00-17:00"."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from truemark.text.numbers import unit_named
from truemark.text.words import stem, stems, words

LONGEST_LABEL = 60
LONGEST_NAME = 30
MOST_NAMES = 2
LONGEST_PATH = 240

_WORD_BREAK = re.compile(r"_+|(?<=[a-zа-яії])(?=[A-ZА-ЯІЇ])")
NAMING_KEY = re.compile(r"(?i)name|title|label|product$|model$|назв|товар|имя|tên|^nom")
_ID_KEY = re.compile(r"(?:\b|_)(?i:id|number|no|sku|code)$|[a-z](?:Id|ID|Number)$")
_MONEY_KEY = re.compile(r"(?i)price|amount|cost|total|fee|value|balance")
_STATES = {
    "true": True,
    "yes": True,
    "free": True,
    "available": True,
    "false": False,
    "no": False,
    "none": False,
    "null": None,
    "n/a": None,
    "": None,
}


class Key(NamedTuple):
    """A key in plain words. `stems` also has its neighbouring words joined, for "TakeOut" is "takeout"."""

    text: str
    stems: list[str]
    unit: str


class Field(NamedTuple):
    """One value under its key. `path` holds the keys and record names above it; `record` is an id."""

    path: str
    path_stems: list[str]
    key: Key
    value: str
    record: str = ""


class Switch(NamedTuple):
    """A field that is on, off or (None) unknown, and the number of its line."""

    line: int
    key: Key
    state: bool | None


def switch(field: Field, line: int) -> Switch | None:
    value = field.value.lower()
    return Switch(line, field.key, _STATES[value]) if value in _STATES and field.key.stems else None


def fields(data: object) -> Iterator[Field]:
    """Every value in the data, in order."""
    return _fields(data, "", [], key_named(""))


def _fields(data: object, path: str, path_stems: list[str], key: Key) -> Iterator[Field]:
    if isinstance(data, Mapping) and data:
        above = [part for part in dict.fromkeys((key.text, _label(data), *_names_in(data))) if part]
        path = "".join([path, *(f"{part} / " for part in above)])[-LONGEST_PATH:]
        path_stems = stems(path)
        currency, record = data.get("currency"), _id_of(data)
        for name, value in data.items():
            key = key_named(str(name))
            if isinstance(currency, str) and unit_named(currency) and _MONEY_KEY.search(key.text):
                key = key._replace(unit=currency)
            if isinstance(value, Mapping | list | tuple):
                yield from _fields(value, path, path_stems, key)
            else:
                yield Field(path, path_stems, key, _written(value), record)
    elif isinstance(data, list | tuple) and data:
        for item in data:
            yield from _fields(item, path, path_stems, key)
    else:
        yield Field(
            path, path_stems, key, "none" if isinstance(data, Mapping | list | tuple) else _written(data)
        )


def _label(record: Mapping[object, object]) -> str:
    """What a record is about: its name or title, or else its first value."""
    short = [
        (key, value)
        for key, value in record.items()
        if isinstance(value, str) and len(value) <= LONGEST_LABEL
    ]
    named = (value for key, value in short if NAMING_KEY.search(str(key)))
    wordy = (value for key, value in short[:1] if key == next(iter(record)) and _is_wordy(value))
    return next(named, "") or next(wordy, "")


def _id_of(record: Mapping[object, object]) -> str:
    """The last word of a record's id, which is what tells "A-1001" from "A-1002"."""
    key, value = next(iter(record.items()))
    given = record.get("id", value if _ID_KEY.search(str(key)) else None)
    return "".join(stems(str(given))[-1:]) if isinstance(given, str | int) else ""


def _names_in(record: Mapping[object, object]) -> list[str]:
    """The names by which a flat record is told from others of its kind, such as a flight's city."""
    if any(isinstance(value, dict | list) for value in record.values()):
        return []
    texts = [value for value in record.values() if isinstance(value, str) and len(value) <= LONGEST_NAME]
    return [text for text in texts if text.istitle() and _is_wordy(text)][:MOST_NAMES]


def _is_wordy(value: str) -> bool:
    return value[:1].isalpha() and value.lower() not in _STATES


def _written(value: object) -> str:
    if value is None:
        return "null"
    return str(value).lower() if isinstance(value, bool) else str(value).strip()


@lru_cache(4096)
def key_named(name: str) -> Key:
    text = _WORD_BREAK.sub(" ", name[:LONGEST_PATH]).strip()
    parts = words(text)
    joined = [stem(first + second) for first, second in pairwise(parts)]
    unit = parts[-1] if len(parts) > 1 and unit_named(parts[-1]) else ""
    return Key(text, [*map(stem, parts), *joined], unit)
