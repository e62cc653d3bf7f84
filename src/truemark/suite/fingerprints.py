"""Short, stable digests, by which a run knows what has changed."""

import hashlib
from collections.abc import Iterable

import orjson

from truemark.records import Case


def fingerprint(*parts: object) -> str:
    data = orjson.dumps(parts, default=str, option=orjson.OPT_SORT_KEYS | orjson.OPT_NON_STR_KEYS)
    return hashlib.blake2b(data, digest_size=8).hexdigest()


def case_fingerprint(case: Case) -> str:
    # A turn's keys are not sorted: stored fingerprints have `role` before `content`.
    turns = [orjson.Fragment(orjson.dumps(turn.to_json())) for turn in case.messages]
    return fingerprint(case.id, case.columns, case.tags, case.repeats, turns)


def cases_fingerprint(cases: Iterable[Case]) -> str:
    """The same for the same cases in any order."""
    return fingerprint(sorted(map(case_fingerprint, cases)))
