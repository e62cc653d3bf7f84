"""Numbers in words: English, Ukrainian, Russian, Vietnamese, Chinese; common German, Spanish, French."""

import re
from collections.abc import Iterator, Sequence

from truemark.text.numbers.number import Number
from truemark.text.numbers.units import unit_after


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
        10
        ** 3: "thousand тис тыс тисяча тисячі тисячу тисяч тысяча тысячи тысячу тысяч nghìn ngàn tausend mil "
        "mille 千 हज़ार हजार",
        10**4: "万 萬",
        10**5: "lakh lakhs लाख",
        10
        ** 6: "million millions mln млн мільйон мільйона мільйони мільйонів миллион миллиона миллионов triệu "
        "millionen mio millón millones",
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
_MOST_WORDS = 24


def spelled_numbers(text: str) -> Iterator[Number]:
    """Every number in words, in order."""
    folded = text.replace("İ", "I").lower().replace("’", "'").replace("ʼ", "'")  # Each keeps the length.
    end = 0
    for start in sorted(
        at for word in NUMBER_WORDS.intersection(_TOKEN.findall(folded)) for at in _places(word, folded)
    ):
        if start >= end and (number := _number_at(text, folded, start)):
            end = number.end
            yield number


def _places(word: str, text: str) -> Iterator[int]:
    at = text.find(word)
    while at >= 0:
        if word in _HAN or not text[at - 1 : at].isalpha():
            yield at
        at = text.find(word, at + 1)


def _number_at(text: str, folded: str, start: int) -> Number | None:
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
    while len(words) < _MOST_WORDS and (match := _NEXT_TOKEN.match(text, at)):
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
