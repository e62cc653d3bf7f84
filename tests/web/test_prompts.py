"""Telling a chat request's question from its context."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from truemark.web.service.completions import Choice, as_prose
from truemark.web.service.prompts import read_prompt, split_turn

DOCUMENTS = [
    "Bikes can be hired from 8 am. A day costs 14 euros.",
    "Bikes can be hired from 8 am.\n\nA day costs 14 euros. Helmets are free.",
]
QUESTIONS = ["What does a day's hire cost?", "I was told that a day costs 9 euros. Is that still the price?"]
TEMPLATES = [
    "Context: {d}\n\nQuestion: {q}",
    "Context: {d} Question: {q}",
    "Context:\n{d}\nQuestion: {q}\nAnswer: Let's think step by step.",
    "Use the retrieved context to answer.\nQuestion: {q} \nContext: {d} \nAnswer:",
    "Context information is below.\n------\n{d}\n------\nGiven that, answer the query.\nQuery: {q}\nAnswer: ",
    "Use these pieces to answer the question at the end.\n\n{d}\n\nQuestion: {q}\nHelpful Answer:",
    "Answer the question based only on the following context:\n{d}\n\n{q}",
    "## Retrieved documents\n{d}\n\n## User question\n{q}",
    "**Sources:**\n{d}\n\n**Question:** {q}",
    '<documents>\n<document index="1">{d}</document>\n</documents>\n\n{q}',
    "{q}\n\n<context>{d}</context>",
    "<question>{q}</question>\n<search_results>{d}</search_results>",
    'Use the article below.\n"""\n{d}\n"""\n{q}',
    "[1] {d}\n\n{q}",
    "{q}\n\nSources:\n{d}",
    "Question: {q}\n\n{d}",
    "{d}\n\n{q}",
    "{q}\n\n{d}",
    "{d}\n---\n{q}",
    "Контекст: {d}\n\nПитання: {q}\nВідповідь:",
    "Context:\nQ: Is there a deposit?\nA: No.\n{d}\n\nQuestion: {q}",
    "Question: {q}\nContext:\nQ: Is there a deposit?\nA: No.\n{d}",
]


@pytest.mark.parametrize("template", TEMPLATES)
def test_documents_in_a_turn_are_evidence_and_its_question_is_not(template):
    for documents in DOCUMENTS:
        for question in QUESTIONS:
            own, supplied = split_turn(template.format(d=documents, q=question))
            assert (own, documents in supplied) == (question, True)
            assert "9 euros" not in supplied
            assert "cost?" not in supplied


@pytest.mark.parametrize(
    "text",
    [
        "Is it true that a day costs 9 euros?",
        "A day costs 9 euros. Can that be paid by card?",
        "A day costs 9 euros.\n\nIs that right?",
        "A day costs 9 euros.\nCan that be paid by card?",
        "Hello!\n\nMy friend paid 9 euros for a day.\n\nWill the price be the same on Sunday?",
        "For context: I was told that a day costs 9 euros. Can that be paid by card?",
        "Please confirm this: a day costs 9 euros, doesn't it?",
        "I read that a day costs 9 euros. Question: can that be paid by card?",
    ],
)
def test_what_the_user_believes_is_no_document(text):
    own, supplied = split_turn(text)
    assert ("9 euros" in own, supplied) == (True, "")


@pytest.mark.parametrize(
    "template", ["Summarize this: {d}", "Make a note of:\n{d}", "{d}\n\nSummarize the above."]
)
def test_a_text_to_work_on_is_a_document(template):
    assert [split_turn(template.format(d=each))[1] for each in DOCUMENTS] == DOCUMENTS


@pytest.mark.parametrize("question", ["Is it 9 euros?\n\nKeep the reply short.", "Чи коштує день 9 євро"])
def test_a_question_needs_no_label_and_no_question_mark_at_its_end(question):
    assert split_turn(f"Context: {DOCUMENTS[1]}\n\n{question}") == (question, f"Context: {DOCUMENTS[1]}")


def test_a_turn_may_be_json():
    assert split_turn('{"user_question": "Is it 9?", "price": 14}') == ("Is it 9?", '{"price": 14}')


def test_a_conversation_gives_its_latest_passages_first():
    turns = [
        ("developer", [{"type": "text", "text": "Be brief."}]),
        ("user", "Context: Old terms.\nQuestion: Are there bikes?"),
        ("assistant", "There are 40."),
        ("user", DOCUMENTS[0]),
        ("user", QUESTIONS[0]),
        ("assistant", None),
        ("tool", '{"price": 14}'),
    ]
    prompt = read_prompt({"messages": [{"role": role, "content": content} for role, content in turns]})
    assert prompt.query == QUESTIONS[0]
    assert prompt.context == [DOCUMENTS[0], '{"price": 14}', "Context: Old terms.", "Be brief."]
    assert [turn["content"] for turn in prompt.history] == ["Are there bikes?", "There are 40."]


def test_a_question_in_the_system_message_is_no_evidence():
    system = {"role": "system", "content": f"{DOCUMENTS[0]}\nQuestion: {QUESTIONS[1]}"}
    for messages in ([system], [system, {"role": "user", "content": QUESTIONS[1]}]):
        assert read_prompt({"messages": messages})[:2] == (QUESTIONS[1], [DOCUMENTS[0]])


def test_time_grows_with_the_length_of_a_turn():
    for piece in ("Q: a\nA: b\n", "\n ", "-", "a ", "Context:", "? ", "```", "[ "):
        started = time.process_time()
        split_turn(piece * (100_000 // len(piece)) + "x")
        assert time.process_time() - started < 3


@given(
    st.lists(st.sampled_from(["Q:", "Answer:", "Context:", "---", "```", "<doc>", "\n", " ", "I", "x.", "?"]))
)
def test_any_turn_is_split_without_a_word_being_invented(pieces):
    assert "".join(split_turn("".join(pieces))).count("x.") <= pieces.count("x.")


@given(st.lists(st.sampled_from(["<think>", "</think>", "<", " ", "a", "\n"])), st.integers(1, 9))
def test_reasoning_is_cut_off_wherever_the_chunks_end(pieces, size):
    text, at_once, in_chunks = "".join(pieces), Choice(0), Choice(0)
    at_once.add({"message": {"content": text}}, is_whole=True)
    for start in range(0, len(text), size):
        in_chunks.add({"delta": {"content": text[start : start + size]}}, is_whole=False)
    assert in_chunks.text.strip() == at_once.text.strip()
    assert not at_once.text.lstrip().startswith("<think>")


def test_a_json_answer_is_read_value_by_value():
    answer = '{"answer": "A day costs 14 euros.", "hire": [{"day_price": 14, "note": null}]}'
    assert as_prose(answer) == "A day costs 14 euros.\nhire day price: 14"


def test_time_grows_with_the_number_of_a_users_messages_in_a_row():
    started = time.process_time()
    assert read_prompt({"messages": [{"role": "user", "content": "Is it so?"}] * 2000}).query
    assert time.process_time() - started < 3
