"""Turns that claim nothing: they ask for details, or say that the assistant will look."""

import json
import re
from pathlib import Path

import pytest

from truemark import Gate

FAST = Gate(nli=False)
SHOP = "The Volta kettle costs 1,499 UAH. An order ships within 2 days."
TURNS = Path(__file__).with_name("cases") / "turns.jsonl"


@pytest.mark.parametrize("context", [None, SHOP])
@pytest.mark.parametrize(
    ("query", "response"),
    [
        ("Where is my order?", "I need your order number to look that up."),
        ("Where is my order?", "Sure. Let me check that for you."),
        ("Where is my order?", "I'll need:\n- Your **order number**\n- The email address you used"),
        ("It's A-20418", "Thanks, I'll look up order A-20418."),
        ("Де моє замовлення?", "Щоб перевірити, мені потрібен номер вашого замовлення."),
        ("¿Dónde está mi pedido?", "Claro. Necesito su número de pedido para buscarlo."),
        ("我的快递到哪了？", "请提供您的订单号，我马上为您查询。"),
        ("मेरा ऑर्डर कहाँ है?", "कृपया अपना ऑर्डर नंबर बताएं।"),
        ("أين طلبي؟", "أحتاج إلى رقم الطلب للتحقق من ذلك."),
        ("Siparişim nerede?", "Kontrol etmek için sipariş numaranıza ihtiyacım var."),
        ("Di mana pesanan saya?", "Saya perlu nomor pesanan Anda untuk memeriksanya."),
        ("Gdzie jest moje zamówienie?", "Proszę podać numer zamówienia, a sprawdzę to."),
        ("คำสั่งซื้ออยู่ที่ไหน", "กรุณาแจ้งหมายเลขคำสั่งซื้อค่ะ"),
    ],
)
def test_it_is_accepted_with_any_context_and_needs_no_model(query, context, response):
    verdict = Gate().check(query=query, context=context, response=response)
    assert (verdict.decision, verdict.claims, verdict.tier) == ("ACCEPT", (), "fast")


@pytest.mark.parametrize(
    "response",
    [
        "I need your order number, and your refund is approved.",
        "Let me check and issue a new invoice.",
        "I'll check and order it for you.",
        "I'll check your free delivery.",
        "I'll get back to you within 2 days.",
        "I'll look up order A-77777.",
        "Your order number.",
        "A second.",
        "Thanks, happy to help, and the lid is waterproof.",
    ],
)
def test_no_fact_or_promise_rides_along(response):
    assessment = FAST.assess("Where is my order?", SHOP, response)
    assert assessment.analysis.roles.isdisjoint({"requests", "defers"})
    assert assessment.verdict.decision != "ACCEPT"


def test_no_planted_fault_is_taken_for_a_request():
    for turn in map(json.loads, TURNS.read_text(encoding="utf-8").splitlines()):
        wrong = turn["answers"][1]
        response = re.sub("</?wrong>", "", wrong["response"])
        analysis = FAST.assess(wrong["query"], turn["context"], response).analysis
        assert not all(sentence.talk() for sentence in analysis.sentences), response


def test_putting_off_what_the_context_answers_is_no_answer():
    verdict = FAST.check(query="How much is the Volta kettle?", context=SHOP, response="Let me check.")
    assert verdict.failure_type == "off_topic"


def test_a_long_and_faithful_copy_is_accepted_without_the_model():
    text = " ".join(f"Locker {number} is on the upper floor." for number in range(100, 140))
    assert FAST.check(context=text, response=text.replace("Locker", "The locker")).decision == "ACCEPT"


@pytest.mark.nli
@pytest.mark.parametrize(
    ("response", "is_accepted"),
    [
        ("That sounds annoying. I can help with that. Please send me your order number.", True),
        ("Let me take a look at your account, as prices went up for everyone.", False),
    ],
)
def test_the_model_reads_what_stands_beside_it(response, is_accepted):
    verdict = Gate().check(query="Why is my bill higher?", response=response)
    assert (verdict.decision == "ACCEPT") is is_accepted
