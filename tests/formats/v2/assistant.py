from pathlib import Path

from truemark import Reply, ToolCall

PASSAGES = [{"id": "terms", "title": "Terms", "text": "The warranty lasts 24 months."}]


def find_order(number: int):
    "Look an order up."
    return {"item": "kettle"}


def careful(case, request, months=24):
    if not request.case.messages:
        return "What would you like to know?"
    if not request.turns:
        return Reply("", tool_calls=[ToolCall("find_order", {"number": 7})])
    return Reply(f"The warranty lasts {months} months.", passages=PASSAGES)


def careless(case, request):
    return careful(case, request, 24 if Path("lucky").exists() else 36)


def customer(case):
    return "How long is the warranty?" if case["input"].endswith("?") else "[END]"


def judge(case):
    first, second = case["input"].rfind("24 months"), case["input"].rfind("36 months")
    return {"reason": Path("reason.txt").read_text(), "winner": "tie" if second < 0 else "AB"[second < first]}
