"""Keeping keys and passwords out of everything that is stored or shown."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from truemark.records import ContentPart, Message, Passage, ToolCall

HIDDEN = "[hidden]"
MAX_MESSAGE_CHARS = 500
MAX_DATA_DEPTH = 200  # orjson cannot write much deeper data to the store.
SECRET_NAME = re.compile(
    r"authorization|(key|token|secret|password|cookie|signature|\b(sig|code|auth))$", re.I
)
# Servers without a key are given stand-ins such as "x" or "ollama", which a reply may well contain.
_STAND_IN = re.compile(r".{0,5}|[A-Za-z]{0,11}")


def secrets_in(url: str) -> list[str]:
    parts = urlsplit(url)
    in_query = [value for name, value in parse_qsl(parts.query) if SECRET_NAME.search(name)]
    return [unquote(parts.password or parts.username or ""), *in_query]


def public_url(url: str) -> str:
    parts = urlsplit(url)
    query = urlencode([pair for pair in parse_qsl(parts.query) if not SECRET_NAME.search(pair[0])], safe="{}")
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=query).geturl()


class Redactor:
    """Makes what a server or a function said safe to store.

    Replies lose the caller's `own` secrets and the `usual` keys. Error messages also lose any other secret in
    the environment, which a user's function may have sent.
    """

    def __init__(self, own: Sequence[str | None] = (), usual: Sequence[str | None] = ()) -> None:
        real = _real([*own, *usual])
        self._in_text = _spellings(real)
        others = _real(value.strip() for name, value in os.environ.items() if SECRET_NAME.search(name))
        short = [secret for secret in own if secret and len(secret) > 3]
        self._in_messages = _spellings([*real, *others, *short])

    def text(self, text: str) -> str:
        return _without(self._in_text, text)

    def data(self, value: Any, depth: int = 0) -> Any:
        """A copy of records and JSON data, with every text redacted. Any other object becomes its text.

        Raises ValueError if it is nested too deeply.
        """
        if depth > MAX_DATA_DEPTH:
            raise ValueError(f"The reply's data is nested more than {MAX_DATA_DEPTH} deep.")
        if isinstance(value, Passage | ToolCall | Message | ContentPart):
            return replace(
                value, **{f.name: self.data(getattr(value, f.name), depth + 1) for f in fields(value)}
            )
        if isinstance(value, Mapping):
            return {self.text(str(key)): self.data(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            items = [self.data(item, depth + 1) for item in value]
            return items if isinstance(value, list) else tuple(items)
        if value is None or (isinstance(value, int) and abs(value) < 2**63):
            return value
        return float(value) if isinstance(value, float) else self.text(str(value))

    def message(self, message: str) -> str:
        """One line of bounded length. Keys go first, so that clipping cannot leave half of one."""
        line = " ".join(_without(self._in_messages, message)[: 10 * MAX_MESSAGE_CHARS].split())
        return line if len(line) <= MAX_MESSAGE_CHARS else f"{line[:MAX_MESSAGE_CHARS]}…"


def _real(secrets: Iterable[str | None]) -> list[str]:
    return [secret for secret in secrets if secret and not _STAND_IN.fullmatch(secret)]


def _spellings(secrets: list[str]) -> list[str]:
    """Each secret as it is, as in an address and as in JSON; longest first, since one may hold another."""
    forms = {
        form
        for secret in secrets
        for form in (secret, quote(os.fsencode(secret), safe=""), secret.replace("/", "\\/"))
    }
    return sorted(forms, key=len, reverse=True)


def _without(secrets: list[str], text: str) -> str:
    for secret in secrets:
        text = text.replace(secret, HIDDEN)
    return text if text.isascii() else text.encode(errors="replace").decode()
