"""One HTTP exchange, with a bounded body and no redirects. Only this module loads aiohttp."""

import os
import socket
from collections.abc import Mapping
from copy import copy
from functools import partial
from typing import Any
from urllib.parse import quote, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import orjson
from yarl import URL

from truemark.providers.hosts import TRIAL_PLACE
from truemark.providers.responses import Remedy, Response, RetryableFailure
from truemark.records import Failure

MAX_RESPONSE_BYTES = 32 * 2**20
CONNECT_SECONDS = 5
KEEPALIVE_SECONDS = 60
JSON = "application/json"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def open_session() -> aiohttp.ClientSession:
    """No pool limit and no read time-out: the limiter and the trial's deadline do those jobs."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, socket_factory=_kept_alive_socket),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
    )


def _kept_alive_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """Routers forget a connection that is silent while the model thinks."""
    sock = socket.socket(*address[:3])
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if hasattr(socket, "TCP_KEEPIDLE"):
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, KEEPALIVE_SECONDS)
    return sock


def proxy_for(url: str) -> str | None:
    """Looked up once: aiohttp's `trust_env` would do it on each call, and send what .netrc holds too."""
    parts = urlsplit(url)
    if parts.hostname in _LOOPBACK or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


class Address:
    """Where to post, and with which headers."""

    def __init__(self, session: aiohttp.ClientSession, url: str, headers: Mapping[str, str]) -> None:
        self._session = session
        self._proxy = proxy_for(url)
        self._aim(url, headers)
        self.origin = str(self._url.origin())

    def _aim(self, url: str, headers: Mapping[str, str]) -> None:
        self._written_url = url
        self._url = URL(url)
        self._headers = dict(headers)
        self._names_trial = any(map(TRIAL_PLACE.search, (url, *headers.values())))

    def at(self, url: str, headers: Mapping[str, str] | None = None) -> "Address":
        """Another address on the same server."""
        other = copy(self)
        other._aim(url, headers or self._headers)
        return other

    def for_trial(self, trial_id: str) -> "Address":
        """With `{{ trial_id }}` filled in."""
        if not self._names_trial:
            return self
        fill = partial(TRIAL_PLACE.sub, quote(trial_id, safe=""))
        return self.at(fill(self._written_url), {name: fill(value) for name, value in self._headers.items()})

    async def post_json(self, body: Any) -> Response | RetryableFailure:
        return await self._post(aiohttp.BytesPayload(orjson.dumps(body), content_type=JSON), self._headers)

    async def post_form(
        self, fields: list[tuple[str, str]], file_field: str, file: tuple[str, str, bytes]
    ) -> Response | RetryableFailure:
        """`file` is its name, content type and bytes."""
        form = aiohttp.FormData(fields, quote_fields=False)
        form.add_field(file_field, file[2], filename=file[0], content_type=file[1])
        return await self._post(form, self._headers)

    async def _post(self, data: Any, headers: Mapping[str, str]) -> Response | RetryableFailure:
        try:
            async with self._session.post(
                self._url, data=data, headers=headers, proxy=self._proxy, allow_redirects=False
            ) as response:
                body = bytearray()
                while chunk := await response.content.readany():
                    body += chunk
                    if len(body) > MAX_RESPONSE_BYTES:
                        message = f"The response is larger than {MAX_RESPONSE_BYTES // 2**20} MB."
                        return RetryableFailure(Failure("server", message), Remedy.NONE)
                return Response(response.status, response.headers, bytes(body))
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            message = f"Cannot connect to {self.origin}: {_cause(error)}."
            return RetryableFailure(Failure("server", message), Remedy.RECONNECT)
        except (aiohttp.ClientError, OSError) as error:
            # The exception's own text can hold the whole address, with any password in it or the proxy's.
            message = f"The exchange with {self.origin} broke off ({type(error).__name__})."
            return RetryableFailure(Failure("server", message), Remedy.RETRY, may_be_billed=True)


def _cause(error: aiohttp.ClientError) -> str:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return f"{error.certificate_error}. For a private authority, set SSL_CERT_FILE"
    if not isinstance(error, aiohttp.ClientConnectorError):
        return f"no answer in {CONNECT_SECONDS} s"
    cause = error.os_error
    words = os.strerror(cause.errno) if isinstance(cause, ConnectionError) and cause.errno else str(cause)
    return f"the proxy failed ({words})" if isinstance(error, aiohttp.ClientProxyConnectionError) else words
