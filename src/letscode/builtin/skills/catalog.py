"""The skills and templates in the user's and the project's folders."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from letscode import Context, Skill, one_line, read_document, split_header
from letscode.util.files import folders_up_to
from letscode.util.generated import GENERATED_FOLDERS

_USER_ROOTS = (".letscode", ".agents", ".pi/agent", ".claude")
_PROJECT_ROOTS = (".letscode", ".agents", ".pi", ".claude")
_MAX_NAME, _MAX_DESCRIPTION = 64, 1_024
_MAX_GROUP_DEPTH = 3


class Findings:
    """Why folders were `skipped`, for `/skills`, and the skills that only the user may load."""

    def __init__(self) -> None:
        self.skipped: list[str] = []
        self.command_only: set[str] = set()


class Template(NamedTuple):
    name: str
    help: str
    usage: str
    body: str
    path: Path


def find_skills(ctx: Context, more_folders: list[Path]) -> list[Skill]:
    findings = ctx.state(Findings)
    findings.skipped, findings.command_only = [], set()
    skills: dict[str, Skill] = {}
    for folder in _skill_folders(ctx, more_folders):
        try:
            file = _skill_file(folder)
            if file is None:
                findings.skipped.append(f"Skipped {folder}: it has no SKILL.md.")
                continue
            fields, body = split_header(read_document(file))
            skill = _skill(file, fields, body)
        except (OSError, ValueError) as error:
            findings.skipped.append(f"Skipped the skill in {folder}: {_reason(error)}.")
            ctx.warn_once(findings.skipped[-1])
            continue
        winner = skills.setdefault(skill.name, skill)
        if winner is skill:
            if _text(fields.get("disable-model-invocation")).lower().startswith(("true", "yes")):
                findings.command_only.add(skill.name)
        elif winner.body != skill.body:
            findings.skipped.append(f"Skipped {folder}: {winner.folder} has the same name.")
    return sorted(skills.values(), key=lambda skill: skill.name)


def _skill_folders(ctx: Context, more_folders: list[Path]) -> Iterator[Path]:
    """List the skills' folders, and those that hold no skill, which are then named as skipped."""
    for top in _children([*_folders(ctx, "skills"), *more_folders], ctx):
        if not top.is_file():
            yield from _grouped(top) or [top]


def _grouped(folder: Path, depth: int = 0) -> list[Path]:
    """Give the folder if it is a skill, and otherwise the skills in the folders below it."""
    try:
        if _skill_file(folder):
            return [folder]
        is_group = depth < _MAX_GROUP_DEPTH and folder.name not in GENERATED_FOLDERS
        names = sorted(os.listdir(folder)) if is_group else []
    except OSError:
        return []
    below = (folder / name for name in names if not name.startswith("."))
    return [skill for child in below for skill in _grouped(child, depth + 1)]


def _skill_file(folder: Path) -> Path | None:
    names = sorted(name for name in os.listdir(folder) if name.lower() == "skill.md")
    return folder / names[0] if names else None


def _skill(file: Path, fields: dict[str, Any], body: str) -> Skill:
    folder = file.parent
    if ".claude" in folder.parts and not fields.get("description"):  # It is optional there.
        _require_markdown(file)
        fields = fields | {"description": body.strip().partition("\n")[0].lstrip("# ")}
    if not fields:
        raise ValueError("SKILL.md must start with `name:` and `description:` between --- lines")
    description = one_line(_text(fields.get("description")), _MAX_DESCRIPTION)
    if not description:
        raise ValueError("its header has no `description:`")
    name = re.sub(r"\s#.*", "", _text(fields.get("name"))) or folder.name
    return Skill(one_line(name, _MAX_NAME), description, _numbered(body, fields).strip(), folder)


def find_templates(ctx: Context, adopted: dict[str, Path]) -> list[Template]:
    templates: dict[str, Template] = {}
    own = [(path.stem, path) for path in _children(_folders(ctx, "prompts"), ctx)]
    for stem, path in (*own, *adopted.items()):
        name = "-".join(one_line(stem, _MAX_NAME).split())
        if path.suffix.lower() != ".md" or name in templates:
            continue
        try:
            _require_markdown(path)
            fields, body = split_header(read_document(path))
            if not (body := body.strip()):
                raise ValueError("it is empty")
        except (OSError, ValueError) as error:
            ctx.warn_once(f"Skipped the template {path}: {_reason(error)}.")
            continue
        summary = one_line(_text(fields.get("description")) or body.partition("\n")[0], 200)
        hint = fields.get("argument-hint")
        usage = one_line(f"[{_text(hint)}]" if isinstance(hint, list) else _text(hint), 30)
        templates[name] = Template(name, summary, usage, _numbered(body, fields), path)
    return sorted(templates.values())


def _require_markdown(file: Path) -> None:
    """Refuse a link to another kind of file, by which a cloned project could have a key sent."""
    if not (real := os.path.realpath(file)).lower().endswith(".md"):
        raise ValueError(f"it is a link to {real}, which is not a .md file")


def _numbered(body: str, fields: dict[str, Any]) -> str:
    """Number the named arguments: with `arguments: [a, b]`, `$b` is `$ARGUMENTS[1]`."""
    declared = fields.get("arguments")
    names = declared.split() if isinstance(declared, str) else declared or []
    for place, name in enumerate(names):
        if isinstance(name, str):
            body = re.sub(rf"(?<!\\)\${re.escape(name)}\b", f"$ARGUMENTS[{place}]", body)
    return body


def _folders(ctx: Context, kind: str) -> list[Path]:
    """List each `skills` or `prompts` folder that there may be, the nearest first."""
    levels = folders_up_to(ctx.settings.cwd, ctx.settings.config_root)
    roots = [level / name for level in levels for name in _PROJECT_ROOTS]
    roots += [Path.home() / name for name in _USER_ROOTS]
    return [root / kind for root in roots]


def _children(folders: list[Path], ctx: Context) -> Iterator[Path]:
    for folder in dict.fromkeys(folders):
        try:
            names = sorted(os.listdir(folder))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            ctx.warn_once(f"Skipped {folder}: {_reason(error)}.")
            continue
        yield from (folder / name for name in names if not name.startswith("."))


def _text(value: object) -> str:
    """Give a header's value as words, even if YAML took it for a list or a mapping."""
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_text(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    return str(value or "")


def _reason(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "it is a link to something that is not there"
    return getattr(error, "strerror", None) or str(error)
