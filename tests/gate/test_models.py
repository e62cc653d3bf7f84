"""Getting the NLI models, and what the gate does without them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.answers import GOOD, WRONG, row, write_rows
from support.cli import start, truemark, wait_until, write_suite
from support.real_models import free_port
from support.web import command

from truemark import Gate, InputError, assert_grounded, run
from truemark.gate import weights
from truemark.gate.guard import FALLBACK

PARAPHRASE = "You would pay 1,499 UAH for it."
HOW = "truemark gate --download"


@pytest.mark.parametrize("response", [GOOD, PARAPHRASE, "You're welcome!", "Чайник коштує 1499 грн."])
def test_without_the_model_nothing_is_accepted_and_the_reason_says_how_to_get_it(response):
    verdict = Gate().check(**row(response))
    assert (verdict.decision, verdict.next_action) == ("REVIEW", "human_review")
    assert HOW in verdict.reason


@pytest.mark.parametrize("response", [WRONG, f"Good question. It heats quickly. {WRONG}"])
def test_without_the_model_a_wrong_value_is_still_rejected(response):
    verdict = Gate().check(**row(response))
    assert (verdict.decision, verdict.failure_type) == ("REJECT", "hallucination")
    assert "1,999" in verdict.reason


def test_without_the_model_no_interface_reports_a_measurement():
    rows = [row(PARAPHRASE, hallucinated="no"), row(WRONG, hallucinated="yes")]
    checks = [{"grounded": None, "allow_review": True}]
    [target] = run(write_suite(cases=rows, targets=["column:response"], checks=checks)).targets
    assert (target.passed, target.failed, target.ungraded) == (0, 1, 1)
    write_rows("log.jsonl", rows)
    for words in ("gate log.jsonl", "calibrate log.jsonl", "gate --download"):
        done = truemark(*words.split())
        assert (done.code, HOW in done.err) == (3, True), done
    with pytest.raises(AssertionError, match=HOW):
        assert_grounded(**row(PARAPHRASE), allow_review=True)
    assert Gate().guard(lambda *_: PARAPHRASE, query="How much?", context=GOOD).text == FALLBACK


def test_a_hub_that_cannot_be_reached_is_named_as_the_cause(monkeypatch):
    monkeypatch.delenv("TRUEMARK_MODELS")
    monkeypatch.setenv("HF_HUB_CACHE", "hub")
    monkeypatch.setenv("HF_HUB_OFFLINE", "0")
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    done = truemark("gate", write_rows("log.jsonl", [row(PARAPHRASE)]), "--json")
    assert (done.code, "Retrying" in done.err) == (3, False)
    assert "could not be downloaded from 127.0.0.1" in json.loads(done.out)["reason"]


def test_a_folder_that_does_not_exist_is_refused_at_once():
    with pytest.raises(InputError, match="no folder 'gone'"):
        Gate(nli="gone")


def test_weights_of_the_right_size_and_other_content_are_not_used():
    Path("mine").mkdir()
    with Path("mine/model.safetensors").open("wb") as file:
        file.truncate(weights.ENGLISH.weights.size)
    assert weights.ENGLISH.weights.sha256 in Gate(nli="mine").check(**row(PARAPHRASE)).reason


@pytest.mark.nli
def test_preparing_from_a_folder_survives_a_kill_and_parallel_starts_and_is_done_once(monkeypatch):
    Path("mine/english").mkdir(parents=True)
    for file in weights.base_files(weights.ENGLISH):
        Path("mine/english", file.name).symlink_to(file)
    expected = Gate().check(**row(PARAPHRASE)).to_dict()
    monkeypatch.setenv("HF_ASSETS_CACHE", "cache")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", "no-hub")
    words = ("gate", write_rows("log.jsonl", [row(PARAPHRASE)]), "--json")
    with start(*words, "--nli-model", "mine") as killed:
        wait_until(lambda: list(Path("cache").glob("*/*/weights.bin")), seconds=200)
        killed.kill()
    with start(*words, "--nli-model", "mine") as first, start(*words, "--nli-model", "mine") as second:
        outputs, errors = zip(*(each.communicate(timeout=250) for each in (first, second)), strict=True)
    later = truemark(*words)
    shutil.rmtree("cache")
    assert [json.loads(each) for each in (*outputs, later.out)] == [expected] * 3
    assert sorted("Preparing" in each for each in errors) == [False, True]
    assert (expected["decision"], later.err) == ("ACCEPT", "")


@pytest.mark.nli
def test_the_service_and_many_processes_give_the_verdicts_of_python_whatever_is_beside_them():
    rows = [row(PARAPHRASE), row("It is free."), *[row(WRONG)] * 16, row(PARAPHRASE)]
    expected = [Gate().check(**each).to_dict() for each in rows]
    printed = truemark("gate", write_rows("log.jsonl", rows), "--json", "--workers", 2).out
    assert [json.loads(line) for line in printed.splitlines()] == expected
    with command("serve") as (_, client):
        assert client.post("/v1/gate/batch", rows).json["verdicts"] == expected
    assert [each["tier"] for each in expected[:3]] == ["nli", "nli", "fast"]


@pytest.mark.nli
@pytest.mark.models
def test_the_shipped_graph_agrees_with_the_network_that_was_fitted():
    program = """
import numpy, torch
from gate_network import Network
from truemark.gate import nli, preparing, weights
model = nli.load(weights.ENGLISH, weights.prepared(weights.ENGLISH))
evidence = "Opened items cannot be returned. " + "Herons nest by the lake in spring. " * 18
tokens = model.encoder.encode(evidence, "Can I return it?", "Yes, even if it is open.", [(0, 24)], {})
network = Network(weights.base_files(weights.ENGLISH)[0], preparing.LAYERS)
network.load(weights.ENGLISH.adapters)
with torch.no_grad():
    print(numpy.abs(network([tokens])[0].numpy() - model.run(tokens)).mean())
"""
    scripts = {"PYTHONPATH": str(Path(__file__).parents[2] / "scripts")}
    gap = subprocess.check_output([sys.executable, "-c", program], env=os.environ | scripts, text=True)
    assert float(gap) < 0.5  # in log-odds, which run from about -10 to 10
