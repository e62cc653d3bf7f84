"""Where the store is. No message here repeats what was given, since it may hold a password."""

import os
import re
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from truemark.errors import InputError

_MEANT_FOR_A_DATABASE = re.compile(r"^[\w+]{2,}:|://|password=")
_ADVICE = (
    "TRUEMARK_STORE must be a folder, sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE. "
    "In a password, write @ as %40."
)


def store_url(location: str | Path | None) -> URL:
    text = str(location or os.environ.get("TRUEMARK_STORE") or ".truemark")
    if not _MEANT_FOR_A_DATABASE.search(text):
        return URL.create("sqlite", database=str(Path(text, "store.db").expanduser()))
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise InputError(_ADVICE) from None
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    if url.get_backend_name() in ("postgres", "postgresql") and "@" not in f"{url.host}{url.database}":
        return url.set(drivername="postgresql")
    raise InputError(_ADVICE)
