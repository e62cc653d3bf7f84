"""Running an application: its socket, the door that each request passes, and a clean stop."""

import asyncio
import logging
import multiprocessing
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from truemark.errors import InputError, NotMeasured
from truemark.web.access import SAFE_HEADERS, Access

MOST_BODY_BYTES = 8 * 1024 * 1024
SECONDS_TO_SEND_A_BODY = 60
SECONDS_TO_FINISH = 60
SECONDS_TO_READ_WHAT_CAME = 0.1
# While a thread computes, a request waits this long for the interpreter, many times over. Python's is 5 ms.
SECONDS_BETWEEN_THREADS = 0.0005
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

# Writes a refusal, given its status and cause, as the application's clients expect it.
Explain = Callable[[int, str], web.Response]

_MALFORMED_HTTP = (HttpProcessingError, web.RequestPayloadError)


def _is_safe_to_log(record: logging.LogRecord) -> bool:
    """The error for malformed HTTP quotes the bytes at fault, which may be a token or a user's text."""
    return not (record.exc_info and isinstance(record.exc_info[1], _MALFORMED_HTTP))


log = logging.getLogger("truemark.web")
log.addFilter(_is_safe_to_log)


class _Door:
    """Lets in only what `access` allows, words each refusal, and knows when no request is under way."""

    def __init__(self, access: Access, explain: Explain) -> None:
        self._access = access
        self._explain = explain
        self._inside = 0
        self._closing = False
        self._emptied = asyncio.Event()

    @web.middleware
    async def pass_through(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self._inside += 1
        try:
            response = await self._respond(request, handler)
        finally:
            self._inside -= 1
            if self._closing and not self._inside:
                self._emptied.set()
        if self._closing:
            response.force_close()
        return response

    async def close(self) -> None:
        # aiohttp's own shutdown stops reading, which would strand a request whose body is still arriving.
        self._closing = True
        await asyncio.sleep(SECONDS_TO_READ_WHAT_CAME)
        if self._inside:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._emptied.wait(), SECONDS_TO_FINISH)

    async def _respond(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            self._access.admit(request)
            _check_route(request)
            if request.body_exists:
                await _receive_body(request)
            return await handler(request)
        except web.HTTPError as error:
            response = self._explain(error.status, error.text or error.reason)
            response.headers.update(
                {name: error.headers[name] for name in ("Allow", "WWW-Authenticate") if name in error.headers}
            )
            return response
        except InputError as error:
            return self._explain(400, str(error))
        except NotMeasured as error:
            return self._explain(503, str(error))


_DOOR = web.AppKey("door", _Door)


def application(access: Access, explain: Explain) -> web.Application:
    """An application without routes, and with the safe defaults."""
    door = _Door(access, explain)
    app = web.Application(middlewares=[door.pass_through], client_max_size=MOST_BODY_BYTES)
    app[_DOOR] = door
    app.on_response_prepare.append(_add_safe_headers)
    return app


def fixed(body: bytes, content_type: str) -> Handler:
    """A route that always gives this UTF-8 text."""

    async def handle(_request: web.Request) -> web.Response:
        return web.Response(body=body, content_type=content_type, charset="utf-8")

    return handle


def listen(access: Access) -> socket.socket:
    family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
    try:
        return socket.create_server((access.host, access.port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {access.host}, port {access.port}: {error.strerror}. "
            "Choose another --port or --host."
        ) from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def host(app: web.Application, listener: socket.socket, stop: asyncio.Event) -> None:
    """Serve until `stop` is set; then take no new connection, and finish the requests under way."""
    runner = web.AppRunner(app, access_log=None, logger=log, shutdown_timeout=SECONDS_TO_FINISH)
    await runner.setup()
    site = web.SockSite(runner, listener, backlog=1024)
    await site.start()
    try:
        await stop.wait()
    finally:
        await site.stop()
        await app[_DOOR].close()
        await runner.cleanup()


async def host_until_stopped(
    app: web.Application, listener: socket.socket, announce: Callable[[str], None] | None = None
) -> None:
    """Serve, as the whole process, until Ctrl-C or SIGTERM. A worker also stops when its parent is gone."""
    sys.setswitchinterval(SECONDS_BETWEEN_THREADS)
    stop, loop = asyncio.Event(), asyncio.get_running_loop()

    def on_signal() -> None:
        stop.set()
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # another Ctrl-C ends it at once

    with suppress(NotImplementedError):  # on Windows, Ctrl-C cancels this task instead
        for number in STOP_SIGNALS:
            loop.add_signal_handler(number, on_signal)
        if parent := multiprocessing.parent_process():
            loop.add_reader(parent.sentinel, stop.set)
    if announce:
        announce(url_of(listener))
    await host(app, listener, stop)


def _check_route(request: web.Request) -> None:
    """The router's own refusals say no more than their status."""
    if error := request.match_info.http_exception:
        if isinstance(error, web.HTTPMethodNotAllowed):
            error.text = (
                f"This address takes {' or '.join(sorted(error.allowed_methods))}, not {error.method}."
            )
        else:
            error.text = "There is nothing at this address. Start at /."
        raise error


async def _receive_body(request: web.Request) -> None:
    try:
        async with asyncio.timeout(SECONDS_TO_SEND_A_BODY):
            await request.read()
    except web.HTTPRequestEntityTooLarge as error:
        error.text = f"The body is too large: the limit is {MOST_BODY_BYTES:,} bytes."
        raise
    except TimeoutError:
        raise web.HTTPRequestTimeout(
            text=f"The body took over {SECONDS_TO_SEND_A_BODY} s to arrive."
        ) from None
    except (*_MALFORMED_HTTP, ConnectionError):
        raise web.HTTPBadRequest(
            text="The body is cut short, or is not encoded as its headers say."
        ) from None


async def _add_safe_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(SAFE_HEADERS)
