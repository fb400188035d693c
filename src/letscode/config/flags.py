"""The flags of the core. Plugins add theirs with `register_cli`."""

from collections.abc import Iterable
from typing import Any

from letscode.core.commands import Flag

FLAGS = (
    Flag("--print", "Print only the final answer. Piped input is added to the message."),
    Flag("--continue", "Carry on with the most recently used session of this folder."),
    Flag("--resume", "Pick a session to carry on with."),
    Flag("--session", "Carry on with the session that has this id or name.", str),
    Flag("--no-session", "Save nothing of this conversation."),
    Flag("-C", "Start in this folder.", list[str]),
    Flag("--worktree", "Work in a git worktree of its own. The name may be left out.", str),
    Flag("--background", "Return at once, and do the task in a worktree. See `letscode ps`."),
    Flag("--model", "The model, as NAME or PROVIDER/NAME.", str),
    Flag("--base-url", "The address of the model server.", str),
    Flag("--api-key", "The key for that server.", str),
    Flag("--thinking", "Reasoning effort: off, minimal, low, medium, high, xhigh or max.", str),
    Flag("--timeout", "Seconds to wait for a silent model (600).", float),
    Flag("--retry-for", "Seconds to wait out a server's outage (600).", float),
    Flag("--system", "Replace the base prompt. Instruction files are still added.", str),
    Flag("--tools", "Offer only these tools, such as read,bash.", str),
    Flag("--no-tools", "Offer no tools."),
    Flag("--no-context-files", "Leave out AGENTS.md and all other instruction files."),
    Flag("--frontend", "The interface: basic, or one from a plugin.", str),
    Flag("--mode", "chat, json (one run as events), rpc, or a mode from a plugin.", str),
    Flag("--plugin", "Load a one-file plugin. May be repeated.", list[str]),
    Flag("--init", "Write a commented config file, unless there is one."),
    Flag("--debug", "Log to stderr, with tracebacks."),
    Flag("--version", "Print the version."),
    Flag("--help", "Print this page."),
)
_PYTHON_NAMES = {"--continue": "continue_session", "--debug": "verbose"}


def python_name(flag: Flag) -> str:
    return _PYTHON_NAMES.get(flag.name) or flag.name.lstrip("-").replace("-", "_")


def check_values(values: dict[str, Any], flags: Iterable[Flag]) -> None:
    """Let each flag that has a `check` refuse its value. Raises `UsageError`."""
    for flag in flags:
        if flag.check and python_name(flag) in values:
            flag.check(values[python_name(flag)])
