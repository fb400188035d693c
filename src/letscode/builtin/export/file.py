"""Choosing the export's file and format. No file is replaced without a yes."""

import itertools
import os
from pathlib import Path

from letscode import Context, LetscodeError
from letscode.builtin.export.blocks import blocks_of, title_of
from letscode.builtin.export.markdown import as_markdown


async def save(args: str, ctx: Context) -> str:
    blocks = list(blocks_of(ctx.agent))
    if not blocks:
        raise LetscodeError("There is nothing to export yet.")
    path = await _destination(args, ctx)
    if path.suffix.lower() in (".html", ".htm"):
        from letscode.builtin.export.page import as_page

        text = as_page(title_of(ctx.session), blocks)
    else:
        text = as_markdown(title_of(ctx.session), blocks)
    try:
        await ctx.env.write_bytes(path, text.encode(errors="replace"))
    except OSError as error:
        raise LetscodeError(f"Cannot write {path}: {error.strerror}. Give another path.") from None
    return f"Exported to {path}"


async def _destination(args: str, ctx: Context) -> Path:
    if args in ("", "md", "html"):
        return await _unused(ctx.cwd, args or "md", ctx)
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
