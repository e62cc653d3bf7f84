"""The one server that the proxy calls: which addresses and headers cross, and relaying bytes unchanged."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import unquote

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from truemark.errors import InputError
from truemark.providers.http import open_session, proxy_for
from truemark.web.hosting import TOKEN_HEADER, Access, as_relayed

PREFIX = "/v1/"
MAX_DECODINGS = 3  # of a path, by the servers on its way
SECONDS_FOR_THE_END = 0.05

_HOP_BY_HOP = (
    *("Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection"),
    *("TE", "Trailer", "Transfer-Encoding", "Upgrade"),
)
# Some servers route by the last three, in place of the request's own address.
_NOT_SENT = ("Host", "Expect", TOKEN_HEADER, "X-Forwarded-Host", "X-Original-URL", "X-Rewrite-URL")
_OF_THE_BYTES = ("Content-Length", "Content-Encoding", "Content-MD5", "Content-Digest", "Digest", "ETag")
_NOT_ADDED = ("Accept", "Accept-Encoding", "Content-Type", "User-Agent")
_REDIRECTS = (301, 302, 303, 307, 308)
_BROKEN_OFF = (aiohttp.ClientError, OSError, aiohttp.http.HttpProcessingError)


def base_url(given: str) -> str:
    """The address without a last slash. A host with no path at all stands for its `/v1`."""
    try:
        url = URL(given)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError("--upstream takes the application's base URL, as in https://api.openai.com/v1.")
    if "@" in url.raw_authority or url.query_string or url.fragment:
        raise InputError(
            "--upstream takes no password, query or fragment. Callers send their own key and query."
        )
    path = url.raw_path if given.count("/") > 2 else "/v1"
    return f"{url.origin()}{path.rstrip('/').removesuffix('/chat/completions')}"


def steps_of(request: web.Request) -> list[str]:
    """The steps of the path under /v1, as any server could read them. Refuses one that leads upward."""
    path = request.rel_url.raw_path
    for _ in range(MAX_DECODINGS):
        path = unquote(path)
    steps = [step.partition(";")[0].strip() for step in path.replace("\\", "/").split("/")]
    if not request.rel_url.raw_path.startswith(PREFIX) or {".", ".."} & set(steps) or path != unquote(path):
        raise web.HTTPBadRequest(text="The path must lie under /v1, with no step of '.' or '..'.")
    return [step for step in steps if step][1:]


def end_to_end(
    message: web.Request | aiohttp.ClientResponse, without: Iterable[str] = ()
) -> CIMultiDict[str]:
    """The headers that are not about one connection, spelled as they came."""
    kept = CIMultiDict((name.decode(), value.decode(errors="replace")) for name, value in message.raw_headers)
    named = ",".join(kept.getall("Connection", ())).replace(",", " ").split()
    for name in (*_HOP_BY_HOP, *named, *without):
        kept.popall(name, None)
    return kept


def headers_for_new_body(reply: aiohttp.ClientResponse) -> CIMultiDict[str]:
    return end_to_end(reply, _OF_THE_BYTES)


class Upstream:
    def __init__(self, url: str, access: Access) -> None:
        self._url, self._access = url, access
        self._proxy = proxy_for(url)

    async def lifetime(self, _app: web.Application) -> AsyncIterator[None]:
        async with open_session() as self._session:
            yield

    def headers_for(self, request: web.Request, *, is_same_body: bool = False) -> CIMultiDict[str]:
        """The server has already unpacked a compressed body."""
        is_same_body &= "Content-Encoding" not in request.headers
        headers = end_to_end(request, _NOT_SENT + (() if is_same_body else _OF_THE_BYTES))
        if self._access.is_in_authorization(request):
            del headers["Authorization"]
        return headers

    @asynccontextmanager
    async def call(
        self, request: web.Request, headers: CIMultiDict[str], body: Any, *, unpack: bool = False
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """The same request, made of the upstream. Leaving before the reply's end hangs up."""
        url = URL(f"{self._url}/{request.rel_url.raw_path_qs.removeprefix(PREFIX)}", encoded=True)
        try:
            reply = await self._session.request(
                request.method,
                url,
                headers=headers,
                data=body,
                proxy=self._proxy,
                allow_redirects=False,
                auto_decompress=unpack,
                skip_auto_headers=_NOT_ADDED,
            )
        except (aiohttp.ClientError, OSError, ValueError) as error:
            # The exception's own text can hold the request's headers.
            raise web.HTTPBadGateway(text=f"The upstream gave no answer ({type(error).__name__}).") from None
        async with reply:
            if reply.status in _REDIRECTS:  # a client would follow it, past the gate and with the token
                raise web.HTTPBadGateway(
                    text=f"The upstream redirects ({reply.status}). Give --upstream the new address."
                )
            yield reply


async def chunks_of(reply: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    try:
        while chunk := await reply.content.readany():
            yield chunk
    except _BROKEN_OFF:
        raise web.HTTPBadGateway(text="The upstream's answer broke off.") from None


async def wait_for_the_end(reply: aiohttp.ClientResponse) -> None:
    """A body ends just after its last event. To leave before that costs the next call a new connection."""
    with suppress(TimeoutError, *_BROKEN_OFF):
        async with asyncio.timeout(SECONDS_FOR_THE_END):
            await reply.content.wait_eof()


async def relay(
    request: web.Request, reply: aiohttp.ClientResponse, copy: Callable[[bytes], None] | None = None
) -> web.StreamResponse:
    """Send the reply on as it arrives. If it breaks off, so does the caller's connection."""
    response = as_relayed(
        web.StreamResponse(status=reply.status, reason=reply.reason, headers=end_to_end(reply))
    )
    await response.prepare(request)
    try:
        async for chunk in chunks_of(reply):
            if copy:
                copy(chunk)
            await response.write(chunk)
    except web.HTTPBadGateway:
        if request.transport:
            request.transport.close()
    return response
