"""Reading a grade out of a judge's answer, so that nothing the judge was shown can supply it."""

import json
import re
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

LONGEST_ANSWER = 200_000
MOST_OBJECTS = 200
_OBJECT_START = re.compile(r'\{\s*"')
_PUNCTUATION = re.compile(r"""[\s"'`\\“”‘’]+""")
_PLAIN_NUMBER = re.compile(r"[0-9]{1,3}(\.[0-9]+)?")


class Unreadable(ValueError):
    """The answer holds no grade that can be trusted. Its text completes "The judge's answer ..."."""


@dataclass(frozen=True, slots=True)
class Opinion(Generic[Value]):
    value: Value
    reason: str


def read_pass(answer: str, data: str) -> Opinion[bool]:
    """Read `{"reason": ..., "pass": true}`. `data` is all the untrusted text that the judge was shown."""
    value, reason = read_field(answer, data, "pass")
    if isinstance(value, str):
        value = {"true": True, "false": False}.get(value.lower())
    if not isinstance(value, bool):
        raise Unreadable('gives "pass" as neither true nor false')
    return Opinion(value, reason)


def read_score(answer: str, data: str) -> Opinion[float]:
    """Read `{"reason": ..., "score": 87}`, from 0 to 100."""
    value, reason = read_field(answer, data, "score")
    if isinstance(value, str) and _PLAIN_NUMBER.fullmatch(value):
        value = float(value)
    if type(value) not in (int, float) or not 0 <= value <= 100:
        raise Unreadable('gives a "score" that is not a number from 0 to 100')
    return Opinion(float(value), reason)


def read_field(answer: str, data: str, key: str) -> tuple[Any, str]:
    """The one value that the judge's own objects give for `key`, and its reason."""
    if len(answer) > LONGEST_ANSWER:
        raise Unreadable("is too long")
    answer, shown = _after_thinking(answer, data), _squashed(data)
    objects, prose = _objects(answer)
    grades = [(source, fields) for source, fields in objects if key in fields]
    own = [fields for source, fields in grades if not _is_quoted(source, fields, key, shown)]
    if not own:
        raise Unreadable(f'has no JSON object of its own with "{key}"')
    reason = own[-1]["reason"].strip() if isinstance(own[-1].get("reason"), str) else ""
    # What looks like a quotation is set aside only for a reasoned grade that cannot be a mere thought.
    counted = own if reason and "</think>" not in answer else [fields for _, fields in grades]
    # A grade outside any object means that one is broken, and what was parsed may be a part of it.
    stray = re.findall(rf'"{key}"\s*:\s*"?([\w.]*)', prose, re.I)
    if len({str(value).lower() for value in (*(fields[key] for fields in counted), *stray)}) > 1:
        raise Unreadable("gives more than one grade")
    return own[-1][key], reason.encode(errors="replace").decode()


def _after_thinking(answer: str, data: str) -> str:
    """When the data holds a closing tag, one in the answer may be a quotation, and settles nothing."""
    if "</think>" in answer:
        return answer if "</think>" in data.lower() else answer.rpartition("</think>")[2]
    return "" if answer.lstrip().startswith("<think>") else answer


def _objects(text: str) -> tuple[list[tuple[str, dict[str, Any]]], str]:
    """The outermost JSON objects in the text, each with its source, and the prose around them."""
    decoder = json.JSONDecoder(object_pairs_hook=_fields, strict=False)
    objects, prose, end = [], [], 0
    for number, opening in enumerate(_OBJECT_START.finditer(text)):
        if number >= MOST_OBJECTS:
            raise Unreadable("holds too many objects")
        if (start := opening.start()) < end:
            continue
        try:
            fields, stop = decoder.raw_decode(text, start)
        except Unreadable:
            raise
        except (ValueError, RecursionError):
            continue
        objects.append((text[start:stop], fields))
        prose.append(text[end:start])
        end = stop
    return objects, " ".join([*prose, text[end:]])


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if fields.setdefault(name.lower(), value) != value:
            raise Unreadable("gives one field two values")
    return fields


def _squashed(text: str) -> str:
    """Text without what a judge changes when it quotes: spaces, quotation marks, escapes and case."""
    return _PUNCTUATION.sub("", text).casefold()


def _is_quoted(source: str, fields: dict[str, Any], key: str, shown: str) -> bool:
    """Whether the object stands in the data, letter for letter or with its fields in another order."""
    pairs = (f"{name}:{fields[name]}" for name in (key, "reason") if name in fields)
    return _squashed(source) in shown or all(_squashed(pair) in shown for pair in pairs)
