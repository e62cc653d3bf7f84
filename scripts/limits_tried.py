"""The rows of docs/limits.md, each with a way to bring input of a given size, and input made to be slow."""

import json
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import openpyxl
from fuzz_proxy import CHAT, GOOD, Trip, exchange
from support.model_server import ModelServer, Response, says

from truemark import Gate, run, tables
from truemark.board import load_board
from truemark.board import settings as board
from truemark.board.site import files as site_files
from truemark.checks import answer, judge, matching
from truemark.gate import LlmJudge, analysis, context, llm_judge
from truemark.inputs import documents, files, grids, json_rows, sheets
from truemark.inputs.files import read_text
from truemark.providers import audio, http, judges, replies, streams
from truemark.runs import responder, toolbox
from truemark.suite import agents, cases, conversations, load_suite, own_checks
from truemark.tables import read_rows
from truemark.text import quotes
from truemark.web import hosting
from truemark.web.service import bodies, completions, judging, prompts, proxy

FACT = "The kettle costs 500 UAH. "
RUNAWAY = "^(a|aa)+$"
ALMOST = "a" * 60 + "!"


@dataclass(frozen=True)
class Limit:
    """`bring` takes input of that size, and raises or returns False when it is turned away."""

    row: str
    most: int
    bring: Callable[[int], Any] | None = None
    is_large: bool = False


def saved(name: str, text: str) -> Path:
    Path(name).write_text(text, encoding="utf-8")
    return Path(name)


def suite(**keys: Any) -> Path:
    usual = {"cases": [{"input": "Hi", "reply": "ok"}], "targets": ["column:reply"], "max_errors": 1}
    return saved("suite.yaml", json.dumps(usual | {"checks": [{"contains": "ok"}]} | keys))


def is_decided(**keys: Any) -> bool:
    target = run(suite(**keys)).targets[0]
    return target.passed + target.failed == target.asked


def grades(check: dict[str, Any], reply: str) -> bool:
    saved("cases.jsonl", json.dumps({"reply": reply}))
    return is_decided(cases="cases.jsonl", checks=[check])


def reads_body(body: str) -> bool:
    with ModelServer(Response(body)) as server:
        return is_decided(targets=[{"name": "own", "url": server.url, "reply": "text"}])


def reads_stream(lines: int) -> bool:
    return reads_body('data: {"text": "ok"}\n\n' * (lines // 2) + "\n" * (lines % 2))


def reports_calls(calls: str) -> bool:
    saved("cases.jsonl", json.dumps({"reply": "ok", "calls": calls}))
    return is_decided(cases="cases.jsonl", targets=[{"model": "column:reply", "tool_calls": "calls"}])


def calls_tools(calls: int = 1, result: int = 1) -> bool:
    with ModelServer(
        lambda call: says(call, "ok", *[("find", {})] * (0 if call.results else calls))
    ) as server:
        return is_decided(targets=[server.target()], tools=[{"name": "find", "returns": "a" * result}])


def chat(*turns: str) -> str:
    return json.dumps({"messages": [{"role": "user", "content": turn} for turn in turns]})


def completion(choices: int = 1) -> str:
    return json.dumps({"choices": [{"message": {"content": GOOD}, "finish_reason": "stop"}] * choices})


def served(request: str = chat("Hi"), answer: str = completion(), path: str = CHAT) -> bool:
    """Whether a proxy in the mode block gave a verdict."""
    status, body = exchange(Trip("block", path, request.encode(), False, [answer.encode()], None), True)
    if status == 500:
        raise RuntimeError(body)
    return status == 200 and b'"decision"' in body


def serves_text(characters: int) -> bool:
    messages = [{"role": "system", "content": filled(FACT, characters)}]
    return served(json.dumps({"messages": messages, "truemark": {"context": FACT}}))


def reads_judge(answer: str) -> bool:
    with ModelServer(answer) as server:
        return is_decided(judges=[server.target()], checks=[{"judge": "Is kind."}])


def sends_audio(size: int) -> Any:
    Path("a.wav").write_bytes(b"RIFF".ljust(size, b"\0"))
    saved("references.csv", "segment,en,de\na,Yes,Ja\n")
    block = {"references": "references.csv", "pairs": "en-de", "modes": "voice", "audio": "{{segment}}.wav"}
    with ModelServer(Response("Ja")) as server:
        keys = {"translation": block, "targets": [{"name": "own", "url": server.url}]}
        return run(saved("suite.yaml", json.dumps(keys)))


def plans_trials(count: int) -> Any:
    whole, rest = divmod(count, cases.MAX_REPEATS)
    repeats = filter(None, [cases.MAX_REPEATS] * whole + [rest])
    rows = [{"id": f"q{number}", "reply": "ok", "repeats": each} for number, each in enumerate(repeats)]
    return load_suite(suite(cases=rows))


def reads_sheet(cells: int = 1, unpacked: int = 0) -> Any:
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "input", "Hi"
    if cells > 1:
        book.active.cell(-(-cells // 100), 100, "far")
    book.save("cases.xlsx")
    with zipfile.ZipFile("cases.xlsx", "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        if (room := unpacked - sum(part.file_size for part in archive.infolist())) > 0:
            archive.writestr("padding", bytes(room))
    return next(read_rows(Path("cases.xlsx")))


def reads(name: str, text: str) -> Any:
    return list(read_rows(saved(name, text)))


def loads_cases(table: str) -> Any:
    return load_suite(suite(cases=saved("cases.csv", table).name))


def filled(piece: str, size: int) -> str:
    return (piece * (size // len(piece) + 1))[:size]


def nested(depth: int, inside: str = "1") -> str:
    return "[" * depth + inside + "]" * depth


def gate(query: str = "", context: Any = FACT, response: str = FACT) -> Any:
    return Gate(nli=False).check(query=query, context=context, response=response)


def compares(pairs: int) -> Any:
    claims = 2000
    return gate(context=FACT * -(-pairs // claims), response=FACT * claims)


def asks_judge(size: int) -> bool:
    with ModelServer() as server:
        judged = Gate(nli=False, second_opinions=[LlmJudge(server.target())])
        judged.check(context=filled(FACT, size), response="Цей чайник коштує 500 грн, і він є в наявності.")
    return bool(server.calls)


def amounts(reply: str) -> bool:
    return grades({"numbers_from": "Kettle: 500 UAH."}, reply)


def schema(value: dict[str, Any], reply: str) -> bool:
    return grades({"json_schema": json.dumps(value)}, reply)


def parses(form: Any, body: dict[str, Any]) -> Any:
    return bodies.parse(json.dumps(body).encode(), form)


def board_by(count: int) -> Any:
    return load_board(
        saved(
            "board.yaml",
            json.dumps({"suite": "s", "url": "https://example.org", "by": list("abcdefgh"[:count])}),
        )
    )


LIMITS = [
    Limit("A CSV cell", grids.MAX_CELL_CHARS, lambda n: reads("a.csv", "id,input\n1," + "a" * n), True),
    Limit(
        "A line, or a JSON, YAML or text file",
        files.MAX_TEXT_CHARS,
        lambda n: read_text(saved("a.txt", "a" * n)),
        True,
    ),
    Limit("A spreadsheet, unpacked", sheets.MAX_UNPACKED_BYTES, lambda n: reads_sheet(unpacked=n), True),
    Limit("An xlsx sheet, from A1 to the farthest filled cell", sheets.MAX_CELLS, reads_sheet, True),
    Limit(
        "Lines searched for a header",
        grids.MAX_HEADER_LINE,
        lambda n: loads_cases("A title,\n" * (n - 1) + "input,reply\nHi,ok"),
    ),
    Limit("Bad rows listed for one file", tables.MAX_PROBLEMS),
    Limit(
        "Nesting in a JSON table", json_rows.MAX_DEPTH, lambda n: reads("a.jsonl", f'{{"a":{nested(n - 1)}}}')
    ),
    Limit("Nesting in YAML", documents.MAX_DEPTH, lambda n: documents.load(saved("a.yaml", nested(n)))),
    Limit("What YAML aliases add", documents.MAX_ALIASED_SIZE),
    Limit("A case's id", cases.MAX_ID_CHARS, lambda n: is_decided(cases=[{"id": "a" * n, "reply": "ok"}])),
    Limit("An image file in a case", conversations.MAX_IMAGE_BYTES),
    Limit("Cases' own checks, counted by kind, name and place", own_checks.MAX_OWN_CHECKS),
    Limit("A site for `board verify`", site_files.MAX_FILE_BYTES),
    Limit("A site for `board verify`", site_files.MAX_UNPACKED_BYTES),
    Limit("An expected `answer`", answer.MAX_EXPECTED_CHARS, lambda n: grades({"answer": "a" * n}, "a")),
    Limit("`repeats`", cases.MAX_REPEATS, lambda n: load_suite(suite(repeats=n))),
    Limit("`max_steps`", agents.MAX_STEPS, lambda n: load_suite(suite(max_steps=n))),
    Limit("A simulated user's `max_turns`", agents.MAX_TURNS),
    Limit("Tool calls in one step", responder.MAX_PARALLEL_CALLS, calls_tools),
    Limit("Tool calls that a target reports", replies.MAX_CALLS, lambda n: reports_calls("find " * n)),
    Limit(
        "Nesting in a call's arguments",
        replies.MAX_ARGUMENT_DEPTH,
        lambda n: reports_calls(f'{{"name": "find", "arguments": {nested(n)}}}'),
    ),
    Limit("A tool's result", toolbox.MAX_RESULT_CHARS, lambda n: calls_tools(result=n), True),
    Limit("A target's trials", cases.MAX_TRIALS, plans_trials),
    Limit(
        "A judge's `votes`",
        judge.MAX_VOTES,
        lambda n: load_suite(suite(judges=["openai:m"], checks=[{"judge": "Is kind.", "votes": n}]), "plan"),
    ),
    Limit(
        "A pattern, with its counted repeats written out",
        matching.MAX_PATTERN_CHARS,
        lambda n: grades({"regex": f"a{{{n - 1}}}"}, "a"),
    ),
    Limit("A `regex` check of one reply", matching.MAX_SEARCH_SECONDS),
    Limit(
        "A response's body", http.MAX_RESPONSE_BYTES, lambda n: reads_body('{"text": "ok"}'.ljust(n)), True
    ),
    Limit("A stream, also in the proxy", streams.MAX_LINES, reads_stream, True),
    Limit("An audio file", audio.MAX_AUDIO_BYTES, sends_audio, True),
    Limit("A judge's answer", judges.MAX_ANSWER_CHARS, lambda n: reads_judge('{"pass": true}'.rjust(n, "."))),
    Limit(
        "A judge's answer",
        judges.MAX_OBJECTS,
        lambda n: reads_judge('{"a": 1}' * (n - 1) + '{"pass": true}'),
    ),
    Limit("A reply for `numbers_from`", quotes.MAX_TEXT_LENGTH, lambda n: amounts(filled("Hello. ", n))),
    Limit("A reply for `numbers_from`", quotes.MAX_PRICES, lambda n: amounts("It is 600 UAH. " * n)),
    Limit("A reply for `numbers_from`", quotes.MAX_MENTIONS, lambda n: amounts("Kettle, yes. " * n)),
    Limit(
        "The gate's context", context.MAX_CONTEXT_CHARACTERS, lambda n: gate(context=filled(FACT, n)), True
    ),
    Limit("The gate's response", analysis.MAX_RESPONSE_CHARACTERS, lambda n: gate(response=filled(FACT, n))),
    Limit("The gate's query", analysis.MAX_QUERY_CHARACTERS, lambda n: gate(query=filled(FACT, n)), True),
    Limit("Claims times context sentences", analysis.MAX_COMPARISONS, compares, True),
    Limit("A context for the gate's judge", llm_judge.MAX_JUDGED_CHARACTERS, asks_judge),
    Limit(
        "A request to `serve` or `view`",
        hosting.MAX_BODY_BYTES,
        lambda n: served('{"response": "Hi"}'.ljust(n), path="/v1/gate"),
        True,
    ),
    Limit(
        "A batch for `serve`",
        bodies.MAX_BATCH_ITEMS,
        lambda n: parses(bodies.Batch, {"items": [{"response": "a"}] * n}),
    ),
    Limit(
        "Other `answers` in a request",
        bodies.MAX_ANSWERS,
        lambda n: parses(bodies.Answer, {"response": "a", "answers": ["a"] * n}),
    ),
    Limit("A chat request to the proxy", proxy.MAX_CHAT_BYTES, lambda n: served(chat("Hi").ljust(n)), True),
    Limit("Its messages", prompts.MAX_MESSAGES, lambda n: served(chat(*["Is it?"] * n)), True),
    Limit("Its messages", prompts.MAX_CHARACTERS, serves_text, True),
    Limit(
        "The upstream's answer to it",
        completions.MAX_ANSWER_BYTES,
        lambda n: served(answer=completion().ljust(n)),
        True,
    ),
    Limit("The upstream's answer to it", completions.MAX_CHOICES, lambda n: served(answer=completion(n))),
    Limit("Requests waiting for a worker's gate", judging.MAX_WAITING),
    Limit("Requests waiting for a worker's gate", judging.MAX_WAITING_BYTES),
    Limit("Verdicts waiting for the store", judging.MAX_UNWRITTEN),
    Limit("Verdicts waiting for the store", judging.MAX_UNWRITTEN_BYTES),
    Limit("A board's `by`", board.MAX_BY_COLUMNS, board_by),
]

NESTED_ARRAYS = {"type": "array", "items": {"$ref": "#"}}
ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30))

# Each of these must be turned away.
ENDLESS: dict[str, Callable[[], Any]] = {
    "a runaway regex": lambda: grades({"regex": RUNAWAY}, ALMOST),
    "a huge counted repeat": lambda: grades({"regex": "a{999999999}"}, "a"),
    "nested counted repeats": lambda: grades({"regex": "((a{999}){999}){999}"}, "a"),
    "forty nested repeats": lambda: grades({"regex": "(" * 40 + "a" + "b)+" * 40}, "a"),
    "a schema that refers to itself": lambda: schema({"$ref": "#"}, "1"),
    "a deep template": lambda: is_decided(prompt="{{ " + nested(5000) + " }}"),
    "aliases that multiply": lambda: documents.load(saved("a.yaml", ALIASES)),
    "deep JSON in a cases file": lambda: reads("a.jsonl", f'{{"a": {nested(10**6)}}}'),
    "deep JSON in a cell": lambda: is_decided(cases=[{"reply": "ok", "messages": nested(10**5)}]),
    "deep JSON in a response's body": lambda: reads_body(f'{{"text": {nested(10**6)}}}'),
    "deep JSON in a request to the proxy": lambda: served(
        f'{{"messages": [{nested(1000)}], "truemark": {{}}}}'
    ),
    "deep JSON in a judge's answer": lambda: reads_judge(f'{{"pass": {nested(90_000)}}}'),
}

# So must these, which take large inputs.
ENDLESS_AND_LARGE: dict[str, Callable[[], Any]] = {
    "a stream of one endless line": lambda: reads_body("data: {" + " " * 30_000_000 + "\n"),
    "a stream of nothing but line ends": lambda: reads_body("data: a" + "\n" * 30_000_000),
    "millions of tool calls": lambda: reports_calls("[" + "{}," * 5_000_000 + "{}]"),
}

# These may be taken or turned away, but within the same caps.
AWKWARD: dict[str, Callable[[], Any]] = {
    "deep JSON in a reply": lambda: (
        schema(NESTED_ARRAYS, nested(1000)) | schema({"type": "array"}, nested(10**6))
    ),
    "deep JSON in a context": lambda: gate(context=f'{{"a": {nested(10**5)}}}'),
}


def tries_every_reader(text: str) -> None:
    checks = [{"contains": "a"}, {"regex": "z"}, {"number": 3}, {"language": "en"}, {"numbers_from": FACT}]
    saved("cases.jsonl", json.dumps({"input": text, "reply": f"{text}."}))
    run(suite(cases="cases.jsonl", checks=checks))
    gate(text, f"{text} {FACT}", f"The kettle costs 600 UAH. {text[:5000]}")
    gate(response=text)


for name, piece in {
    "word": "a",
    "number": "1",
    "run of marks": "\u0301\u0316",
    "line of counts": "1 ",
}.items():
    AWKWARD[f"one enormous {name}"] = lambda piece=piece: tries_every_reader(filled(piece, 99_000))
