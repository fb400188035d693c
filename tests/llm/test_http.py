"""Proxies and certificates, over real sockets."""

import shutil
import ssl
import subprocess
from importlib.util import find_spec

import httpx2
import pytest

from letscode.core.errors import ProviderError, UsageError
from letscode.core.messages import LLMMessage
from letscode.core.model import Model, Request
from letscode.llm.addresses import clean_url
from letscode.llm.client import ask_once
from letscode.llm.formats.chat import ChatProvider
from letscode.llm.http import open_client
from letscode.testing import ScriptedModel, ScriptedServer
from tests.llm.wire import requests_answered_by


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)


async def ask(url, key=None):
    model = Model(id="m", base_url=url, api_key=key)
    return (
        await ask_once(ChatProvider, Request(model=model, messages=[LLMMessage.user("hi")]))
    ).text


async def test_a_gateways_cookie_goes_back_to_it():
    cookies = []

    def answer(request):
        cookies.append(request.headers.get("cookie"))
        return httpx2.Response(200, headers={"Set-Cookie": "route=7"})

    with requests_answered_by(answer):
        async with open_client("http://model.test/") as client:
            for _ in range(2):
                await client.post("http://model.test/")
    assert cookies == [None, "route=7"]


async def test_a_proxy_serves_all_but_this_machine(monkeypatch):
    with ScriptedServer(ScriptedModel()) as proxy, ScriptedServer(ScriptedModel()) as near:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
        assert await ask("http://model.test/v1") == await ask(near.url) == "done"
        assert len(proxy.bodies) == len(near.bodies) == 1


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
async def test_a_custom_authority(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext"
    files = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = ScriptedServer(ScriptedModel())
    server._server.socket = context.wrap_socket(server._server.socket, server_side=True)
    url = server.url.replace("http:", "https:")
    with server:
        with pytest.raises(ProviderError, match=r"not trusted.*SSL_CERT_FILE"):
            await ask(url)
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
        assert await ask(url) == "done"
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing"))
        with pytest.raises(ProviderError, match="unset SSL_CERT_FILE"):
            await ask(url)


@pytest.mark.parametrize("key", ["secret\nkey", "secret…key"])
async def test_a_key_that_cannot_be_sent_is_not_quoted(key):
    with ScriptedServer(ScriptedModel()) as server, pytest.raises(ProviderError) as caught:
        await ask(server.url, key)
    assert "API key" in str(caught.value) and "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("pasted", "url"),
    [
        (" http://a.test/v1/ ", "http://a.test/v1"),
        ("localhost:8080/v1/chat/completions", "http://localhost:8080/v1"),
        ("HTTPS://a.test/V1", "https://a.test/V1"),
        ("a.test/v1?api-version=1", "https://a.test/v1?api-version=1"),
    ],
)
def test_base_urls_as_pasted(pasted, url):
    assert clean_url(pasted) == url


@pytest.mark.parametrize("pasted", ["ftp://a.test", "http://", "http://a.test:port", "http://[::"])
def test_what_is_no_url(pasted):
    with pytest.raises(UsageError, match="not a base URL"):
        clean_url(pasted)


@pytest.mark.skipif(bool(find_spec("socksio")), reason="socksio is installed")
async def test_a_socks_proxy_names_the_package_that_it_needs(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:9")
    with pytest.raises(ProviderError, match="socksio"):
        await ask("http://model.test/v1")
