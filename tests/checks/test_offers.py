"""`numbers_from` on offers that the source does make, and on schedules of any length."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from truemark.text.amounts import verify_amounts
from truemark.text.catalog import source_from_prose

TV = "The Vista X5 TV costs 52,999 UAH."


def passes(reply, source):
    return all(finding.supported for finding in verify_amounts(reply, source_from_prose(source)))


@pytest.mark.parametrize(
    ("reply", "offer"),
    [
        ("The Vista X5 is half price today, just 26,499.50 UAH.", "Today all TVs are half price."),
        ("The Vista X5 is half price today, just 26,499.50 UAH.", "Today there is 50% off."),
        ("The Vista X5 is 50% off, so 26,499.50 UAH.", "Today all TVs are half price."),
        ("The Vista X5 is a third off.", "Members get 33% off."),
        ("The Vista X5 is half price.", "The Vista X5 sale price is 26,499 UAH."),
        ("The Vista X5 is two for the price of one.", "Buy one, get one free."),
        ("You get 500 UAH off the Vista X5.", "Members get a discount of 500 UAH."),
        ("The Vista X5 is down from 59,999 UAH to 52,999 UAH.", "The Vista X5 old price is 59,999 UAH."),
    ],
)
def test_an_offer_passes_only_if_the_source_makes_it(reply, offer):
    assert passes(reply, f"{TV} {offer}")
    assert not passes(reply, TV)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(20_000, 90_000), st.integers(2, 12))
def test_a_rounded_schedule_passes_only_if_it_adds_up(price, count):
    source, each = f"The Vista X5 TV costs {price} UAH.", price // count
    for extra, is_right in ((0, True), (77, False)):
        parts = [price - each * (count - 1) + extra, *[each] * (count - 1)]
        assert passes(f"Vista X5: {' + '.join(f'{part:,}' for part in parts)} UAH.", source) is is_right


def test_a_number_after_a_product_is_its_price_whatever_the_product_is_called():
    assert passes("Ticket: 450", TV)
    assert not passes("Ticket: 450", "A ticket costs 400 UAH.")
