"""The person's other programs: the editor, the pager and the clipboard."""

import asyncio
import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from letscode.core.errors import LetscodeError, describe_error
from letscode.core.messages import Part
from letscode.frontends.shared.style import Paint
from letscode.util.files import read_document

_CLIPBOARD_SECONDS = 3
_CLIPBOARDS = (  # a program, and the variable without which it has nowhere to copy to
    ("pbcopy", "PATH"),
    ("wl-copy", "WAYLAND_DISPLAY"),
    ("xclip -selection clipboard", "DISPLAY"),
    ("xsel --clipboard --input", "DISPLAY"),
)
_IMAGE_SOURCES = (
    (("osascript", "-e", "the clipboard as «class PNGf»"), "PATH"),
    (("wl-paste", "--type", "image/png"), "WAYLAND_DISPLAY"),
    (("xclip", "-selection", "clipboard", "-target", "image/png", "-out"), "DISPLAY"),
)
_APPLESCRIPT_DATA = re.compile(rb"\S*data PNGf((?:[0-9A-F]{2})+)")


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


def _pager() -> str:
    if (chosen := os.environ.get("PAGER", "")) not in ("", "cat"):
        return chosen
    return next(filter(shutil.which, ("less", "more")), "")


def _pager_is_less() -> bool:
    return os.path.basename(_pager().partition(" ")[0]) == "less"


def pager_paint() -> Paint:
    """Choose the styles for the pager. Only `less` is known to show any."""
    return Paint(styled=_pager_is_less(), coloured=not os.environ.get("NO_COLOR"))


async def run_pager(text: str, *, at_end: bool = False) -> None:
    """Let the person read `text`. Hand the terminal over first. Raises `LetscodeError`."""
    if not (pager := _pager()):
        raise LetscodeError("No pager was found. Install less, or set PAGER.")
    options = ""
    if _pager_is_less():
        options = " -R +G" if at_end else " -R"
    try:
        with tempfile.TemporaryFile() as file:
            file.write(text.encode(errors="replace"))
            file.seek(0)
            process = await asyncio.create_subprocess_exec("sh", "-c", pager + options, stdin=file)
            status = await _wait_for(process)
    except OSError as error:
        raise LetscodeError(f"The pager could not be used: {describe_error(error)}") from error
    if status > 0 and status != 128 + signal.SIGINT:
        raise LetscodeError(f"The pager ({pager}) ended with status {status}. Check PAGER.")


async def clipboard_image() -> list[Part]:
    """Read the clipboard's image, scaled for a model. Raises `LetscodeError` if there is none."""
    from letscode.workspace.files.fitted_images import image_parts

    programs = [c for c, needs in _IMAGE_SOURCES if needs in os.environ and shutil.which(c[0])]
    if not programs:
        raise LetscodeError(
            "No clipboard can be read here: that takes a desktop with wl-paste or xclip. "
            "Give the image's path instead."
        )
    for command in programs:
        data = await asyncio.to_thread(_output_of, command)
        if as_hex := _APPLESCRIPT_DATA.match(data):
            data = bytes.fromhex(as_hex[1].decode())
        if parts := await asyncio.to_thread(image_parts, data):
            return parts
    raise LetscodeError("The clipboard holds no image. Your terminal's own key pastes text.")


def _output_of(command: tuple[str, ...]) -> bytes:
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_CLIPBOARD_SECONDS
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return b""


async def copy_to_clipboard(text: str) -> bool:
    """Give `text` to a clipboard program. If this returns False, try the terminal's OSC 52."""
    data = text.encode()
    # Over SSH the clipboard that matters is the one at the terminal's end.
    if "SSH_TTY" not in os.environ:
        for command, needs in _CLIPBOARDS:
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
            start_new_session=True,  # xclip stays to hold the text, and must outlive our terminal.
        )
    except (OSError, subprocess.SubprocessError):
        return False
    return True


async def _wait_for(process: asyncio.subprocess.Process) -> int:
    # Ctrl+C reaches this process too, but is meant for the other program.
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        return await process.wait()
    finally:
        signal.signal(signal.SIGINT, usual)
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
