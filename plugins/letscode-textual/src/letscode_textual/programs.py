"""The editor and the clipboard."""

import asyncio
import contextlib
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from textual.app import App

from letscode import LetscodeError, read_document

_COPIERS = (["pbcopy"], ["wl-copy"], ["xclip", "-selection", "clipboard"], ["xsel", "-ib"])


async def edit_in_editor(app: App[Any], text: str, suffix: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or shutil.which("nano") or "vi"
    try:
        with tempfile.TemporaryDirectory(prefix="letscode-") as folder:
            draft = Path(folder) / f"draft{suffix}"
            draft.write_bytes(text.encode(errors="replace"))
            # A run may go on meanwhile: the batch keeps it from drawing over the editor.
            with app.batch_update(), contextlib.ExitStack() as terminal:
                if not app.is_headless:
                    away = app.suspend()
                    away.__enter__()
                    terminal.callback(away.__exit__, None, None, None)  # After an error too.
                status = await _run(f"{editor} {shlex.quote(str(draft))}")
            if status == 0:
                return read_document(draft)
    except OSError as error:
        raise LetscodeError(f"Cannot edit the text: {error}") from None
    raise LetscodeError(f"{editor} failed with status {status}; nothing changed. Check EDITOR.")


async def copy(app: App[Any], text: str) -> None:
    """Offer `text` to the terminal, and to a clipboard program for terminals that ignore that."""
    app.copy_to_clipboard(text)
    if not app.is_headless and "SSH_TTY" not in os.environ:
        await asyncio.to_thread(_copy_with_program, text.encode())


async def _run(command: str) -> int:
    process = await asyncio.create_subprocess_shell(command)
    try:
        return await process.wait()
    except asyncio.CancelledError:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        raise


def _copy_with_program(data: bytes) -> None:
    nowhere = subprocess.DEVNULL
    for command in _COPIERS:
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            subprocess.run(
                command, input=data, stdout=nowhere, stderr=nowhere, timeout=2, check=True
            )
            return
