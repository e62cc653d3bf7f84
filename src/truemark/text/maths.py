"""Maths as replies write it: LaTeX as plain text, numbers as whole values, and equal expressions."""

import cmath
import math
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from truemark.text.numbers import Number, find_numbers, same
from truemark.text.units import currency_before, in_unit, unit_after

MAX_NESTING = 8
MAX_EXPRESSION_CHARS = 300

_SYMBOLS = {
    **dict.fromkeys(["times", "cdot"], "×"),
    **dict.fromkeys(["left", "right", "displaystyle", "big", "Big", "!", "(", ")", "[", "]"], ""),
    **dict.fromkeys([",", ";", ":", " ", "quad", "qquad"], " "),
    **dict.fromkeys(["circ", "degree"], "°"),
    **dict.fromkeys(["le", "leq"], "≤"),
    **dict.fromkeys(["ge", "geq"], "≥"),
    **{"div": "÷", "pi": "π", "infty": "∞", "approx": "≈", "pm": "±", "cup": "∪", "in": "∈", "\\": ";"},
    # Wide braces stand in for written ones while those of commands are taken out.
    **{"%": "%", "$": "＄", "{": "｛", "}": "｝"},
}
_SYMBOL = re.compile(r"\\([A-Za-z]+|.)")
_THIN_GAP = re.compile(r"(?<=\d)(?:\{,\}|,\\!\s?|\\,(?=\d{3}))")
_DOLLARS = re.compile(r"\$\$|(?<![\d$])\$(?=\S)([^$\n]{1,300})(?<=[^\s(*-])\$(?!\d)")
_ARGUMENT = r" ?(?:\{([^{}]*)\}|(\w))"
_FRACTION = re.compile(rf"(\d ?)?\\[dtc]?frac{_ARGUMENT}{_ARGUMENT}")
_ROOT = re.compile(rf"\\sqrt(?:\[(\d)\])?{_ARGUMENT}")
_STYLED = re.compile(r"\\(?:text[a-z]{0,2}|math[a-z]{2}|mbox|operatorname|boldsymbol|bm) ?\{([^{}]*)\}")
_SCRIPT = re.compile(r"([_^])\{([^{}]*)\}")
_VULGAR = re.compile(r"(\d ?)?([¼-¾⅐-⅞])")
_RAISED = re.compile("⁻?[⁰¹²³⁴-⁹]+")
_PLAIN_SIGNS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉−⁄＄｛｝", "-01234567890123456789-/${}")


def plain_maths(text: str) -> str:
    r"""The text with its maths spelled plainly: `$\frac{\sqrt{3}}{2}$` is `√3/2`, and `10⁶` is `10^6`."""
    if "\\" in text or "{" in text:
        text = _SYMBOL.sub(lambda found: _SYMBOLS.get(found[1], found[0]), _THIN_GAP.sub(",", text))
        for _ in range(MAX_NESTING):
            before, text = text, _STYLED.sub(r"\1", text)
            text = _SCRIPT.sub(lambda found: found[1] + _grouped(found[2]), text)
            text = _FRACTION.sub(_fraction, _ROOT.sub(_root, text))
            if text == before:
                break
    text = _DOLLARS.sub(lambda found: found[1] or "", text) if "$" in text else text
    if text.isascii():
        return text
    text = _VULGAR.sub(lambda found: _whole_part(found[1]) + unicodedata.normalize("NFKC", found[2]), text)
    return _RAISED.sub(r"^\g<0>", text).translate(_PLAIN_SIGNS).replace("^°", "°")


def _grouped(part: str) -> str:
    part = part.strip()
    return part if re.fullmatch(r"-?√?(?:[\d.]+|\w|°)", part) else f"({part})"


def _whole_part(digit: str | None) -> str:
    return f"{digit[0]} " if digit else ""


def _fraction(found: re.Match[str]) -> str:
    top, bottom = _grouped(found[2] or found[3] or ""), _grouped(found[4] or found[5] or "")
    is_followed = found.string[found.end() : found.end() + 1].isalpha()
    if is_followed or (found[1] and not (top + bottom).isdecimal()):
        return f"{found[1] or ''}({top}/{bottom})"
    return f"{_whole_part(found[1])}{top}/{bottom}"


def _root(found: re.Match[str]) -> str:
    under = _grouped(found[2] or found[3] or "")
    return f"({under}^(1/{found[1]}))" if found[1] else f"√{under}"


_TOKEN = re.compile(r"\d+ \d+/\d+|\d*\.?\d+|sqrt|pi|\*\*|\S")
_SPELLINGS = {"sqrt": "√", "pi": "π", "**": "^", "×": "*", "·": "*", "÷": "/"}


class _Expression:
    """Works an expression out. Each letter has a fixed, unremarkable value, so equal formulas agree."""

    def __init__(self, text: str) -> None:
        self.tokens = [_SPELLINGS.get(token, token) for token in reversed(_TOKEN.findall(text))]

    def take(self, *wanted: str) -> str | None:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in wanted else None

    def sum(self) -> complex:
        total = self.product()
        while sign := self.take("+", "-"):
            total += self.product() * (1 if sign == "+" else -1)
        return total

    def product(self) -> complex:
        total = self.power()
        while self.tokens and self.tokens[-1] not in "+-)":
            total = total / self.power() if self.take("*", "/") == "/" else total * self.power()
        return total

    def power(self) -> complex:
        if sign := self.take("+", "-"):
            return self.power() * (1 if sign == "+" else -1)
        base = self.atom()
        return base ** self.power() if self.take("^") else base

    def atom(self) -> complex:
        token = self.tokens.pop()
        if token == "√":
            return cmath.sqrt(self.atom() + 0)
        if token == "(":
            inner = self.sum()
            self.tokens.pop()
            return inner
        if token in "πi":
            return math.pi if token == "π" else 1j
        if token.islower():
            return 1 + math.sin(ord(token)) ** 2
        whole, _, fraction = token.partition(" ")
        top, _, bottom = (fraction or "0/1").partition("/")
        return float(whole) + float(top) / float(bottom)


def evaluate(text: str) -> complex | None:
    """The value of plain maths, or None if it is anything else."""
    if len(text) > MAX_EXPRESSION_CHARS or re.search(r"[a-z]{3}", text.replace("sqrt", "")):
        return None
    expression = _Expression(text)
    try:
        value = expression.sum()
    except (ValueError, IndexError, ArithmeticError, RecursionError):
        return None
    return value if not expression.tokens and cmath.isfinite(value) else None


def same_expression(one: str, other: str) -> bool:
    """Whether they are spelled alike or have one value. Tuples and intervals are compared item by item."""
    if "".join(one.split()) == "".join(other.split()):
        return True
    first, second = evaluate(one), evaluate(other)
    if first is not None and second is not None:
        return cmath.isclose(first, second, rel_tol=1e-12, abs_tol=1e-14)
    (brackets, items), (other_brackets, other_items) = _items(one), _items(other)
    if brackets != other_brackets or not 1 < len(items) == len(other_items):
        return False
    if brackets == "{}":
        items, other_items = sorted(items), sorted(other_items)
    return all(map(same_expression, items, other_items))


def _items(text: str) -> tuple[str, list[str]]:
    text = text.strip()
    brackets = text[0] + text[-1] if re.fullmatch(r"[(\[{].*[)\]}]", text) else ""
    return brackets, [item.strip() for item in re.split("[,=]", text[1:-1] if brackets else text)]


class StatedValue(NamedTuple):
    """A number as a whole. `readings` has two entries for a spelling such as "18.999"."""

    start: int
    end: int
    text: str
    readings: tuple[float, ...]
    unit: str | None = None

    def equals(self, other: "StatedValue") -> bool:
        """Units count where both have one. A percentage is also its fraction."""
        readings = list(self.readings)
        if self.unit and other.unit and self.unit != other.unit:
            if not (self.unit[0] == other.unit[0] == "°" and "°" in (self.unit, other.unit)):
                readings = [each for one in readings for each in in_unit(one, self.unit, other.unit)[:1]]
        elif self.unit != other.unit and "%" in (self.unit, other.unit):
            readings += [one / 100 if self.unit else one * 100 for one in readings]
        return any(_same(one, another) for one in readings for another in other.readings)


def _same(one: float, other: float) -> bool:
    return one == other if one % 1 == other % 1 == 0 and abs(one) < 2**53 else same(one, other)


_INSIDE = r"[\d .+×*/^√π-]"
_ATOM = rf"(?:\d{{1,40}}(?:\.\d{{1,40}})?|π|\((?:{_INSIDE}|\({_INSIDE}{{1,40}}\)){{1,60}}\))"
_FACTOR = rf"√?{_ATOM}(?:\^[-+]?{_ATOM})?"
_COMPOUND = re.compile(
    rf"(?<![A-Za-z\d/^_.])(?<!\d,)(?:\d{{1,9}} (?=\d{{1,2}}/\d))?{_FACTOR}"
    rf"(?:(?:/| ?[×x*·] ?(?=10\^)| ?(?=[√π])){_FACTOR}){{0,6}}(?![\d/]|[.,]\d)"
)
_IS_COMPOUND = re.compile("[/^√π]")
_MINUS = re.compile(
    r"(?:(?:\A|[\s(\[{⟦=≈:*~`：为是])[-–]|(?:\bnegative|\bâm) |[负負]|零下"
    r"|(?:\A|[=:(*—\n]|\b(?:is|was|be|equals|to|of|at|it's|about|ist|це|это)) ?\b(?:minus|мінус|минус) )"
    r"(?:[$€£₴₽₹¥]|[A-Z]{3} ?)?\Z|[$€£₴₽₹¥]-\Z",
    re.IGNORECASE,
)
_INTRODUCED = re.compile(r"(?:\A|[:=]|\bis)[\s*]*\[\Z")
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "eighth": 8, "tenth": 10}
_SPOKEN_FRACTION = re.compile(rf" and a half|[ -]({'|'.join(_PARTS)})s\b")
_ONE_PART = re.compile(rf"\b[Oo]ne[ -]({'|'.join(_PARTS)})\b")


def find_values(text: str) -> list[StatedValue]:
    """The values that plain maths states, in order. The 3 of "3/4" and the 55 of "A55" are not among them."""
    numbers = find_numbers(text)
    compounds = list(_compounds(text, numbers)) if _IS_COMPOUND.search(text) else []
    covered = {at for value in compounds for at in range(value.start, value.end)}
    is_list = sum(number.kind == "marker" for number in numbers) > 1
    simple = [
        _simple(text, number)
        for number in numbers
        if number.end - 1 not in covered and _states_a_value(text, number, is_list)
    ]
    ones = [
        StatedValue(*one.span(), one[0], (1 / _PARTS[one[1].lower()],)) for one in _ONE_PART.finditer(text)
    ]
    return [
        _signed(text, value) for value in sorted(compounds + simple + ones, key=lambda value: value.start)
    ]


def _compounds(text: str, numbers: list[Number]) -> Iterator[StatedValue]:
    labels = (n for n in numbers if n.kind in ("date", "link", "name") and "/" in n.text)
    taken = {at for label in labels for at in range(label.start, label.end)}
    for found in _COMPOUND.finditer(text):
        start, end = found.span()
        if not _IS_COMPOUND.search(found[0]) or start in taken:
            continue
        if (value := evaluate(found[0].replace("x", "×"))) is not None and not value.imag:
            unit = currency_before(text, start) or unit_after(text, end)
            yield StatedValue(start, end, found[0], (value.real,), unit)


def _states_a_value(text: str, number: Number, is_list: bool) -> bool:
    if number.kind == "marker":
        return not is_list
    if number.kind == "citation":
        return bool(_INTRODUCED.search(text, max(number.start - 8, 0), number.start))
    is_script = text[number.start - 1 : number.start] == "^"
    return not is_script and (bool(number.unit) or number.kind in ("amount", "ordinal", "date"))


def _simple(text: str, number: Number) -> StatedValue:
    start, end = number.start + number.text.startswith("-"), number.end
    readings = tuple(dict.fromkeys(map(abs, number.values)))
    if spoken := _SPOKEN_FRACTION.match(text, end):
        if not spoken[1]:
            readings, end = (readings[0] + 0.5,), spoken.end()
        elif number.spelled and readings[0] < _PARTS[spoken[1]]:
            readings, end = (readings[0] / _PARTS[spoken[1]],), spoken.end()
    return StatedValue(start, end, text[start:end], readings, number.unit or unit_after(text, end))


def _signed(text: str, value: StatedValue) -> StatedValue:
    minus = _MINUS.search(text, max(value.start - 20, 0), value.start)
    if not minus:
        return value
    sign = re.search(r"(?i)[-–负負]|零下|negative|âm|minus|м[іи]нус", minus[0])
    start = minus.start() + (sign.start() if sign else 0)
    return StatedValue(
        start, value.end, text[start : value.end], tuple(-x for x in value.readings), value.unit
    )
