"""Reading a cell as a number, a yes or no, or a list. Each raises `ValueError` when it cannot."""

import ast
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import orjson

YES = frozenset(
    {"true", "yes", "y", "t", "1", "1.0", "pass", "passed", "так", "да", "істина", "истина", "có"}
)
NO = frozenset(
    {"false", "no", "n", "f", "0", "0.0", "fail", "failed", "ні", "нет", "хибність", "ложь", "không"}
)
PLAIN_SIGNS = str.maketrans("０１２３４５６７８９．，－−", "0123456789.,--")
GROUP_SPACES = " \u00a0\u202f\u2009'’"
PYTHON_STRING = re.compile(r"""'(?:[^'\\\n]++|\\.)*+'|"(?:[^"\\\n]++|\\.)*+\"""")
PYTHON_STRINGS = re.compile(rf"\[\s*(?:(?:{PYTHON_STRING.pattern})\s*+,?\s*+)*+\]")


def _number_pattern(decimal: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}{GROUP_SPACES}]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    return re.compile(rf"[-+]?(?=[{decimal}]?\d)({grouped}|\d*)(?:[{decimal}](\d*))?(e[-+]?\d+)?", re.ASCII)


SPELLINGS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


class Numeral(str):
    """The text of what the file itself held as a number, so that its dot is a decimal point."""

    __slots__ = ()


def is_blank(cell: Any) -> bool:
    return cell is None or cell == [] or (isinstance(cell, str) and not cell.strip())


def to_number(
    cell: Any, low: float | None = None, high: float | None = None, *, decimal: str | None = None
) -> float:
    """A finite number within the range. "1,234" is settled by the range or the column's `decimal_mark`."""
    readings = _readings(cell)
    if not readings:
        raise ValueError(f"{shown(cell)} is not a number.")
    values = {readings[decimal]} if decimal in readings else set(readings.values())
    fitting = [v for v in values if (low is None or v >= low) and (high is None or v <= high)]
    if not fitting:
        bounds = (
            f"{word} {bound:g}" for word, bound in (("at least", low), ("at most", high)) if bound is not None
        )
        raise ValueError(f"{shown(cell)} is out of range: it must be {' and '.join(bounds)}.")
    if len(fitting) > 1:
        small, large = sorted(fitting, key=abs)
        raise ValueError(f"{shown(cell)} could be {small:g} or {large:g}. Write {small:.4f} or {large:g}.")
    return fitting[0]


def decimal_mark(cells: Iterable[Any]) -> str | None:
    """The decimal mark that a column's unambiguous numbers agree on, if they do."""
    readings = (_readings(cell) for cell in cells if isinstance(cell, str))
    marks = {mark for reading in readings if len(reading) == 1 for mark in reading}
    return marks.pop() if len(marks) == 1 else None


def _readings(cell: Any) -> dict[str, float]:
    """The cell's value under each decimal mark that it can be read with."""
    readings = {}
    if isinstance(cell, int | float | Numeral) and not isinstance(cell, bool):
        readings = dict.fromkeys(SPELLINGS, float(str(cell)))
    elif isinstance(cell, str):
        text = cell.strip().lower().translate(PLAIN_SIGNS)
        for mark, spelling in SPELLINGS.items():
            if found := spelling.fullmatch(text):
                whole = "".join(filter(str.isdigit, found[1]))
                readings[mark] = float(
                    f"{'-' * text.startswith('-')}0{whole}.{found[2] or 0}{found[3] or ''}"
                )
    return {mark: value for mark, value in readings.items() if math.isfinite(value)}


def to_bool(cell: Any) -> bool:
    word = str(cell).strip().lower()
    if word not in YES and word not in NO:
        raise ValueError(f"{shown(cell)} is neither yes nor no. Write true or false.")
    return word in YES


def to_list(cell: Any) -> list[Any]:
    """The list that a cell holds, as JSON, pandas or NumPy would write it. Anything else is a list of one."""
    if isinstance(cell, list):
        return cell
    if is_blank(cell):
        return []
    if isinstance(cell, str) and (text := cell.strip()).startswith("[") and text.endswith("]"):
        with suppress(ValueError):
            return list(orjson.loads(text))
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return _python_list(text)
    return [cell]


def _python_list(text: str) -> list[Any]:
    if PYTHON_STRINGS.fullmatch(text):  # NumPy writes no commas, and Python would join such strings into one.
        text = f"[{','.join(PYTHON_STRING.findall(text))}]"
    return list(orjson.loads(orjson.dumps(ast.literal_eval(text))))


def shown(cell: Any) -> str:
    """A cell as the subject of a message."""
    text = str(cell)
    return "An empty cell" if is_blank(cell) else repr(text if len(text) <= 40 else text[:40] + "...")
