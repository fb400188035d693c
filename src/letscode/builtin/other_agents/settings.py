"""Claude Code's `settings.json`: its permission rules and its hooks."""

import re
import shlex
from pathlib import Path
from typing import Any

import msgspec

from letscode import Adopted, Context, ShellHook, describe_error
from letscode.util.files import read_unicode
from letscode.util.json_text import from_commented_json
from letscode.workspace.checkouts import here_or_in_main

_RULE = re.compile(r"\s*([\w*.-]+)\s*(?:\((.*)\))?\s*", re.DOTALL)
_SKILL_RULE = re.compile(r"Skill(?:\(([\w.*-]+)(?:[ :]\*)?\))?")
_GUARDS = re.compile(r"\b(deny|ask|defaultMode|PreToolUse)\b", re.IGNORECASE)
_OTHER_MODES = ("default", "manual", "acceptedits", "auto", "dontask", "bypasspermissions")
_FILE_TOOLS = {
    **dict.fromkeys(("Read", "NotebookRead"), "read"),
    **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), "edit"),
}
_OTHER_TOOLS = {
    "Bash": "bash",
    "Task": "task",
    "Agent": "task",
    "TodoWrite": "checklist",
    "AskUserQuestion": "ask",
}


class SettingsFile:
    """One such file. If it is the user's `own`, its allow rules and hooks need no trust."""

    def __init__(self, path: Path, shown: str, ctx: Context, *, own: bool) -> None:
        self._path, self._shown, self._ctx, self._own = path, shown, ctx, own
        self.disables_hooks = False
        self.mode = ""

    def add_to(self, adopted: Adopted) -> None:
        self._adopted = adopted
        settings, text = self._ctx.settings, ""
        try:
            text = read_unicode(here_or_in_main(self._path, settings.config_root))
            parsed = from_commented_json(text) if text.strip() else {}
            values = msgspec.convert(parsed, dict[str, Any])
            permissions = msgspec.convert(values.pop("permissions", None) or {}, dict[str, Any])
        except (FileNotFoundError, NotADirectoryError):
            return
        except (OSError, ValueError) as error:
            reason = describe_error(error) if isinstance(error, OSError) else error
            self._unused(f"it cannot be read: {reason}")
            if not text or _GUARDS.search(text):
                self._fail_closed(str(reason), text)
            return
        self._default_mode(permissions)
        adopted.deny += self._rules(permissions.pop("deny", []), "deny")
        adopted.ask += self._rules(permissions.pop("ask", []), "ask")
        allow, hooks = permissions.pop("allow", []), values.pop("hooks", {})
        if self._own or settings.adopted_trusted:
            adopted.allow += self._rules(allow, "allow")
            self.disables_hooks = values.pop("disableAllHooks", False) is True
            self._hooks(hooks)
        elif allow or hooks:
            self._unused("its hooks and allow rules, until you run `letscode trust`")
        values |= {f"permissions.{key}": value for key, value in permissions.items()}
        if rest := [key for key, value in values.items() if value and key != "$schema"]:
            self._unused(", ".join(rest))

    def _default_mode(self, permissions: dict[str, Any]) -> None:
        mode = str(permissions.get("defaultMode") or "").strip().lower()
        if mode == "plan":
            self.mode = mode
            del permissions["defaultMode"]
        elif mode and mode not in _OTHER_MODES:
            self._fail_closed(f"there is no defaultMode {mode!r}", mode)
        elif self._own:  # Only the user's own files can lift another file's plan mode.
            self.mode = mode

    def _unused(self, what: str) -> None:
        self._adopted.unused.append(f"{self._shown}: {what}")

    def _fail_closed(self, reason: str, lost: str) -> None:
        """Have the user asked about whatever the text that was `lost` might have refused."""
        self._ctx.warn_once(f"{self._shown} cannot be read: {reason}. Correct it, then /reload.")
        self._ctx.settings.unreadable[str(self._path)] = "permissions"
        if not lost or "Read" in lost:  # Ask mode alone lets files be read.
            self._adopted.ask.append("read")

    def _rules(self, written: object, key: str) -> list[str]:
        rules = []
        for text in written if isinstance(written, list) else filter(None, [written]):
            if ours := self._in_our_words(str(text)):
                rules += ours
            elif key != "allow" and not _RULE.fullmatch(str(text)):
                self._fail_closed(f"the {key} rule {text} is not like Bash(git push *)", str(text))
            else:
                self._unused(f"the {key} rule {text}, which is unreadable or names no tool of ours")
        return rules

    def _in_our_words(self, text: str) -> list[str]:
        if skill := _SKILL_RULE.fullmatch(text):
            return _skill_rules(skill[1] or "*")
        if not (found := _RULE.fullmatch(text)):
            return []
        tool, pattern = found[1], (found[2] or "").strip()
        pattern = "" if pattern == "*" else pattern
        if tool.startswith("mcp__") and not pattern:
            return [tool if tool.count("__") > 1 else f"{tool}__*"]
        if tool in _FILE_TOOLS:
            return [_rule(_FILE_TOOLS[tool], each) for each in self._path_patterns(pattern)]
        if tool == "WebFetch" and (not pattern or pattern.startswith("domain:")):
            return [_rule("fetch", pattern.removeprefix("domain:"))]
        return [_rule(_OTHER_TOOLS[tool], pattern)] if tool in _OTHER_TOOLS else []

    def _path_patterns(self, pattern: str) -> list[str]:
        """Translate a path pattern, where `//` is the disk's root and `/` the settings' base."""
        if pattern.startswith("//"):
            return [pattern[1:]]
        if pattern.startswith(("~/", "**/")) or "/" not in pattern.rstrip("/"):
            return [pattern]
        settings = self._ctx.settings
        root = settings.config_root
        if not pattern.startswith("/"):
            # Claude Code starts these at the working folder, which is most often the root.
            bases = [root if self._own else self._path.parents[1], settings.cwd]
        else:
            bases = [self._path.parent if self._own else self._path.parents[1]]
        inside = pattern.removeprefix("./").lstrip("/")
        return [f"{'.' if base == root else base}/{inside}" for base in dict.fromkeys(bases)]

    def _hooks(self, written: object) -> None:
        events = written if isinstance(written, dict) else {"hooks": written}
        for event, groups in events.items():
            try:
                for group in msgspec.convert(groups or [], list[_Group]):
                    self._add_hooks(event, group)
            except msgspec.ValidationError as error:
                self._unused(f"its hooks, which cannot be read at {event}: {error}")
                if "PreToolUse" in f"{event} {groups}":
                    self._fail_closed(f"a PreToolUse hook has a mistake ({error})", str(groups))

    def _add_hooks(self, event: str, group: "_Group") -> None:
        for fields in group.hooks:
            try:
                self._adopted.hooks.append(self._hook(event, group.matcher or "", fields))
            except ValueError as error:
                why = "there is no such event here" if "$.event" in str(error) else error
                self._unused(f"a {event} hook: {why}")
                if event == "PreToolUse" and isinstance(error, msgspec.ValidationError):
                    self._fail_closed(f"a PreToolUse hook has a mistake ({error})", str(group))

    def _hook(self, event: str, matcher: str, fields: dict[str, Any]) -> ShellHook:
        fields = {key: value for key, value in fields.items() if value is not None}
        if fields.get("type", "command") != "command" or fields.get("shell", "bash") != "bash":
            raise ValueError("only commands for bash are run")
        ours = {
            "event": event,
            "matcher": matcher,
            "confined": not self._own,
            "condition": fields.get("if", ""),
            "background": fields.get("async", False),
        }
        if "args" in fields:
            arguments = msgspec.convert(fields["args"], list[str])
            words = msgspec.convert([fields.get("command"), *arguments], list[str])
            root = str(self._ctx.settings.config_root)
            ours["command"] = shlex.join(w.replace("${CLAUDE_PROJECT_DIR}", root) for w in words)
        return msgspec.convert(fields | ours, ShellHook, strict=False)


class _Group(msgspec.Struct):
    hooks: list[dict[str, Any]]
    matcher: str | None = None


def _skill_rules(name: str) -> list[str]:
    """Make two rules: a skill has its own tool while there are few, and otherwise shares one."""
    return [f"skill_{re.sub(r'[^A-Za-z0-9_*]', '_', name)}", f"skill({name})"]


def _rule(word: str, pattern: str) -> str:
    return f"{word}({pattern})" if pattern else word
