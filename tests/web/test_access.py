import os
import socket
from base64 import b64encode
from urllib.parse import urlsplit

import pytest
from aiohttp.test_utils import make_mocked_request
from aiohttp.web import HTTPForbidden
from support.cli import truemark
from support.web import ANSWER, command, planned, service, stored_run, trial, viewer

from truemark.errors import InputError
from truemark.web.hosting import Access, listen

TOKEN = "a-long-secret-token"


@pytest.fixture(params=["view", "serve"])
def server(request, store):
    """Starts either server, with a way to read from it and a way to write to it."""
    if request.param == "serve":
        return service, "/metrics", lambda client, headers: client.post("/v1/gate", ANSWER, headers)
    stored_run(store, [planned("q")], [trial("q", "failed")])
    label = "/runs/one/labels?case=q&on=a&of=tone"
    return (
        lambda **options: viewer(store, **options),
        "/",
        lambda client, headers: client.submit(label, "answer=true", headers),
    )


def test_only_a_known_host_name_is_answered(server):
    start, path, _ = server
    with start(names=("evals.example",)) as client:
        for name in ("localhost:9", "127.0.0.1", "[::1]:80", "Evals.example:443"):
            assert client.get(path, {"Host": name}).status == 200
        for name in ("other.example", "localhost.other.example", "192.0.2.1", "[broken", ""):
            refused = client.get(path, {"Host": name})
            assert (refused.status, "Host header" in refused.text) == (403, True)


def test_another_site_cannot_write(server):
    start, _, write = server
    foreign = [{"Origin": origin} for origin in ("http://other.example", "null", "http://127.0.0.1:1")]
    with start() as client:
        for headers in [*foreign, {"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"}]:
            assert write(client, headers).status == 403
        for headers in ({}, {"Origin": client.url}, {"Sec-Fetch-Site": "same-origin"}):
            assert write(client, headers).status < 400


def test_a_token_is_taken_as_a_bearer_or_as_a_password(server):
    start, path, write = server
    with start(token=TOKEN) as client:
        for wrong in ("", "Bearer", "Bearer other", "Basic !", "Bearer \xff"):
            assert client.get(path, {"Authorization": wrong}).status == 401
        assert "Basic" in write(client, {}).headers["WWW-Authenticate"]
        for right in (f"Bearer {TOKEN}", f"Basic {b64encode(f'me:{TOKEN}'.encode()).decode()}"):
            assert client.get(path, {"Authorization": right}).status == 200


def test_every_response_has_a_strict_policy(server):
    start, path, _ = server
    with start() as client:
        for got in (client.get(path), client.get("/nothing"), client.get(path, {"Host": "other.example"})):
            policy = got.headers["Content-Security-Policy"]
            assert "default-src 'none'" in policy
            assert "unsafe" not in policy
            assert got.headers["X-Content-Type-Options"] == "nosniff"


def test_health_needs_no_token():
    with service(token=TOKEN) as client:
        assert client.get("/health").json == {"status": "ok"}


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "", "192.0.2.1", "evals.example"])
def test_any_address_but_loopback_needs_a_token(address):
    with pytest.raises(InputError, match="TRUEMARK_TOKEN"):
        Access(address)
    assert TOKEN not in repr(Access(address, token=TOKEN))


def test_beyond_loopback_an_address_or_the_machines_name_is_answered_and_no_other():
    def admit(name):
        request = make_mocked_request("GET", "/health", {"Host": name})
        Access("0.0.0.0", token=TOKEN).admit(request)

    admit("192.0.2.1:7351")
    admit(socket.gethostname())
    with pytest.raises(HTTPForbidden):
        admit("other.example")


@pytest.mark.parametrize("name", ["view", "serve"])
def test_a_port_in_use_is_named(name):
    with listen(Access()) as taken:
        done = truemark(name, "--port", taken.getsockname()[1])
    assert (done.code, "another --port" in done.err) == (2, True)


def test_the_token_comes_from_the_environment_and_reaches_no_log():
    with command("view", env=os.environ | {"TRUEMARK_TOKEN": TOKEN}) as (process, client):
        assert client.url.startswith("http://127.0.0.1:")
        assert client.get("/").status == 401
        assert "no runs here yet" in client.get("/", {"Authorization": f"Bearer {TOKEN}"}).text
        with socket.create_connection(("127.0.0.1", urlsplit(client.url).port)) as raw:
            raw.sendall(f"GET / HTTP/1.1\r\nAuthorization Bearer {TOKEN}\r\n\r\n".encode())
            assert b" 400 " in raw.recv(100)
        process.terminate()
        assert (process.communicate(), process.returncode) == (("", ""), 0)
