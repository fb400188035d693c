"""One hook's process, and its answer."""

import asyncio
import os
from typing import Any, NamedTuple

from letscode import (
    ChildProcess,
    Context,
    ShellHook,
    command_line,
    cut_middle,
    describe_error,
    from_json,
    one_line,
    printable,
    to_json,
)

MAX_OUTPUT_BYTES = 1 << 20
MAX_TOLD_CHARS = 10_000
_BLOCKING_EXIT_CODE = 2
_OUTPUT_IS_CONTEXT = ("SessionStart", "UserPromptSubmit")


class Answer(NamedTuple):
    """A hook's answer: `objection` refuses, `question` is for the user, and `halt` ends the run."""

    objection: str | None = None
    question: str | None = None
    halt: str | None = None
    context: str = ""


async def run_hook(hook: ShellHook, payload: dict[str, Any], ctx: Context) -> Answer:
    """Run a hook and read its answer. One that fails is named in a warning, and answers nothing."""
    name = f"The {hook.event} hook `{command_line(hook.command, 80)}`"
    try:
        code, output, errors = await _run(hook, to_json(payload), ctx)
    except TimeoutError:
        ctx.ui.notify(f"{name} was stopped after {hook.timeout:g} seconds.", "warning")
        return Answer()
    except (OSError, ValueError) as error:
        ctx.ui.notify(f"{name} could not start: {describe_error(error)}", "warning")
        return Answer()
    if code == _BLOCKING_EXIT_CODE:
        return Answer(objection=_told(errors, ctx) or f"{name} gave no reason.")
    if code != 0:
        ctx.ui.notify(f"{name} exited with code {code}. {one_line(errors, 500)}", "warning")
        return Answer()
    if output.startswith("{"):
        try:
            return _from_json(from_json(output), name, ctx)
        except ValueError as error:
            if hook.event not in _OUTPUT_IS_CONTEXT:
                ctx.ui.notify(f"{name} is ignored, as its answer is not JSON: {error}.", "warning")
    return Answer(context=_told(output, ctx) if hook.event in _OUTPUT_IS_CONTEXT else "")


def _from_json(fields: dict[str, Any], name: str, ctx: Context) -> Answer:
    specific = fields.get("hookSpecificOutput")
    fields = fields | (specific if isinstance(specific, dict) else {})
    if message := fields.get("systemMessage"):
        ctx.ui.notify(_told(message, ctx))
    if fields.get("updatedInput"):
        ctx.warn_once(f"{name} changes a call's input, which letscode does not let a hook do.")
    decision = fields.get("permissionDecision") or fields.get("decision")
    reason = _told(fields.get("permissionDecisionReason") or fields.get("reason") or name, ctx)
    stops = fields.get("continue") is False
    return Answer(
        objection=reason if decision in ("deny", "block") else None,
        question=reason if decision == "ask" else None,
        halt=_told(fields.get("stopReason") or f"{name} ended the run.", ctx) if stops else None,
        context=_told(fields.get("additionalContext") or "", ctx),
    )


def _told(text: object, ctx: Context) -> str:
    return cut_middle(printable(str(text)), min(ctx.agent.window // 2, MAX_TOLD_CHARS))


async def _run(hook: ShellHook, payload: bytes, ctx: Context) -> tuple[int, str, str]:
    env, settings = ctx.env, ctx.settings
    root = str(settings.config_root)
    variables = {k: v for k, v in os.environ.items() if k not in env.hidden_variables}
    child = await ChildProcess.start(
        ["bash", "-c", hook.command],
        cwd=settings.cwd,
        variables=variables | {"CLAUDE_PROJECT_DIR": root, "LETSCODE_PROJECT_DIR": root},
        sandbox=env.sandbox if hook.confined and not env.sandbox_problem() else None,
    )
    output, errors = bytearray(), bytearray()
    readers = asyncio.gather(_collect(child.stdout, output), _collect(child.stderr, errors))
    try:
        child.stdin.write(payload)
        child.stdin.close()
        code = await asyncio.wait_for(child.wait(), hook.timeout)
        # What it left running may hold the pipes open.
        await asyncio.wait([readers], timeout=1)
    finally:
        await child.end()
        await readers
    return code, output.decode(errors="replace").strip(), errors.decode(errors="replace").strip()


async def _collect(stream: asyncio.StreamReader, kept: bytearray) -> None:
    while data := await stream.read(1 << 16):
        kept += data[: MAX_OUTPUT_BYTES - len(kept)]
