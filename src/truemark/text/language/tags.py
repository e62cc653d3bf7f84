"""Language tags such as `de` or `pt-BR`, and their names in English."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from babel import Locale

_TAG = re.compile(r"([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|[0-9]{3}))?")


def language_tag(text: str) -> str | None:
    """The usual spelling, as `pt-BR` for `PT_br`. None if the text is not the tag of a language."""
    found = _TAG.fullmatch(text.strip().lower())
    if not found or found[1] not in _english().languages:
        return None
    language, script, region = found.groups("")
    return "-".join(filter(None, (language, script.title(), region.upper())))


def base_language(tag: str) -> str:
    return tag.partition("-")[0]


@cache
def language_name(tag: str) -> str:
    """`pt-BR` is "Portuguese (Brazil)". What has no known name stays as it is."""
    english = _english()
    language, *subtags = tag.split("-")
    name: str = english.languages.get(language, language)
    variety = ", ".join(english.scripts.get(sub) or english.territories.get(sub, sub) for sub in subtags)
    return f"{name} ({variety})" if variety else name


@cache
def _english() -> "Locale":
    from babel import Locale

    return Locale("en")
