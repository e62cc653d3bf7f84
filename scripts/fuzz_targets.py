"""What is fuzzed. Each target makes an input, and then asserts what must hold whatever the input is.

The second function returns the kind of outcome, so that a report shows whether inputs got past the door.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import fuzz_calls
import fuzz_proxy
from fuzz_inputs import PRODUCTS, Inputs

from truemark import Gate, InputError
from truemark.checks.answer import Answer, final_answer
from truemark.checks.number import Number
from truemark.checks.numbers_from import NumbersFrom
from truemark.gate import context_text
from truemark.providers import ModelSpec
from truemark.providers.chat import ChatModel
from truemark.providers.endpoints import Endpoint
from truemark.providers.judges import Unreadable, read_pass, read_score
from truemark.providers.responses import Response
from truemark.records import Case, Columns, Reply
from truemark.suite import load_suite
from truemark.text.numbers import find_numbers

GATE = Gate(nli=False)
ADDRESS = "http://127.0.0.1:1"  # Never called.
USAGE = {"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 11, "input_tokens": 9, "cost": 0.1}
CHOICE = {"message": {"content": "<think>Hm.</think>Lima"}, "finish_reason": "stop"}
CANDIDATE = {"content": {"parts": [{"text": "Lima"}]}, "finishReason": "STOP"}
BODIES = {
    "openai": {"model": "m", "choices": [CHOICE], "usage": USAGE},
    "anthropic": {"content": [{"type": "text", "text": "Lima"}], "stop_reason": "end_turn", "usage": USAGE},
    "gemini": {"candidates": [CANDIDATE], "usageMetadata": {"promptTokenCount": 9}},
    "own": {"answers": [{"text": "Lima"}], "heard": "Peru"},
}
DETAILS = [{"retryDelay": "3s", "violations": [{"quotaId": "PerDay"}]}]
REFUSAL = {"error": {"message": "No quota", "code": 429, "type": "rate_limit_error", "details": DETAILS}}
READERS = {
    kind: ChatModel(ModelSpec(model=f"{kind}:m", price={"input": 1, "output": 2}), None, 100)
    for kind in ("openai", "anthropic", "gemini")
} | {"own": Endpoint(ModelSpec(url=ADDRESS, reply="answers[0].text", transcript="heard"), None)}

CASE = {"id": "a", "input": "Hi", "expected": "12", "reply": "ok", "context": "ok", "tags": ["x"]}
CHECKS = [
    {"contains": "{{ expected | upper }}", "match_case": True},
    {"regex": r"^(a|\d{2,3})+$", "name": "r", "examples": {"pass": ["a"], "fail": [{"reply": "b"}]}},
    {"equals": ["a", "b"], "when": {"tags": "x"}},
    {"number": "{{ expected }}", "unless": {"id": ["b"]}},
    {"json_schema": {"type": "object", "properties": {"a": {"pattern": "^a", "maxLength": 3}}}},
    {"numbers_from": [{"name": "kettle", "price": "500 UAH"}]},
    {"judge": "Is kind.", "votes": 3, "reference": "{{ expected }}"},
    {"grounded": "{{ context }}", "allow_review": True},
]
TARGETS = [
    "column:reply",
    {"model": "openai:m", "base_url": ADDRESS, "params": {"seed": 1}, "price": {"input": 1, "output": 2}},
    {"name": "own", "url": ADDRESS, "body": {"q": "{{ input }}"}, "reply": "a.b", "headers": {"a": "b"}},
]
SETTINGS = [
    {"name": "n", "repeats": 2, "timeout": 5, "min_score": 0.5},
    {"prompt": "{% for tag in tags %}{{ tag }}{% endfor %} {{ input }}", "system": "Be brief."},
    {"slices": ["expected"], "max_errors": 0.2, "concurrency": 2},
    {
        "cases": [
            CASE | {"repeats": 2, "messages": [{"role": "user", "content": "Hello"}]},
            CASE | {"id": "b"},
        ]
    },
]
YAML_PIECES = ["&a ", "*a", "<<: *a\n", "!!binary ", "? ", "- ", "|\n", "---\n", "{file: x}", "{{", "{% "]
MAX_REPLY_CHARS = 200_000
EXPECTED = [
    *["17", "3/4", "5 km", "(B)", "no", "Lima", "x^2+1", "1, -2", "] )", "ant bee cat"],
    *["12/14/1937", "3:45 PM", "3.11.4", "billing"],
]
QUESTIONS = ["", "Is it 17?\n(A) 17\n(B) Lima", "Sort and classify as billing or other, separated by commas."]
ANSWER_PIECES = [
    *'1([{<>}])\\$*#/^-=.,:;" \n⟦⟧√',
    *["\\boxed{", "\\frac{", "\\sqrt", "\\text{", "the answer is ", "Answer:", "#### ", '"answer": '],
    *["<b>", "</b>", "<answer>", "<think>", "</think>", "<reason>", '"reason": "', "\nQ: ", "\n(1) "],
    *[" or ", ", so ", "Wait, ", "not ", "because ", "Actually, ", "**", "1,", "1/", "1 ", "one "],
]


def assert_finite(value: Any) -> None:
    json.dumps(value, allow_nan=False)


def check_numbers(text: str) -> str:
    numbers, end = find_numbers(text), 0
    for number in numbers:
        assert end <= number.start < number.end <= len(text), "spans overlap or leave the text"
        assert text[number.start : number.end] == number.text, "the span is not the number's"
        assert_finite([number.value, number.values, number.precision])
        end = number.end
    Number(value="3").grade(Case("a", Columns()), text, None)
    return "found" if numbers else "none"


def make_final_answer(inputs: Inputs) -> tuple[str, str, str]:
    pieces = [*ANSWER_PIECES, *EXPECTED, inputs.prose(6)]
    parts = ["".join(inputs.choices(pieces, k=inputs.randint(1, 4))) for _ in range(inputs.randint(1, 6))]
    if inputs.random() < 0.05:
        at = inputs.randrange(len(parts))
        parts[at] *= int(MAX_REPLY_CHARS ** inputs.uniform(0.5, 1)) // (len(parts[at]) + 1)
    expected = inputs.choice(EXPECTED) if inputs.random() < 0.8 else inputs.damaged(inputs.choice(pieces))
    return expected, "".join(parts), inputs.choice([*QUESTIONS, parts[0]])


def check_final_answer(expected: str, reply: str, question: str) -> str:
    try:
        check = Answer(value=expected)
    except ValueError:
        return "refused"
    answer = final_answer(check.value, reply, question)
    assert not (answer and answer.is_hedge and answer.is_right), "a hedge passed"
    return "none" if not answer else "right" if answer.is_right else "wrong"


def make_offer(inputs: Inputs) -> tuple[Any, str, str]:
    names = inputs.sample(PRODUCTS, 2)
    rows = [{"name": name, "price": inputs.number(), "note": inputs.prose(4)} for name in names]
    lines = "\n".join(f"{row['name']}: {row['price']}. {row['note']}" for row in rows)
    source = inputs.choice([rows, [*rows, {"name": inputs.prose(2), "price": inputs.prose(2)}], lines])
    return source, inputs.prose(6), f"{names[0]} {inputs.number()} {inputs.prose()}"


def check_offer(source: Any, question: str, reply: str) -> str:
    grade = NumbersFrom(value=source).grade(Case("a", Columns(input=question)), reply, None)
    assert grade.reason
    return {True: "passed", False: "failed", None: "ungraded"}[grade.passed]


def make_claims(inputs: Inputs) -> tuple[str, Any, str]:
    facts = inputs.prose()
    record = {"name": facts, "hours": inputs.data(), "price": inputs.number()}
    context = inputs.choice([facts, [facts, inputs.prose(6)], record, inputs.json_like(record)])
    response = inputs.choice([inputs.prose(10), inputs.damaged(facts), f"{facts} {inputs.prose(4)}"])
    return inputs.prose(5), context, response


def check_claims(query: str, context: Any, response: str) -> str:
    measured = GATE.assess(query, context, response).measured
    verdict = GATE.policy.decide(measured)
    assert_finite(verdict.to_dict())
    shares = [verdict.confidence, *verdict.scores.values(), *(claim.support for claim in verdict.claims)]
    assert all(0 <= share <= 1 for share in shares), "a score is not from 0 to 1"
    assert not measured.failures, measured.failures
    text = context_text(context)
    for claim in verdict.claims:
        for whole, part in ((response, claim), (text, claim.evidence)):
            assert not part or 0 <= part.start <= part.end <= len(whole), "a span leaves its text"
            assert not part or whole[part.start : part.end] == part.text, "a span is not its quotation's"
    return verdict.decision


def make_answer(inputs: Inputs) -> tuple[str, str]:
    def grade() -> str:
        return inputs.json_like({"reason": inputs.prose(3), "pass": inputs.random() < 0.5, "score": 87})

    shown = grade()
    pieces = [shown, grade(), inputs.prose(4), "<think>", "</think>", "```json\n", "\n```", '"pass": true']
    return "".join(inputs.choices(pieces, [1, 6, 2, 1, 1, 1, 1, 1], k=inputs.randint(1, 4))), shown


def check_answer(answer: str, shown: str) -> str:
    with suppress(Unreadable):
        assert 0 <= read_score(answer, shown).value <= 100
    try:
        opinion = read_pass(answer, shown)
    except Unreadable:
        return "unreadable"
    assert not opinion.value or "true" in answer.lower(), "a pass that the judge did not give"
    return "read"


def make_body(inputs: Inputs) -> tuple[str, int, dict[str, str], bytes]:
    kind = inputs.choice(list(BODIES))
    status = inputs.choice([200] * 12 + [204, 302, 400, 401, 402, 403, 404, 429, 500, 529])
    body = inputs.json_like(REFUSAL if status > 200 or inputs.random() < 0.1 else BODIES[kind])
    wait = inputs.damaged(inputs.choice(["", "2", "Wed, 21 Oct 2026 07:28:00 GMT"]))
    encoding = inputs.choice(["utf-8"] * 8 + ["utf-8-sig", "utf-16"])
    return kind, status, {"Retry-After": wait}, body.encode(encoding, "surrogatepass")


def check_body(kind: str, status: int, headers: dict[str, str], body: bytes) -> str:
    result = READERS[kind].read(Response(status, headers, body))
    outcome = getattr(result, "failure", result)
    assert_finite([asdict(outcome), getattr(result, "wait", None)])
    if isinstance(outcome, Reply):
        assert status < 300 and outcome.text.strip(), "an error or an empty text was taken for a reply"
        return "reply"
    return "error"


def make_suite(inputs: Inputs) -> tuple[bytes]:
    check = inputs.choice(CHECKS)
    suite = {"cases": [CASE], "targets": [inputs.choice(TARGETS)], "checks": [check]}
    suite |= inputs.choice(SETTINGS) | ({"judges": [TARGETS[1]]} if "judge" in check else {})
    spoiled = inputs.choice(list(suite))
    write = {spoiled: inputs.json_like}
    text = "".join(f"{key}: {write.get(key, json.dumps)(value)}\n" for key, value in suite.items())
    if inputs.random() < 0.2:
        place = inputs.choice([at + 1 for at, character in enumerate(text) if character in " \n"])
        text = text[:place] + inputs.choice(YAML_PIECES) + text[place:]
    return (text.encode(errors="replace"),)


def check_suite(content: bytes) -> str:
    Path("suite.yaml").write_bytes(content)
    try:
        suite = load_suite("suite.yaml", "plan")
    except InputError as error:
        assert str(error)
        return "refused"
    assert suite.cases and suite.targets and suite.checks, "a suite that could not fail was loaded"
    assert_finite([value for _, value in suite.settings if isinstance(value, float)])
    return "loaded"


FUZZED: dict[str, tuple[Callable[[Inputs], tuple[Any, ...]], Callable[..., str]]] = {
    "numbers": (lambda inputs: (inputs.prose(),), check_numbers),
    "numbers_from": (make_offer, check_offer),
    "final_answers": (make_final_answer, check_final_answer),
    "judge_answers": (make_answer, check_answer),
    "provider_bodies": (make_body, check_body),
    "suites": (make_suite, check_suite),
    "claims": (make_claims, check_claims),
    "event_streams": (fuzz_calls.make_stream, fuzz_calls.check_stream),
    "tool_calls": (fuzz_calls.make_calls, fuzz_calls.check_calls),
    "proxy_answers": (fuzz_proxy.make_answer, fuzz_proxy.check_trip),
    "proxy_requests": (fuzz_proxy.make_request, fuzz_proxy.check_trip),
    "proxy_sockets": (
        lambda inputs: inputs.choice([fuzz_proxy.make_answer, fuzz_proxy.make_request])(inputs),
        partial(fuzz_proxy.check_trip, has_sockets=True),
    ),
}
# These repeat another target by a slower way, and get this share of the inputs.
SHARES = {"proxy_sockets": 0.05}
