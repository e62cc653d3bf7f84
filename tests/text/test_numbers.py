"""Finding numbers, and deriving one from a few others."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from truemark.text.arithmetic import find_step
from truemark.text.numbers import find_amounts, find_numbers


@pytest.mark.parametrize(
    ("text", "values", "unit"),
    [
        ("18 999 грн", (18999,), "UAH"),
        ("18\u00a0999,50\u202f₴", (18999.5,), "UAH"),
        ("$18,999.00", (18999,), "USD"),
        ("18.999", (18999, 18.999), None),
        ("0,73", (0.73,), None),
        ("0.125", (0.125,), None),
        ("about .5 l", (0.5,), "l"),
        ("CHF 1'299", (1299,), "CHF"),
        ("₹12,34,567", (1234567,), "INR"),
        ("1.234.567,89 €", (1234567.89,), "EUR"),
        ("7.490.000đ", (7490000,), "VND"),
        ("1.8999E+04", (18999,), None),
        ("2.5e-3", (0.0025,), None),
        ("19k", (19000,), None),
        ("$1.5m", (1500000,), "USD"),
        ("1.5 million", (1500000,), None),
        ("19 тис. грн", (19000,), "UAH"),
        ("18 тисяч 999 гривень", (18999,), "UAH"),
        ("7 triệu 490 nghìn đồng", (7490000,), "VND"),
        ("7tr5", (7500000,), None),
        ("7 triệu rưỡi", (7500000,), None),
        ("售价三千五百元", (3500,), "CNY"),
        ("3万5千", (35000,), None),
        ("٣٤٥", (345,), None),
        ("१२३", (123,), None),
        ("it is -5°C", (-5,), "°C"),
        ("-18999 грн", (-18999, 18999), "UAH"),
        ("15 per cent", (15,), "%"),
        ("a twelve-month warranty", (12,), "month"),
        ("two hundred and five", (205,), None),
        ("двадцять п’ять днів", (25,), "day"),
        ("восемнадцать тысяч девятьсот рублей", (18900,), "RUB"),
        ("hai mươi lăm", (25,), None),
        ("mười năm", (10,), "year"),
        ("drei Monate", (3,), "month"),
        ("treinta y dos", (32,), None),
        ("deux mille", (2000,), None),
        ("3 equal instalments", (3,), "payment"),
        ("Two Volta kettles", (2,), None),
    ],
)
def test_an_amount_is_read_in_any_usual_spelling(text, values, unit):
    assert [(number.values, number.unit) for number in find_amounts(text)] == [(values, unit)]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Galaxy A55 5G 8/256GB WH-1000XM5 4K v1.2.3 #48213", "name"),
        ("1. Tea\n2) Coffee", "marker"),
        ("as shown [1] and [2, 3]", "citation"),
        ("https://shop.example/p/18999 or shop.example/p/5", "link"),
        ("+380 44 123 45 67, 0 800 300 100, (044) 123-45-67, 555-123-4567", "phone"),
        ("9:00-21:00, 5 pm", "time"),
        ("12.03.2024, 2024-03-12, March 12, 2024, 8 березня", "date"),
        ("the 3rd", "ordinal"),
    ],
)
def test_digits_that_are_not_amounts_are_told_apart(text, kind):
    assert {number.kind for number in find_numbers(text)} == {kind}


def test_everyday_words_that_are_also_numbers_are_left_alone():
    assert find_numbers("No one came once the elf left; một người, ba mẹ; 一起") == []


def test_a_model_number_does_not_join_the_price_after_it():
    assert [n.value for n in find_amounts("iPhone 15 256 GB, Galaxy A55 18 999 грн")] == [15, 256, 18999]


def test_a_choice_of_numbers_shares_its_unit():
    assert [number.unit for number in find_amounts("2 or 3 payments")] == ["payment", "payment"]


@settings(derandomize=True)
@given(st.integers(0, 10**11), st.sampled_from([",.", ".,", " ,", "\u00a0.", "'."]))
def test_any_grouped_price_is_read_back(cents, marks):
    written = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert [number.value for number in find_amounts(f"It costs {written} UAH.")] == [cents / 100]


@settings(derandomize=True, max_examples=500)
@given(st.text() | st.text("0123456789.,:-+/ k$%x[]\n万三İ٫'"))
def test_spans_are_in_order_and_hold_the_number(text):
    end = 0
    for number in find_numbers(text):
        assert end <= number.start < number.end
        assert text[number.start : number.end] == number.text
        assert all(abs(value) < float("inf") for value in number.values)
        end = number.end


@pytest.mark.parametrize(
    ("claim", "stated", "step"),
    [
        ("3 payments of 6333 UAH", "18999 UAH", "6333 = 18999 / 3"),
        ("3 payments of 6333 UAH", "18999", "6333 = 18999 / 3"),
        ("3 payments of $33.33", "$100", "33.33 ≈ 100 / 3"),
        ("$12", "$5 and $7", "12 = 5 + 7"),
        ("$90", "$100 with 10% off", "90 = 100 - 10%"),
        ("3 payments of 6400 UAH", "18999 UAH", "None"),
        ("12 years", "5 months and 7 months", "None"),
    ],
)
def test_one_step_is_found_and_shown(claim, stated, step):
    *counts, amount = find_amounts(claim)
    assert str(find_step(amount, [*counts, *find_amounts(stated)], [])) == step
