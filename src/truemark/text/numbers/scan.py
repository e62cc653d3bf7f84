"""Finding the numbers in a text, and telling amounts from digits that only name or point at something."""

import re
from collections.abc import Iterator

from truemark.text.numbers.digits import readings
from truemark.text.numbers.number import Kind, Number
from truemark.text.numbers.spelled import SCALES, spelled_numbers
from truemark.text.numbers.units import CURRENCIES, currency_before, unit_after, unit_named

LONGEST_NUMBER = 40
LINK = re.compile(
    r"(?:https?://|www\.)[^\s<>)\]]+|(?<![\w.+-])(?:[\w.+-]+@[\w.-]+|[a-z0-9.-]+\.[a-z]{2,}/[^\s<>)\]]*)"
)
_DIGITS = re.compile(r"\d\d*")  # Twice as quick to search for as \d+.
_SPACE = r"[ \u00a0\u2009\u202f\u2007]"
_SIZE = r"(?i:[gtm]b|[гтм]б)\b"
_SHAPE = re.compile(
    rf"""
      (?P<date>\d{{4}}([-./])[01]?\d\2[0-3]?\d(?!\d) | [0-3]?\d([-./])[0-3]?\d\3(?:\d{{4}}|\d\d)(?![.,-]?\d))
    | (?P<time>(?P<hour>[0-2]?\d)(?::(?P<minute>[0-5]?\d)(?::\d\d)?(?!\d)|(?=\ ?(?i:[ap]\.?m)\b))
        (?:\ ?(?P<half>(?i:[ap]))(?i:\.m\.|\.?m\b))?)
    | (?P<phone>(?<=\+)\d(?:[ ()-]{{0,2}}\d){{9,14}} | (?<=\()\d{{3,4}}\)\ ?\d(?:[ -]?\d){{5,7}}
        | 0(?:[ ()-]{{0,2}}\d){{8,11}} | (?:\d-)?\d{{3}}-\d{{2,3}}-\d{{2,4}}(?:-\d\d)?
        | 1[89]00\ \d{{4}} )(?!\d)
    | (?P<name>\d+[/+]\d+\ ?{_SIZE} | \d+{_SIZE} | 24/7 | [2-6]G\b)
    | (?P<amount>(?:\d{{1,3}}(?:(?:{_SPACE}|['’٬])\d{{3}}(?!\d|\ ?{_SIZE}))+ | \d+)(?:[.,٫．]\d+)*)
    """,
    re.VERBOSE,
)
_REST_OF_NAME = re.compile(r"(?:[^\W_\u3000-\u9fff]|[-./](?=\d))*")
_NAME_BEFORE = re.compile(r"(?:[^\W\d_\u0e00-\u0e7f\u3000-\ud7af]|[A-Z]{2}(?<![AP]M)-|[#№] ?)\Z")
_WORD_AFTER = re.compile(
    r"[^\S\n]?([十百千]?[万萬亿億]|[十百千]|[\u0900-\u097f]+|[^\W\d_\u0e00-\u0e7f\u3000-\ud7af]+)"
)
_SHORT_SCALES = {"k": 10**3, "K": 10**3, "к": 10**3, "tr": 10**6}
_MONEY_SCALES = {"m": 10**6, "M": 10**6, "b": 10**9, "B": 10**9}
_VIETNAMESE_FRACTION = re.compile(r"(?<=tr)(\d{1,3})\b| rưỡi")  # 7tr5 and "7 triệu rưỡi" are 7.5 million.
_EXPONENT = re.compile(r"[eE]([+-]?\d\d?)\b")
_ORDINAL = re.compile(r"(?:st|nd|rd|th|er|ème|[ºª]|-(?:й|я|е|є|ю|го|му|ий|ій|ый|ой|ша|ге))\b")
_MONTHS = (
    r"(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec|January|February|March|April|May|June|July|August"
    r"|September|October|November|December|січня|лютого|березня|квітня|травня|червня|липня|серпня|вересня"
    r"|жовтня|листопада|грудня|января|февраля|марта|апреля|мая|июня|июля|августа|сентября|октября|ноября|декабря)"
)
_MONTH_AFTER = re.compile(rf" {_MONTHS}\b")
_MONTH_BEFORE = re.compile(rf"\b{_MONTHS}\.? (?:\d\d?,? )?\Z")
_MARKER_BEFORE = re.compile(r"(?:\A|\n)[ \t*#>(-]*\Z")
_MARKER_AFTER = re.compile(r"[.)]\**[ \t]+\S")
_CITATION_BEFORE = re.compile(r"[\[【]\^?(?:\d+[,–-] ?)*\Z")
_CITATION_AFTER = re.compile(r"(?:[,–-] ?\d+)*[\]】]")
_MINUS_BEFORE = re.compile(r"(?:\A|[\s(=:{*$])[-−]\Z")
_RANGE = re.compile(r" ?(?:[-–—/]|or|to|або|чи|или|до|hoặc|đến) ?")


def find_numbers(text: str, *, spelled: bool = True) -> list[Number]:
    """Every number in the text, in order. `spelled=False` skips numbers in words, and is twice as quick."""
    numbers: list[Number] = []
    found = list(_written_in_digits(text)) if _DIGITS.search(text) else []
    for number in sorted([*found, *spelled_numbers(text)]) if spelled else found:
        if not numbers:
            numbers.append(number)
        elif number.start >= numbers[-1].end:
            numbers[-1:] = _side_by_side(numbers[-1], number, text)
    return numbers


def find_amounts(text: str) -> list[Number]:
    """The numbers that count or measure something."""
    return [number for number in find_numbers(text) if number.kind == "amount"]


def _written_in_digits(text: str) -> Iterator[Number]:
    links = LINK.finditer(text) if "/" in text or "@" in text or "www." in text else iter(())
    link = next(links, None)
    at = 0
    while digits := _DIGITS.search(text, at):
        while link and link.end() <= digits.start():
            link = next(links, None)
        if link and link.start() <= digits.start():
            number = _label(text, digits.start(), link.end(), "link")
        else:
            number = _number_at(text, digits.start())
        at = number.end
        yield number


def _number_at(text: str, start: int) -> Number:
    shape = _SHAPE.match(text, start)
    assert shape, "any digit starts an amount"
    currency = currency_before(text, start)
    if (
        not currency
        and _NAME_BEFORE.search(text, max(start - 3, 0), start)
        and not _is_times_sign(text, start)
    ):
        return _name(text, start)
    match shape.lastgroup:
        case "time":
            return _time(shape)
        case "date":
            return _label(text, start, shape.end(), "date")
        case "phone":
            return _label(text, start, shape.end(), "phone")
        case "name":
            size = unit_named(shape[0][-2:])
            return _label(text, start, shape.end(), "name")._replace(unit=size)
    return _amount(text, start, shape.end(), currency)


def _is_times_sign(text: str, start: int) -> bool:
    """Whether the letter before `start` is the x of "3x6333" or "x2"."""
    return text[start - 1] in "xх" and not text[start - 2 : start - 1].isalpha()


def _label(text: str, start: int, end: int, kind: Kind) -> Number:
    """Digits that are not an amount."""
    written = text[start:end]
    return Number(
        start, end, written, tuple(float(run[:LONGEST_NUMBER]) for run in _DIGITS.findall(written)), kind
    )


def _name(text: str, start: int) -> Number:
    rest = _REST_OF_NAME.match(text, start)
    return _label(text, start, rest.end() if rest else start + 1, "name")


def _time(shape: re.Match[str]) -> Number:
    hour = int(shape["hour"])
    if shape["half"]:
        hour = hour % 12 + (12 if shape["half"] in "pP" else 0)
    return Number(*shape.span(), shape[0], (hour + int(shape["minute"] or 0) / 60,), "time")


def _amount(text: str, start: int, digits_end: int, currency: str | None) -> Number:
    if digits_end - start > LONGEST_NUMBER:
        return _label(text, start, digits_end, "name")
    if kind := _role(text, start, digits_end):
        return _label(text, start, digits_end, kind)
    if (
        text[start - 1 : start] == "."
        and not text[start - 2 : start - 1].strip(" $(")
        and text[start:digits_end].isdecimal()
    ):
        start -= 1
    found = readings(text[start:digits_end])
    if (not found or text[start - 1 : start] == ",") and (comma := text.find(",", start, digits_end)) > 0:
        return _amount(text, start, comma, currency)  # A list with no spaces: "2,3,4", "tea,450,3".
    if not found:
        return _label(text, start, digits_end, "name")
    scale, end = _scale(text, digits_end, currency)
    unit = currency or unit_after(text, end + (scale > 1 and text.startswith(".", end)))
    if not unit and end == digits_end and _runs_into_letters(text, end):
        return _name(text, start)
    if scale > 1:
        found.reverse()  # "1.250 million" is a fraction sooner than a thousand millions.
    if _MINUS_BEFORE.search(text, max(start - 2, 0), start):
        # A dash before a price or a discount is as often punctuation, so there both signs are kept.
        unsigned = found if unit in CURRENCIES or unit == "%" else []
        start, found = start - 1, [(-value, places) for value, places in found] + unsigned
    if scale >= 10**6 and (rest := _VIETNAMESE_FRACTION.match(text, end)):
        found = [(found[0][0] + float(f"0.{rest[1] or 5}"), len(rest[1] or "5"))]
        end, unit = rest.end(), unit or unit_after(text, rest.end())
    values = tuple(float(f"{value * scale:.15g}") if scale != 1 else value for value, _ in found)
    return Number(start, end, text[start:end], values, "amount", unit, scale / 10 ** found[0][1])


def _runs_into_letters(text: str, end: int) -> bool:
    letter = text[end : end + 1]
    return letter.isalpha() and letter < "\u0e00" and letter not in "xх"


def _role(text: str, start: int, end: int) -> Kind | None:
    """What a short number is, when its place in the text shows that it is not an amount."""
    if end - start > 7:
        return None
    before = max(start - 16, 0)
    if _CITATION_AFTER.match(text, end) and _CITATION_BEFORE.search(text, before, start) and end - start < 3:
        return "citation"
    if end - start < 3 and _MARKER_AFTER.match(text, end) and _MARKER_BEFORE.search(text, before, start):
        return "marker"
    if _MONTH_AFTER.match(text, end) or (end - start < 5 and _MONTH_BEFORE.search(text, before, start)):
        return "date"
    return "ordinal" if _ORDINAL.match(text, end) else None


def _scale(text: str, end: int, currency: str | None) -> tuple[float, int]:
    """The worth of the scale word that follows the digits (1 if there is none), and where it ends."""
    if exponent := _EXPONENT.match(text, end):
        return 10 ** int(exponent[1]), exponent.end()
    match = _WORD_AFTER.match(text, end)
    if not match:
        return 1, end
    word = match[1]
    scale = SCALES.get(word.lower()) if word != "cent" else None
    if word[0] in SCALES and len(word) == 2:
        scale = SCALES[word[0]] * SCALES[word[1]]
    if word == "tr" or match.start(1) == end:
        scale = scale or _SHORT_SCALES.get(word) or (_MONEY_SCALES.get(word) if currency else None)
    if word == "K" and not currency and text[end - 1] in "248" and not text[end - 2 : end - 1].isdecimal():
        return 1, end  # A 4K screen.
    return (scale, match.end()) if scale else (1, end)


def _side_by_side(first: Number, second: Number, text: str) -> list[Number]:
    """Two neighbours: one number in "7 triệu 490 nghìn", and two that share a unit in "2 or 3 days"."""
    if first.unit or second.start - first.end > 7 or not first.kind == second.kind == "amount":
        return [first, second]
    gap = text[first.end : second.start]
    continues = first.precision >= 1000 and 0 < second.value < first.precision
    if continues and gap in ("", " ", ". ") and (second.is_money or second.precision > 1):
        written, total = text[first.start : second.end], first.value + second.value
        return [second._replace(start=first.start, text=written, values=(total,))]
    if second.unit and _RANGE.fullmatch(gap) and second.value / 20 < first.value < second.value:
        return [first._replace(unit=second.unit), second]
    return [first, second]
