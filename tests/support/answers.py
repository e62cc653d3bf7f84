"""Answers on which the gate's decision is beyond doubt, and a scripted judge of claims."""

import json
import re
from pathlib import Path

QUERY = "How much does the Volta kettle cost?"
CONTEXT = "The Volta kettle costs 1,499 UAH. Delivery takes 2 days."
GOOD = "The Volta kettle costs 1,499 UAH."
WRONG = "The Volta kettle costs 1,999 UAH."
VAGUE = "It depends on various factors and may differ in some situations."
DECLINES = "I don't know."
FOREIGN = "Цей чайник коштує 1499 грн. Його доставляють за 2 дні."


def row(response, **others):
    return {"query": QUERY, "context": CONTEXT, "response": response, **others}


def write_rows(path, rows):
    Path(path).write_text("".join(json.dumps(each) + "\n" for each in rows))
    return path


def ruling(*supported, on_topic=True):
    claims = [
        {"claim": n, "reason": f"Reason {n}.", "supported": each} for n, each in enumerate(supported, 1)
    ]
    return json.dumps({"claims": claims, "reason": "Read it all.", "on_topic": on_topic})


def supports_all(call):
    return ruling(*[True] * int(re.search(r"from 1 to (\d+)", call.prompt)[1]))
