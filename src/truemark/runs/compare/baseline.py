"""The baseline file: a snapshot as JSON with a line for each case, made to be committed."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson
from pydantic import TypeAdapter, ValidationError

from truemark.errors import InputError, NotMeasured, Problem
from truemark.inputs.files import read_text
from truemark.runs.compare.snapshot import CaseResults, Snapshot

FORMAT = "truemark baseline"
VERSION = 1
_REMEDY = "Restore it, or make a new one with: truemark run SUITE --save FILE"


def save_baseline(snapshot: Snapshot, path: Path) -> None:
    """Raises `NotMeasured`, and leaves the file as it was, if a target is broken or incomplete."""
    if snapshot.unmeasured:
        causes = "; ".join(f"{target} is {cause}" for target, cause in snapshot.unmeasured.items())
        raise NotMeasured(f"{path} was not saved: {causes}.")
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(b"\n".join(_lines(snapshot)) + b"\n")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_baseline(path: Path) -> Snapshot:
    if not path.exists():
        raise InputError(f"There is no baseline at {path}. Make one with: truemark run SUITE --save {path}")
    data = _document(path)
    origin = {"source": str(path), "is_stored": False, "is_preview": False, "unmeasured": {}}
    try:
        snapshot = TypeAdapter(Snapshot).validate_python(data | origin)
    except ValidationError as error:
        first = error.errors()[0]
        fault: str | None = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    else:
        fault = next(_inconsistencies(snapshot), None)
    if fault:
        raise InputError(Problem(f"This baseline is damaged ({fault}). {_REMEDY}", path))
    return snapshot


def _lines(snapshot: Snapshot) -> Iterator[bytes]:
    head = {
        "format": FORMAT,
        "version": VERSION,
        "suite": snapshot.suite,
        "max_drop": snapshot.max_drop,
        "regression": snapshot.regression,
        "targets": sorted(snapshot.targets),
        "judges": snapshot.judges,
        "checks": snapshot.checks,
    }
    yield b"{"
    yield from (_member(key, value) + b"," for key, value in head.items())
    yield b'"cases": {'
    yield b",\n".join(_member(name, _written(snapshot.cases[name])) for name in sorted(snapshot.cases))
    yield b"}}"


def _member(key: str, value: object) -> bytes:
    return orjson.dumps(key) + b": " + orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def _written(case: CaseResults) -> dict[str, Any]:
    """Without what is empty or zero, so that a line stays short."""
    results = {
        target: {name: value for name in result.__slots__ if (value := getattr(result, name))}
        for target, result in case.results.items()
    }
    slices = {"slices": sorted(case.slices)} if case.slices else {}
    return {"answer_key": case.answer_key, "checks": sorted(case.checks), "results": results, **slices}


def _document(path: Path) -> dict[str, Any]:
    try:
        data = orjson.loads(read_text(path))
    except orjson.JSONDecodeError as error:
        raise InputError(Problem(f"This is not a whole baseline. {_REMEDY}", path, error.lineno)) from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InputError(
            Problem("This is not a baseline. Make one with: truemark run SUITE --save FILE", path)
        )
    if (version := data.get("version")) != VERSION:
        message = f"This baseline has format version {version!r}, and this truemark reads version {VERSION}."
        raise InputError(Problem(f"{message} Upgrade truemark.", path))
    return data


def _inconsistencies(snapshot: Snapshot) -> Iterator[str]:
    if not snapshot.cases or not snapshot.targets:
        yield "it has no cases or no targets"
    targets = set(snapshot.targets)
    for name, case in snapshot.cases.items():
        if case.results.keys() != targets:
            yield f"the case '{name}' does not have one result for each target"
        results = case.results.values()
        if not snapshot.checks.keys() >= set(case.checks).union(*(result.scores for result in results)):
            yield f"the case '{name}' names a check that is not listed"
        if not all(result.graded <= result.asked for result in results):
            yield f"the counts of the case '{name}' do not add up"
