"""Columns as Ragas, DeepEval and people name them."""

from truemark.records import Columns
from truemark.tables.cells import is_blank, to_list

# Each name, and those that other tools give it, in order of preference.
USUAL_NAMES = {
    "input": ("input", "question", "user_input", "query"),
    "context": ("context", "retrieval_context", "retrieved_contexts", "contexts"),
    "response": ("response", "actual_output", "answer", "output"),
    "expected": ("expected", "expected_output", "expected_answer", "reference", "ground_truth"),
}
USUAL_COLUMNS = frozenset(name for names in USUAL_NAMES.values() for name in names)
_OTHER_NAMES = USUAL_COLUMNS - USUAL_NAMES.keys()


def with_usual_names(cells: Columns) -> Columns:
    """The cells, plus `input`, `context`, `response` and `expected` wherever another name holds them.

    A context that was saved as the text of a list of passages becomes that list.
    """
    named, present = Columns(cells), cells.keys()
    for ours, names in () if _OTHER_NAMES.isdisjoint(present) else USUAL_NAMES.items():
        if values := [cells[name] for name in names if name in present]:
            # An empty response is a result, and must not be replaced by an `answer` that is the right one.
            usable = (value for value in values if ours != "context" or not _is_empty(value))
            named[ours] = next(usable, values[0])
    context = named.get("context")
    if isinstance(context, str) and context.startswith("[") and (passages := to_list(context)) != [context]:
        named["context"] = passages
    return named


def _is_empty(context: object) -> bool:
    return is_blank(context) or context == "[]"
