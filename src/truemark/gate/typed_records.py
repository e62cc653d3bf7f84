"""Find records typed as text: a heading or a name, then lines such as "Price: 90" and "Waterproof: no"."""

import re
from collections.abc import Iterator

from truemark.gate.fields import NAMING_KEY, Field, key_named
from truemark.text.words import stems

_LINE = r"[-*• ]*([^:\n.]{1,30}?)\**: \**([^\n]{1,80})"
_FIELD_LINE = re.compile(rf"(?m)^{_LINE}$")
_BLOCK = re.compile(rf"(?m)^(?:(?P<heading>[^\n.:]{{1,60}}):?\n\n?)?(?P<lines>(?:{_LINE}(?:\n|\Z)){{2,}})")


def typed_fields(text: str) -> Iterator[tuple[int, Field]]:
    """Each field of a record, with the place where its line ends. The path holds the record's name."""
    if "\n" not in text or text.count(": ") < 2:
        return
    for block in _BLOCK.finditer(text):
        name = block["heading"] or ""
        for line in _FIELD_LINE.finditer(text, *block.span("lines")):
            key, value = line[1], line[2].rstrip()
            if NAMING_KEY.search(key):
                name = value
            yield line.start(2) + len(value), Field(name, stems(name), key_named(key), value.rstrip("."))
