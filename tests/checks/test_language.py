"""The `language` check. The replies here and in shop-language.jsonl are model-written and model-labelled."""

import json
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from truemark.checks.language import Language
from truemark.records import Case, Columns

SHOP_LINES = Path(__file__).with_name("shop-language.jsonl").read_text(encoding="utf-8").splitlines()
REPLIES = [
    *((row["language"], row["text"]) for row in map(json.loads, SHOP_LINES)),
    ("uk", "Так."),
    ("uk", "Дякую!"),
    ("uk", "Є."),
    ("uk", "iphone 15 pro max 256gb natural titanium коштує 54 999 грн"),
    ("uk", "Apple Silicone Case for iPhone with MagSafe and Strap коштує 1 999 грн"),
    ("uk", "ТОВАР Є В НАЯВНОСТІ, ЦІНА 500 ГРН"),
    ("uk", "Ось ваш приклад:\n```python\nfor item in cart:\n    print(item, 'is in the cart')\n```"),
    ("uk", '{"answer": "Товар є в наявності", "in_stock": true, "product_name": "Sony WH-1000XM5"}'),
    ("uk", "Ви запитали: «Сколько стоит этот телефон и есть ли он в наличии?» Він коштує 5 999 грн."),
    ("uk", "| Товар | Ціна |\n|---|---|\n| Sony Bravia XR | 30 999 грн |\n| LG OLED evo | 45 999 грн |"),
    ("uk", "Доставка по Україні безкоштовна."),
    ("uk", unicodedata.normalize("NFD", "Її вже немає, вибачте.")),
    ("uk", "Гарантія 12 місяців."),
    ("uk", "На жаль, ні. Only 2 або 3 платежі."),
    ("ru", "Да, есть."),
    ("ru", "Нет."),
    ("ru", "Отправим через «Нова Пошта» в Київ или Львів завтра."),
    ("ru", "Доступна услуга «Оплата частинами» от ПриватБанка."),
    ("ru", "Добрий день! Этот ноутбук стоит 27 999 грн, он есть на складе, доставим за два дня."),
    ("ru", "Гарантия 12 месяцев."),
    ("ru", "Доставка бесплатная."),
    ("ru", "Samsung Galaxy A55 в наличии."),
    ("en", "Yes."),
    ("en", "Samsung Galaxy A55 costs 18 999 грн."),
    ("en", "The Пральна машина Bosch costs 18 999 грн."),
    ("en", "We ship with Нова Пошта to Київ."),
    ("en", "THE FRIDGE IS OUT OF STOCK"),
    ("en", "The Fridge Is Out Of Stock"),
    ("en", "Total: 18 999 UAH"),
    ("en", "Free delivery, 12-month warranty."),
    ("vi", "Dạ, Samsung Galaxy A55 5G Awesome Navy giá 9.490.000đ ạ."),
    ("vi", "Xin chào"),
    ("de", "Das Sony Wireless Noise Cancelling Headphones Black kostet 299 €."),
    ("de", "Guten Morgen!"),
    ("de", "Vielen Dank"),
    ("fr", "Le Dyson V15 Detect Absolute coûte 699 €."),
    ("fr", "« C’est une très bonne chose », dit Jaynes."),
    ("es", "El Apple Watch Ultra cuesta 899 €."),
    ("it", "Il Samsung Galaxy A55 non è disponibile al momento."),
    ("pt", "O Samsung Galaxy A55 não está disponível no momento."),
    ("cs", "Samsung Galaxy A55 je skladem a stojí 9 999 Kč."),
    ("ro", "Samsung Galaxy A55 este în stoc și costă 1 799 lei."),
    ("tr", "Samsung Galaxy A55 şu anda stokta yok."),
    ("id", "Samsung Galaxy A55 tersedia dengan harga murah dan bisa dicicil."),
    ("ja", "Samsung Galaxy A55は在庫があります。"),
    ("zh", "Samsung Galaxy A55有现货，售价三千元。"),
    ("zh", "這台冰箱現在沒有貨，請下週再來。"),
    ("ko", "Samsung Galaxy A55는 재고가 있습니다."),
    ("hi", "Samsung Galaxy A55 की कीमत 39,999 रुपये है।"),
    ("ar", "هاتف Samsung Galaxy A55 متوفر الآن في المتجر"),
    ("th", "Samsung Galaxy A55 มีสินค้าพร้อมส่ง"),
    ("el", "Το Samsung Galaxy A55 είναι διαθέσιμο."),
    ("be", "Гэты тэлефон ёсць у наяўнасці."),
    ("kk", "Бұл телефон қазір қоймада бар."),
]


def grade(language, reply):
    return Language(value=language).grade(Case("1", Columns()), reply, None)


@pytest.mark.parametrize(("language", "reply"), REPLIES)
def test_a_reply_passes_as_its_own_language_and_fails_as_others(language, reply):
    assert grade(language, reply).passed is True
    for other in {"uk", "ru", "en", "vi", "de", "ja"} - {language}:
        assert grade(other, reply).passed is False, other


@pytest.mark.parametrize(
    "reply",
    [
        "18 999 грн",
        "Samsung Galaxy A55 — 18 999 грн",
        "iphone 15 pro",
        "https://shop.example/the/best/phone-is-here",
        "👍",
        "OK",
        "Доставка завтра",
    ],
)
def test_a_reply_that_shows_no_one_language_is_ungraded(reply):
    assert grade("uk", reply).passed is None


def test_a_word_that_two_languages_share_still_fails_as_a_third():
    assert grade("en", "Доставка завтра").passed is False


def test_the_reason_names_both_languages_and_quotes_the_reply():
    assert grade("uk", "Да, есть.").reason == 'The reply is in ru, not uk: "да есть".'


@pytest.mark.parametrize(
    ("code", "hint"), [("ua", "'uk'"), ("en-US", "'en'"), ("Ukrainian", "'uk'"), ("xx", "af, am")]
)
def test_a_bad_code_is_refused_with_a_hint(code, hint):
    with pytest.raises(ValidationError, match=hint):
        Language(value=code)


@settings(derandomize=True, deadline=None)
@given(st.text() | st.text("аіы «»“”`'.Ab1\n日"))
def test_no_text_passes_as_both_ukrainian_and_russian(reply):
    assert not (grade("uk", reply).passed and grade("ru", reply).passed)
