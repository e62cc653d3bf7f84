"""A small reference set with audio, and a suite over it."""

import csv
import wave
from pathlib import Path

from support.cli import write_suite

TEXTS = {
    "train": {
        "en": "The next train leaves in twenty minutes.",
        "de": "Der nächste Zug fährt in zwanzig Minuten ab.",
        "fr": "Le prochain train part dans vingt minutes.",
    },
    "table": {
        "en": "I would like a table for four people.",
        "de": "Ich hätte gern einen Tisch für vier Personen.",
        "fr": "Je voudrais une table pour quatre personnes.",
    },
}
ENGLISH_AUDIO = {"en": "{{ segment }}.wav"}


def write_clip(path, frames=160):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(bytes(2 * frames))


def write_references(folder=".", texts=TEXTS):
    with Path(folder, "references.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["segment", *next(iter(texts.values()))])
        writer.writeheader()
        writer.writerows({"segment": segment, **row} for segment, row in texts.items())
    for segment in texts:
        write_clip(Path(folder, f"{segment}.wav"))


def translation_suite(block=None, folder=".", **keys):
    """By default, English to German in chat, with the source echoed as its translation."""
    if not Path(folder, "references.csv").exists():
        write_references(folder)
    block = {"references": "references.csv", "pairs": ["en-de"]} | (block or {})
    keys = {"targets": ["column:input"], "checks": []} | keys
    return write_suite(Path(folder, "suite.yaml"), translation=block, **keys)
