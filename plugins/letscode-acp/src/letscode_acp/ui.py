"""Plugins' notices and questions, in the editor. A question is a permission request."""

import asyncio
from collections.abc import Mapping
from contextvars import ContextVar

from acp import RequestError, schema

from letscode import PermissionAnswer, one_line
from letscode_acp.outbox import Outbox, fenced
from letscode_acp.transcript import Transcript, as_markdown, content_of

quiet = ContextVar("quiet", default=False)
"""Set while running a command that the person did not type, whose answer would be noise."""

_PERMISSION_KINDS: dict[str, schema.PermissionOptionKind] = {
    PermissionAnswer.ONCE: "allow_once",
    PermissionAnswer.SESSION: "allow_always",
    PermissionAnswer.PROJECT: "allow_always",
    "a": "allow_always",
    PermissionAnswer.NO: "reject_once",
}
_CANCEL = "letscode-cancel"


class EditorUI:
    def __init__(self, outbox: Outbox, transcript: Transcript) -> None:
        self._outbox, self._transcript = outbox, transcript
        self._turn = asyncio.Lock()
        self.interactive = False
        """An editor expects questions only while it waits for the answer to a prompt."""

    def notify(self, text: str, level: str = "info") -> None:
        if level != "info":
            self._outbox.say(fenced(f"{level.capitalize()}: {text}"))
        else:
            self.show(text)

    def show(self, text: str, format: str = "text") -> None:
        if text.strip() and not quiet.get():
            self._outbox.say(as_markdown(text, format))

    async def confirm(self, question: str, *, detail: str = "", format: str = "text") -> bool:
        options = {"y": "Yes", "n": "No"}
        return await self.select(question, options, detail=detail, format=format) == "y"

    async def select(
        self, question: str, options: Mapping[str, str], *, detail: str = "", format: str = "text"
    ) -> str | None:
        if not self.interactive:
            return None
        transcript = self._transcript
        running = transcript.latest_call
        async with self._turn:
            call = running or transcript.announce(question, kind="other", status="pending")
            title = one_line(question, 200)
            content = content_of(detail, format, call.path)
            if title != question:
                content[:0] = content_of(question)
            request = schema.ToolCallUpdate(
                tool_call_id=call.id, title=title, status="pending", content=content
            )
            answer = None
            try:
                answer = await self._request(request, options)
            finally:
                if running:
                    transcript.update(call, title=call.title, status="in_progress")
                else:
                    transcript.update(call, status="completed" if answer else "failed")
        return answer

    async def ask(self, question: str, *, secret: bool = False) -> str | None:
        # During a call this is the optional reason for a refusal, which needs no apology.
        if self.interactive and not self._transcript.latest_call:
            self.notify(f"{question}\nThis needs a typed answer: do it in a terminal.", "warning")
        return None

    async def edit(self, text: str, *, suffix: str = ".md") -> str | None:
        self.notify("This needs letscode's own editor: do it in a terminal.", "warning")
        return None

    async def _request(self, call: schema.ToolCallUpdate, options: Mapping[str, str]) -> str | None:
        kinds = _PERMISSION_KINDS if {"y", "n"} <= options.keys() else {}
        choices = [
            schema.PermissionOption(
                option_id=key, name=one_line(label, 200), kind=kinds.get(key, "allow_once")
            )
            for key, label in options.items()
        ]
        if not kinds:
            choices += [
                schema.PermissionOption(option_id=_CANCEL, name="Cancel", kind="reject_once")
            ]
        await self._outbox.flush()
        try:
            response = await self._outbox.client.request_permission(
                session_id=self._outbox.session_id, tool_call=call, options=choices
            )
        except (RequestError, ConnectionError, ValueError) as error:
            self.notify(f"The editor gave no answer, which counts as no: {error}", "warning")
            return None
        chosen = getattr(response.outcome, "option_id", None)
        return chosen if chosen in options else None
