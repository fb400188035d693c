"""Serving one host: commands are taken in order, and a run goes on beside them."""

import asyncio
import contextlib
from typing import Any

import letscode
from letscode.core.context import Agent
from letscode.core.errors import LetscodeError, UsageError, describe_error
from letscode.core.events import AgentEnd, ErrorEvent, Event
from letscode.core.records import Receipt
from letscode.frontends.rpc.commands import PROTOCOL, Hello, Received, parse
from letscode.frontends.rpc.events import Translator
from letscode.frontends.rpc.queries import QUERIES
from letscode.frontends.rpc.ui import HostUI
from letscode.frontends.shared.stdio import JsonLinesInput, JsonLinesOutput
from letscode.util.tasks import Tasks

MAX_LINE_BYTES = 16 << 20
# Well above what holds up a run, so that `abort` still gets through to one that is held up.
_STOP_READING_BYTES = 4 << 20
_MAX_WAITING_COMMANDS = 16
_IN_ORDER_SECONDS = 0.5  # A slower command beside a run is overtaken by those behind it.
_END_OF_INPUT = Received()
_STARTS_A_RUN = ("prompt", "redirect", "compact", "command")
_NOT_DURING_A_RUN = ("reset", "compact", "set_model", "move")


class Server:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._inbox: asyncio.Queue[Received] = asyncio.Queue(_MAX_WAITING_COMMANDS)
        self._output = JsonLinesOutput(on_broken=self._lose_host)
        self._input = JsonLinesInput(MAX_LINE_BYTES)
        self._ui = HostUI(self._output)
        self._translator = Translator(agent)
        self._run: asyncio.Task[None] | None = None
        self._beside_run, self._remarks = Tasks(), Tasks()
        self._woken_run: asyncio.Task[None] | None = None
        self._run_ended = self._leaving = False
        self._exit_code = 0

    async def serve(self) -> int:
        agent = self._agent
        agent.ui = self._ui
        agent.subscribe(self._forward)
        self._output.send({"type": "ready", "protocol": PROTOCOL, "letscode": letscode.__version__})
        reading = asyncio.create_task(self._read())
        waking = asyncio.create_task(self._serve_wakings())
        try:
            while not self._leaving:
                await self._dispatch(await self._inbox.get())
            while not self._inbox.empty():
                await self._dispatch(self._inbox.get_nowait())
            if self._run:
                await asyncio.wait([self._run, *self._beside_run, *self._remarks])
            await agent.close("quit" if self._ui.interactive else "done")
            if not self._exit_code:
                self._output.send({"type": "bye"})
        finally:
            reading.cancel()
            waking.cancel()
            self._remarks.cancel()
            self._ui.hang_up()
            self._output.stop_holding_up()
            self._beside_run.cancel()
            if self._run and not self._run.done():
                agent.abort()
                await asyncio.wait([self._run])
            await self._output.finish()
        return 1 if self._output.broken else self._exit_code

    async def _serve_wakings(self) -> None:
        """Start the runs that plugins ask for, if the host expects runs that it did not start."""

        async def resume() -> None:
            await self._agent.resume()

        while True:
            await self._agent.woken()
            while self._run and not self._run.done():
                await asyncio.wait([self._run])
            hello = self._translator.hello
            if (hello.ui if hello.wake is None else hello.wake) and not self._leaving:
                self._run = self._woken_run = asyncio.create_task(resume())

    def _lose_host(self) -> None:
        self._leaving = True
        self._ui.hang_up()
        self._agent.abort()
        with contextlib.suppress(asyncio.QueueFull):
            self._inbox.put_nowait(_END_OF_INPUT)

    async def _forward(self, event: Event) -> None:
        self._run_ended |= isinstance(event, AgentEnd)
        if (line := self._translator.line_for(event)) is not None:
            self._output.send(line)
            await self._output.drain()

    async def _read(self) -> None:
        while True:
            await self._output.drain(_STOP_READING_BYTES)
            try:
                received = parse(await self._input.receive())
            except EOFError:
                break
            except ValueError:
                received = Received(problem="invalid JSON line")
            except LetscodeError as error:
                received = Received(problem=str(error))
            if received.name == "abort" and not self._running:
                self._ui.dismiss()  # Or it would queue behind the command that is asking.
            # An answer must not queue behind the command that is waiting for it.
            if received.name == "ui_response" or (self._leaving and self._inbox.empty()):
                await self._dispatch(received)
            else:
                await self._inbox.put(received)
        self._ui.hang_up()
        await self._inbox.put(_END_OF_INPUT)

    async def _dispatch(self, received: Received) -> None:
        if received is _END_OF_INPUT:
            self._leaving = True
            return
        try:
            await self._admit(received)
        except LetscodeError as error:
            fatal = isinstance(error, UsageError)
            rejection = {"error": str(error), "recoverable": not fatal}
            self._output.send({"type": "error", "id": received.id} | rejection)
            if fatal:
                self._exit_code, self._leaving = error.exit_code, True
                self._agent.abort()
            return
        self._output.send({"type": "ack", "id": received.id})
        while received.name in ("prompt", "redirect") and self._run and not self._run.done():
            if self._agent.redirect(received.fields.text):
                self._remarks.start(self._done_after(self._run, received))
                return
            if self._run is not self._woken_run:
                self._agent.abort()
            await asyncio.wait([self._run], timeout=_IN_ORDER_SECONDS)
        if received.name in _STARTS_A_RUN and not self._running:
            self._run = asyncio.create_task(self._complete(received))
            await asyncio.sleep(0)  # Lets it begin, so that an `abort` right behind it finds it.
        elif received.name == "command":  # It may take long, as `!make` does.
            task = self._beside_run.start(self._complete(received))
            await asyncio.wait([task], timeout=_IN_ORDER_SECONDS)
        else:
            await self._complete(received)

    async def _done_after(self, run: asyncio.Task[None], remark: Received) -> None:
        await asyncio.wait([run])
        self._output.send({"type": "done", "id": remark.id})

    @property
    def _running(self) -> bool:
        return self._agent.busy or (self._run is not None and not self._run.done())

    async def _admit(self, received: Received) -> None:
        """Raise `LetscodeError` to reject the command, or `UsageError` to end with it."""
        name, fields, agent = received.name, received.fields, self._agent
        if received.problem:
            raise LetscodeError(received.problem)
        if name == "ui_response":
            return self._ui.answer(fields.request_id, fields.value)
        if self._leaving and name != "abort":
            raise LetscodeError("shutting down")
        if isinstance(fields, Hello):
            if fields.protocol != PROTOCOL:
                raise UsageError(f"unsupported protocol {fields.protocol!r:.80}; use {PROTOCOL}")
            self._translator.hello, self._ui.enabled = fields, fields.ui
            self._ui.has_prompt_area = fields.prompt_area
            return None
        # Only after `hello`, so that a host that can answer gets the questions of the start.
        await agent.start()
        if name == "command" and not agent.is_command(fields.text):
            raise LetscodeError("command: text must be a /command; use `prompt` for the model")
        if self._running and not self._allowed_during_a_run(received):
            raise LetscodeError("run in progress")
        return None

    def _allowed_during_a_run(self, received: Received) -> bool:
        if received.name == "command":
            return self._agent.runs_beside(received.fields.text)
        if received.name == "prompt":  # The host may have sent it before it heard of the run.
            return self._woken_run is not None and not self._woken_run.done()
        return received.name not in _NOT_DURING_A_RUN

    async def _complete(self, received: Received) -> None:
        done: dict[str, Any] = {"type": "done", "id": received.id}
        try:
            done |= await self._carry_out(received.name, received.fields) or {}
        except Exception as error:
            self._output.send(ErrorEvent(describe_error(error), recoverable=True))
            done["error"] = describe_error(error)
        except asyncio.CancelledError:
            self._output.send(done | {"error": "aborted"})
            raise
        self._output.send(done)

    async def _carry_out(self, name: str, fields: Any) -> dict[str, Any] | None:
        """Do what a command asks, and return what `done` is to carry besides its id."""
        agent = self._agent
        match name:
            case "prompt" | "redirect":
                self._run_ended = False
                result = await agent.prompt(fields.text)
                if not self._run_ended:  # It never began, but a host may be waiting for this.
                    self._output.send(AgentEnd([], result.error))
                if receipt := Receipt.latest(result.messages):
                    return {"result": {"receipt": receipt}}
            case "steer":
                agent.steer(fields.text)
            case "follow_up":
                agent.follow_up(fields.text)
            case "abort":
                self._beside_run.cancel()
                agent.abort()
            case "reset":
                await agent.session.reset()
            case "bye":
                self._leaving = True
            case "move":
                await agent.session.move(fields.entry_id)
            case "set_model":
                return {"result": {"model": (await agent.set_model(fields.model)).name}}
            case "compact":
                return await self._command(f"/compact {fields.text}")
            case "command":
                return await self._command(fields.text)
        return {"result": QUERIES[name](agent)} if name in QUERIES else None

    async def _command(self, line: str) -> dict[str, Any]:
        with self._ui.collecting() as shown:
            result = await self._agent.submit(line)
        receipt = Receipt.latest(result.messages)
        told = {"output": shown, "receipt": receipt} if receipt else {"output": shown}
        return {"result": told} | ({"error": result.error} if result.error else {})
