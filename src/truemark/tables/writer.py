"""CSV in which no cell can run as a formula."""

import csv
import json
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

FORMULA = re.compile(r"[\t\r]|[\s\x00-\x1f\ufeff]*[-=+@＝＋－＠]")
NEGATIVE_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?")


def write_csv(stream: TextIO, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write to a stream opened with `newline=""`. Text that would run gets a leading apostrophe."""
    writer = csv.writer(stream)
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)


def _inert(value: Any) -> Any:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return ""
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, int | float):
        return value
    text = str(value)
    return f"'{text}" if FORMULA.match(text) and not NEGATIVE_NUMBER.fullmatch(text) else text
