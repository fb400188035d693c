import pytest

from letscode.llm import client


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(client, "FIRST_DELAY", 0)
