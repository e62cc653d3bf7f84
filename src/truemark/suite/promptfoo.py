"""Test cases written for promptfoo: `vars`, and assertions as the checks that mean the same."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from truemark.inputs import documents
from truemark.records import Columns, column_key
from truemark.suite.source import as_list
from truemark.tables import is_blank, to_list, to_number
from truemark.templates import as_text

# Each type of assertion that has an equal: the check's kind and its options.
_EXACT = {"match_case": True}
_CHECKS: dict[str, tuple[str, dict[str, Any]]] = {
    "equals": ("equals", _EXACT),
    **dict.fromkeys(("contains", "contains-all"), ("contains", {"partial": True, **_EXACT})),
    **dict.fromkeys(("icontains", "icontains-all"), ("contains", {"partial": True})),
    "contains-any": ("contains_any", {"partial": True, **_EXACT}),
    "icontains-any": ("contains_any", {"partial": True}),
    **dict.fromkeys(("not-contains", "not-contains-any"), ("not_contains", _EXACT)),
    **dict.fromkeys(("not-icontains", "not-icontains-any"), ("not_contains", {})),
    **dict.fromkeys(("regex", "starts-with"), ("regex", {})),
    **dict.fromkeys(("not-regex", "not-starts-with", "not-equals"), ("not_regex", {})),
    "is-json": ("json_schema", {}),
    **dict.fromkeys(("llm-rubric", "grade", "model-graded-closedqa", "factuality"), ("judge", {})),
    "latency": ("max_seconds", {}),
    "cost": ("max_cost", {}),
}
# These have a `threshold` in place of a value. Each with how many of its units make one of ours.
_LIMITS = {"latency": 1000, "cost": 1}
_OTHER_TYPES = (
    "answer-relevance bleu classifier contains-[a-z]+ context-[a-z]+ conversation-relevance eval "
    "finish-reason fn g-eval gleu guardrails is-(?:html|refusal|sql|xml|valid-[a-z-]+) javascript "
    "levenshtein max-score meteor model-graded-[a-z]+ moderation perplexity(?:-score)? pi python rouge-[nls] "
    "ruby search-rubric select-best similar tool-call-f1 trace-[a-z-]+ trajectory webhook word-count"
)
_TYPED_CELL = (
    rf"(?s)(?P<type>(?:not-)?(?:{'|'.join([*_CHECKS, *_OTHER_TYPES.split()])}))(?:\((?P<threshold>[\d.]+)\))?"
    r"(?::(?P<value>.*))?"
)
_ASSERTION_COLUMN = r"assert|__expected\d*"
# These change what is sent, or what passes.
_UNREAD_COLUMN = r"__(?:prefix|suffix|threshold|provideroutput|config:.*)"
_UNREAD_KEYS = ("options", "threshold", "provider", "providers", "provideroutput", "assertscoringfunction")
_LISTED_VALUE = r'(?s)\s*(?:"((?:[^"\\]|\\.)*+)"\s*(?=,|$)|((?:[^,\\]|\\.?)++))'
_TEMPLATE_PART = r"(\{\{[^{}]*\}\})"


def with_vars(cells: dict[str, Any]) -> dict[str, Any]:
    """A test's `vars` as columns of their own."""
    variables = cells.get("vars")
    if not isinstance(variables, dict) or ("input" in cells and "assert" not in cells):
        return cells
    return cells | {column_key(name): value for name, value in variables.items()}


def assertion_columns(columns: Columns) -> list[str]:
    return [name for name in columns if re.fullmatch(_ASSERTION_COLUMN, name)]


def names_a_type(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(re.fullmatch(_TYPED_CELL, cell.strip()))


def checks_of(columns: Columns, names: list[str]) -> Iterator[dict[str, Any]]:
    """The checks for the assertions in these columns. Raises ValueError for whatever would be lost."""
    is_a_test = "assert" in names or "vars" in columns
    for name, cell in columns.items():
        is_unread = re.fullmatch(_UNREAD_COLUMN, name) or (is_a_test and name in _UNREAD_KEYS)
        if is_unread and not is_blank(cell) and cell != {}:
            raise ValueError(f"promptfoo's `{name}` is not supported. Delete it, or put it in the suite.")
        if isinstance(cell, str) and cell.startswith("file://"):
            raise ValueError(
                f"promptfoo's `file://` in `{name}` is not supported. Put the text or a check there."
            )
    for name in names:
        if name == "assert":
            yield from map(_check, to_list(columns[name]))
        elif not is_blank(columns[name]):
            yield _check(_assertion_in(as_text(columns[name]).strip()))


def _assertion_in(cell: str) -> dict[str, Any]:
    found = re.fullmatch(_TYPED_CELL, cell)
    if not found:
        return {"type": "equals", "value": cell}
    return {key: value.strip() for key, value in found.groupdict().items() if value}


def _check(assertion: Any) -> dict[str, Any]:
    if not isinstance(assertion, dict) or not isinstance(name := assertion.get("type"), str):
        raise ValueError("`assert` is a list such as [{type: icontains, value: Lima}].")
    if name not in _CHECKS:
        raise ValueError(
            f"promptfoo's '{name}' is not supported. Write a check of the suite or the case for it."
        )
    kind, options = _CHECKS[name]
    read = {"type", "value", "metric", "weight"}
    if kind == "judge" or name in _LIMITS:
        read.add("threshold")
    unread = assertion.keys() - read
    if not unread and to_number(assertion.get("weight", 1)) == 0:
        unread = {"weight"}
    if unread:
        raise ValueError(f"promptfoo's `{min(unread)}` is not supported on '{name}'. Delete it.")
    value = assertion.get("value")
    if name in _LIMITS:
        if is_blank(limit := assertion.get("threshold", value)):
            raise ValueError(f"promptfoo's '{name}' needs a threshold.")
        return {kind: to_number(limit, low=0, decimal=".") / _LIMITS[name]}
    if as_text(value).startswith("file://"):
        raise ValueError(f"promptfoo's `file://` is not supported. Put the value of '{name}' itself there.")
    if name == "is-json":
        schema = documents.parse(value, Path(name)).value if isinstance(value, str) else value
        return {kind: schema or {}}
    if is_blank(value):
        raise ValueError(f"promptfoo's '{name}' needs a value.")
    if "threshold" in assertion:
        options = {"min_score": round(100 * to_number(assertion["threshold"], 0, 1), 6)}
    if name == "factuality":
        return {kind: "Agrees with the facts of the reference.", "reference": value, **options}
    if name.endswith(("-any", "-all")):
        value = _split(value) if isinstance(value, str) else as_list(value)
    elif name.endswith("starts-with"):
        value = rf"\A\s*{_as_pattern(value)}"
    elif name == "not-equals":
        value = rf"\A\s*{_as_pattern(value)}\s*\Z"
    return {kind: value, **options}


def _split(values: str) -> list[str]:
    """Commas separate values, unless they are quoted or follow a backslash."""
    found = (quoted or bare.strip() for quoted, bare in re.findall(_LISTED_VALUE, values))
    return [re.sub(r'\\([,"])', r"\1", value) for value in found if value]


def _as_pattern(value: Any) -> str:
    parts = re.split(_TEMPLATE_PART, as_text(value))
    return "".join(part if index % 2 else re.escape(part) for index, part in enumerate(parts))
