"""A run is stopped at each of its steps in turn, and the next one must go on from there."""

import asyncio
import contextlib
import os
import random

import pytest

from letscode import ProviderError, hookimpl
from letscode.core import events
from letscode.core.messages import AssistantMessage, CustomMessage, Text, Usage
from letscode.testing import RecordingUI, ScriptedModel, call
from tests.soak.endurance import FULL, needs_proc, processes_in, saved_branch
from tests.support import assert_valid, wait_until

OLD, NEW = "old\n" * 50, "new\n" * 50
STEPS_IN_A_SHORT_TEST = 3


class Story(RecordingUI):
    """A run with parallel reads, a retry, questions, changes, a compaction, a check and a
    follow-up. Every event, question and request is a step, at which `stop` may be called."""

    def __init__(self, stop_at=None, stop=None):
        super().__init__()
        self.steps, self.finished = [], []
        self.stop_at, self._stop = stop_at, stop
        self.started_after_stop, self.timer = [], None
        self.model = ScriptedModel(
            AssistantMessage([Text("I will read both of them.")], [read("a"), read("long")]),
            ProviderError("Overloaded", retryable=True, retry_after=0),
            [call("edit", path="a", old_string=OLD, new_string=NEW), call("probe")],
            call("bash", command="sleep 300 & echo started; sleep 0.06; kill $!; wait; >made"),
            lambda _: AssistantMessage(tool_calls=[read("a")], usage=Usage(15_000, 10)),
            "Changed.",
            "Followed up.",
            window=16_000,
        )
        self.model.side_replies += [self.summary] * 3

    async def step(self, name):
        self.steps.append(name)
        if len(self.steps) - 1 == self.stop_at:
            await self._stop(self)

    async def summary(self, request):
        await self.step("summary")
        return "A summary."

    async def select(self, question, options, **details):
        await self.step("question")
        return "y"

    async def probe(self):
        """Note whether a tool starts after the stop."""
        if self.stop_at is not None and len(self.steps) > self.stop_at:
            self.started_after_stop.append(self.steps[self.stop_at])

    @hookimpl
    def letscode_register_tools(self, registry):
        registry.add(self.probe)

    @hookimpl
    async def letscode_on_event(self, event):
        if isinstance(event, events.MessageEnd):
            self.finished.append(event.message.id)
        await self.step(type(event).__name__)

    async def begin(self, make_agent, folder):
        folder.mkdir()
        (folder / "a").write_text(OLD)
        (folder / "long").write_text("a line of some length, which fills the window\n" * 300)
        self.agent = await make_agent(
            self.model, ui=self, plugins=[self], cwd=folder, permissions="ask", check="true"
        )
        self.agent.follow_up("And then?")
        self.run = asyncio.create_task(self.agent.prompt("Change it."))


def read(path):
    return call("read", path=path)


async def abort(story):
    story.agent.abort()


async def abort_at_the_next_wait(story):
    story.timer = asyncio.get_running_loop().call_later(0.001, story.agent.abort)


async def abort_a_moment_later(story):
    """It lands between steps: in a command, a snapshot or a wait."""
    delay = random.Random(len(story.steps)).uniform(0, 0.02)
    story.timer = asyncio.get_running_loop().call_later(delay, story.agent.abort)


async def swallow_the_abort(story):
    story.agent.abort()
    with contextlib.suppress(asyncio.CancelledError):
        await asyncio.sleep(0)


async def cancel_the_caller(story):
    story.run.cancel()
    await asyncio.sleep(0.01)


@needs_proc
@pytest.mark.parametrize(
    "how",
    [abort, abort_at_the_next_wait, abort_a_moment_later, swallow_the_abort, cancel_the_caller],
)
async def test_stopping_at_every_step(make_agent, tmp_path, how):
    whole = Story()
    await whole.begin(make_agent, tmp_path / "whole")
    assert (await whole.run).text == "Followed up."
    assert {"Retry", "ToolExecutionUpdate", "question", "summary"} <= {*whole.steps}
    kinds = {m.kind for m in whole.agent.session.messages if isinstance(m, CustomMessage)}
    assert {"checkpoint", "compaction", "receipt"} <= kinds

    steps = range(len(whole.steps))
    before_compacting = max(
        n for n in range(whole.steps.index("summary")) if whole.steps[n] == "TurnStart"
    )
    some = [before_compacting, *random.Random(how.__name__).sample(steps, STEPS_IN_A_SHORT_TEST)]
    for step in steps if FULL else some:
        story = Story(step, how)
        await story.begin(make_agent, tmp_path / str(step))
        await asyncio.wait([story.run])
        try:
            await assert_intact(story, how, tmp_path)
        except AssertionError as error:
            error.add_note(f"Stopped at step {step}, after {story.steps[: step + 1][-4:]}")
            raise
        await story.agent.close()
    print(f"\n{len(steps)} steps")


async def assert_intact(story, how, tmp_path):
    agent, folder = story.agent, story.agent.env.cwd
    if story.timer:
        story.timer.cancel()
    assert story.run.cancelled() or story.run.result().error in ("aborted", None)
    assert not agent.busy and story.steps.count("AgentEnd") == 1
    assert story.steps.count("ToolExecutionStart") == story.steps.count("ToolExecutionEnd")
    if not story.timer:
        assert not story.started_after_stop
        assert story.steps[story.stop_at + 1 :].count("TurnStart") <= 1
    # A git that is in the middle of a snapshot ends that step, so as to leave its index whole.
    assert [words for words in processes_in(tmp_path) if "sleep" in words] == []
    wait_until(lambda: not processes_in(tmp_path))
    assert {*os.listdir(folder)} <= {"a", "long", "made"}
    assert (folder / "a").read_text() in (OLD, NEW)

    saved = saved_branch(agent.session.path)
    assert [m["id"] for m in saved] == [m.id for m in agent.session.messages]
    assert {*story.finished} <= {m["id"] for m in saved}
    calls = [made["id"] for m in saved for made in m.get("tool_calls", ())]
    assert calls == [m["tool_call_id"] for m in saved if m["role"] == "tool"]

    changed = (folder / "a").read_text() == NEW
    records = [m["payload"]["files"] for m in saved if m.get("kind") == "changes"]
    listed = [file["path"] for files in records[-1:] for file in files]
    assert listed == ["a"] * changed + ["made"] * (folder / "made").exists()

    story.stop_at = None
    story.model.replies[:] = ["Going on."] * 2
    assert (await agent.prompt("Go on.")).text == "Going on."
    assert [getattr(m, "text", "") for m in agent.session.messages].count("And then?") == 1
    for request in story.model.requests + story.model.side_requests:
        assert_valid(request)
    if changed:
        while not (error := (await agent.submit("/undo --yes")).error):
            pass
        assert "Nothing to undo" in error
        assert ((folder / "a").read_text(), sorted(os.listdir(folder))) == (OLD, ["a", "long"])
