"""Seeded inputs, and the files that hold them. Nothing in the product is tuned to these."""

import json
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from random import Random

from scripts.gate_data import read_rows

THINGS = [
    "kettle",
    "fridge",
    "laptop",
    "speaker",
    "heater",
    "monitor",
    "camera",
    "printer",
    "router",
    "drill",
]
BRANDS = ["Volta", "Nordik", "Aqua", "Lumen", "Orion", "Kestrel", "Mistral", "Tundra"]
WORDS = ("delivery", "price", "warranty", "returns", "the", "is", "free", "доставка", "ціна", "1499", "and")
PLAIN_CHECKS = [{"name": "ok", "contains": "ok"}, {"name": "polite", "not_contains": "shut up"}]
TOPICS = 20
DEPARTMENTS = ("billing", "shipping", "returns", "warranty", "account")
CONCLUSIONS = ("Answer: {}", "So the answer is **{}**.", "That makes it {}. Let me know if you need more.")


def write_rows(name, rows):
    with Path(name).open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def write_suite(targets, checks=PLAIN_CHECKS, **settings):
    suite = {"cases": "cases.jsonl", "targets": targets, "checks": checks} | settings
    Path("suite.yaml").write_text(json.dumps(suite))


def questions(count, replies=(), seed=0):
    """Cases, with a reply of about 400 characters in each column of `replies`. One in ten lacks "ok"."""
    chance = Random(seed)
    for number in Random(count).sample(range(count), count):  # Ids in order would flatter the store.
        case = {"id": f"q{number}", "input": f"Question {number}", "tags": f"t{number % TOPICS}"}
        for column in replies:
            case[column] = " ".join([*chance.choices(WORDS, k=60), "ok" if chance.random() < 0.9 else "no"])
        yield case


def simulated_answers(count):
    """Answers about a shop, each with a context of its own of about 150 words. A third are wrong."""
    chance = Random(count)
    for _ in range(count):
        facts = [
            f"The {chance.choice(BRANDS)} {thing} costs {chance.randrange(500, 50_000)} UAH "
            f"and comes with a warranty of {chance.randrange(6, 60)} months."
            for thing in THINGS
        ]
        wrong = chance.random() < 1 / 3
        response = " ".join(chance.sample(facts, 2)).replace("months", "years" if wrong else "months")
        yield {
            "query": "What does it cost?",
            "context": " ".join(facts),
            "response": response,
            "hallucinated": wrong,
        }


def shop_cases(count):
    """Cases with four collected replies: about a product, a worked sum, a label and an invoice."""
    chance = Random(count)
    for number, row in enumerate(simulated_answers(count)):
        thing, vendor, topic = chance.choice(THINGS), chance.choice(BRANDS), chance.choice(DEPARTMENTS)
        price, pieces = chance.randrange(500, 50_000), chance.randrange(2, 9)
        total = price * pieces
        invoice = {"vendor": vendor, "total": total, "items": [{"name": thing, "price": price}]}
        given = total + 100 * row["hallucinated"]
        routed = chance.choice(DEPARTMENTS) if row["hallucinated"] else topic
        yield {
            "id": f"q{number}",
            "input": f"I ordered {pieces} of the {vendor} {thing}. What do I pay, and is there a warranty?",
            "context": row["context"],
            "documents": f"d{chance.randrange(7)}",
            "total": total,
            "topic": topic,
            "invoice": json.dumps(invoice),
            "response": row["response"],
            "solution": f"Let's work it out.\n\n1. One {thing} costs {price:,} UAH.\n2. You have {pieces}, "
            f"and {pieces} x {price:,} = {given:,}.\n\n"
            + chance.choice(CONCLUSIONS).format(f"{given:,} UAH"),
            "routing": f"The customer asks about order {number}. "
            + chance.choice(CONCLUSIONS).format(routed),
            "extracted": f"```json\n{json.dumps(invoice | {'total': given}, indent=2)}\n```",
        }


def answers(count, data):
    """RAGTruth's, if there is a folder of data. A context comes again only after all the others."""
    if not data:
        return list(simulated_answers(count))
    rows = _ragtruth(data)
    return list(islice(cycle(Random(count).sample(rows, len(rows))), count))


def chat_answers(count, data, length="short"):
    """The English dev rows of the assistant set, if there is a folder of data."""
    if not data:
        return list(simulated_answers(count))
    rows = [row for row in read_rows(data, "assistant", "dev") if row["set"] == f"assistant {length}"]
    return list(islice(cycle(Random(count).sample(rows, len(rows))), count))


def texts_of(answer):
    return {key: answer[key] for key in ("query", "context", "response")}


@cache
def _ragtruth(folder):
    """One of the responses to each context."""
    rows = read_rows(folder, "ragtruth", "dev") + read_rows(folder, "ragtruth", "train")
    Random(0).shuffle(rows)
    return list(
        {row["context"]: texts_of(row) | {"hallucinated": row["hallucinated"]} for row in rows}.values()
    )
