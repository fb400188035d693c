"""The requests that an editor can make. Each of its sessions gets an agent of its own."""

import asyncio
import contextlib
import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema

from letscode import (
    Agent,
    LetscodeError,
    Part,
    UsageError,
    __version__,
    create_agent,
    make_private_folder,
    session_folder,
)
from letscode_acp import editor_input, options, sign_in
from letscode_acp.conversation import Conversation
from letscode_acp.errors import failure, needs_sign_in, not_found, refusal
from letscode_acp.wire import Wire

# The editor says which session it wants; every other flag holds for all of them.
_LAUNCH_ONLY = {"continue_session", "resume", "session"}
_PAGE_SIZE = 100


class AcpFrontend:
    async def run(self, agent: Agent, message: str | None, attachments: Sequence[Part]) -> int:
        if message == sign_in.SET_UP_WORD:
            sign_in.set_up_in_terminal()
        if message or attachments:
            raise UsageError("--mode acp takes no message: the editor sends the prompts.")
        if os.isatty(0):
            raise UsageError(
                "--mode acp is for an editor to start. Put it in the editor's settings."
            )
        service = _Service(agent)
        wire = Wire(service.sent)
        serving = asyncio.create_task(acp.run_agent(cast(acp.Agent, service), wire))
        editor_gone = asyncio.create_task(wire.broken.wait())
        try:
            done, _ = await asyncio.wait(
                [serving, editor_gone], return_when=asyncio.FIRST_COMPLETED
            )
            done.pop().result()
        finally:
            serving.cancel()
            editor_gone.cancel()
            await asyncio.wait([serving, editor_gone])
            wire.output.stop_holding_up()
            await service.close()
            await wire.output.finish()
        return 0


class _Service:
    """Answers requests. The SDK finds these methods by name, and says "not found" to others."""

    def __init__(self, launched: Agent) -> None:
        self._home = launched.settings.cwd
        self._flags = {k: v for k, v in launched.settings.flags.items() if k not in _LAUNCH_ONLY}
        self._has_mcp = any(
            plugin.name == "mcp" and not (plugin.error or plugin.disabled)
            for plugin in launched.plugins
        )
        self._open: dict[str, Conversation] = {}
        self._editor = schema.ClientCapabilities()

    def on_connect(self, client: acp.Client) -> None:
        self._client = client

    def sent(self, message: dict[str, Any]) -> None:
        """Release a session's updates once its id has gone out. Before, an editor drops them."""
        if conversation := self._open.get((message.get("result") or {}).get("sessionId", "")):
            conversation.outbox.open()

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        self._editor = client_capabilities or self._editor
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_info=schema.Implementation(name="letscode", version=__version__),
            auth_methods=[*sign_in.methods(self._editor)],
            agent_capabilities=schema.AgentCapabilities(
                load_session=not self._flags.get("no_session"),
                prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
                mcp_capabilities=schema.McpCapabilities(http=self._has_mcp, sse=self._has_mcp),
                session_capabilities=schema.SessionCapabilities(
                    list=schema.SessionListCapabilities(),
                    resume=schema.SessionResumeCapabilities(),
                    close=schema.SessionCloseCapabilities(),
                ),
            ),
        )

    async def authenticate(self, method_id: str, **_: Any) -> schema.AuthenticateResponse:
        sign_in.check_method(method_id)
        flags: dict[str, Any] = self._flags | {"no_session": True}
        try:
            async with create_agent(self._home, **flags) as agent:
                await agent.ensure_model()
        except LetscodeError as error:
            raise needs_sign_in(str(error)) from None
        return schema.AuthenticateResponse()

    async def new_session(
        self, cwd: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.NewSessionResponse:
        conversation = await self._begin(cwd, mcp_servers, None)
        _reserve(conversation.agent.session.path)
        return schema.NewSessionResponse(session_id=conversation.id, **_settings(conversation))

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        conversation = await self._begin(cwd, mcp_servers, session_id, replay=True)
        conversation.outbox.open()
        await conversation.outbox.flush()
        return schema.LoadSessionResponse(**_settings(conversation))

    async def resume_session(
        self, cwd: str, session_id: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.ResumeSessionResponse:
        conversation = await self._begin(cwd, mcp_servers, session_id)
        conversation.outbox.open()
        return schema.ResumeSessionResponse(**_settings(conversation))

    async def list_sessions(
        self, cwd: str | None = None, cursor: str | None = None, **_: Any
    ) -> schema.ListSessionsResponse:
        if cursor and not (cursor.isdecimal() and len(cursor) < 10):
            raise refusal(f"{cursor!r} is not a cursor that session/list gave.")
        folder, start = _folder(cwd) if cwd else self._home, int(cursor or 0)
        with _reported(folder):
            agent = create_agent(folder, installed=False)
            try:
                saved = [info for info in agent.session.saved() if not (cwd and info.folder)]
            finally:
                await agent.close()
        end = start + _PAGE_SIZE
        sessions = [
            schema.SessionInfo(
                session_id=info.id,
                cwd=str(info.folder or folder),
                title=info.title,
                updated_at=datetime.fromtimestamp(info.modified, UTC).isoformat(),
            )
            for info in saved[start:end]
        ]
        return schema.ListSessionsResponse(
            sessions=sessions, next_cursor=str(end) if end < len(saved) else None
        )

    async def close_session(self, session_id: str, **_: Any) -> None:
        conversation = self._find(session_id)
        del self._open[session_id]
        await asyncio.shield(conversation.close())

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> None:
        await self._find(session_id).set_option("mode", mode_id)

    async def set_config_option(
        self, session_id: str, config_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        conversation = self._find(session_id)
        await conversation.set_option(config_id, str(value))
        return schema.SetSessionConfigOptionResponse(config_options=conversation.pickers())

    async def prompt(self, session_id: str, prompt: list[Any], **_: Any) -> schema.PromptResponse:
        conversation = self._find(session_id)
        line, attachments = editor_input.message(prompt, conversation.agent.settings.cwd)
        earlier = conversation.receipt
        stop_reason = await conversation.submit(line, attachments)
        receipt = None if conversation.receipt is earlier else conversation.receipt
        meta = {"letscode": {"receipt": receipt.entry().payload}} if receipt else None
        return schema.PromptResponse(stop_reason=stop_reason, field_meta=meta)

    async def cancel(self, session_id: str, **_: Any) -> None:
        if conversation := self._open.get(session_id):
            conversation.cancel()

    async def close(self) -> None:
        await asyncio.gather(*(conversation.close() for conversation in self._open.values()))

    def _find(self, session_id: str) -> Conversation:
        if session_id not in self._open:
            raise not_found(f"No session {session_id!r} is open. Load it first.")
        return self._open[session_id]

    async def _begin(
        self, cwd: str, servers: list[Any] | None, session_id: str | None, *, replay: bool = False
    ) -> Conversation:
        folder, flags = _folder(cwd), dict(self._flags)
        if session_id is not None:
            if not session_id or flags.get("no_session"):
                raise refusal("Loading takes a session's id, and no --no-session.")
            if session_id in self._open:
                await self.close_session(session_id)
            flags["session"] = session_id
        if servers and self._has_mcp:
            flags["mcp_servers"] = editor_input.mcp_servers(servers)
        has_forms = bool(self._editor.elicitation and self._editor.elicitation.form)
        with _reported(folder, session_id):
            agent = create_agent(folder, **flags)
            conversation = Conversation(
                agent, session_id or agent.session.id, self._client, has_forms=has_forms
            )
            try:
                await conversation.start(replay=replay)
            except BaseException:
                await conversation.close()
                raise
        if servers and not self._has_mcp:
            agent.ui.notify("To use the editor's MCP servers, run `letscode plugins install mcp`.")
        self._open[conversation.id] = conversation
        return conversation


def _settings(conversation: Conversation) -> dict[str, Any]:
    return {"modes": options.modes(conversation.agent), "config_options": conversation.pickers()}


def _reserve(file: Path | None) -> None:
    """Create the session's file, which no list shows while it is empty.

    An editor may load a session before its first prompt.
    """
    if file:
        with contextlib.suppress(OSError):  # The first prompt says that it cannot be saved.
            make_private_folder(file.parent)
            file.touch(0o600)


def _folder(cwd: str) -> Path:
    if not (os.path.isabs(cwd) and os.path.isdir(cwd)):
        raise refusal(f"cwd must be the absolute path of a folder, and {cwd!r} is not.")
    return Path(cwd)


@contextlib.contextmanager
def _reported(folder: Path, session_id: str | None = None) -> Iterator[None]:
    """Pass on our errors in their own words, which the SDK would call "Internal error"."""
    try:
        yield
    except UsageError as error:
        if session_id and not os.path.exists(session_folder(folder) / f"{session_id}.jsonl"):
            raise not_found(str(error)) from None
        raise refusal(str(error)) from None
    except (LetscodeError, OSError) as error:
        raise failure(str(error)) from None
