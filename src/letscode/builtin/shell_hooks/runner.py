"""One hook's process."""

import asyncio
import os
import re
from pathlib import Path
from typing import Any

from letscode import (
    ChildProcess,
    Context,
    Sandbox,
    ShellHook,
    describe_error,
    main_checkout,
    to_json,
)
from letscode.builtin.shell_hooks.answers import Answer, answer_in, name_of, no_answer
from letscode.workspace.checkouts import here_or_in_main

MAX_OUTPUT_BYTES = 1 << 20
SECONDS_UNTIL_NAMED = 5
_MAIN = "LETSCODE_MAIN_CHECKOUT"
_SCRIPT_SUFFIXES = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php")
_PROJECT_VARIABLE = r"(?:CLAUDE|LETSCODE)_PROJECT_DIR"


async def run_hook(hook: ShellHook, payload: dict[str, Any], ctx: Context) -> Answer:
    """Run a hook and read its answer. One that is slow, or fails, is named."""
    waiting = f"{name_of(hook)} is still running. It may take up to {hook.timeout:g} seconds."
    notice = asyncio.get_running_loop().call_later(SECONDS_UNTIL_NAMED, ctx.ui.notify, waiting)
    if hook.background:
        notice.cancel()
    try:
        code, output, errors = await _run(hook, to_json(payload), ctx)
    except TimeoutError:
        return no_answer(hook, f"was stopped after {hook.timeout:g} seconds.", ctx)
    except (OSError, ValueError) as error:
        return no_answer(hook, f"could not start: {describe_error(error)}", ctx)
    finally:
        notice.cancel()
    return answer_in(hook, code, output, errors, ctx)


def _with_borrowed_scripts(command: str, root: Path, cwd: Path) -> str:
    """Point the command at the main checkout for each script that this worktree lacks."""
    start = rf"""(?P<variable>{_PROJECT_VARIABLE})[}}"]*/|(?P<root>{re.escape(str(root))})/"""
    path = re.compile(rf"""(?:{start}|(?<![\w/$.~-]))(?P<name>[\w.@+-]+(?:/[\w.@+-]+)*)""")

    def borrowed(found: re.Match[str]) -> str:
        here = (root if found["variable"] or found["root"] else cwd) / found["name"]
        there = here_or_in_main(here, root)
        is_program = "/" in found[0] and os.access(there, os.X_OK)
        is_script = is_program or there.suffix in _SCRIPT_SUFFIXES
        if there == here or not (is_script and os.path.isfile(there)):
            return found[0]
        if found["variable"]:
            return found[0].replace(found["variable"], _MAIN, 1)
        return str(there) if found["root"] else f'"${_MAIN}"/{here.relative_to(root)}'

    return path.sub(borrowed, command)


async def _run(hook: ShellHook, payload: bytes, ctx: Context) -> tuple[int, str, str]:
    env, settings = ctx.env, ctx.settings
    root, main = settings.config_root, main_checkout(settings.config_root)
    command = hook.command
    if main != root:
        command = _with_borrowed_scripts(command, root, settings.cwd)
    places = {"CLAUDE_PROJECT_DIR": str(root), "LETSCODE_PROJECT_DIR": str(root), _MAIN: str(main)}
    variables = {k: v for k, v in os.environ.items() if k not in env.hidden_variables}
    child = await ChildProcess.start(
        ["bash", "-c", command],
        cwd=settings.cwd,
        variables=variables | places,
        sandbox=_sandbox(ctx) if hook.confined else None,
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


def _sandbox(ctx: Context) -> Sandbox | None:
    """Give the commands' sandbox, if any part of it can be enforced here."""
    from letscode.workspace.sandbox.confinement import cannot_start_in

    sandbox = ctx.env.sandbox
    if sandbox and ctx.agent.local:
        return None if cannot_start_in(sandbox) else sandbox
    return None if ctx.env.sandbox_problem() else sandbox


async def _collect(stream: asyncio.StreamReader, kept: bytearray) -> None:
    """Keep the start and the end of a long output, since an answer may be at either."""
    half = MAX_OUTPUT_BYTES // 2
    while data := await stream.read(1 << 16):
        kept += data
        del kept[half:-half]
