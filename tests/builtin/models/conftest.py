import json

import httpx2
import pytest

from letscode.llm import client
from letscode.llm.models import prices
from letscode.llm.models.prices import Listed
from tests.llm.wire import PROVIDERS, reply, requests_answered_by


class Network:
    """Every server there is. Whatever was not added refuses the connection."""

    def __init__(self):
        self.pages, self.hosts, self.script, self.requests = {}, set(), [], []

    def serve(self, base_url, *models):
        self.hosts.add(httpx2.URL(base_url).netloc)
        rows = [{"id": model} if isinstance(model, str) else model for model in models]
        self.pages[f"{base_url}/models"] = {"data": rows}

    @property
    def turns(self):
        return [request for request in self.requests if _api_of(request)]

    @property
    def body(self):
        return json.loads(self.turns[-1].content)

    def hosts_sent(self, key):
        return {request.url.host for request in self.requests if key in str(request.headers.raw)}

    async def answer(self, request):
        self.requests.append(request)
        if request.url.netloc not in self.hosts:
            raise httpx2.ConnectError("refused")
        if api := _api_of(request):
            step = self.script.pop(0) if self.script else reply(api, "done")
            return httpx2.Response(200, content=step) if isinstance(step, bytes) else step
        page = self.pages.get(str(request.url))
        page = await page() if callable(page) else page
        return httpx2.Response(404 if page is None else 200, json=page)


def _api_of(request):
    endings = {api: path.removeprefix("/v1") for api, (_, path) in PROVIDERS.items()}
    if request.url.path.endswith(":streamRawPredict"):
        return "anthropic"
    return next((api for api, end in endings.items() if request.url.path.endswith(end)), None)


@pytest.fixture(autouse=True)
def net(letscode_home, monkeypatch):
    async def unlisted(*_):
        return Listed()

    monkeypatch.delenv("LETSCODE_NO_DISCOVERY")
    monkeypatch.setattr(client, "FIRST_DELAY", 0)
    monkeypatch.setattr(prices, "ask_price_list", unlisted)
    network = Network()
    with requests_answered_by(network.answer):
        yield network


@pytest.fixture
def folder(letscode_home):
    (letscode_home / ".letscode").mkdir()
    return letscode_home / ".letscode"
