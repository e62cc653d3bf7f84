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
