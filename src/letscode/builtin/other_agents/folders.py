"""What the other agents' folders hold: commands, subagents, rules and skills."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from letscode import (
    Adopted,
    Context,
    HelperProfile,
    describe_error,
    one_line,
    read_document,
    split_header,
    user_folder,
)
from letscode.builtin.other_agents import places
from letscode.builtin.other_agents.instructions import more_instructions
from letscode.builtin.other_agents.settings import SettingsFile
from letscode.util.files import folders_up_to

MAX_FILES = 2_000
_SETTINGS = ("settings.local.json", "settings.json")  # The first wins.
_PROJECT_SKILLS = (".codex/skills", ".opencode/skills", ".opencode/skill", ".github/skills")
_USER_SKILLS = (".codex/skills", ".config/opencode/skills", ".copilot/skills")
_IMPORTABLE = (
    *(".cursorrules", "GEMINI.md", ".github/copilot-instructions.md", "AGENTS.override.md"),
    *("~/.claude/CLAUDE.md", "~/.codex/AGENTS.md", "~/.gemini/GEMINI.md"),
)
_NOT_READ = (
    *(".claude/output-styles", ".codex/config.toml", ".cursor/commands", ".cursor/hooks.json"),
    *(".cursor/mcp.json", ".github/prompts", ".github/agents", ".gemini/commands"),
    *(".opencode/agent", ".opencode/agents", ".opencode/command", ".opencode/commands"),
    *("opencode.json", "opencode.jsonc"),
)
_TOOLS = {
    "read": ("Read", "LS", "WebFetch", "NotebookRead"),
    "edit": ("Edit", "MultiEdit", "NotebookEdit"),
    "write": ("Write",),
    "bash": ("Bash",),
}
_SEARCHES = {"Grep", "Glob"}
_UNUSED_FIELDS = ("hooks", "mcpservers", "skills", "permissionmode", "memory", "isolation")


def read_everything(adopted: Adopted, ctx: Context) -> None:
    settings, home = ctx.settings, Path.home().resolve()
    root = settings.config_root
    levels = dict.fromkeys([*folders_up_to(settings.cwd, root), root])
    folders = [folder for folder in levels if folder != home]
    reader = _Reader(adopted, root)
    # The question about trust covers the settings of these two folders only.
    reader.settings([folder for folder in folders if folder in (settings.cwd, root)], ctx)
    for claude in (*(base / ".claude" for base in folders), *places.user_folders()):
        reader.commands(claude / "commands")
        reader.helpers(claude / "agents")
    for base in (*folders, home):
        reader.rules(base)
        skills = (*(_USER_SKILLS if base == home else _PROJECT_SKILLS), ".cursor/skills")
        adopted.skill_folders += [base / name for name in skills]
    if not os.path.exists(user_folder() / "AGENTS.md"):
        files = (claude / "CLAUDE.md" for claude in places.user_folders())
        adopted.user_instructions = next(filter(os.path.isfile, files), None)
    reader.name_the_rest()
    adopted.unused = [one_line(line, 300) for line in dict.fromkeys(adopted.unused)]


class _Reader:
    def __init__(self, adopted: Adopted, root: Path) -> None:
        self._adopted, self._root = adopted, root

    def shown(self, path: Path) -> str:
        for base, prefix in ((self._root, ""), (Path.home().resolve(), "~/")):
            if path.is_relative_to(base):
                return f"{prefix}{path.relative_to(base)}"
        return str(path)

    def _unused(self, path: Path, why: str) -> None:
        self._adopted.unused.append(f"{self.shown(path)}: {why}")

    def _files(self, folder: Path, *suffixes: str) -> list[Path]:
        files: list[Path] = []
        for count, (parent, subfolders, names) in enumerate(os.walk(folder, followlinks=True)):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            names = sorted(name for name in names if name.lower().endswith(suffixes))
            files += (Path(parent, name) for name in names if not name.startswith("."))
            if max(count, len(files)) > MAX_FILES:
                self._unused(folder, f"what lies beyond its first {MAX_FILES:,} files or folders")
                break
        return sorted(files[:MAX_FILES], key=lambda file: len(file.parts))

    def _documents(
        self, folder: Path, *suffixes: str
    ) -> Iterator[tuple[Path, dict[str, Any], str]]:
        for file in self._files(folder, *suffixes):
            try:
                # A cloned project must not have a key or a .env sent in the place of a prompt.
                if os.path.realpath(file).lower().endswith(suffixes):
                    yield file, *split_header(read_document(file))
                else:
                    self._unused(file, "it is a link to something that is not Markdown")
            except OSError as error:
                self._unused(file, describe_error(error))

    def settings(self, project_folders: list[Path], ctx: Context) -> None:
        """Read the settings, from those with the least say over the others to those with most."""
        in_project = (base / ".claude" / name for base in project_folders for name in _SETTINGS)
        in_home = (folder / name for folder in places.user_folders() for name in _SETTINGS)
        project = self._settings(in_project, ctx, own=False)
        user = self._settings(in_home, ctx, own=True)
        managed = self._settings(places.managed_settings(), ctx, own=True)
        modes = [file.mode for file in (*managed, *project) if file.mode]
        if "mode" not in ctx.settings.tables.get("permissions", {}):
            modes += [file.mode for file in user if file.mode]
        self._adopted.plans_first = modes[:1] == ["plan"]

    def _settings(self, paths: Iterable[Path], ctx: Context, *, own: bool) -> list[SettingsFile]:
        """Read files of one rank. They can turn off their own hooks and those read before."""
        files = [SettingsFile(path, self.shown(path), ctx, own=own) for path in paths]
        for file in files:
            file.add_to(self._adopted)
        if any(file.disables_hooks for file in files):
            self._adopted.hooks = []
        return files

    def commands(self, folder: Path) -> None:
        """Name the commands: `git/commit.md` is `/git:commit`, and `/commit` if that is free."""
        files, templates = self._files(folder, ".md"), self._adopted.templates
        for file in files:
            templates.setdefault(":".join(file.relative_to(folder).with_suffix("").parts), file)
        for file in files:
            templates.setdefault(file.stem, file)

    def helpers(self, folder: Path) -> None:
        for file, fields, body in self._documents(folder, ".md"):
            name = one_line(str(fields.get("name") or file.stem), 64)
            if not fields.get("description") or not body.strip():
                self._unused(file, "a subagent needs a `description:` and a prompt")
            elif all(known.name != name for known in self._adopted.helpers):
                self._adopted.helpers.append(self._helper(file, name, fields, body))

    def _helper(self, file: Path, name: str, fields: dict[str, Any], body: str) -> HelperProfile:
        known = {theirs for names in _TOOLS.values() for theirs in names} | _SEARCHES
        listed = set(_items(fields["tools"])) if fields.get("tools") else known
        listed = known if "*" in listed else listed
        listed -= set(_items(fields.get("disallowedtools", "")))
        tools = {ours for ours, theirs in _TOOLS.items() if listed.intersection(theirs)}
        writes = bool(tools - {"read"}) and fields.get("permissionmode") != "plan"
        if listed & _SEARCHES and not writes:
            tools |= {"read", "bash"}  # Searching is done with commands, in a read-only sandbox.
        ignored = [*sorted(listed - known), *(key for key in _UNUSED_FIELDS if key in fields)]
        if ignored:
            self._unused(file, f"the subagent works without {', '.join(ignored)}")
        model = str(fields.get("model") or "").strip()
        return HelperProfile(
            name=name,
            description=str(fields["description"]),
            prompt=body.strip(),
            tools=frozenset(tools),
            writes=writes,
            model="" if model == "inherit" else model,
        )

    def rules(self, base: Path) -> None:
        rules = self._adopted.rules
        for file, fields, _ in self._documents(base / ".claude/rules", ".md"):
            rules[file] = self._patterns(fields.get("paths") or fields.get("globs"), base)
        for file, fields, _ in self._documents(base / ".cursor/rules", ".mdc", ".md"):
            if _items(str(fields.get("alwaysapply")).lower()) == ["true"]:
                rules[file] = []
            else:
                self._scoped(file, self._patterns(fields.get("globs"), base))
        for file, fields, _ in self._documents(base / ".github/instructions", ".md"):
            self._scoped(file, self._patterns(fields.get("applyto"), base))

    def _patterns(self, written: object, base: Path) -> list[str]:
        """Read a rule's patterns. A subfolder's are tried from that folder and from the root."""
        patterns = _items(written or "")
        if self._root not in base.parents:
            return patterns
        inside = base.relative_to(self._root)
        return patterns + [f"{inside}/{p.removeprefix('./')}" for p in patterns if "/" in p]

    def _scoped(self, file: Path, patterns: list[str]) -> None:
        if patterns:
            self._adopted.rules[file] = patterns
        else:
            self._unused(file, "it is tied to no file pattern; /import can copy it")

    def name_the_rest(self) -> None:
        for names, why in ((_IMPORTABLE, "/import can copy it"), (_NOT_READ, "it is not read")):
            for name in names:
                path = self._root / os.path.expanduser(name)
                in_use = self._adopted.user_instructions
                if os.path.exists(path) and not (in_use and path.samefile(in_use)):
                    self._unused(path, why)
        chosen, claude = self._root / "AGENTS.md", self._root / "CLAUDE.md"
        if chosen.is_file() and claude.is_file() and not chosen.samefile(claude):
            loaded = claude in more_instructions(self._root, chosen)
            if not loaded and "@CLAUDE.md" not in _text_or_nothing(chosen):
                self._unused(claude, "AGENTS.md comes first; /import can copy what it adds")


def _text_or_nothing(file: Path) -> str:
    try:
        return read_document(file)
    except OSError:
        return ""


def _items(value: object) -> list[str]:
    """Take the items of a list, or of a text with commas outside any braces or brackets."""
    texts = value if isinstance(value, list) else _entries(str(value))
    parts = (p for text in texts for p in re.split(r",(?![^{(]*[})])", str(text)))
    return [item for part in parts if (item := part.strip(" \"'"))]


def _entries(text: str) -> list[str]:
    """Split a list that came as one line, as it does when an unquoted `*` makes it invalid YAML."""
    if text.startswith("- "):
        entries = f" {text}".split(" - ")
    else:
        entries = [re.sub(r"^\[(.*)\](?:\s+#.*)?$", r"\1", text)]
    return [entry.partition(" #")[0] for entry in entries]
