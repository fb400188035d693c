"""The user's consent to a download. Nothing is fetched before its size is agreed to."""

import shutil
from pathlib import Path

from letscode import Context, LetscodeError, UsageError
from letscode_local.figures import size_text


async def agree_to_download(what: str, size: int, folder: Path, ctx: Context) -> None:
    """Return once there is room for the download and the user has agreed. Else raise."""
    free = shutil.disk_usage(folder).free
    if size > free:
        raise LetscodeError(
            f"{what} takes {size_text(size)}, and {folder} has {size_text(free)} free. "
            "Make room there, or choose a smaller model with -m."
        )
    offer = f"{what} ({size_text(size)}) to {folder}"
    if ctx.settings.flags.get("yes"):
        ctx.ui.notify(f"Downloading {offer}.")
    elif not ctx.ui.interactive:
        raise UsageError(f"A local model needs a download: {offer}. Add --yes to agree.")
    elif not await ctx.ui.confirm(f"Download {offer}?"):
        raise UsageError(f"{what} was not downloaded, so the local model cannot run.")
