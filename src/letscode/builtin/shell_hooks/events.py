"""What the hooks of each event are told, in Claude Code's terms, and what their answers do."""

import asyncio
from typing import Any

from msgspec.structs import replace

from letscode import (
    AssistantMessage,
    Block,
    Compaction,
    Context,
    Effects,
    EndReason,
    RunResult,
    ShellHook,
    Text,
    ToolCall,
    ToolMessage,
    UserMessage,
    spelled_out,
)
from letscode.builtin.shell_hooks.answers import Answer
from letscode.builtin.shell_hooks.matchers import TheirCall, as_theirs, is_due, matches
from letscode.builtin.shell_hooks.records import HookContext, StopFeedback
from letscode.builtin.shell_hooks.runner import run_hook
from letscode.util.tasks import Tasks

MAX_STOPS_REFUSED = 8
_SECONDS_TO_FINISH = 5
_THEIR_MODES = {"auto": "acceptEdits", "plan": "plan", "yolo": "bypassPermissions"}


class Events:
    def __init__(self, hooks: list[ShellHook], ctx: Context) -> None:
        self.hooks, self._ctx = hooks, ctx
        self.stops_refused = 0
        self._starting: asyncio.Future[list[Answer]] | None = None
        self._cleared = False
        self._last_compaction = ""
        self._in_background = Tasks()

    async def _fire(self, event: str, call: TheirCall | None = None, **fields: Any) -> list[Answer]:
        ctx = self._ctx
        payload = fields | {
            "hook_event_name": event,
            "session_id": ctx.session.id,
            "transcript_path": str(ctx.session.path or ""),
            "cwd": str(ctx.cwd),
            "permission_mode": _THEIR_MODES.get(ctx.agent.permission_mode or "", "default"),
        }
        root = ctx.settings.project_root
        due = [hook for hook in self.hooks if hook.event == event and is_due(hook, call, root)]
        if source := fields.get("source") or fields.get("notification_type"):
            due = [hook for hook in due if matches(hook.matcher, (source,))]
        for hook in (hook for hook in due if hook.background):
            self._in_background.start(run_hook(hook, payload, ctx))
        awaited = (run_hook(hook, payload, ctx) for hook in due if not hook.background)
        answers = await asyncio.gather(*awaited)
        if halt := next((answer.halt for answer in answers if answer.halt), None):
            await self._halt(halt)
        return answers

    async def _halt(self, reason: str) -> None:
        self._ctx.agent.abort(reason)
        await asyncio.sleep(0)  # The cancellation lands here, before anything more is done.

    def session_start(self) -> None:
        """Start the hooks, which run while the user types. The first prompt waits for them."""
        source = "resume" if self._ctx.session.messages else "clear" if self._cleared else "startup"
        self._starting = asyncio.ensure_future(self._fire("SessionStart", source=source))

    async def after_any_compaction(self) -> None:
        """Run the `SessionStart` hooks again, if a compaction came since the last reply."""
        if not (compaction := self._new_compaction()):
            return
        answers = await self._fire("SessionStart", source="compact")
        self._last_compaction = compaction
        if objection := _objections(answers):
            self._ctx.ui.notify(objection, "warning")
        if text := "\n\n".join(answer.context for answer in answers if answer.context):
            self._ctx.session.append(HookContext(text).entry())

    def _new_compaction(self) -> str | None:
        for message in reversed(self._ctx.session.messages):
            if isinstance(message, AssistantMessage) or HookContext.of(message):
                break
            if Compaction.of(message):
                return message.id if message.id != self._last_compaction else None
        return None

    async def session_end(self, reason: EndReason) -> None:
        self._cleared = reason == "reset"
        if starting := self._starting:
            self._starting = None
            starting.cancel()
            await asyncio.wait([starting])
        if self._in_background:
            await asyncio.wait(self._in_background, timeout=_SECONDS_TO_FINISH)
            await self._in_background.end()

    async def prompt(self, message: UserMessage) -> UserMessage | None:
        opening = await asyncio.shield(self._starting) if self._starting else []
        answers = await self._fire("UserPromptSubmit", prompt=message.typed)
        if objection := _objections(answers):
            await self._halt(f"A hook refused this prompt: {objection}")
        self._starting = None
        if objection := _objections(opening):
            self._ctx.ui.notify(objection, "warning")
        added = [Text(f"[From a hook:]\n{a.context}") for a in (*opening, *answers) if a.context]
        return replace(message, content=[*message.content, *added]) if added else None

    async def before_tool(self, call: ToolCall, effects: Effects) -> Block | None:
        answers = await self._fire_for_call("PreToolUse", call, effects)
        if objection := _objections(answers):
            return Block(f"Refused by a hook: {objection}")
        for question in filter(None, (answer.question for answer in answers)):
            asked = spelled_out(f"A hook asks you to confirm this {call.name} call: {question}")
            if not await self._ctx.ui.confirm(asked, detail=spelled_out(effects.subject)):
                return Block(f"A hook wanted the user's approval, and did not get it: {question}")
        return None

    async def after_tool(self, call: ToolCall, result: ToolMessage) -> ToolMessage | None:
        if result.is_error:
            return None
        response = {"success": True, "stdout": result.text, "stderr": ""}
        effects = self._ctx.agent.effects_of(call)
        answers = await self._fire_for_call("PostToolUse", call, effects, tool_response=response)
        texts = filter(None, (_objections(answers), *(answer.context for answer in answers)))
        added = [Text(f"[From a hook:]\n{text}") for text in texts]
        return replace(result, content=[*result.content, *added]) if added else None

    async def _fire_for_call(
        self, event: str, call: ToolCall, effects: Effects, **fields: Any
    ) -> list[Answer]:
        answers = []
        for theirs in as_theirs(call, effects, self._ctx):
            told = {"tool_name": theirs.names[0], "tool_input": theirs.given}
            answers += await self._fire(event, theirs, tool_use_id=call.id, **told, **fields)
        return answers

    async def notification(self, kind: str, message: str) -> None:
        await self._fire("Notification", notification_type=kind, title="letscode", message=message)

    async def stop(self, run: RunResult) -> None:
        again = self.stops_refused > 0
        answers = await self._fire("Stop", stop_hook_active=again, last_assistant_message=run.text)
        if not (objection := _objections(answers)):
            return
        if self.stops_refused == MAX_STOPS_REFUSED:
            await self._halt(
                f"A Stop hook still objects after {MAX_STOPS_REFUSED} tries: {objection}"
            )
        self.stops_refused += 1
        self._ctx.ui.notify(f"A Stop hook sent the model back: {objection}")
        self._ctx.agent.follow_up(StopFeedback(objection).entry())


def _objections(answers: list[Answer]) -> str:
    return "\n".join(dict.fromkeys(answer.objection for answer in answers if answer.objection))
