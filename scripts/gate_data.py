"""The labelled rows that the gate is fitted and measured on."""

import gzip
import json
import re
from pathlib import Path
from typing import Any

Row = dict[str, Any]

WRITTEN = Path(__file__).parent.parent / "training"

_TAG = re.compile(r"<(/?)(wrong|decline|chat)>")
_WORD = re.compile(r"\w+")


def read_rows(folder: Path, name: str, split: str) -> list[Row]:
    """The rows of one public set. `set` tells RAGTruth's tasks apart, and the assistant set's parts."""
    with gzip.open(folder / f"{name}.{split}.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    return [row | {"set": _set_of(name, row)} for row in rows]


def _set_of(name: str, row: Row) -> str:
    if name == "assistant":
        return f"assistant {row['meta']['length'] if row['lang'] == 'en' else 'other languages'}"
    return f"ragtruth {row['task']}" if name == "ragtruth" else name


def read_written(file: Path) -> list[Row]:
    """The rows of a file in the format of `training/README.md`."""
    rows = []
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
        written = json.loads(line)
        shared = {"set": file.stem, "group": f"{file.stem}-{number}", "lang": written["lang"]}
        for answer in written["answers"]:
            rows.append(shared | {"context": written["context"]} | answer | _untagged(answer["response"]))
    return rows


def _untagged(response: str) -> Row:
    spans: dict[str, list[dict[str, int]]] = {"wrong": [], "decline": [], "chat": []}
    removed = 0
    for tag in _TAG.finditer(response):
        if tag[1]:
            spans[tag[2]][-1]["end"] = tag.start() - removed
        else:
            spans[tag[2]].append({"start": tag.start() - removed})
        removed += len(tag[0])
    wrong = spans.pop("wrong")
    return {"response": _TAG.sub("", response), "hallucinated": bool(wrong), "spans": wrong, **spans}


def word_overlap(context: str, response: str) -> float:
    """The share of the response's words that the context has: the baseline that the gate must beat."""
    known = set(_WORD.findall(context.lower()))
    used = _WORD.findall(response.lower())
    return sum(word in known for word in used) / max(len(used), 1)
