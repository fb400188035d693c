"""A call as Claude Code would have made it, and which hooks are due for it."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from letscode import Context, Effects, ShellHook, ToolCall
from letscode.util.globs import anchored, path_matches
from letscode.workspace.shell.script import parse_script

# For calls that touch nothing, and so cannot be named by what they do.
_THEIR_NAMES = {
    "task": ("Task", "Agent"),
    "checklist": ("TodoWrite",),
    "ask": ("AskUserQuestion",),
    "skill": ("Skill",),
    "skill_*": ("Skill",),
}
_CONDITION = re.compile(r"\s*([^(\s]*)\s*(?:\((.*)\))?\s*", re.DOTALL)


class TheirCall(NamedTuple):
    """A call as they name it. Matchers may use any name; a hook gets the first, and `given`."""

    names: tuple[str, ...]
    given: dict[str, Any]


def as_theirs(call: ToolCall, effects: Effects, ctx: Context) -> list[TheirCall]:
    """List the calls that would do the same: one for each file, or for each change in a batch."""
    ours = (call.name, call.name.title())
    calls: list[TheirCall] = []
    for path in dict.fromkeys(effects.paths):
        written, read = path in effects.writes, path in effects.reads
        name = "Edit" if written and read else "Write" if written else "Read"
        file = {"file_path": str(ctx.env.resolve(path))}
        parts = _parts_about(str(path), call.arguments)
        calls += (TheirCall((name, *ours), part | file) for part in parts)
    if effects.command is not None:
        calls.append(TheirCall(("Bash", *ours), call.arguments | {"command": effects.command}))
    if effects.address is not None:
        calls.append(TheirCall(("WebFetch", *ours), call.arguments | {"url": effects.address}))
    theirs = next((v for k, v in _THEIR_NAMES.items() if fnmatchcase(call.name, k)), ())
    return calls or [TheirCall((*theirs, *ours), call.arguments)]


def _parts_about(path: str, arguments: dict[str, Any]) -> list[dict[str, Any]]:
    """Pick a batch's changes to `path`, as a hook that checks `new_string` reads no lists."""
    items = (item for value in arguments.values() if isinstance(value, list) for item in value)
    parts = [item for item in items if isinstance(item, dict) and path in item.values()]
    return parts or [arguments]


def is_due(hook: ShellHook, call: TheirCall | None, root: Path) -> bool:
    if call is None:
        return not hook.condition
    if not matches(hook.matcher, call.names):
        return False
    return not hook.condition or _meets(hook.condition, call, root)


def matches(matcher: str, names: tuple[str, ...]) -> bool:
    if matcher in ("", "*"):
        return True
    if re.fullmatch(r"[\w|, -]+", matcher):
        return any(name in re.split(r"[|, ]+", matcher) for name in names)
    return any(re.search(matcher, name) for name in names)


def _meets(condition: str, call: TheirCall, root: Path) -> bool:
    """Say whether the call fits a hook's condition. In doubt it does, as that may be a guard."""
    if not (rule := _CONDITION.fullmatch(condition)):
        return True
    tool, pattern = rule[1], rule[2] or "*"
    names = (*call.names, "Edit") if "Write" in call.names else call.names
    if not any(fnmatchcase(name, tool) for name in names):
        return False
    if tool == "Bash":
        return _runs(pattern, str(call.given.get("command", "")))
    if file := call.given.get("file_path"):
        return _is_file(pattern, file, root)
    return True


def _runs(pattern: str, command: str) -> bool:
    glob = re.sub(r":\*$", " *", pattern).replace("[", "[[]")
    script = parse_script(command)
    typed = (" ".join(text.split()) for text in (command, *(part.typed for part in script.parts)))
    return script.unclear or any(
        fnmatchcase(text, glob) or fnmatchcase(text, glob.removesuffix(" *"))
        for text in (*typed, *script.spellings())
    )


def _is_file(pattern: str, file: str, root: Path) -> bool:
    if pattern.startswith(("//", "~/")):
        return path_matches(os.path.expanduser(pattern), file, choices=True)
    glob = anchored(pattern)
    outside = glob.startswith("**/") and not Path(file).is_relative_to(root)
    return path_matches(glob, file if outside else os.path.relpath(file, root), choices=True)
