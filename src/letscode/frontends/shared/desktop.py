"""The person's other programs: the editor and the clipboard."""

import asyncio
import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from letscode.core.errors import LetscodeError, describe_error
from letscode.core.files import read_document

_CLIPBOARD_SECONDS = 3
_CLIPBOARDS = (  # a program, and the variable without which it has nowhere to copy to
    ("pbcopy", "PATH"),
    ("wl-copy", "WAYLAND_DISPLAY"),
    ("xclip -selection clipboard", "DISPLAY"),
    ("xsel --clipboard --input", "DISPLAY"),
)


async def run_editor(text: str, suffix: str = ".md") -> str:
    """Let the person change `text`. Hand the terminal over first. Raises `LetscodeError`."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    editor = editor or next(filter(shutil.which, ("nano", "vim", "vi")), None)
    if not editor:
        raise LetscodeError("No editor was found. Set EDITOR to one.")
    try:
        with tempfile.TemporaryDirectory(prefix="letscode-") as folder:
            path = Path(folder, f"draft{suffix}")
            path.write_text(text, encoding="utf-8", errors="replace")
            # Through the shell, as git does it, so that EDITOR may hold options and quotes.
            process = await asyncio.create_subprocess_exec(
                "sh", "-c", f'{editor} "$1"', "sh", path, stdin=0 if os.isatty(0) else 1
            )
            if status := await _wait_for(process):
                raise LetscodeError(
                    f"The editor ({editor}) ended with status {status}, so the text is unchanged."
                )
            return read_document(path)
    except OSError as error:
        raise LetscodeError(f"The editor could not be used: {describe_error(error)}") from error


async def copy_to_clipboard(text: str) -> bool:
    """True if a program took `text`; otherwise offer it to the terminal, with OSC 52."""
    data = text.encode()
    # Over SSH the clipboard that matters is the one at the terminal's end.
    for command, needs in () if "SSH_TTY" in os.environ else _CLIPBOARDS:
        if needs in os.environ and await asyncio.to_thread(_pipe_to, command, data):
            return True
    if "TMUX" in os.environ:  # which by default ignores OSC 52 from the programs inside it
        await asyncio.to_thread(_pipe_to, "tmux load-buffer -w -", data)
    return False


def _pipe_to(command: str, data: bytes) -> bool:
    try:
        subprocess.run(
            command.split(),
            input=data,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_CLIPBOARD_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return False
    return True


async def _wait_for(process: asyncio.subprocess.Process) -> int:
    # Ctrl+C reaches this process too, but is meant for the editor.
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        return await process.wait()
    finally:
        signal.signal(signal.SIGINT, usual)
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
