"""Naming the sandbox after a failed command, since programs seldom give it as the cause."""

import re
from collections.abc import Sequence

from letscode import CommandResult, Message, Sandbox, ToolMessage
from letscode.workspace.shell.script import parse_script

_REFUSAL = re.compile(
    r"permission denied|operation not permitted|read-only file system|EACCES|EPERM", re.IGNORECASE
)
_MESSAGES_BETWEEN_HINTS = 20
_NEITHER_WRITE_NOR_CONNECT = {
    *("cat", "cd", "cmp", "diff", "echo", "exit", "false", "grep", "head", "ls"),
    *("printf", "pwd", "rg", "seq", "sleep", "stat", "tail", "test", "true", "wait", "wc", "which"),
}


def sandbox_hint(
    command: str, result: CommandResult, sandbox: Sandbox, earlier: Sequence[Message]
) -> str | None:
    """For every refusal. Any other failure that the sandbox may have caused gets it too, unless
    the model has just been told, as it has while it works through failing tests."""
    if _REFUSAL.search(result.output):
        return _hint(sandbox)
    killed = result.timed_out and not result.job
    failed = result.exit_code or result.hidden_exit_code or killed
    if not failed or _only_looks(command):
        return None
    hint, recent = _hint(sandbox), earlier[-_MESSAGES_BETWEEN_HINTS:]
    was_told = any(isinstance(message, ToolMessage) and hint in message.text for message in recent)
    return None if was_told else hint


def _hint(sandbox: Sandbox) -> str:
    if not sandbox.writable:
        return "The sandbox is read-only while you plan, review or search."
    offline = "" if sandbox.network else " and has no network"
    return (
        f"The sandbox limits writes outside the project{offline}. "
        "Only if that stopped the command, ask the user by running it with unsandboxed=true."
    )


def _only_looks(command: str) -> bool:
    script = parse_script(command)
    connects = any(word.text.startswith("/dev/") for word in script.inputs)
    programs = {part.words[0].text for part in script.parts if part.words}
    return programs <= _NEITHER_WRITE_NOR_CONNECT and not (script.outputs or connects)
