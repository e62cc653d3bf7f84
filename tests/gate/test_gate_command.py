import csv
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count, islice
from operator import call
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.answers import CONTEXT, FOREIGN, GOOD, QUERY, VAGUE, WRONG, row, supports_all, write_rows
from support.cli import start, truemark
from support.model_server import ModelServer, refusal

from truemark import Gate, NotMeasured
from truemark.cli import main
from truemark.gate.logs import ROWS_PER_CHUNK
from truemark.gate.parallel import map_on_cores, ordered_map

THREE = [row(GOOD), row(WRONG), row(VAGUE)]


def gate(*arguments):
    return CliRunner().invoke(main, ["gate", "--no-nli", *arguments], catch_exceptions=False)


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_json_gives_the_verdicts_of_the_python_gate_in_order_with_ids():
    rows = [row(GOOD, id=0), row(WRONG), row(VAGUE, id="third")]
    result = gate(write_rows("a.jsonl", rows[:2]), write_rows("b.jsonl", rows[2:]), "--json")
    good, wrong, vague = (Gate(nli=False).check(**each).to_dict() for each in THREE)
    assert lines(result.stdout) == [{"id": 0} | good, wrong, {"id": "third"} | vague]
    assert (result.exit_code, result.stderr) == (0, "")


def test_people_get_counts_and_the_worst_rows_with_their_places():
    result = gate(write_rows("a.jsonl", [row(VAGUE), row(GOOD), row(WRONG, id="x\x1b[2J")]), "--worst", "1")
    assert "3 answers scored" in result.stdout
    assert "ACCEPT 1 33.3%" in " ".join(result.stdout.split())
    assert "REJECT hallucination  a.jsonl:3 (x\\x1b[2J)" in result.stdout
    assert "1,999" in result.stdout
    assert "a.jsonl:1" not in result.stdout


@pytest.mark.parametrize(
    ("header", "context"),
    [
        (["user_input", "retrieved_contexts", "response"], str(CONTEXT.split(". ", 1))),
        (["Input", "Retrieval Context", "Actual Output"], json.dumps([CONTEXT])),
        (["question", "contexts", "answer"], '{"Volta kettle": {"cost": "1,499 UAH"}}'),
    ],
)
def test_other_tools_columns_and_any_form_of_context_are_read(header, context):
    with Path("a.csv").open("w", newline="", encoding="utf-8-sig") as file:
        rows = [["Answers of March"], [], header, [QUERY, context, GOOD], [QUERY, context, WRONG]]
        csv.writer(file, delimiter=";").writerows(rows)
    assert [each["decision"] for each in lines(gate("a.csv", "--json").stdout)] == ["ACCEPT", "REJECT"]


def test_numbers_nulls_and_other_answers_in_a_row_are_understood():
    rows = [row(1499), row(None), row(GOOD, context=None), row(GOOD, other_answers=[WRONG])]
    number, null, bare, several = lines(gate(write_rows("a.jsonl", rows), "--json").stdout)
    assert number["claims"][0]["text"] == "1499"
    assert (null["failure_type"], bare["failure_type"]) == ("empty", "poor_retrieval")
    assert several["scores"]["consistency"] < 0.5


def test_a_bad_row_is_named_and_keeps_its_place_in_the_output():
    good, long = json.dumps(row(GOOD)), json.dumps(row("word " * 30_000, id="long"))
    Path("a.jsonl").write_text("\n".join([good, "{broken", "", '{"query": "q"}', long, good]))
    result = gate("a.jsonl", "--json")
    found = lines(result.stdout)
    assert [each.get("decision") or each["line"] for each in found] == ["ACCEPT", 2, 4, 5, "ACCEPT"]
    assert found[3]["id"] == "long"
    assert all(f"a.jsonl:{line}: " in result.stderr for line in (2, 4, 5))
    assert result.exit_code == 2


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (
            [{"query": QUERY, "passages": CONTEXT, "response": GOOD}],
            "no context column, only query, passages",
        ),
        ([{"query": QUERY, "context": CONTEXT, "reply": GOOD}], "no response column"),
        ([], "no row"),
    ],
)
def test_a_file_that_is_no_log_is_refused_and_no_later_file_takes_its_place(rows, cause):
    result = gate(write_rows("a.jsonl", rows), write_rows("b.jsonl", THREE), "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_missing_query_column_is_pointed_out():
    result = gate(write_rows("a.jsonl", [{"prompt": QUERY, "context": CONTEXT, "response": GOOD}]))
    assert result.exit_code == 0
    assert "relevance and context quality are not checked" in result.stderr


@pytest.mark.parametrize(("bar", "code"), [("33%", 0), ("0,34", 1), ("80", 2), ("nan", 2)])
def test_only_a_bar_makes_rejections_fail_the_command(bar, code):
    assert gate(write_rows("a.jsonl", THREE), "--min-accepted", bar).exit_code == code


def test_the_printed_policy_can_be_edited_and_loaded():
    Path("policy.yaml").write_text(gate("--print-policy").stdout.replace("REJECT", "REVIEW"))
    result = gate(write_rows("a.jsonl", [row(WRONG)]), "--policy", "policy.yaml", "--json")
    assert lines(result.stdout)[0]["decision"] == "REVIEW"


def test_a_judge_settles_the_reviews_of_a_log_and_its_outage_is_not_a_measurement():
    write_rows("a.jsonl", [row(GOOD), row(FOREIGN)])
    with ModelServer(supports_all) as server:
        options = ["a.jsonl", "--judge", "openai:judge", "--judge-url", server.target("judge")["base_url"]]
        assert "Decided by tier: 1 fast, 1 judge" in gate(*options).stdout
        server.script = refusal(401, "bad key")
        down = gate(*options)
        codes = [gate(*options, "--min-accepted", bar).exit_code for bar in ("50%", "100%")]
    assert (down.exit_code, codes) == (3, [0, 3])
    assert "1 answer stayed REVIEW" in down.stderr
    assert "bad key" in down.stderr


def many_rows(chunks):
    return [THREE[number % 3] | {"id": number} for number in range(chunks * ROWS_PER_CHUNK)]


def test_many_processes_reading_standard_input_give_the_output_of_one():
    text = Path(write_rows("a.jsonl", many_rows(9))).read_text()
    spread = truemark("gate", "--no-nli", "-", "--json", "--workers", 3, stdin=text)
    assert [each["id"] for each in lines(spread.out)] == list(range(9 * ROWS_PER_CHUNK))
    assert spread.out == gate("a.jsonl", "--json", "--workers", "1").stdout


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_no_worker_outlives_the_command(stop):
    with start("gate", "--no-nli", write_rows("a.jsonl", many_rows(40)), "--json", "--workers", 2) as process:
        assert len(list(islice(process.stdout, 4 * ROWS_PER_CHUNK))) == 4 * ROWS_PER_CHUNK
        process.send_signal(stop)
        _, errors = process.communicate(timeout=120)  # ends only when every worker has closed the pipes
    assert process.returncode
    assert "Traceback" not in errors


def test_jobs_are_drawn_only_a_few_ahead_of_their_results():
    jobs = count()
    with ThreadPoolExecutor(2) as pool:
        assert list(islice(ordered_map(str, jobs, pool, ahead=4), 10)) == list(map(str, range(10)))
    assert next(jobs) <= 14


def test_a_worker_that_dies_is_reported():
    jobs = [os.getpid, os.getpid, partial(os._exit, 1)]
    with pytest.raises(NotMeasured, match="worker process died"):
        list(map_on_cores(call, jobs, workers=2))
