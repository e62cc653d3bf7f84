"""A scripted stand-in for a pipeline. It translates nothing: it looks the answers up, and spoils a few."""

import csv
from collections.abc import Mapping
from pathlib import Path

from truemark.records import Failure, Reply

with Path(__file__).with_name("references.csv").open(encoding="utf-8", newline="") as file:
    SEGMENTS = {row["segment"]: row for row in csv.DictReader(file)}


def translate(case: Mapping[str, str]) -> Reply | Failure:
    segment, target = case["segment"], case["target_language"]
    source_text, words = SEGMENTS[segment][case["source_language"]], SEGMENTS[segment][target].split()
    if case["mode"] == "voice":
        if (segment, target) == ("hospital", "fr"):
            return Failure("server", "Scripted failure: the speech service is down.")
        return Reply(" ".join(words[2:]), transcript=source_text.split(maxsplit=2)[-1])
    if (segment, case["source_language"], target) == ("table", "de", "fr"):
        return Reply(source_text)
    return Reply(" ".join(words[:-1] if segment in ("meeting", "contract") else words))
