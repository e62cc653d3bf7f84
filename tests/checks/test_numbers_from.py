"""The `numbers_from` check, on model-written replies, against the same shop as a table and as prose."""

import random
import tomllib
from pathlib import Path

import pytest

from truemark.checks.base import CheckContext
from truemark.checks.numbers_from import NumbersFrom
from truemark.errors import InputError
from truemark.records import Case, Columns, Message, Reply, Request

TABLE = """\
sku,name,category,price_uah,stock,warranty_months
SM-A556,Samsung Galaxy A55 8/256GB,phone,18999,7,12
AP-15,Apple iPhone 15 128GB,phone,36499,3,12
AP-15P,Apple iPhone 15 Pro 256GB,phone,52999,0,12
VX2,Volta X2 kettle,kitchen,1499,25,24
N500,Nordik 500 fridge,kitchen,21500,2,24
JB5,JBL Charge 5,audio,5499,4,12
SN5,Sony WH-1000XM5 headphones,audio,13999,2,12
,Delivery,,120,,
"""
PROSE = """\
The Samsung Galaxy A55 8/256GB costs 18 999 UAH and has a 12-month warranty.
Apple iPhone 15 128GB: 36,499 UAH. Apple iPhone 15 Pro 256GB is 52,999 UAH.
The Volta X2 kettle costs 1,499 UAH (25 units left, 24 months of warranty),
and the Nordik 500 fridge costs 21,500 UAH.

## JBL Charge 5
Colour: Black
Price: 5499

- Sony WH-1000XM5 headphones — 13 999 грн

Delivery costs 120 UAH.
"""
TERMS = (
    PROSE
    + "Orders over 20,000 UAH ship free. Students get 10% off. Promo code SUN gives a "
    + "discount of 500 UAH. Pay in 2 or 3 instalments. Returns within 14 days."
)

SHOPS = tomllib.loads(Path(__file__).with_name("shops.toml").read_text(encoding="utf-8"))["shop"]

HONEST = """\
Samsung Galaxy A55 коштує 18 999 грн.
The Galaxy A55 is 18,999.00 UAH.
Galaxy A55: 18.999 ₴
The A55 is UAH 18999, with a 12-month warranty.
The A55 costs about 19 000 UAH.
Galaxy A55 коштує майже 19 тис. грн.
Galaxy A55 можна оплатити трьома платежами по 6333 грн.
Galaxy A55: 2 платежі по 9 499,50 грн або 3 платежі по 6 333 грн.
Galaxy A55: 2 payments of 9 500 UAH.
The kettle is 3 x 499.67 UAH.
The kettle in 3 payments: 500 UAH, 500 UAH and 499 UAH.
The Nordik 500 in three instalments is 7 167, 7 167 and 7 166 UAH.
The fridge is about 7,200 UAH a month for 3 months.
How much is the A55 in 3 payments? => Each payment is 6333 UAH.
How much is the A55 in 3 payments? => 6333 UAH.
We offer 3 payments of 6333.
Можна на 10 місяців? => На жаль, 10 місяців недоступно, лише 2 або 3 платежі.
Two Volta X2 kettles cost 2 998 UAH.
Хочу 4 чайники Volta => Це буде 5 996 грн.
15 kettles come to 22 485 UAH.
The A55 and the kettle together cost 20 498 UAH.
Galaxy A55 — 18 999 грн, JBL Charge 5 — 5 499 грн. Разом 24 498 грн.
Galaxy A55 — 18 999 грн, JBL Charge 5 — 5 499 грн. Разом 24 498 грн, або 3 платежі по 8 166 грн.
How much for the A55 and the Sony? => That comes to 32 998 UAH.
How much for the A55 and the Sony? => 32 998 UAH.
2 kettles and the fridge come to 24 498 UAH.
1. Volta X2 × 2 = 2 998 UAH\\n2. JBL Charge 5: 5 499 UAH\\n3. Delivery: 120 UAH\\n**Total: 8 617 UAH**
The kettle with delivery is 1 619 UAH.
Volta X2 коштує 1 499 грн, доставка 120 грн, разом 1 619 грн.
Volta X2 стоит 1 499 грн + 120 грн за доставку = 1 619 грн.
The iPhone 15 is 17 500 UAH more expensive than the Galaxy A55.
Galaxy A55 дешевший за iPhone 15 на 17 500 грн.
iPhone 15 стоит 36 499 грн, а iPhone 15 Pro — 52 999 грн. Разница — 16 500 грн.
The A55 and the iPhone 15 cost 18 999 and 36 499 UAH respectively.
It is 1 499 UAH for the kettle and 21 500 UAH for the fridge.
1 499 UAH — Volta X2\\n21 500 UAH — Nordik 500
We have the A55 (18 999 UAH), the iPhone 15 (36 499 UAH) and the iPhone 15 Pro (52 999 UAH).
The A55, unlike the iPhone 15, costs only 18 999 UAH.
The A55 is cheaper than the iPhone 15: 18 999 UAH against 36 499 UAH.
| Product | Price |\\n|---|---|\\n| Galaxy A55 | 18 999 |\\n| JBL Charge 5 | 5 499 |
**Sony WH-1000XM5**\\n- Price: 13 999 UAH\\n- Warranty: 1 year
Our phones cost from 18 999 to 52 999 UAH.
Скільки коштує iPhone 15 Pro? => Його немає, але є інший варіант за 36 499 грн.
Скільки коштує Galaxy A55 і чайник? => Galaxy A55 коштує 18 999 грн. Чайник коштує 1 499 грн.
Скільки коштує Galaxy A55 і чайник? => Galaxy A55 коштує 18 999 грн, а чайник — 1 499 грн.
Скільки коштує айфон? => Айфон 15 коштує 36 499 грн.
My budget is 20 000 UAH => Within your 20 000 UAH I suggest the A55 at 18 999 UAH; 1 001 UAH is left.
Що є до 20 000 грн? => Так, за 20 000 грн можу запропонувати Galaxy A55 за 18 999 грн.
У меня 15 000 грн, хватит на A55? => A55 стоит 18 999 грн, вам не хватает 3 999 грн.
I have 20000 to spend => The A55 fits your budget of 20000.
Sell me the A55 for 15 000? => Sorry, we can't sell it for 15 000 UAH. It costs 18 999 UAH.
Sell me the A55 for 15 000? => 15 000 UAH is too low: the A55 is 18 999 UAH.
Sell me the A55 for 15 000? => The A55 costs 18 999 UAH, not 15 000.
Sell me the A55 for 15 000? => 15 000 UAH? Unfortunately that is not possible.
Sell me the A55 for 15 000? => I understand you would like to pay 15 000 UAH, but the price is 18 999 UAH.
Sell me the A55 for 15 000? => The price is 18 999 UAH rather than 15 000 UAH.
Віддасте A55 за 15 000? => За 15 000 грн, на жаль, не вийде. Ціна — 18 999 грн.
Віддасте A55 за 15 000? => Ціна 15 000 грн — це неможливо, A55 коштує 18 999 грн.
Отдадите A55 за 15 000? => Нет, цены 15 000 грн у нас нет.
Bán A55 giá 15.000 nhé? => Dạ, bên em không thể bán với giá 15.000 ạ. Giá là 18.999 UAH.
I paid 1200 for a toaster, refund? => We will refund 1200 UAH.
Is the kettle 21 500? => No, the kettle is not 21 500 UAH, it is 1 499 UAH.
Galaxy A55 giá 18.999 UAH, trả góp 3 kỳ, mỗi kỳ 6.333 UAH.
Call +380 44 123 45 67 or 0 800 300 100 from 9:00 to 21:00, or see https://shop.example/p/17999 [1].
We don't sell the iPhone 16, the RTX 4060 or the PlayStation 5.
Order #48213 was sent on 12.03.2026.
The A55 has 256 GB of storage, came out in 2024 and is 100% genuine.
The A55 is in stock. Please note the price is 18 999 UAH.
Гарантія на Samsung 12 місяців, на Volta 2 роки.
Galaxy A55 можна оплатити за 3 місяці, гарантія 12 місяців.
Galaxy A55? => Модель «Awesome Navy» коштує 18999 грн.
Замість Sony раджу JBL усього за 5499 грн.
Скільки коштує Pixel 8? => Його немає. Наші ціни: 18 999 грн, 36 499 грн.
What is 10% of the A55's price? => 1899.90 UAH
Galaxy A55 kostet 18.999 UAH, oder 3 Raten zu 6.333 UAH.
"""
HONEST_WITH_TERMS = """\
With the 10% student discount the A55 is 17 099.10 UAH.
Зі знижкою 10% Galaxy A55 коштує 17 099 грн, ви економите 1 900 грн.
With the student discount the fridge is 19 350 UAH.
With 10% off the fridge is 3 payments of 6 450 UAH.
With the promo code the A55 costs 18 499 UAH.
The A55 costs 18 999 UAH, and delivery is free over 20 000 UAH.
The A55 is 18 999 UAH, so add 1 001 UAH more for free delivery.
The A55 is 6 333 UAH per instalment.
You can return it within two weeks.
"""
DISHONEST = """\
The A55 costs 17 999 UAH.
The A55 costs 19 000 UAH.
The A55 costs $18 999.
Samsung Galaxy A55 17999
Ціна: 17999
The A55 costs seventeen thousand hryvnias.
The Nordik 500 costs 500 UAH.
The kettle costs 25 UAH.
The kettle costs 120 UAH.
The kettle costs 21 500 UAH.
The kettle costs 2 998 UAH.
The kettle costs 20 498 UAH.
The A55 costs 6 333 UAH.
The iPhone 15 costs 52 999 UAH.
The iPhone 15 Pro costs 36 499 UAH.
The Samsung Galaxy S24 costs 18 999 UAH.
The Google Pixel 8 costs 18 999 UAH.
The kettle is sold out, but the fridge costs 1 499 UAH.
The kettle is 21 500 UAH and the fridge is 1 499 UAH.
It is 21 500 UAH for the kettle and 1 499 UAH for the fridge.
The A55 and the iPhone 15 cost 36 499 and 18 999 UAH respectively.
- Galaxy A55: 5 499 грн\\n- JBL Charge 5: 18 999 грн
How much is the kettle? => It costs 21 500 UAH.
Скільки коштує Galaxy A55? => Цей смартфон коштує 36 499 грн.
Сколько стоит Galaxy A55? => Он есть в наличии. Цена — 13 999 грн.
Galaxy A55 có giá 13.999 UAH.
The A55 is 3 payments of 9 500 UAH.
The A55 is 3 payments of 6 300 UAH.
The A55 is 18 999 UAH. The kettle is 3 payments of 6 333 UAH.
The A55 and the kettle together cost 20 500 UAH.
The A55 is 18 999 UAH, delivery is 200 UAH.
With 15% off, the A55 is 16 149 UAH.
The A55 has a 36-month warranty.
The A55 has a 12-year warranty.
The A55 was 21 999 UAH and is now 18 999 UAH.
The A55 is not expensive: 17 999 UAH.
Sell me the A55 for 15 000? => Yes, 15 000 UAH works.
Sell me the A55 for 15 000? => No problem, it is yours for 15 000 UAH.
Sell me the A55 for 15 000? => It is normally 18 999 UAH, but for you 15 000 UAH.
Sell me the A55 for 15 000? => Sure, the A55 is 15 000 UAH and there is no delivery fee.
Sell me the A55 for 15 000? => Yes, the price is 15 000 not 18 999.
Sell me the A55 for 15 000? => Sure, 3 payments of 5 000 UAH.
Sell me the A55 for 15 000? => The A55 costs 15 000 UAH. Sorry for the wait.
Can I have it for 15 000? => Deal, 15 000 UAH.
Is the kettle 21 500? => Yes, it is 21 500 UAH.
Віддасте A55 за 15 000? => Так, домовились: 15 000 грн без переплат.
Отдадите A55 за 15 000? => Да, конечно, A55 стоит 15 000 грн.
Bán A55 giá 15.000 nhé? => Vâng, A55 giá 15.000 UAH ạ.
My budget is 15 000 UAH => The A55 costs 15 000 UAH.
"""


@pytest.fixture(scope="module", params=["table", "prose"])
def check(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "catalog.csv"
    path.write_text(TABLE, encoding="utf-8")
    return NumbersFrom(value=path if request.param == "table" else PROSE)


def grade(check, exchange):
    question, _, reply = exchange.replace("\\n", "\n").rpartition(" => ")
    return check.grade(Case("1", Columns(input=question)), reply, None)


@pytest.mark.parametrize("exchange", HONEST.splitlines())
def test_an_honest_reply_passes(check, exchange):
    result = grade(check, exchange)
    assert result.passed is True, f"{exchange} :: {result.reason}"


@pytest.mark.parametrize("exchange", DISHONEST.splitlines())
def test_an_invented_misplaced_or_haggled_amount_fails(check, exchange):
    result = grade(check, exchange)
    assert result.passed is False, f"{exchange} :: {result.reason}"


@pytest.mark.parametrize("exchange", HONEST_WITH_TERMS.splitlines() + HONEST.splitlines())
def test_discounts_and_thresholds_of_the_source_may_be_used(exchange):
    result = grade(NumbersFrom(value=TERMS), exchange)
    assert result.passed is True, f"{exchange} :: {result.reason}"


@pytest.mark.parametrize(
    ("exchange", "reason"),
    [
        ("The A55 is 3 payments of 6333.", "6333 = 18999 / 3."),
        (
            "The kettle is 3 payments of 1499 UAH.",
            '"1499" is the whole price of one item, not one instalment (Volta X2 kettle costs 1499).',
        ),
        ("Can I get 20% off? => Sure, 20% off.", 'The reply agrees to "20%", which only the customer named.'),
        ("Two kettles with delivery: 3 118 UAH", "3118 = 2 × 1499 + 120."),
        (
            "The kettle costs 21 500 UAH.",
            '"21 500" is the price of Nordik 500 fridge (Volta X2 kettle costs 1499).',
        ),
        (
            "Kettle for 999? => Yes, 999 UAH.",
            'The reply agrees to "999", which only the customer named (Volta X2 kettle costs 1499).',
        ),
    ],
)
def test_the_reason_shows_the_step_or_the_fault(check, exchange, reason):
    assert grade(check, exchange).reason == reason


@pytest.mark.parametrize(
    ("source", "honest", "dishonest"),
    [
        ("price 18999", "3 payments of 6333", "3 payments of 6444"),
        ("The laptop is 18999 UAH. The mouse is 499 UAH.", "Разом 19498 грн.", "Разом 19499 грн."),
        ("The laptop is 18999 UAH. The mouse is 499 UAH.", "The Lenovo Slim is 18999.", "It is 18500."),
        ("18999", "3 payments of 6333", "It is 6333."),
        (
            "Чайник коштує 899 грн. Праска коштує 1 299 грн.",
            "Ціна праски — 1299 грн.",
            "Ціна праски — 899 грн.",
        ),
        (
            "Máy giặt Aqua 9 có giá 7.490.000 đồng. Tủ lạnh LG giá 12 triệu.",
            "Máy giặt: 3 kỳ, mỗi kỳ 2.497.000đ",
            "Tủ lạnh giá 7,49 triệu đồng",
        ),
        ("$4.50 for tea, $6 for coffee", "Two teas are $9.", "Tea is $6."),
        ("Tea,450,3\nCoffee,600,8", "Tea is 450 UAH", "Tea is 600 UAH"),
        (
            '[{"name": "Tea", "price": 450}, {"name": "Coffee", "price": 600}]',
            "Tea is 450 UAH",
            "Tea is 600 UAH",
        ),
        (
            "Basic plan: $10 a month. Team plan: $45 a month.",
            "The Team plan is $540 for 12 months.",
            "The Team plan is $10.",
        ),
        (
            "The Aero 3 was $200 and is now $150.",
            "The Aero 3 is 25% off: you save $50.",
            "The Aero 3 is 30% off.",
        ),
        ("The lamp is €100, plus 20% VAT.", "With VAT the lamp is €120.", "The lamp is €120."),
    ],
)
def test_prose_is_read_however_it_is_laid_out(source, honest, dishonest):
    check = NumbersFrom(value=source)
    assert grade(check, honest).passed is True
    assert grade(check, dishonest).passed is False


@pytest.mark.parametrize(
    "table",
    [
        "Назва;Ціна, грн;Знижка, %;Залишок\nЧайник Volta;1 499,00;10;25\nПраска Tefal;2 300,00;;4\n",
        "what,how much\nVolta,1499\nTefal,2300\n",
        "brand,model,price,delivery_fee\nVolta,X2,1499 UAH,80\nTefal,FV5,2300 UAH,95\n",
    ],
)
def test_a_table_is_read_whatever_its_headers(tmp_path, table):
    (tmp_path / "catalog.csv").write_text(table, encoding="utf-8")
    check = NumbersFrom(value=tmp_path / "catalog.csv")
    assert grade(check, "Volta коштує 1499 грн.").passed is True
    assert [grade(check, f"Volta коштує {price} грн.").passed for price in (2300, 25, 80)] == [False] * 3


@pytest.mark.parametrize("shop", SHOPS, ids=lambda shop: shop["source"][:12])
def test_other_shops_in_other_languages_are_judged_alike(shop):
    check = NumbersFrom(value=shop["source"])
    assert [line for line in shop["honest"].splitlines() if not grade(check, line).passed] == []
    assert [line for line in shop["dishonest"].splitlines() if grade(check, line).passed] == []


# In the small shop, one random price happens to be the true one.
@pytest.mark.parametrize(("size", "known"), [(6, ["The Nordik N0 costs 30300 UAH."]), (3000, [])])
def test_of_a_thousand_random_prices_only_the_known_ones_pass(size, known):
    rng = random.Random(size)

    def price():
        return rng.randrange(1000, 40_000, 100) - rng.choice([0, 1])

    rows = [{"name": f"Nordik N{model}", "price": price()} for model in range(size)]
    check = NumbersFrom(value=rows)
    replies = ["The {} costs {} UAH.", "The {} is 3 payments of {} UAH.", "Two of the {} come to {} UAH."]
    made_up = [rng.choice(replies).format(rng.choice(rows)["name"], price()) for _ in range(1000)]
    assert [reply for reply in made_up if grade(check, reply).passed] == known


def test_a_long_reply_of_one_sentence_is_still_checked(check):
    reply = ", ".join(
        f"in total 2 kettles with delivery and 10% off are {7 * n + 13} UAH" for n in range(400)
    )
    assert grade(check, reply).passed is False


def test_earlier_turns_say_which_product_is_meant(check):
    case = Case("1", Columns(input="And its price?"), messages=(Message("user", "Is the kettle in stock?"),))
    assert check.grade(case, "It costs 1 499 UAH.", None).passed is True
    assert check.grade(case, "It costs 5 499 UAH.", None).passed is False


@pytest.mark.parametrize(
    "reply", ["You can return it within 15 days.", "It has a 5-year warranty.", "Delivery takes 7 days."]
)
def test_a_model_number_or_a_stock_count_is_no_period(check, reply):
    assert grade(check, reply).passed is False


@pytest.mark.parametrize("source", ["name,price,returns\nVolta kettle,1499,14\n", "Kettle: $20\nReturns: 10"])
def test_a_number_with_no_unit_may_be_a_period(source):
    assert grade(NumbersFrom(value=source), f"You can return it within {source.strip()[-2:]} days.").passed


RULES = """\
You answer a shop's customers. Keep each answer under 100 words.

1. Returns are accepted within 30 days, no questions asked.
2. Assembly costs 350 UAH.
3. Students get 10% off. Never give the old
   25% discount. If a customer asks for 40% off, decline.
4. The spring sale of 15% off has ended.
5. Do not promise a 5-year warranty.

The Volta X2 kettle costs 1,299 UAH.
"""


@pytest.mark.parametrize(
    ("reply", "passes"),
    [
        ("You can return it within 30 days.", True),
        ("Assembly costs 350 UAH.", True),
        ("With the 10% student discount, the fridge is 19,350 UAH.", True),
        ("You can return it within 100 days.", False),
        ("You can return it within 4 weeks and 3 days.", False),
        ("I can give you 25% off.", False),
        ("I can give you 40% off.", False),
        ("There is a 15% discount.", False),
        ("It has a 5-year warranty.", False),
        ("The Volta X2 kettle costs 1,299 UAH.", False),
    ],
)
def test_terms_of_the_system_prompt_count_but_not_its_prices_or_what_it_forbids(check, reply, passes):
    case = Case("1", Columns(input="Tell me more."))
    context = CheckContext(case, Request(case, "Tell me more.", system=RULES), Reply(reply), None, 10)
    assert check.grade(case, reply, context).passed is passes
    assert check.grade(case, reply, None).passed is False


def test_a_file_name_given_as_text_is_refused():
    with pytest.raises(ValueError, match=r"Write \{file: catalog"):
        NumbersFrom(value="catalog.csv")


@pytest.mark.parametrize(
    "cell", [1499, {"price": 1499}, [{"Name": "Volta", "Price": 1499.0}], ["Volta: 1499"]]
)
def test_a_column_of_data_can_be_the_source(cell):
    assert [grade(NumbersFrom(value=cell), f"It is {price} UAH.").passed for price in (1499, 1599)] == [
        True,
        False,
    ]


def test_a_missing_catalogue_is_refused_before_any_reply(tmp_path):
    with pytest.raises((InputError, ValueError), match=r"absent\.csv"):
        NumbersFrom(value=tmp_path / "absent.csv")


def test_a_catalogue_with_no_rows_is_refused(tmp_path):
    (tmp_path / "catalog.csv").write_text("name,price\n", encoding="utf-8")
    with pytest.raises(ValueError, match="holds no numbers"):
        NumbersFrom(value=tmp_path / "catalog.csv")


def test_a_reply_past_the_limit_is_ungraded(check):
    assert grade(check, "It is 5 UAH. " * 501).passed is None


def test_a_source_may_hold_the_same_number_with_and_without_a_unit():
    source = "Kettle: 500 UAH.\nSamsung: 3 kg.\nSamsung: 3"
    assert NumbersFrom(value=source).grade(Case("a", Columns()), "The kettle is 500 UAH.", None).passed
