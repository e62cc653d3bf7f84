"""The units and currencies that stand beside numbers, under one name whatever the language."""

import re
from functools import lru_cache

# A final * stands for any ending of up to MAX_ENDING letters.
MAX_ENDING = 4
_CURRENCY_WORDS = {
    "UAH": "₴ uah грн гривн* гривен* гривень hryvn* hrn",
    "USD": "$ us$ usd dollar* bucks долар* доллар* дол đô dólar* 美元",
    "EUR": "€ eur euro euros євро евро 欧元",
    "GBP": "£ gbp",
    "RUB": "₽ rub руб рубл* ruble* rouble*",
    "VND": "₫ đ vnd vnđ đồng dong",
    "PLN": "zł pln złot* zlot* злот*",
    "INR": "₹ inr rs rupee* रुपये रुपए",
    "CNY": "¥ ￥ cny rmb yuan юан* 元 块",
    "JPY": "jpy yen 円",
    "KRW": "₩ krw 원",
    "CHF": "chf francs franken",
    "CZK": "kč czk",
    "TRY": "₺",
    "KZT": "₸ kzt тенге",
    "THB": "฿ thb baht บาท",
    "SAR": "sar riyal* ريال*",
    "AED": "aed dirham* درهم* دراهم",
    "CAD": "cad",
    "AUD": "aud",
}
_MEASURE_WORDS = {
    "%": "% ％ ٪ percent pct відсот* процент* prozent pourcent",
    "second": "second seconds sec secs секунд* сек giây sekunde* segundo* seconde* 秒",
    "minute": "minute* min mins хвилин* хв минут* мин phút minuto* minut* 分钟 मिनट นาที دقيق* دقائق",
    "hour": "hour hours hr hrs h годин* час часа часов giờ tiếng stunde* hora horas heure* 小时 "
    "時間 godzin* घंट* ชั่วโมง ساع*",
    "day": "day days день дня дні днів днях дней дн доба доби діб суток ngày tag tage tagen día días jour "
    "werktag* jours 天 日間 đêm dzień dni दिन दिनों วัน يوم* أيام",
    "week": "week weeks тижд* тижн* недел* tuần woche* semana* semaine* 周 週間 tydzień tygod* हफ्त* सप्ताह "
    "สัปดาห์ أسبوع* أسابيع",
    "month": "month months mo місяц* місяч* міс месяц* месяч* мес tháng monat* mes meses mois 个月 "
    "か月 ヶ月 カ月 miesi* महीन* माह เดือน شهر* أشهر",
    "year": "year years yr yrs рік року роки років роком роках річн* год года году годов лет năm jahr* año "
    "años ans année* 年 rok roku lat lata साल वर्ष ปี سنة سنوات عام* أعوام",
    "payment": "payment* instalment* installment* платеж* платіж* платёж* частин* части частей частями "
    "внеск* взнос* kỳ đợt raten cuotas",
    "piece": "pcs piece* unit units item items шт штук* одиниц* единиц* chiếc cái stück",
    "mm": "mm мм millimet*",
    "cm": "cm см centimet*",
    "m": "m м meter* metre* метр* mét",
    "km": "km км kilomet* кілометр* километр*",
    "inch": "″ inch inches дюйм*",
    "foot": "ft foot feet",
    "mile": "mile miles миль милі мили",
    "mg": "mg мг milligram*",
    "g": "g гр gram grams грам* gam gramm",
    "kg": "kg кг kilo kilos kilogram* кілограм* килограм*",
    "tonne": "ton tons tonne* тонн* tấn",
    "lb": "lb lbs pound pounds",
    "oz": "oz ounce*",
    "ml": "ml мл millilit*",
    "l": "l л liter* litre* літр* литр* lít",
    "cup": "cup cups",
    "tbsp": "tbsp tablespoon*",
    "tsp": "tsp teaspoon*",
    "°": "° degree* градус* độ",
    "°C": "°c °с ℃",
    "°F": "°f ℉",
    "W": "w вт watt* ват ватт*",
    "kW": "kw квт",
    "V": "volt volts вольт*",
    "Hz": "hz гц",
    "GHz": "ghz ггц",
    "mAh": "mah маг мач",
    "MP": "mp мп megapixel*",
    "dB": "db дб",
    "rpm": "rpm об",
    "MB": "mb мб megabyte*",
    "GB": "gb гб gigabyte* гігабайт* гигабайт*",
    "TB": "tb тб terabyte*",
}
CURRENCIES = frozenset(_CURRENCY_WORDS)
_UNITS = {word: unit for unit, words in (_CURRENCY_WORDS | _MEASURE_WORDS).items() for word in words.split()}

_BETWEEN = (
    r"equal|monthly|easy|interest-free|business|working|calendar|full|more|us"
    r"|(?:рівн|равн|робоч|рабоч|календарн|щомісячн|ежемесячн|однаков|одинаков)\w+"
)
_UNSPACED = "|".join(word for word in _UNITS if "ぁ" <= word[0] <= "鿿" or "ก" <= word[0] <= "๛")
_AFTER = re.compile(
    rf"[*_]{{0,2}}(?:-?(?:х|ти|ох|ма)\b)?[^\S\n]?-?(?:(?:{_BETWEEN}) ){{0,2}}"
    rf"(?:(per cent|phần trăm|por ciento|pour cent)|({_UNSPACED}|°[cfс]?|[ऀ-ॣ]+|[^\W\d_]{{1,30}}"
    rf"|[^\w\s](?!\d)|%))",
    re.IGNORECASE,
)
_BEFORE = re.compile(r"([$€£₴₽₫₹¥￥₩₺₸]|\b[A-Z]{3}|\bRs\.?)([^\S\n]?)[-−]?\Z")


@lru_cache(maxsize=4096)
def unit_named(word: str) -> str | None:
    """The unit that a word or sign stands for: "грн" is UAH, and "місяців" is month."""
    word = word.lower()
    stems = (f"{word[: len(word) - cut]}*" for cut in range(min(MAX_ENDING + 1, len(word))))
    return _UNITS.get(word) or next((_UNITS[stem] for stem in stems if stem in _UNITS), None)


def unit_after(text: str, end: int) -> str | None:
    """The unit of the number that ends here, if it follows the number."""
    match = _AFTER.match(text, end)
    if not match:
        return None
    return "%" if match[1] else unit_named(match[2])


def currency_before(text: str, start: int) -> str | None:
    """The currency of the number that starts here, if it leads the number: $5, UAH 500."""
    match = _BEFORE.search(text, max(start - 6, 0), start)
    if not match:
        return None
    if match[2] and text[max(match.start() - 2, 0) : match.start()].strip().isdecimal():
        return None  # In "5 USD 6" the currency belongs to the 5.
    unit = unit_named(match[1].rstrip("."))
    return unit if unit in CURRENCIES else None


def span_with_unit(text: str, start: int, end: int) -> tuple[int, int]:
    """The span of a number together with the currency before it, or else the unit after it."""
    if currency_before(text, start) and (before := _BEFORE.search(text, max(start - 6, 0), start)):
        return before.start(), end
    return start, after.end() if unit_after(text, end) and (after := _AFTER.match(text, end)) else end


_DAY = 86_400
# The units of one dimension, each with the sizes that it is given: a month has 28 to 31 days.
_DIMENSIONS: tuple[dict[str, tuple[float, ...]], ...] = (
    {
        "second": (1,),
        "minute": (60,),
        "hour": (3600,),
        "day": (_DAY,),
        "week": (7 * _DAY,),
        "month": (30 * _DAY, 28 * _DAY, 365 * _DAY / 12),
        "year": (365 * _DAY, 364 * _DAY),
    },
    {
        "mm": (1,),
        "cm": (10,),
        "m": (1e3,),
        "km": (1e6,),
        "inch": (25.4,),
        "foot": (304.8,),
        "mile": (1_609_344,),
    },
    {"mg": (1e-3,), "g": (1,), "kg": (1e3,), "tonne": (1e6,), "oz": (28.349523125,), "lb": (453.59237,)},
    {"ml": (1,), "l": (1000,), "cup": (240,), "tbsp": (15,), "tsp": (5,)},
    {"W": (1,), "kW": (1000,)},
    {"Hz": (1,), "GHz": (1e9,)},
    {"MB": (1,), "GB": (1000, 1024), "TB": (1000**2, 1024**2)},
)
PERIODS = frozenset(_DIMENSIONS[0])
_FACTORS: dict[tuple[str | None, str | None], tuple[float, ...]] = {
    (unit, other): tuple(size / other_size for size in sizes[unit] for other_size in sizes[other])
    for sizes in _DIMENSIONS
    for unit in sizes
    for other in sizes
    if unit != other
} | {("year", "month"): (12,), ("month", "year"): (1 / 12,)}


def in_unit(value: float, unit: str | None, other: str | None) -> list[float]:
    """What a value may be in another unit, likeliest first. Nothing if the two measure different things."""
    if (unit, other) == ("°C", "°F"):
        return [value * 1.8 + 32]
    if (unit, other) == ("°F", "°C"):
        return [(value - 32) / 1.8]
    return [value * factor for factor in _FACTORS.get((unit, other), ())]
