"""Reading skills and templates from the user's and the project's folders."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from letscode import Context, Skill, one_line, read_document, split_header

_USER_ROOTS = (".letscode", ".agents", ".pi/agent", ".claude")
_PROJECT_ROOTS = (".letscode", ".agents", ".pi", ".claude")
_MAX_NAME, _MAX_DESCRIPTION = 64, 1_024


class Findings:
    """What `/skills` adds to the registry's content, and the skills that are not to be tools."""

    def __init__(self) -> None:
        self.skipped: list[str] = []
        self.command_only: set[str] = set()


class Template(NamedTuple):
    name: str
    help: str
    usage: str
    body: str
    path: Path


def find_skills(ctx: Context) -> list[Skill]:
    findings = ctx.state(Findings)
    findings.skipped, findings.command_only = [], set()
    skills: dict[str, Skill] = {}
    for folder in _children(ctx, "skills"):
        try:
            if folder.is_file():
                continue
            file = _skill_file(folder)
            if file is None:
                findings.skipped.append(f"Skipped {folder}: it has no SKILL.md.")
                continue
            fields, body = split_header(read_document(file))
            skill = _skill(folder, fields, body)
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


def _skill_file(folder: Path) -> Path | None:
    names = sorted(name for name in os.listdir(folder) if name.lower() == "skill.md")
    return folder / names[0] if names else None


def _skill(folder: Path, fields: dict[str, Any], body: str) -> Skill:
    if not fields:
        raise ValueError("SKILL.md must start with `name:` and `description:` between --- lines")
    description = one_line(_text(fields.get("description")), _MAX_DESCRIPTION)
    if not description:
        raise ValueError("its header has no `description:`")
    name = re.sub(r"\s#.*", "", _text(fields.get("name"))) or folder.name
    return Skill(one_line(name, _MAX_NAME), description, body.strip(), folder)


def find_templates(ctx: Context) -> list[Template]:
    templates: dict[str, Template] = {}
    for path in _children(ctx, "prompts"):
        name = "-".join(one_line(path.stem, _MAX_NAME).split())
        if path.suffix.lower() != ".md" or name in templates:
            continue
        try:
            # A cloned project must not have a key or a .env sent in the place of a prompt.
            if not (real := os.path.realpath(path)).lower().endswith(".md"):
                raise ValueError(f"it is a link to {real}, which is not a .md file")
            fields, body = split_header(read_document(path))
            if not (body := body.strip()):
                raise ValueError("it is empty")
        except (OSError, ValueError) as error:
            ctx.warn_once(f"Skipped the template {path}: {_reason(error)}.")
            continue
        summary = one_line(_text(fields.get("description")) or body.partition("\n")[0], 200)
        hint = fields.get("argument-hint")
        usage = one_line(f"[{_text(hint)}]" if isinstance(hint, list) else _text(hint), 30)
        templates[name] = Template(name, summary, usage, body, path)
    return sorted(templates.values())


def _children(ctx: Context, kind: str) -> Iterator[Path]:
    """What is in each `skills` or `prompts` folder, the nearest folder first."""
    cwd, top = ctx.settings.cwd, ctx.settings.project_root
    levels = [cwd, *(folder for folder in cwd.parents if folder.is_relative_to(top))]
    roots = [level / name for level in levels for name in _PROJECT_ROOTS]
    roots += [Path.home() / name for name in _USER_ROOTS]
    for root in dict.fromkeys(roots):
        try:
            names = sorted(os.listdir(root / kind))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            ctx.warn_once(f"Skipped {root / kind}: {_reason(error)}.")
            continue
        yield from (root / kind / name for name in names if not name.startswith("."))


def _text(value: object) -> str:
    """A header's value as words, even if YAML took it for a list or a mapping."""
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_text(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    return str(value or "")


def _reason(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "it is a link to something that is not there"
    return getattr(error, "strerror", None) or str(error)
