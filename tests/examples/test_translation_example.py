import json
from pathlib import Path

import pytest
from support.cli import truemark, write_suite
from support.real_models import CHAT_MODEL, served_models

from truemark import run
from truemark.store import Store


@pytest.fixture(autouse=True)
def example(own_folder):
    assert truemark("init", "translation", ".").code == 0


def outcomes():
    with Store() as store:
        return [trial.outcome for trial in store.trials.read(store.runs.get())]


def test_the_scripted_pipeline_runs_with_no_key_and_shows_its_planted_faults():
    result = truemark("run", ".", "--json")
    target = result.target
    assert (result.code, target["status"], target["asked"], target["errors"]) == (0, "ok", 48, 1)
    assert (target["translation"]["scored_by"], target["translation"]["flaws"]) == (
        {"chrF": 47},
        {"copied": 1},
    )


def test_its_board_publishes_every_pair_and_mode():
    assert truemark("board", "weekly", "board.yaml").code == 0
    rows = json.loads(Path("site/data.json").read_text(encoding="utf-8"))["rows"]
    assert [(row["n"], row["indexed"]) for row in rows] == [(6, True)] * 8


@pytest.mark.models
@pytest.mark.timeout(900)
def test_whisper_and_t5_translate_text_and_speech():
    [target] = run("local.yaml", only={"segment": "contract"}).targets
    assert (target.asked, target.passed) == (4, 4)
    assert ["contract" in (outcome.transcript or "") for outcome in outcomes()] == [False, True] * 2


@pytest.mark.models
@pytest.mark.timeout(900)
def test_a_real_transcription_endpoint_feeds_a_real_chat_model():
    audio = "audio/{{ segment }}.en.wav"
    block = {"references": "references.csv", "pairs": "en-fr", "modes": "voice", "audio": audio}
    with served_models() as url:
        ears = {"model": "openai:openai/whisper-tiny", "base_url": url}
        target = {"model": f"openai:{CHAT_MODEL}", "base_url": url, "max_tokens": 30, "transcribe": ears}
        run(
            write_suite("served.yaml", translation=block, targets=[target], checks=[]),
            only={"segment": "contract"},
        )
    [outcome] = outcomes()
    assert "contract" in outcome.transcript
    assert outcome.text
