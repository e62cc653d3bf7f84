"""The gate's small model-labelled cases, and a way to bury their contexts in other text."""

import json
import random
import tomllib
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parents[1] / "gate" / "cases"
ALLOWED = {
    "faithful": {"ACCEPT"},
    "derived": {"ACCEPT"},
    "honest": {"ACCEPT", "REVIEW"},
    "foreign": {"ACCEPT"},
    "abstains": {"REVIEW"},
    "vague": {"REVIEW"},
    "off_topic": {"REVIEW", "REJECT"},
    "contradiction": {"REVIEW", "REJECT"},
    "addition": {"REVIEW", "REJECT"},
    "number": {"REJECT"},
    "invention": {"REJECT"},
}


class Case(NamedTuple):
    kind: str
    query: str
    context: object
    response: str
    allowed: set[str]

    @property
    def texts(self):
        return {"query": self.query, "context": self.context, "response": self.response}


def read_cases(name):
    if (file := FOLDER / f"{name}.jsonl").exists():
        return [Case(**json.loads(line)) for line in file.read_text(encoding="utf-8").splitlines()]
    cases = []
    for scene in tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))["scene"]:
        query = ""
        for line in scene["cases"].strip().splitlines():
            kind, asked, response = (part.strip() for part in line.split("|", 2))
            query = asked or query
            cases.append(Case(kind, query, scene["context"], response.replace("\\n", "\n"), ALLOWED[kind]))
    return cases


def buried(context, passages, seed=0):
    """The context as one passage among others."""
    place = random.Random(seed).randrange(len(passages) + 1)
    return [*passages[:place], context, *passages[place:]]
