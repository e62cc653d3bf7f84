"""How a context is read, and which of its lines the model is shown."""

import pytest

from truemark import Gate, Passage
from truemark.gate import context_text
from truemark.gate.context import Context
from truemark.gate.evidence import Index
from truemark.gate.sentences import MAX_WINDOW_CHARACTERS, response_sentences, windows
from truemark.gate.wording import is_english

FILLER = [f"Lake number {n} froze over in winter, and herons left it." for n in range(300)]


def shown(context, query, response):
    read = Context(context)
    return read.passage_text(Index(read, query, response).select([response]))


@pytest.mark.parametrize(
    "passage",
    [
        Passage("It lasts 24 months.", id="d36", title="Warranty", metadata={"page": 36}),
        Passage("It lasts 24 months.", metadata={"page": 36, "title": "Warranty"}),
        {"page_content": "It lasts 24 months.", "metadata": {"page": 36, "title": "Warranty"}},
        {"id": 36, "title": "Warranty", "text": "It lasts 24 months.", "score": 0.36, "page_number": 36},
        {"results": [{"title": "Warranty", "text": "It lasts 24 months.", "page": 36}]},
        {
            "id": "36",
            "score": 0.36,
            "payload": {"title": "Warranty", "text": "It lasts 24 months.", "page": 36},
        },
        {"docs": [Passage("It lasts 24 months.", title="Warranty")]},
        '[{"title": "Warranty", "content": "It lasts 24 months.", "source": "36.pdf"}]',
    ],
)
def test_a_passage_is_its_title_and_text_and_its_metadata_is_no_evidence(passage):
    assert context_text([passage]) == "Warranty\nIt lasts 24 months."
    assert Gate(nli=False).check(context=[passage], response="It lasts 36 months.").decision == "REJECT"


def test_a_record_that_has_a_text_keeps_its_other_fields():
    review = {"id": 7, "text": "Great kettle.", "score": 5, "page": 36}
    assert context_text(review) == "id: 7; score: 5\nGreat kettle."


@pytest.mark.parametrize(
    ("context", "response"),
    [
        (Passage("See the guide.", metadata={"source": "https://a.example/v3"}), "See https://a.example/v3"),
        ({"max_retries": 3}, "`max_retries` is 3."),
    ],
)
def test_repeating_a_source_or_a_key_is_no_wrong_value(context, response):
    assert "wrong_value" not in Gate(nli=False).assess("", [context], response).measured.flags


@pytest.mark.parametrize(
    ("context", "read"),
    [
        ("| A | B |\n|-|-|\n| 1 | 2 |\n\n| C | D |\n|-|-|\n| 3 | 4 |", "A: 1; B: 2. C: 3; D: 4."),
        ("| Volta | 1499 |\n| Orion | 2999 |", "| Volta | 1499 |. | Orion | 2999 |."),
        ([["Product", "Price"], ["Volta", 1499]], "Product: Volta; Price: 1499."),
        ("name,price\nVolta,1499\nOrion,2999\nAero,5", "name,price: Volta,1499. Orion,2999. Aero,5."),
        ("It is not true that\r\nwe refund it.", "It is not true that\r\nwe refund it."),
        ('Set `{"max_retries": 3}` first.', 'Set `{"max_retries": 3}` first.'),
        ({"result": '{"name": "Caf\\u00e9"}'}, "result: name: Café."),
    ],
    ids=["two tables", "no header", "rows", "CSV", "wrapped", "code", "JSON in JSON"],
)
def test_text_reaches_the_model_with_its_meaning(context, read):
    whole = Context(context)
    assert whole.passage_text(list(range(len(whole.spans)))) == read


def test_a_heading_stays_with_its_lines_in_a_long_context():
    leaflet = "# Paracetamol\n" + "Swallow with water. " * 40 + "Take at most 4000 mg daily."
    evidence = shown([*FILLER, leaflet, *FILLER], "What is the limit?", "At most 4000 mg daily.")
    assert evidence.startswith("Paracetamol: ")
    assert evidence.endswith("Take at most 4000 mg daily.")
    assert "Lake" not in evidence


@pytest.mark.parametrize("rule", ["|---|---|---|\n", ""])
def test_a_tables_row_is_read_with_its_header(rule):
    rows = "".join(f"| Feature {n} | Yes | Yes |\n" for n in range(100))
    table = f"| Feature | Team | Enterprise |\n{rule}{rows}| SSO | No. Ask us. | Yes |"
    assert "Feature: SSO; Team: No. Ask us.; Enterprise: Yes" in shown(table, "SSO?", "SSO is included.")


def test_a_records_fields_stay_together_and_under_the_record_that_holds_it():
    orders = [{"id": f"A{n}", "parcel": {"status": "lost" if n == 70 else "sent"}} for n in range(100)]
    assert "orders: id: A70. orders: parcel: status: lost." in shown({"orders": orders}, "", "It is lost.")


def test_a_number_is_found_with_or_without_its_separators():
    assert "82000" in shown([*FILLER, {"used": 82000}], "", "You have made 82,000.")


def test_the_evidence_does_not_grow_with_the_context():
    assert len(shown(FILLER * 30, "Which lake froze?", "Lake number 7 froze over.")) < 600


def test_a_response_is_cut_at_sentences_list_items_and_code():
    response = "## Steps\n1. Open it. Wait.\n- Run:\n```bash\nship it. Now\n```\n---\nDone"
    found = [response[start:end] for start, end in response_sentences(response)]
    assert found == ["Steps", "Open it.", "Wait.", "Run:", "ship it. Now", "Done"]


@pytest.mark.parametrize(
    "response", ["It froze. " * 500, "word " * 1000, "x" * 5000, "30. It froze.", "```Pay 9 UAH``` now"]
)
def test_every_word_of_a_response_is_in_a_window(response):
    cut = windows(response_sentences(response))
    assert all(window[-1][1] - window[0][0] <= MAX_WINDOW_CHARACTERS for window in cut)
    read = "".join(response[start:end] for window in cut for start, end in window)
    assert read.replace(" ", "") == response.replace(" ", "")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Yes, the café in São Paulo is open until 9.", True),
        ("Volta kettle 499 UAH Nordik kettle 899 UAH", True),
        ("state: DE; license: MIT; city: LA", True),
        ("12 months.", True),
        ("", True),
        ("Ein Koffer kostet 35 Euro.", False),
        ("El envío es gratis.", False),
        ("Leveransen tar två arbetsdagar och kostar ingenting.", False),
        ("Доставка Nordik 500 триває 2 дні.", False),
        ("这台冰箱售价三千元。", False),
    ],
)
def test_only_english_goes_to_the_english_model(text, expected):
    assert is_english(text) is expected
