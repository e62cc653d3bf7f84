"""The gate's exact checks, on model-written cases and on the honest replies of `numbers_from`'s tests."""

import time
import tomllib
from datetime import date
from pathlib import Path

import pytest
from babel.dates import format_date
from babel.numbers import format_decimal
from hypothesis import given, settings
from hypothesis import strategies as st

from truemark.gate.exact import check_values
from truemark.text.search import SearchedText, Snippet

CHECKS = Path(__file__).parents[1] / "checks"
SHOP = (
    "The Volta X2 kettle costs 1,499 UAH and has a 12-month warranty. The Nordik 500 fridge costs 18,999 UAH "
    "and is in stock. Orders can be paid in 2 or 3 equal instalments."
)
UKRAINIAN = "Холодильник коштує 18 999 грн. Гарантія становить 24 місяці. Оплата частинами: 2 або 3 платежі."
DEPLOY = (
    "`shipit deploy --dry-run` prints the plan. Set `max_retries` as https://docs.example/migrate/v3 says."
)


def values_of(query, context, response):
    return check_values(Snippet(query), SearchedText(context, response), response)


def last(context, response, query=""):
    return values_of(query, context, response)[-1]


@pytest.mark.parametrize(
    ("context", "response"),
    [
        (SHOP, "It has a twelve-month warranty."),
        (SHOP, "It has a 1-year warranty."),
        (SHOP, "The fridge is about 19,000 UAH."),
        (SHOP, "The fridge is 19k UAH."),
        (SHOP, "Холодильник коштує 18 999 грн."),
        ("amount usd: 1200", "You paid $1.2k."),
        ("这台冰箱售价三千元。", "It costs 3,000 yuan."),
        ("The parcel weighs 5 kg.", "It weighs 11 lb."),
        ("Take it twice a day.", "Take it 2 times a day."),
        ("Bake at 180°C.", "Bake at 356°F."),
        ("It has 256 GB of storage.", "It has 256GB."),
        ("departure: 2026-07-18T15:20", "It leaves at 3:20 pm."),
        ("departure: 2026-07-18T15:20", "It leaves on 18 July."),
        ("hours: Monday: 8:0-17:0", "It is open until 5 pm."),
        ("Cửa hàng mở cửa từ 8 giờ đến 21 giờ.", "It closes at 9 pm."),
        ("下午三点半开会。", "The meeting is at 3:30 pm."),
        ("It is open from noon.", "It opens at 12:00."),
        ("The lease ends on March 9, 2031.", "Оренда закінчується 9 березня 2031 року."),
        ("The lease ends on March 9, 2031.", "租约于2031年3月9日到期。"),
        ("The lease ends on 09/03/2031.", "It ends in March 2031."),
        (DEPLOY, "Run:\n```bash\nshipit deploy --dry-run\n```"),
        (DEPLOY, "See [the guide](http://docs.example/migrate/v3/)."),
        ("retry: max retries: 5", "Set `max_retries`."),
        ("Call +380 44 123 45 67.", "Call 044 123-45-67."),
        ("order: ER-20417", "It is order ER20417."),
    ],
)
def test_any_spelling_is_stated(context, response):
    value = last(context, response)
    assert value.status == "stated"
    assert value.evidence


@pytest.mark.parametrize(
    ("query", "context", "response", "evidence"),
    [
        ("", SHOP, "The fridge is 3 instalments of 6,333 UAH.", "18,999"),
        ("", "Aero costs $999. Nova costs $1,399.", "Nova costs $400 more.", "1,399"),
        ("My cart is $42.", "Shipping is free from $50.", "You are $8 short.", "50"),
        ("", "A bike is $620. Students get 10% off.", "With 10% off it is $558.", "620"),
        ("", "Labor is $50 an hour and parts are $21.", "3 × $50 + $21 = $171", "50"),
        ("", "Sent on 6 May.", "After 21 days it is 27 May.", "6 May"),
        ("", "It starts at 19:30.", "After 75 minutes it is 8:45 pm.", "19:30"),
        ("", "Down 09:12, up 10:47.", "From 09:12 to 10:47 is 95 minutes.", ""),
    ],
)
def test_arithmetic_is_derived_and_points_at_what_it_follows_from(query, context, response, evidence):
    value = last(context, response, query)
    assert (value.status, context[slice(*value.evidence or (0, 0))]) == ("derived", evidence)


@pytest.mark.parametrize(
    ("context", "response", "kind", "written", "evidence"),
    [
        (SHOP, "The Nordik 500 fridge costs 17,999 UAH.", "amount", "17,999", "18,999"),
        (SHOP, "The kettle has a 12-year warranty.", "amount", "12", "12"),
        (SHOP, "The fridge costs $18,999.", "amount", "18,999", "18,999"),
        (SHOP, "Чайник коштує 1 849 грн.", "amount", "1 849", "1,499"),
        (SHOP, "The fridge is 3 instalments of 6,444 UAH.", "amount", "6,444", None),
        (SHOP, "Two kettles: 2 × 1,499 UAH = 3,998 UAH.", "amount", "3,998", None),
        (SHOP, "Ask for the Volta X20.", "identifier", "X20", None),
        (UKRAINIAN, "Гарантія становить 36 місяців.", "amount", "36", "24"),
        (
            "Máy giặt có giá 7.490.000 đồng.",
            "Máy giặt có giá 5.990.000 đồng.",
            "amount",
            "5.990.000",
            "7.490.000",
        ),
        ("这台冰箱售价三千元。", "这台冰箱售价四千元。", "amount", "四千", "三千"),
        ("Water it once a week.", "Water it three times a week.", "amount", "three times", "once"),
        ("Delivery takes 2 days.", "Delivery takes 4 days.", "amount", "4", "2"),
        ("The firm was founded in 1998.", "The firm was founded in 1989.", "amount", "1989", "1998"),
        ("It ends on March 9, 2031.", "Кінець — 9 квітня 2031.", "date", "9 квітня 2031", "March 9, 2031"),
        ("departure: 2026-07-18T15:20", "It leaves at 3:50 pm.", "time", "3:50 pm", "15:20"),
        (
            "Write to help@shop.example.",
            "Use support@shop.example.",
            "address",
            "support@shop.example",
            "help@shop.example",
        ),
        ("Call 555-014-2290.", "Call 555-014-2209.", "address", "555-014-2209", "555-014-2290"),
        (
            DEPLOY,
            "See [this](https://docs.example/v4).",
            "link",
            "https://docs.example/v4",
            "https://docs.example/migrate/v3",
        ),
        (DEPLOY, "`shipit deploy --dry` prints it.", "identifier", "--dry", "--dry-run"),
        (DEPLOY, "Set `max_attempts`.", "identifier", "max_attempts", "max_retries"),
        ("order: ER-20417", "It is order ER-20471.", "identifier", "ER-20471", "ER-20417"),
    ],
)
def test_a_changed_value_is_wrong(context, response, kind, written, evidence):
    value = last(context, response)
    assert (value.kind, value.status, response[value.start : value.end]) == (kind, "wrong", written)
    if evidence:
        assert context[slice(*value.evidence)] == evidence


@pytest.mark.parametrize(
    ("context", "response"),
    [
        ("", "The fridge costs 18,999 UAH."),
        ("You can collect it or have it sent.", "You have two options."),
        ("You earn 2 days of leave a month.", "You earn 24 days of leave a year."),
        ("Revenue, in $ millions\n2024 | 612", "Revenue was $612 million."),
        ("The lift is closed from 3 to 14 June.", "It is closed on 5 June."),
        ("start: 19:30; minutes: 75", "It ends at 8:45 pm."),
        ("It takes half an hour. Cleaning takes 10 minutes.", "It takes 30 minutes."),
        ("It takes 90 minutes.", "It takes 1 hour 30 minutes."),
        ("Take 1/2 cup of milk.", "Take 0.5 cup of milk."),
        ("It costs $1,290.", "It costs under $1,500."),
        ("Il costo è di venti euro. Spedizione 7 euro.", "It costs €20."),
        ("It costs $ 1. 7 million.", "It costs $1.7 million."),
        ("Працюємо з 9 до 21. Обід о 13:00.", "We close at 21:00."),
        ("The call is at 14:00 UTC.", "The call is at 9 am EST."),
        ("Today is 9 March 2031. It arrives tomorrow.", "It arrives on 10 March 2031."),
        ("day 1:3pm, cloudy", "It is cloudy at 3pm."),
        ("Sales fell in the pandemic.", "Sales fell because of COVID-19."),
        (DEPLOY, "```python\nretry_count = settings.max_retries\n```"),
        (DEPLOY, "Name it, for example `nightly_backup`."),
        (
            "The API is at https://api.shop.example. Use GET /v1/orders.",
            "Use https://api.shop.example/v1/orders.",
        ),
    ],
)
def test_what_may_be_right_is_left_to_the_model(context, response):
    statuses = {value.status for value in values_of("", context, response)}
    assert statuses - {"stated"}
    assert "wrong" not in statuses


def test_a_value_of_the_query_is_only_asked():
    values = values_of("Is it 15 000 UAH?", SHOP, "It is 18 999 UAH rather than 15 000 UAH.")
    assert [value.status for value in values] == ["stated", "asked"]


@pytest.mark.parametrize(
    "response", ["Have a great trip!", "1. Open it. 2. Close it.", "Use `items[7]`.", ""]
)
def test_some_responses_have_no_value(response):
    assert values_of("", SHOP, response) == []


def honest_replies():
    for shop in tomllib.loads((CHECKS / "shops.toml").read_text(encoding="utf-8"))["shop"]:
        for line in shop["honest"].strip().splitlines():
            question, _, reply = line.replace("\\n", "\n").rpartition(" => ")
            yield question, shop["source"], reply
    for source in sorted(path for path in (CHECKS / "material").iterdir() if path.suffix in (".csv", ".md")):
        for line in source.with_suffix(".txt").read_text(encoding="utf-8").splitlines():
            label, question, reply = line.replace("\\n", "\n").split(" :: ")
            if label == "pass":
                yield question, source.read_text(encoding="utf-8"), reply


def test_no_honest_reply_of_a_shop_is_wrong():
    values = ((reply, values_of(query, source, reply)) for query, source, reply in honest_replies())
    wrong = [reply[v.start : v.end] for reply, found in values for v in found if v.status == "wrong"]
    assert wrong == ["0 800 123 456"]  # That shop's source has no phone number; `numbers_from` checks none.


LOCALES = st.sampled_from(["en", "de", "fr", "uk", "vi", "es", "pl", "zh"])


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 10**9), LOCALES, LOCALES)
def test_an_amount_is_stated_whatever_its_grouping(amount, theirs, mine):
    context, response = (f"It costs {format_decimal(amount, locale=each)} EUR." for each in (theirs, mine))
    assert last(context, response).status == "stated"


@settings(derandomize=True, deadline=None)
@given(st.dates(date(1950, 1, 1), date(2050, 1, 1)), LOCALES, LOCALES, st.sampled_from(["long", "medium"]))
def test_a_date_is_stated_whatever_its_language(day, theirs, mine, width):
    [value] = values_of("", format_date(day, width, theirs), format_date(day, "long", mine))
    assert (value.kind, value.status) == ("date", "stated")


PIECES = [
    *"0123456789 .,:-+/=×$%[]`@_\n万İ",
    "000",
    " UAH",
    " days",
    " years",
    " May ",
    " pm",
    "http://",
    "--a",
    "e99",
]
TEXTS = st.text() | st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(TEXTS, TEXTS, TEXTS)
def test_values_lie_in_order_within_any_texts(query, context, response):
    end = 0
    for value in values_of(query, context, response):
        assert end <= value.start < value.end <= len(response)
        assert not value.evidence or 0 <= value.evidence[0] < value.evidence[1] <= len(context)
        end = value.end


@settings(derandomize=True, deadline=None, max_examples=300)
@given(TEXTS.filter(lambda text: "=" not in text and "[" not in text))
def test_a_copy_of_the_context_is_never_wrong(text):
    assert "wrong" not in {value.status for value in values_of("", text, text)}


def test_a_long_context_is_searched():
    filler = "".join(
        f"Shelf {n} holds {n % 97} boxes of plain goods for the next season.\n" for n in range(4000)
    )
    context = f"{filler}{SHOP}\n{filler}"
    assert last(context, "The Nordik fridge costs 18 999 UAH.").status == "stated"
    assert last(context, "The Nordik fridge is 3 instalments of 6,333 UAH.").status == "derived"
    assert last(context, "The Nordik 500 fridge costs 17,999 UAH.").status == "wrong"


@pytest.mark.parametrize(
    "piece", ["1", "1 ", "a.", "a_", "a@", "[1]", "`", "1 May ", "1:11 ", "$7 + ", "A1-"]
)
def test_no_repeated_piece_is_slow(piece):
    start = time.process_time()
    values_of(piece * 5000, f"{SHOP} " * 100, piece * 20_000)
    values_of("", piece * (20_000 // len(piece)), "On 2 May at 3 pm, A77 and x_y cost $71 [4].")
    assert time.process_time() - start < 5
