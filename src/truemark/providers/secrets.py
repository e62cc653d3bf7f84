"""Keeping keys and passwords out of everything that is stored or shown."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from functools import lru_cache, partial
from typing import Any, TypeVar
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

import orjson

from truemark.errors import encodable
from truemark.records import ContentPart, Message, Passage, Reply, ToolCall

Value = TypeVar("Value")

HIDDEN = "[hidden]"
MAX_MESSAGE_CHARS = 500
MAX_DATA_DEPTH = 200  # orjson cannot write much deeper data to the store.
SECRET_NAME = r"(?i)authorization|(key|token|secret|password|cookie|signature|\b(sig|code|auth))$"
# Servers without a key are given stand-ins such as "x" or "ollama", which a reply may well contain.
_STAND_IN = r".{0,5}|[A-Za-z]{0,11}|[0-9]{0,9}"
_STAND_IN_PASSWORD = r"(?i).{0,5}|password|postgres|secret|changeme|example"
_PASSWORD_VARIABLE = r"PASS(WORD|WD|PHRASE)|(^|_)PASS($|_)|_PWD?($|_)"
_KEY_VARIABLE = r"(KEY|TOKEN|SECRET|CREDENTIAL)S?\d*($|_)|(^|_)(PAT|AUTH|AUTHORIZATION|COOKIE)($|_)|WEBHOOK"
# As in KEY_FILE or TOKEN_LIMIT, which say where a secret is or how it is used, and in SORT_KEY.
_NOT_A_SECRET = (
    r"(?<!WEBHOOK)_(URL|URI|LINK|ENDPOINT|PATH)$|_(FILE|DIR|SOCK|HOST|DOMAIN|REGION|NAME|TYPE|MODE|METHOD"
    r"|HEADER|PREFIX|MODEL|PROVIDER|ENCODING|ALGORITHM|ISSUER|AUDIENCE|SCOPES?|EVENTS|USER|USERNAME|EMAIL"
    r"|MESSAGE|LIMIT|THRESHOLD|RATE|SCORE|TTL|VERSION)$|(^|_)(SORT|PARTITION|CACHE|FOREIGN)_KEY$"
)
# A port and a path, as in host:8000/users/@me, are no password.
_URL_PASSWORD = r"://[^/:@\s]*:(?!\d+/)(\S+)@"
_DSN_PASSWORD = r"^[\w.-]+:(\S+)@(?:tcp|unix)\("
# Keys inside a longer value: an address's long user name, a header's token, a setting, a field of JSON.
_KEY_IN_A_VALUE = (
    r"(?i)://([^/:@\s]{16,})@|\b(?:bearer|basic) ([\w.~+/=-]{12,})\s*$"
    r"""|(?:key|token|secret|\bsig)(?:=([^\s;&,]+)|": *"([^"]{16,})")"""
)
_PASSWORD_IN_A_VALUE = r"""(?i)(?:password|\bpwd)(?:='([^']+)'|=([^\s;&]+)|": *"([^"]+)")"""
# Each match of those two patterns holds one of these.
_SIGNS_OF_A_SECRET = ("@", "bearer ", "basic ", "key", "token", "secret", "sig", "password", "pwd")
# A quotation that was cut short is known by this many of a secret's first or last characters.
CLIPPED_CHARS = 8
_CLIPS = ("…", "...")


def secrets_in(url: str) -> list[str]:
    parts = urlsplit(url)
    in_query = [value for name, value in parse_qsl(parts.query) if re.search(SECRET_NAME, name)]
    return [unquote(parts.password or parts.username or ""), *in_query]


def public_url(url: str) -> str:
    parts = urlsplit(url)
    query = urlencode(
        [pair for pair in parse_qsl(parts.query) if not re.search(SECRET_NAME, pair[0])], safe="{}"
    )
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=query).geturl()


def _secrets_in_environment() -> tuple[str, ...]:
    """The values of variables named like keys or passwords, and the passwords in addresses."""
    return _secrets_among(tuple(os.environ.items()))


@lru_cache(maxsize=1)
def _secrets_among(variables: tuple[tuple[str, str], ...]) -> tuple[str, ...]:
    keys, passwords = [], []
    for name, value in variables:
        # Most values are ruled out by a glance, which spares compiling the patterns.
        if "@" in value:
            in_urls = [*re.findall(_URL_PASSWORD, value), *re.findall(_DSN_PASSWORD, value)]
            keys += [f":{password}@" for password in in_urls]
            passwords += [*in_urls, *map(unquote, in_urls)]
        if any(sign in value.lower() for sign in _SIGNS_OF_A_SECRET):
            keys += map("".join, re.findall(_KEY_IN_A_VALUE, value))
            passwords += map("".join, re.findall(_PASSWORD_IN_A_VALUE, value))
        name = name.upper()
        if re.search(_PASSWORD_VARIABLE, name) and not re.search(_NOT_A_SECRET, name):
            passwords.append(value.strip())
        elif re.search(_KEY_VARIABLE, name) and not re.search(_NOT_A_SECRET, name):
            keys += [value.strip(), *(value.split(",") if name.endswith("S") else ())]
    return *_real(keys), *(word for word in passwords if not re.fullmatch(_STAND_IN_PASSWORD, word))


def hidden(value: Value, variables: Iterable[str] = ()) -> Value:
    """Text, JSON data or records without the environment's secrets, or the values of these variables."""
    named = (os.environ.get(name, "").strip() for name in variables)
    secrets = _spellings((*_secrets_in_environment(), *_real(named)))
    return _copy_without(secrets, value) if secrets and _may_hold(secrets, value) else value


def _may_hold(secrets: tuple[str, ...], value: Any) -> bool:
    """A quick look at the whole of it, since a batch of trials seldom holds a secret."""
    try:
        written = orjson.dumps(value, default=str, option=orjson.OPT_NON_STR_KEYS)
    except TypeError:
        return True
    return any(end in written for end in _ends_in_json(secrets))


@lru_cache(maxsize=16)
def _ends_in_json(secrets: tuple[str, ...]) -> list[bytes]:
    ends = {end for secret in secrets for end in (secret[:CLIPPED_CHARS], secret[-CLIPPED_CHARS:])}
    return [orjson.dumps(encodable(end))[1:-1] for end in ends]


def _copy_without(secrets: tuple[str, ...], value: Any, *, is_said: bool = False) -> Any:
    """Our names stay: a mapping's keys, and the fields that a record is found by. A target's do not."""
    copy = partial(_copy_without, secrets, is_said=is_said or isinstance(value, Reply))
    if isinstance(value, str):
        clean = _without(secrets, value)
        return value if clean == value else clean
    if is_dataclass(value) and not isinstance(value, type):
        texts = (f.name for f in fields(value) if is_said or f.name not in ("case", "target", "id", "kind"))
        return replace(value, **{name: copy(getattr(value, name)) for name in texts})
    if isinstance(value, Mapping):
        return {copy(key) if is_said else key: copy(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [copy(item) for item in value]
        if items == list(value):
            return value
        return items if isinstance(value, list) else tuple(items)
    return value


class Redactor:
    """Keeps a model's own key out of what it said, before any check or judge reads that.

    Replies lose the caller's `own` secrets and the `usual` keys. Other secrets stay until the store hides
    them, so that a check can find a leak. Error messages lose them here, before they are clipped.
    """

    def __init__(self, own: Sequence[str | None] = (), usual: Sequence[str | None] = ()) -> None:
        real = _real([*own, *usual])
        self._in_text = _spellings(tuple(real))
        self._ends = _ends_in_json(self._in_text)
        short = [secret for secret in own if secret and len(secret) > 3]
        self._in_messages = _spellings((*real, *_secrets_in_environment(), *short))

    def text(self, text: str) -> str:
        return _without(self._in_text, text) if self._in_text else encodable(text)

    def leaves_as_it_is(self, value: Any) -> bool:
        """A quick look that spares most of a server's JSON data the copy that `data` makes."""
        try:
            written = orjson.dumps(value)
        except TypeError:
            return False
        is_shallow = written.count(b"[") + written.count(b"{") < MAX_DATA_DEPTH
        return is_shallow and not any(end in written for end in self._ends)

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
        line = re.sub(_URL_PASSWORD, lambda url: url[0].removesuffix(f"{url[1]}@") + f"{HIDDEN}@", line)
        return line if len(line) <= MAX_MESSAGE_CHARS else f"{line[:MAX_MESSAGE_CHARS]}…"


def _real(secrets: Iterable[str | None]) -> list[str]:
    return [secret for secret in secrets if secret and not re.fullmatch(_STAND_IN, secret)]


@lru_cache(maxsize=16)
def _spellings(secrets: tuple[str, ...]) -> tuple[str, ...]:
    """Each secret as it is, as in an address and as in JSON; longest first, since one may hold another."""
    forms = {
        form
        for secret in secrets
        for form in (
            secret,
            secret.lower(),
            quote(os.fsencode(secret), safe=""),
            secret.replace("/", "\\/"),
            repr(secret)[1:-1],
        )
    }
    return tuple(sorted(forms, key=len, reverse=True))


def _without(secrets: tuple[str, ...], text: str) -> str:
    for secret in secrets:
        text = text.replace(secret, f":{HIDDEN}@" if secret[0] + secret[-1] == ":@" else HIDDEN)
    for clip in _CLIPS if secrets else ():
        if clip in text:
            text = clip.join(_without_ends(secrets, piece) for piece in text.split(clip))
    return encodable(text)


def _without_ends(secrets: tuple[str, ...], piece: str) -> str:
    """A piece of clipped text may end with the start of a secret, or start with the end of one."""
    for secret in secrets:
        start = piece.find(secret[:CLIPPED_CHARS], -len(secret))
        if start >= 0 and secret.startswith(piece[start:]):
            piece = piece[:start] + HIDDEN
        end = piece.rfind(secret[-CLIPPED_CHARS:], 0, len(secret)) + CLIPPED_CHARS
        if end >= CLIPPED_CHARS and secret.endswith(piece[:end]):
            piece = HIDDEN + piece[end:]
    return piece
