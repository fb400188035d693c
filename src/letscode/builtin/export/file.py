"""Choosing the export's file and format. No file is replaced without a yes."""

import itertools
import os
from pathlib import Path

from letscode import Context, LetscodeError
from letscode.builtin.export.blocks import blocks_of, title_of
from letscode.builtin.export.markdown import as_markdown
from letscode.workspace.files.modes import mode_of, set_mode

_SUFFIXES = {"": "md", "md": "md", "html": "html", "atif": "json", "json": "json"}


async def save(args: str, ctx: Context) -> str:
    masks = ctx.agent.masks  # The session may be older than a secret, or than masks.
    masks.look(everywhere=True)
    if not (blocks := list(blocks_of(ctx.agent))):
        raise LetscodeError("There is nothing to export yet.")
    path, title = await _destination(args, ctx), masks.apply(title_of(ctx.session))
    if path.suffix.lower() in (".html", ".htm"):
        from letscode.builtin.export.page import as_page

        text = as_page(title, blocks)
    elif path.suffix.lower() in (".json", ".atif"):
        from letscode.builtin.export.atif import as_atif

        text = await as_atif(ctx)
    else:
        text = as_markdown(title, blocks)
    try:
        await _make_private(path, ctx)
        await ctx.env.write_bytes(path, text.encode(errors="replace"))
    except OSError as error:
        raise LetscodeError(f"Cannot write {path}: {error.strerror}. Give another path.") from None
    return f"Exported to {path}"


async def _make_private(path: Path, ctx: Context) -> None:
    """Close the file to other users before anything is in it. A write keeps its mode."""
    if not await ctx.env.stat(path):
        await ctx.env.write_bytes(path, b"")
    await set_mode(ctx.agent, path, (await mode_of(ctx.agent, path) or 0o600) & 0o600)


async def _destination(args: str, ctx: Context) -> Path:
    if args in _SUFFIXES:
        return await _unused(ctx.cwd, _SUFFIXES[args], ctx)
    if len(args) > 2 and args[0] == args[-1] and args[0] in "'\"":
        args = args[1:-1]
    path = ctx.env.resolve(args)
    info = await ctx.env.stat(path)
    is_folder = info.kind == "folder" if info else args.endswith(os.sep)
    if is_folder:
        return await _unused(path, "md", ctx)
    if info and (info.kind != "file" or path == ctx.session.path):
        raise LetscodeError(f"{path} cannot be replaced by an export. Give another path.")
    if info and not await ctx.ui.confirm(f"{path} exists. Replace it?"):
        raise LetscodeError(f"{path} exists and was left as it is. Give another path.")
    return path


async def _unused(folder: Path, suffix: str, ctx: Context) -> Path:
    stem = f"letscode-{ctx.session.id[-8:]}"
    path, numbers = folder / f"{stem}.{suffix}", itertools.count(2)
    while await ctx.env.stat(path):
        path = folder / f"{stem}-{next(numbers)}.{suffix}"
    return path
