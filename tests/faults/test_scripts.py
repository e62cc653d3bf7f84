"""A short go of the fuzzer and of the trials of limits."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's timers and caps")


def output_of(script, *arguments):
    command = [sys.executable, ROOT / "scripts" / script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_damaged_inputs_cause_no_fault_and_some_get_past_the_door():
    outcomes = re.findall(r" inputs, 0 faults \((.*)\)", output_of("fuzz.py", "--inputs", "200"))
    assert len(outcomes) == 12
    assert all(", " in kinds for kinds in outcomes)


def test_limits_hold_under_caps_on_time_and_memory():
    assert "past it: turned away" in output_of("try_limits.py", "--quick")


def test_the_manuals_limits_are_those_of_the_code(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from limits_tried import LIMITS

    page = (ROOT / "docs/limits.md").read_text(encoding="utf-8").partition("\n## ")[0]
    stated = [
        (row, int(figure.replace(",", "")) << {"": 0, " MiB": 20, " GiB": 30}[unit])
        for row, limits in re.findall(r"^\| (.+?) \| (\d.*?) \|", page, re.MULTILINE)
        for figure, unit in re.findall(r"(\d[\d,]*)( [MG]iB)?", limits)
    ]
    assert sorted(stated) == sorted((limit.row, limit.most) for limit in LIMITS)
