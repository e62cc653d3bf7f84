"""The labelled sets that the gate is fitted and measured on, and the plain baseline that it must beat."""

import gzip
import json
import re
from pathlib import Path
from typing import Any

Row = dict[str, Any]

_WORD = re.compile(r"\w+")


def read_rows(folder: Path, name: str, split: str) -> list[Row]:
    """The rows of one set. RAGTruth's three tasks count as three sets."""
    with gzip.open(folder / f"{name}.{split}.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    return [row | {"set": f"ragtruth {row['task']}" if name == "ragtruth" else name} for row in rows]


def word_overlap(context: str, response: str) -> float:
    """The share of the response's words that the context has."""
    known = set(_WORD.findall(context.lower()))
    used = _WORD.findall(response.lower())
    return sum(word in known for word in used) / max(len(used), 1)
