import json
import os
import signal
import time
from pathlib import Path


def note(call):
    with Path("calls.log").open("a") as log:
        print(call, file=log)


def answer(case):
    if case["id"] == "killed" and Path("kill").exists():
        time.sleep(2)
        os.kill(os.getpid(), signal.SIGKILL)
    note(case["id"])
    return case["says"]


def judge(case):
    note(f"judge:{case['id']}")
    return json.dumps({"reason": "Compared.", "pass": case["says"] == case["expected"]})


def translate(case):
    note(case["segment"])
    return {"train": "Der Zug hat Verspätung."}[case["segment"]]
