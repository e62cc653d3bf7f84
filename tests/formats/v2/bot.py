from pathlib import Path


def answer(case):
    if case["id"] == "recovered" and Path("outage").exists():
        raise ConnectionError("a scripted outage")
    return case["says"]
