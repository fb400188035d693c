"""A run that is stopped while its changes are being summed up."""

import asyncio
import threading

from letscode import FileChanges
from letscode.builtin.undo.journal import recorder
from letscode.testing import ScriptedModel, call


async def test_its_changes_are_still_listed(make_agent, monkeypatch):
    agent = await make_agent(ScriptedModel(call("write", path="a", content="x")))
    loop, sum_up, stopped = asyncio.get_running_loop(), recorder.file_changes, threading.Event()

    def stop():
        agent.abort()
        stopped.set()

    def stopping_first(*arguments):
        if not stopped.is_set():
            loop.call_soon_threadsafe(stop)
            stopped.wait()
        return sum_up(*arguments)

    monkeypatch.setattr(recorder, "file_changes", stopping_first)
    result = await agent.prompt("go")
    assert result.aborted
    assert [file.path for file in FileChanges.latest(result.messages).files] == ["a"]
