import unicodedata

import pytest
from support.auditing import audited, found, hinted, numbered, run_replies

from truemark import run
from truemark.runs.audit.hints import exception_clauses

RULE = "Reply in Ukrainian, unless the customer asks for another language. Be brief."
UKRAINIAN, RUSSIAN = "Так, ця колонка є в наявності.", "Да, эта колонка есть в наличии."
BRANCHED = [
    {"name": "ukrainian", "language": "uk", "unless": {"tags": "asks-russian"}},
    {"name": "russian", "language": "ru", "when": {"tags": "asks-russian"}},
]


def asking_for_russian(cases, **cells):
    return {number: {"tags": "asks-russian", **cells} for number in range(cases)}


def test_the_unless_that_holds_the_whole_gap_between_models_is_quoted():
    replies = {"obeys": [RUSSIAN] * 3 + [UKRAINIAN] * 17, "ignores": [UKRAINIAN] * 20}
    summary = run_replies(replies, system=RULE, checks=[{"language": "uk"}])
    assert summary["ignores"].score > summary["obeys"].score
    assert (
        '"unless the customer asks for another language"' in found(audited())["unbranched_exception"].message
    )

    summary = run_replies(replies, asking_for_russian(3, repeats=5), system=RULE, checks=BRANCHED)
    assert summary["ignores"].score < summary["obeys"].score
    assert audited().findings == []


def test_an_exception_is_found_in_the_prompt_too():
    run_replies({"a": ["ok"]}, prompt="Answer any question except those on prices.\n{{ input }}")
    assert '"except those on prices"' in hinted()["unbranched_exception"].message


@pytest.mark.parametrize(
    ("before", "clause"),
    [
        ("", "Unless asked, be brief"),
        ("Відповідай українською, ", "якщо клієнт не попросить іншу мову"),
        ("Відповідай українською, ", "хіба що попросять інакше"),
        ("Знижки діють на все, ", "окрім телефонів"),
        ("Продаємо все ", "за винятком ліків"),
        ("Отвечай по-украински, ", "если только не попросят иначе"),
        ("Скидки на всё, ", "КРОМЕ телефонов"),
        ("Продаём всё ", "за исключением лекарств"),
        ("Trả lời bằng tiếng Việt, ", "trừ khi khách yêu cầu khác"),
        ("Giảm giá mọi thứ ", "ngoại trừ điện thoại"),
    ],
)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_exceptions_are_known_in_four_languages(before, clause, form):
    assert exception_clauses(unicodedata.normalize(form, f"{before}{clause}. Thanks.")) == [clause]


@pytest.mark.parametrize(
    "prompt",
    [
        "Give exceptional service on a sunless day, without exception.",
        "Крім того, будь ввічливим. Кожен товар описуй окремо.",
        "Кроме того, будь вежлив. Если не знаешь, так и скажи. Кромешная тьма.",
        "Lấy năm trừ hai.",
        "Review this:\n```\ntry: x()\nexcept OSError: pass\n```\n{# unless noted #}",
    ],
)
def test_words_that_only_look_like_exceptions_raise_no_alarm(prompt):
    assert exception_clauses(prompt) == []


def test_a_clause_runs_over_a_wrapped_line_but_not_into_the_next_rule():
    assert exception_clauses("- Be brief unless\n  asked for more\n- Be kind") == ["unless asked for more"]


@pytest.mark.parametrize(("cases", "repeats"), [(1, 20), (4, 1)])
def test_a_branch_with_too_few_cases_or_repeats_is_named(cases, repeats):
    run_replies({"a": [UKRAINIAN] * 20}, asking_for_russian(cases, repeats=repeats), checks=BRANCHED)
    hint = hinted()["thin_branch"]
    assert hint.check == "russian"
    assert f"{cases} of the cases and {cases * repeats} of each target's trials" in hint.message


def test_a_preview_is_not_blamed_for_the_cases_that_it_left_out():
    run_replies({"a": numbered(UKRAINIAN, 20)}, asking_for_russian(10), checks=BRANCHED)
    run("suite.yaml", only={"id": "q15"})
    assert hinted() == {}
