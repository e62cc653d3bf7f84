"""Keeping keys and passwords out of everything that is stored or shown."""

import os
import re
from collections.abc import Iterable
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from truemark.providers.hosts import HOSTS, variable

HIDDEN = "[hidden]"
LONGEST_MESSAGE = 500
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
    """Makes what a server or a function said safe to store: free of these secrets and the usual keys.

    Error messages also lose any other secret in the environment, which a user's function may have sent.
    """

    def __init__(self, *secrets: str | None) -> None:
        usual = [variable(name) for host in HOSTS.values() for name in host.key_variables]
        real = _real([*secrets, *usual])
        self._in_text = _spellings(real)
        others = _real(variable(name) for name in os.environ if SECRET_NAME.search(name))
        short = [secret for secret in secrets if secret and len(secret) > 3]
        self._in_messages = _spellings([*real, *others, *short])

    def text(self, text: str) -> str:
        return _without(self._in_text, text)

    def message(self, message: str) -> str:
        """One line of bounded length. Keys go first, so that clipping cannot leave half of one."""
        line = " ".join(_without(self._in_messages, message)[: 10 * LONGEST_MESSAGE].split())
        return line if len(line) <= LONGEST_MESSAGE else f"{line[:LONGEST_MESSAGE]}…"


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
