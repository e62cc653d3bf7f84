"""The gate's small model-labelled cases, and a way to bury their contexts in other text."""

import random
import tomllib
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parents[1] / "gate" / "cases"
ALLOWED = {
    "faithful": {"ACCEPT"},
    "derived": {"ACCEPT"},
    "honest": {"ACCEPT", "REVIEW"},
    "foreign": {"REVIEW"},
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
    context: str
    response: str


def read_cases(name):
    cases = []
    for scene in tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))["scene"]:
        query = ""
        for line in scene["cases"].strip().splitlines():
            kind, asked, response = (part.strip() for part in line.split("|", 2))
            query = asked or query
            cases.append(Case(kind, query, scene["context"], response.replace("\\n", "\n")))
    return cases


def buried(context, passages, seed=0):
    """The context as one passage among others."""
    place = random.Random(seed).randrange(len(passages) + 1)
    return [*passages[:place], context, *passages[place:]]
