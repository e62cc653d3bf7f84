"""The numbers in a text, in digits or in words: their places, possible values and units."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from math import isclose
from typing import Literal, NamedTuple

from truemark.text.dates import month_names
from truemark.text.units import CURRENCIES, currency_before, unit_after, unit_named

NumberKind = Literal["amount", "name", "ordinal", "time", "date", "phone", "marker", "citation", "link"]


class Number(NamedTuple):
    """`text` is what stands at `start:end`: the sign, digits and scale word, without the unit.

    `values` holds every possible reading, likeliest first: "18.999" is 18999 or 18.999. A time's value is in
    hours from midnight; a date's or a name's values are its runs of digits. `precision` is the worth of the
    last place written, so 1000 for "19k" and 0.01 for "0,73".
    """

    start: int
    end: int
    text: str
    values: tuple[float, ...]
    kind: NumberKind = "amount"
    unit: str | None = None
    precision: float = 1
    spelled: bool = False

    @property
    def value(self) -> float:
        return self.values[0]

    @property
    def is_money(self) -> bool:
        return self.unit in CURRENCIES

    def has_value(self, value: float) -> bool:
        return any(same(reading, value) for reading in self.values)


def same(one: float, other: float) -> bool:
    """Equal but for the error of binary fractions."""
    return isclose(one, other, rel_tol=1e-13)


def plain(value: float) -> str:
    """A value with no grouping and no needless zeros: 18999, 6333.33."""
    return f"{value:.6f}".rstrip("0").rstrip(".")


MAX_DIGITS = 40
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
_MAY_BE_A_MONTH = r"([A-Z][a-z]{2,8}|[а-яі]{3,9})"
_MONTH_AFTER = re.compile(rf" {_MAY_BE_A_MONTH}\b")
_MONTH_BEFORE = re.compile(rf"\b{_MAY_BE_A_MONTH}\.? (?:\d\d?,? )?\Z")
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
    for number in sorted([*found, *_written_in_words(text)]) if spelled else found:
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


def _label(text: str, start: int, end: int, kind: NumberKind) -> Number:
    """Digits that are not an amount."""
    written = text[start:end]
    return Number(
        start, end, written, tuple(float(run[:MAX_DIGITS]) for run in _DIGITS.findall(written)), kind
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
    if digits_end - start > MAX_DIGITS:
        return _label(text, start, digits_end, "name")
    if kind := _role(text, start, digits_end):
        return _label(text, start, digits_end, kind)
    if (
        text[start - 1 : start] == "."
        and not text[start - 2 : start - 1].strip(" $(")
        and text[start:digits_end].isdecimal()
    ):
        start -= 1
    found = _readings(text[start:digits_end])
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


def _role(text: str, start: int, end: int) -> NumberKind | None:
    """What a short number is, when its place in the text shows that it is not an amount."""
    if end - start > 7:
        return None
    before = max(start - 16, 0)
    if end - start < 3 and _CITATION_BEFORE.search(text, before, start) and _CITATION_AFTER.match(text, end):
        return "citation"
    if end - start < 3 and _MARKER_AFTER.match(text, end) and _MARKER_BEFORE.search(text, before, start):
        return "marker"
    if _is_a_month(_MONTH_AFTER.match(text, end)) or (
        end - start < 5 and _is_a_month(_MONTH_BEFORE.search(text, before, start))
    ):
        return "date"
    return "ordinal" if _ORDINAL.match(text, end) else None


def _is_a_month(word: re.Match[str] | None) -> bool:
    return bool(word and word[1].lower() in _months(in_english=word[1].isascii()))


@cache
def _months(*, in_english: bool) -> frozenset[str]:
    if in_english:
        return frozenset(month_names("en"))
    # Only the form that follows a day: "березня", and not "березень".
    names = month_names("uk", "wide") | month_names("ru", "wide")
    return frozenset(name for name in names if name.endswith(("а", "я", "ого")))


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


_ONLY_GROUPS = re.compile(r"[\s'’٬]")
_GROUPED = re.compile(r"(?!0)\d{1,3}(?:([.,])\d{2,3}(?:\1\d{2})*)??(?:[.,]\d{3})+")
_OTHER_MARKS = str.maketrans("٫．，", "..,")


def _readings(digits: str) -> list[tuple[float, int]]:
    """Each possible value with its count of decimal places, likeliest first; none for "1.2.3"."""
    if digits.isdecimal():
        return [(float(digits), 0)]
    bare = _ONLY_GROUPS.sub("", digits).translate(_OTHER_MARKS)
    mark = max(bare.rfind("."), bare.rfind(","))
    if mark < 0:
        return [(float(bare), 0)]
    whole, fraction = bare[:mark], bare[mark + 1 :]
    found = []
    if len(bare) == len(digits) and not ("." in bare and "," in bare) and _GROUPED.fullmatch(bare):
        found.append((float(_ungrouped(bare)), 0))
    if bare[mark] not in whole and (not whole or whole.isdecimal() or _GROUPED.fullmatch(whole)):
        found.append((float(f"{_ungrouped(whole)}.{fraction}"), len(fraction)))
    return found


def _ungrouped(digits: str) -> str:
    return digits.replace(",", "").replace(".", "")


def _counting(first: int, step: int, *rows: str) -> dict[str, float]:
    """Each row counts up from `first`; a slash separates the forms of one number."""
    return {
        form: first + step * place
        for row in rows
        for place, forms in enumerate(row.split())
        for form in forms.split("/")
    }


_ADDED = {
    **_counting(
        0,
        1,
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
        "sixteen seventeen eighteen nineteen",
        "нуль один/одна/одне/одну/одного/одним два/дві/двох/двома три/трьох/трьома чотири/чотирьох/чотирма "
        "п'ять/п'яти/п'ятьма шість/шести/шістьма сім/семи вісім/восьми дев'ять/дев'яти "
        "десять/десяти/десятьма одинадцять дванадцять/дванадцяти тринадцять чотирнадцять/чотирнадцяти "
        "п'ятнадцять шістнадцять сімнадцять вісімнадцять дев'ятнадцять",
        "ноль одно две/двух/двумя трёх/трех/тремя четыре/четырёх/четырех/четырьмя пять/пяти/пятью "
        "шесть/шестью семь восемь девять/девяти десятью одиннадцать двенадцать/двенадцати тринадцать "
        "четырнадцать/четырнадцати пятнадцать шестнадцать семнадцать восемнадцать девятнадцать",
        "零/〇 一 二/两/兩 三 四 五 六 七 八 九",
    ),
    **_counting(
        1,
        1,
        "một/mốt hai ba bốn/tư năm/lăm sáu bảy tám chín",
        "eins zwei drei vier fünf sechs sieben acht neun zehn elf zwölf dreizehn vierzehn fünfzehn",
        "uno dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce quince",
        "un deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze",
        "एक दो तीन चार पाँच/पांच छह सात आठ नौ दस ग्यारह बारह",
        "jeden dwa/dwie/dwóch trzy/trzech cztery pięć sześć siedem osiem dziewięć dziesięć jedenaście "
        "dwanaście trzynaście czternaście piętnaście",
    ),
    **_counting(
        20,
        10,
        "twenty thirty forty fifty sixty seventy eighty ninety",
        "двадцять/двадцяти тридцять/тридцяти сорок п'ятдесят шістдесят сімдесят вісімдесят дев'яносто",
        "двадцать/двадцати тридцать/тридцати сорока пятьдесят шестьдесят семьдесят восемьдесят девяносто",
        "zwanzig dreißig vierzig fünfzig sechzig siebzig achtzig neunzig",
        "veinte treinta cuarenta cincuenta sesenta setenta ochenta noventa",
        "dwadzieścia trzydzieści czterdzieści pięćdziesiąt sześćdziesiąt",
        "vingt trente quarante cinquante soixante",
    ),
    **_counting(
        100,
        100,
        "сто двісті триста чотириста п'ятсот шістсот сімсот вісімсот дев'ятсот",
        "ста двести трехсот четыреста пятьсот шестьсот семьсот восемьсот девятьсот",
        "cien doscientos trescientos cuatrocientos quinientos",
    ),
    **dict.fromkeys(["achtzehn", "dieciocho", "osiemnaście"], 18),
    **dict.fromkeys(["vierundzwanzig", "veinticuatro"], 24),
    **dict.fromkeys(["півтора", "півтори", "полтора", "полторы"], 1.5),
}
SCALES = {
    word: scale
    for scale, words in {
        10: "mười mươi 十",
        100: "hundred trăm hundert cent 百",
        1000: "thousand тис тыс тисяча тисячі тисячу тисяч тысяча тысячи тысячу тысяч nghìn ngàn tausend mil "
        "mille 千 हज़ार हजार",
        10**4: "万 萬",
        10**5: "lakh lakhs लाख",
        10**6: "million millions mln млн мільйон мільйона мільйони мільйонів миллион миллиона миллионов "
        "triệu millionen mio millón millones",
        10**7: "crore crores करोड़",
        10**8: "亿 億",
        10**9: "billion bn млрд мільярд мільярда мільярди мільярдів миллиард миллиарда миллиардов tỷ tỉ "
        "milliarde milliarden mrd milliard milliards",
        10**12: "trillion трлн",
    }.items()
    for word in words.split()
}
NUMBER_WORDS = frozenset(_ADDED) | frozenset(SCALES)
_LINKS = frozenset({"and", "y", "linh", "lẻ"})
# These are also everyday words, so on their own they are numbers only before a unit, or as the whole text.
_EVERYDAY = re.compile(
    r"one|एक|दो|од[ин]\w+|một|ba|năm|chín|elf|acht|dos|uno|sept|neuf|quince|сорока|ста|[一二两兩三四五六七八九十零〇]"
)
_NEVER_FIRST = frozenset({"once", "un", "cent", "mốt", "tư", "lăm", "mươi", "tỷ", "tỉ", "mil", "mio", "bn"})
_HAN = "".join(word for word in NUMBER_WORDS if len(word) == 1)
_TOKEN = re.compile(rf"[{_HAN}]|[ऀ-ॣ]+|[^\W\d_\u3000-\u9fff]+(?:'[а-я]+)?")
_NEXT_TOKEN = re.compile(rf"[ -]?({_TOKEN.pattern})")
_MAX_WORDS = 24


def _written_in_words(text: str) -> Iterator[Number]:
    """Every number in words, in order."""
    folded = text.replace("İ", "I").lower().replace("’", "'").replace("ʼ", "'")  # Each keeps the length.
    end = 0
    for start in sorted(
        at for word in NUMBER_WORDS.intersection(_TOKEN.findall(folded)) for at in _places(word, folded)
    ):
        if start >= end and (number := _spelled_at(text, folded, start)):
            end = number.end
            yield number


def _places(word: str, text: str) -> Iterator[int]:
    at = text.find(word)
    while at >= 0:
        if word in _HAN or not text[at - 1 : at].isalpha():
            yield at
        at = text.find(word, at + 1)


def _spelled_at(text: str, folded: str, start: int) -> Number | None:
    words, ends = _run_of_words(folded, start)
    if not words or words[0] in _NEVER_FIRST:
        return None
    value, used = _add_up(words)
    end = ends[used - 1]
    unit = unit_after(text, end)
    alone = used == 1 and (_EVERYDAY.fullmatch(words[0]) or (words[0] in SCALES and words[0] != "mười"))
    if alone and not unit and text[:40].strip(" \n.!*。") != text[start:end]:
        return None
    return Number(start, end, text[start:end], (value,), "amount", unit, SCALES.get(words[used - 1], 1), True)


def _run_of_words(text: str, at: int) -> tuple[list[str], list[int]]:
    words: list[str] = []
    ends = []
    while len(words) < _MAX_WORDS and (match := _NEXT_TOKEN.match(text, at)):
        word, at = match[1], match.end()
        if word in NUMBER_WORDS:
            words.append(word)
            ends.append(at)
        elif not (word in _LINKS and words and (word == "y" or words[-1] in SCALES)):
            break
    # After another number, Vietnamese "năm" is "years": fifteen is "mười lăm".
    if len(words) > 1 and words[-1] == "năm":
        words.pop()
    return words, ends


def _add_up(words: Sequence[str]) -> tuple[float, int]:
    """The value of the longest run of leading words that makes one number, and the length of that run."""
    parts: list[float] = []
    room = float("inf")
    for used, word in enumerate(words):
        if scale := SCALES.get(word):
            scaled = 0.0
            while parts and parts[-1] < scale:
                scaled += parts.pop()
            parts.append((scaled or 1) * scale)
            room = scale
        elif (value := _ADDED[word]) >= room:
            return sum(parts), used
        elif value or not parts:  # Chinese puts a zero for a skipped place.
            parts.append(value)
            room = 100 if value >= 100 else 10 if value >= 20 else 0
    return float(sum(parts)), len(words)
