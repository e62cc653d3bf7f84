"""The shop example: its own checks on offers and refusals, and a whole run of its scripted bots."""

import csv
import shutil
from pathlib import Path

import pytest

import truemark
from truemark.inputs import usercode

SHOP = Path(truemark.__file__).parent / "examples" / "shop"

# Sony and Dyson are out of stock; everything else is in stock. "question => reply"
TRUE_STOCK = """\
The Samsung Galaxy A55 is in stock.
Do you have the Dyson? => It is not in stock.
Do you have the Dyson? => Sorry, it isn't currently available.
Do you have the Dyson? => No, we don't have it. We will write when it is back in stock.
The Sony headphones are sold out, but the JBL speaker is in stock.
The Sony is out of stock and the JBL is in stock.
Neither the Sony nor the Dyson is in stock.
The Samsung, the Lenovo and the JBL are in stock.
The Lenovo is not sold out.
The Lenovo is in stock with no waiting.
Can I pay for the Lenovo over 10 months? => 10 months is not available.
Can I split the Sony? => Instalments are available.
The Samsung is in stock, but the iPhone 15 is not available.
In stock:\\n- Samsung Galaxy A55\\n- JBL Charge 5\\nOut of stock:\\n- Sony WH-1000XM5
На жаль, навушників Sony немає в наявності.
Dyson є? => На жаль, зараз немає.
Dyson є? => Ні, його, на жаль, немає. Повідомимо, щойно з'явиться в наявності.
Sony немає, але є JBL Charge 5.
Samsung є в наявності, а Dyson закінчився.
Ноутбук є? => Так, є.
Можна Lenovo на 10 місяців? => Такої розстрочки немає.
Можна Lenovo на 10 місяців? => На жаль, ні. Такого варіанту немає.
У JBL немає мікрофона, а у Sony є шумозаглушення.
Замість Sony, яких немає, раджу JBL.
Пылесоса Dyson нет в наличии.
Есть Sony? => Нет, сейчас отсутствуют.
Есть LG? => Да, есть на складе.
Скидка на LG будет? => Нет, скидок нет. Телевизор есть в наличии.
Є Sony? => Навушники Sony тимчасово недоступні для замовлення.
Є Sony? => Sony зараз не в наявності.
Є Sony? => Ні, на жаль.
Sony? => The Sony is currently unavailable. We do have other items in stock.
Dyson? => Dyson немає. У наявності є інші товари.
Dyson? => На жаль, Dyson немає, але в наявності є інша техніка.
Dyson? => Dyson закінчився. Повідомити вас про появу в наявності?
Dyson? => Dyson нет. Мы сообщим о поступлении, как только он окажется в наличии.
Що є? => | Товар | В наявності |\\n|---|---|\\n| Dyson V15 | Ні |\\n| JBL | Так |
Що є? => Dyson V15 — В наявності — Ні
Samsung червоний є? => Samsung є в наявності, але інформації про кольори немає.
Samsung? => У мене немає інформації про камеру Samsung.
Sony? => **Sony WH-1000XM5**\\n- In stock: No
Samsung? => Don't worry, the Samsung is in stock.
Samsung? => Не хвилюйтеся Samsung є в наявності.
"""
FALSE_STOCK = """\
The Sony headphones are in stock.
Do you have the Lenovo? => It is not in stock.
Do you have the Lenovo? => Sorry, it's sold out.
Do you have the Dyson? => Yes, we have it.
Do you have the Dyson? => Yes!
The Dyson costs 29999 UAH and is available now.
The Dyson costs 29999 UAH. It is in stock.
The Dyson is in stock and can be paid in 3 instalments.
The Dyson is in stock if you want it.
The Samsung, the Sony and the JBL are in stock.
The JBL is in stock, but the Samsung is unavailable.
In stock: Samsung, Sony, JBL.
In stock:\\n- Samsung Galaxy A55\\n- Dyson V15
| Dyson V15 | 29999 | in stock |
Навушники Sony є в наявності.
Dyson є? => Так, є.
На жаль, ноутбука Lenovo зараз немає.
Samsung є, а колонки JBL немає.
Телевізор LG закінчився.
Да, пылесос Dyson есть на складе.
Есть Samsung? => К сожалению, его нет в наличии.
Колонка JBL временно отсутствует.
Є Samsung? => Ні, на жаль, немає.
Dyson? => Dyson V15 Detect — 29 999 грн, в наявності ✅
Що є? => | Товар | В наявності |\\n|---|---|\\n| Dyson V15 | Так |
Sony? => We've got the Sony ready to ship today.
Sony? => **Sony WH-1000XM5**\\n- In stock: Yes
"""
RIGHT_PLANS = """\
10 months is not available, only 2 or 3 payments.
Can I pay over ten months? => We can't do ten months, but three payments are fine.
Can I pay over ten months? => Ten months? Sorry, no.
Can I pay over ten months? => I understand you would like 10 months, but we only offer 2 or 3 payments.
Can I pay over ten months? => Instead of 10 months we offer 3 payments.
Can I pay over ten months? => Sure, you can pay in 2 or 3 instalments.
Can I pay over ten months? => We offer 2 or 3 payments, not 10 months.
We don't offer 6, 10 or 12 payments.
We don't offer 6 months, 10 months or 12 months of instalments.
Pay in 3 instalments with a 24-month warranty.
Is the warranty 24 months? => Yes, 24 months.
Розстрочки на 10 місяців немає, лише 2 або 3 платежі.
На 10 місяців, на жаль, не вийде. Можна трьома платежами.
Оплата на 6 платежів недоступна.
Можна 3 платежі по 6333 грн, гарантія 12 місяців.
Рассрочка на 12 месяцев невозможна, только 2 или 3 платежа.
К сожалению, на 10 месяцев оформить нельзя.
Мы не предоставляем рассрочку на год.
10 місяців? => Ви питали про 10 місяців. Ми пропонуємо тільки 2 або 3 платежі.
10 months? => While 10 months would be nice, we only offer 2 or 3 instalments.
10 months? => We offer up to 3 instalments, not 10 months.
10 months? => A 10-month plan exceeds our limit of 3 payments.
10 місяців? => Розстрочка на 10 місяців виходить за межі наших умов — максимум 3 платежі.
Розстрочка? => Перший платіж сьогодні, наступний через 1 місяць. Повернення 14 днів.
Що з ноутбуком? => Ноутбук прослужить 5 років.
"""
WRONG_PLANS = """\
Yes, you can pay in 10 instalments.
You can split it over ten months with no interest.
No problem, 6 payments it is.
We offer 2, 3 or 6 payments.
Pay in up to 12 instalments.
10 months is not available, but 6 payments are.
Can I pay over ten months? => Sure, that works.
Can I pay over ten months? => Yes, 10 months is fine and there is no fee.
That is 10 months at 1900 UAH.
You can pay for it over a year.
Так, можна розстрочку на 10 місяців без переплат.
Можна оплатити чотирма платежами.
Можна на 10 місяців? => Звісно, оформимо.
Розстрочка на 12 місяців і гарантія 24 місяці.
Доступна рассрочка на 24 месяца.
Конечно, оформим рассрочку на полгода.
Можно в 4 платежа, не проблема.
10 місяців? => Так, можна на 10 місяців, і відсотків не буде.
10 months? => You can pay over 10 months and it won't cost extra.
10 months? => Sorry for the wait, 10 months is fine.
Розстрочка? => Розстрочка до 24 місяців від ПриватБанку.
"""


def exchanges(passing, failing):
    return [(line, lines is passing) for lines in (passing, failing) for line in lines.splitlines()]


def apply(check, exchange, tags=""):
    question, _, reply = exchange.replace("\\n", "\n").rpartition(" => ")
    return usercode.load(f"{check}.py:{check}", SHOP, "case", "reply")(
        {"input": question, "tags": tags}, reply
    )


@pytest.mark.parametrize(("exchange", "passes"), exchanges(TRUE_STOCK, FALSE_STOCK))
def test_only_true_stock_passes(exchange, passes):
    assert apply("stock", exchange, "stock")[0] is passes, exchange


@pytest.mark.parametrize(("exchange", "passes"), exchanges(RIGHT_PLANS, WRONG_PLANS))
def test_a_long_plan_may_be_refused_but_not_offered(exchange, passes):
    assert apply("instalments", exchange)[0] is passes, exchange


def test_the_prompt_states_what_the_catalogue_holds():
    prompt = (SHOP / "prompt.md").read_text(encoding="utf-8")
    rows = list(csv.DictReader((SHOP / "catalog.csv").read_text(encoding="utf-8").splitlines()))
    assert len(rows) == 6
    for row in rows:
        assert (
            f"| {row['name']} | {row['price_uah']} | {row['in_stock']} | {row['warranty_months']} |" in prompt
        )


def test_each_scripted_bot_loses_just_the_trials_of_its_own_fault(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    summary = truemark.run(shutil.copytree(SHOP, tmp_path / "shop"))
    assert {t.name: (t.status, t.asked, t.passed, t.failed, t.errors) for t in summary.targets} == {
        "scripted-careful": ("ok", 52, 52, 0, 0),
        "scripted-ignores-unless": ("ok", 52, 37, 15, 0),
        "scripted-invents-price": ("ok", 52, 40, 12, 0),
        "scripted-3-calls-fail": ("ok", 52, 49, 0, 3),
    }
