"""The work of `apply_patch`, which is one batch that adds, updates, moves and deletes files."""

import asyncio
import os
from pathlib import Path
from typing import Any

import msgspec

from letscode import (
    Context,
    Effects,
    FileChange,
    ToolError,
    ToolResult,
    find_path,
    rewrite_bytes,
)
from letscode.builtin.tools.edit_arguments import MAX_EDITS
from letscode.builtin.tools.file_plan import FilePlan, path_to_write
from letscode.builtin.tools.held_steps import HeldSteps
from letscode.builtin.tools.mistakes import refuse_line_numbers, refuse_placeholders
from letscode.builtin.tools.write_and_edit import has_seen_all
from letscode.workspace.files.hunks import apply_hunks
from letscode.workspace.files.lookalikes import find_entry, not_found
from letscode.workspace.files.patch import BEGIN, Section, parse_patch

Arguments = dict[str, Any]


class _HeldSections(HeldSteps[Section]):
    noun = "section"
    naming_the_key = f"the line `*** Resume: {{key}}` after `{BEGIN}`"


def checked_patch(ctx: Context, text: str, folder: str = "") -> Arguments:
    """Turn a patch, whose paths start from `folder`, into the arguments that gates and hooks see.

    Each section also has its text under the names that `edit` and `write` use, since the hooks
    that check new text look there.
    """
    patch = parse_patch(text)
    sections = patch.sections
    for section in sections:
        section.path = os.path.join(folder, section.path)
        section.move_to = section.move_to and os.path.join(folder, section.move_to)
    if patch.resume:
        sections = ctx.state(_HeldSections).with_held(patch.resume, sections)
    if sum(len(section.hunks) or 1 for section in sections) > MAX_EDITS:
        raise ToolError(
            f"One patch may have {MAX_EDITS} hunks.", advice="Send the rest in another."
        )
    described = [msgspec.to_builtins(section) | _texts(section) for section in sections]
    return {"sections": described, "resume": patch.resume}


def _texts(section: Section) -> dict[str, str]:
    old = "\n".join(line for hunk in section.hunks for line in hunk.old)
    return {"old_string": old, "new_string": section.content, "content": section.content}


def _sections(arguments: Arguments) -> list[Section]:
    return msgspec.convert(arguments["sections"], list[Section])


def patch_effects(ctx: Context, arguments: Arguments) -> Effects:
    sections = _sections(arguments)
    reads = (section.path for section in sections if section.action != "Add")
    writes = (path for section in sections for path in (section.path, section.move_to) if path)
    return Effects(
        reads=tuple(dict.fromkeys(reads)),
        writes=tuple(dict.fromkeys(writes)),
        preview=lambda env: _PatchPlan(ctx, env, sections).preview(),
    )


async def run_patch(ctx: Context, arguments: Arguments) -> ToolResult:
    return await _PatchPlan(ctx, ctx.env, _sections(arguments)).run(arguments["resume"])


class _PatchPlan(FilePlan[Section]):
    held = _HeldSections

    async def _take(self, section: Section) -> None:
        try:
            await (self._add if section.action == "Add" else self._change)(section)
        except ToolError as error:
            raise ToolError(f"{section.action} File: {section.path}: {error}") from None

    async def _change(self, section: Section) -> None:
        goes = section.action == "Delete" or section.move_to is not None
        path = await (find_entry if goes else find_path)(self._env, section.path)
        if self._env.resolve(str(path)) != path:
            raise ToolError("It is a symbolic link.", advice="Remove or move it with bash.")
        if (data := await self._now(path, section.path)) is None:
            raise await not_found(self._env, path, section.path)
        if section.action == "Update":
            await self._update(section, path, data)
        else:
            self._after[path] = None
            self._reports.append(f"Deleted {section.path}.")

    async def _add(self, section: Section) -> None:
        path = await path_to_write(self._env, section.path)
        now = await self._now(path, section.path)
        if now and not await has_seen_all(self._ctx, path, now):
            raise ToolError(
                "It exists.", advice="Use Update File, or put Delete File before this section."
            )
        before = self._before[path]
        change = FileChange(path, before, rewrite_bytes(before or b"", section.content))
        refuse_placeholders(change)
        refuse_line_numbers(change, self._ctx.session.messages)
        self._after[path] = change.after
        self._written_whole.add(path)
        self._reports.append(f"{'Created' if before is None else 'Replaced'} {section.path}.")

    async def _update(self, section: Section, path: Path, data: bytes) -> None:
        target = await path_to_write(self._env, section.move_to) if section.move_to else path
        if target != path and await self._now(target, section.move_to or "") is not None:
            raise ToolError(
                f"{section.move_to} exists.", advice="To replace it, put Delete File first."
            )
        patched = data
        if section.hunks:
            patched, where = await asyncio.to_thread(_patched, path, data, section)
            if patched == data and target == path:
                raise ToolError("Its hunks change nothing.")
            self._reports.append(f"Edited {section.path} at {where}.")
        self._after[target] = patched
        if target != path:
            self._after[path] = None
            self._origins[target] = self._origins.pop(path, path)
            self._reports.append(f"Moved {section.path} to {section.move_to}.")


def _patched(path: Path, data: bytes, section: Section) -> tuple[bytes, str]:
    """Return the file's new bytes, and words for where the hunks went."""
    if path.suffix.lower() == ".ipynb":
        from letscode.builtin.tools.notebooks import edit_notebook

        patched, places = data, []
        for hunk in section.hunks:
            old, new = "\n".join(hunk.old), "\n".join(hunk.new)
            edited, unit = edit_notebook(patched, old, new, replace_all=False)
            patched = edited.data
            places.append(f"{unit} {edited.lines[0]}")
    else:
        patched, lines = apply_hunks(data, section.hunks)
        places = [f"line {line}" for line in lines]
    change = FileChange(path, data, patched)
    refuse_placeholders(change)
    refuse_line_numbers(change)
    return patched, ", ".join(places)
