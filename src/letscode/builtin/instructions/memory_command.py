"""`/memory`: changing an instruction file."""

import os
from pathlib import Path

from letscode import (
    Context,
    LetscodeError,
    ToolError,
    UsageError,
    read_document,
    rewrite_bytes,
    write_atomically,
)
from letscode.builtin.instructions.documents import (
    NAMES,
    file_in,
    require_reach,
    user_file,
    user_file_in_use,
)


async def edit_instructions(args: str, ctx: Context) -> str:
    root = ctx.settings.config_root
    paths = {"user": user_file(), "project": file_in(root) or root / NAMES[0]}
    choice: str | None = args.strip().removeprefix("edit").strip()
    if choice and choice not in paths:
        raise UsageError("Usage: /memory [edit user|project]")
    labels = {key: f"{key}: {p}{'' if p.exists() else ' (new)'}" for key, p in paths.items()}
    if not ctx.ui.interactive:
        return "\n".join(["Open one of these in an editor:", *labels.values()])
    choice = choice or await ctx.ui.select("Which instructions?", labels)
    if choice is None:
        return "Nothing changed."
    path = paths[choice]
    before = current_text(path, ctx)
    start = before
    in_use = user_file_in_use(await ctx.fire("adopted"))
    if choice == "user" and in_use and in_use != path:  # The new file would take its place.
        start = "@" + str(in_use).replace(" ", "\\ ") + "\n"
    after = await ctx.ui.edit(start)
    if after is None or after.strip() == start.strip():
        return "Nothing changed."
    if current_text(path, ctx) != before:
        aside = path.with_name(f"{path.name}.{os.urandom(3).hex()}.edited")
        write_atomically(aside, after)
        raise LetscodeError(f"{path} changed while you were editing. Your version is in {aside}.")
    save(path, after)
    return f"Saved {path}. It counts from the next request."


def current_text(path: Path, ctx: Context) -> str:
    if path != user_file():
        require_reach(path, ctx)
    return read_document(path) if path.exists() else ""


def save(path: Path, text: str) -> None:
    """Write `text`, keeping the file's line endings and its encoding if it can."""
    old = path.read_bytes() if path.exists() else b""
    text = text.replace("\r\n", "\n").rstrip("\n") + "\n"
    try:
        data = rewrite_bytes(old, text)
    except ToolError:  # The user has just seen all of the text, so converting it is no guess.
        data = text.encode(errors="replace")
    write_atomically(path, data, mode=0o600 if path == user_file() else 0o644)
