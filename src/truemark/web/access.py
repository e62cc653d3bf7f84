"""Who may talk to a server: the rules that make both safe by default."""

import hmac
import socket
from base64 import b64decode
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import web

from truemark.errors import InputError

HEALTH_PATH = "/health"
SAFE_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; media-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Access:
    """Where a server listens, the token that it asks for, and further `names` by which it may be called."""

    host: str = "127.0.0.1"
    port: int = 0
    token: str | None = field(default=None, repr=False)
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.token and not _is_loopback(self.host):
            raise InputError(
                f"Other machines could reach '{self.host}', so it needs a token. Set TRUEMARK_TOKEN to a "
                "long random text, or leave out --host to listen on this machine only."
            )

    def admit(self, request: web.Request) -> None:
        """Raise the refusal that this request deserves, if any."""
        if not self._answers_to(_host_name(request.host)):
            raise web.HTTPForbidden(
                text="The Host header names another server. If the name is yours, add it with --allow-host."
            )
        if request.method not in ("GET", "HEAD") and _is_cross_site(request):
            raise web.HTTPForbidden(text="A page of another site may not write here.")
        if self.token and request.path != HEALTH_PATH and not _carries(request, self.token):
            raise web.HTTPUnauthorized(
                text="The token is missing or wrong. Send it as 'Authorization: Bearer TOKEN', or in a "
                "browser give it as the password, with any user name.",
                headers={"WWW-Authenticate": 'Basic realm="truemark", charset="UTF-8"'},
            )

    def _answers_to(self, name: str) -> bool:
        """A stranger's site can point its own name at this machine, so only known names are answered."""
        if _is_loopback(name) or name in map(_host_name, self.names):
            return True
        if _is_loopback(self.host):
            return False
        with suppress(ValueError):
            return bool(ip_address(name))
        return name in (self.host.lower(), socket.gethostname().lower())


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _host_name(host_and_port: str) -> str:
    with suppress(ValueError):
        return urlsplit(f"//{host_and_port}").hostname or ""
    return ""


def _is_cross_site(request: web.Request) -> bool:
    """Browsers say where a request comes from, in one header or the other. Other programs send neither."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site != "same-origin"
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2].lower() != request.host.lower()


def _carries(request: web.Request, token: str) -> bool:
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    try:
        given = credentials.strip().encode()
        if scheme.lower() == "basic":
            given = b64decode(given).partition(b":")[2]
    except ValueError:
        return False
    return hmac.compare_digest(given, token.encode())
