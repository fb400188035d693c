"""A bash process, and its report of what its exit code hides."""

import asyncio
import contextlib
import errno
import fcntl
import os
import re
import tempfile
from pathlib import Path

from letscode.workspace.process.child import ChildProcess
from letscode.workspace.sandbox.origin import Origin
from letscode.workspace.shell.program import find_bash

_MAX_ARGUMENT_BYTES = 100_000  # Linux refuses a single argument of 128 KiB.
_PRELUDE = Path(__file__).with_name("prelude.bash")
_PIPE_OR_AMPERSAND = re.compile(r"(?<!\|)\|(?!\|)|(?<![&<>])&(?![&>])")
# Bash tells of a background pipeline's parts only under `pipefail`. Where that is the command's
# only pipeline and its last word, nothing else can notice the option.
_ENDS_IN_BACKGROUND_PIPELINE = re.compile(r"[^|]*\|(?!.*\|\|)(?!\|)(?:>&|[^;&\n])*&\s*")
_CLEAR_OF_SCRIPTS = 100  # They help themselves to low descriptors, as in `exec 3>file`.


class Report:
    """What `prelude.bash` tells."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self.done: asyncio.Future[int] = self._loop.create_future()
        self.hidden_exit_code: int | None = None
        self._pipe: int | None = None

    def listen(self) -> int:
        """Open the pipe, and return the descriptor for the shell, which the caller closes."""
        self._pipe, sink = os.pipe()
        os.set_blocking(self._pipe, False)
        self._loop.add_reader(self._pipe, self.read)
        try:
            return fcntl.fcntl(sink, fcntl.F_DUPFD_CLOEXEC, _CLEAR_OF_SCRIPTS)
        finally:
            os.close(sink)

    def read(self) -> None:
        if self._pipe is None:
            return
        try:
            data = os.read(self._pipe, 4096)
        except BlockingIOError:
            return
        for word, code in re.findall(rb"(hidden|done) (\d{1,3})\n", data):
            if word == b"hidden":
                self.hidden_exit_code = int(code)
            elif not self.done.done():
                self.done.set_result(int(code))
        if not data:
            self.close()

    def close(self) -> None:
        if self._pipe is not None:
            self._loop.remove_reader(self._pipe)
            os.close(self._pipe)
            self._pipe = None


async def start_bash(
    command: str,
    cwd: Path,
    variables: dict[str, str],
    origin: Origin | None,
    sink: int,
    report: Report,
) -> ChildProcess:
    """Start a command with both output streams on `sink`. A terminal there is the input too."""
    if "\0" in command:
        raise OSError(errno.EINVAL, "A command cannot hold a NUL character")
    if not cwd.is_dir():
        raise OSError(errno.ENOENT, "The working folder no longer exists", str(cwd))
    bash = find_bash()
    if bash is None:
        raise OSError(errno.ENOENT, "bash is not installed, or not on PATH")
    on_terminal = os.isatty(sink)
    with contextlib.ExitStack() as stack:
        inherited = []
        if len(script := _as_bytes(command)) > _MAX_ARGUMENT_BYTES:
            file = stack.enter_context(tempfile.TemporaryFile())
            file.write(script)
            file.seek(0)
            inherited.append(file.fileno())
            script = b'eval "$(cat <&%d)"' % file.fileno()
        if on_terminal or _PIPE_OR_AMPERSAND.search(command):
            inherited.append(descriptor := report.listen())
            stack.callback(os.close, descriptor)
            variables = variables | _prelude_variables(command, descriptor, variables)
        # Bash opens the terminal on its input by name, which makes it the controlling one.
        # The null device is opened here, or else the supervisor would have to judge that too.
        source = sink if on_terminal else stack.enter_context(open(os.devnull, "r+b", 0)).fileno()
        streams = (source, sink, sink)
        argv: list[str | bytes] = [bash, "-c", script, "bash"]
        return await ChildProcess._start(argv, cwd, variables, origin, streams, inherited)


def _prelude_variables(command: str, report: int, given: dict[str, str]) -> dict[str, str]:
    path = re.sub(r"[$`\\]", r"\\\g<0>", str(_PRELUDE))  # Bash expands it.
    variables = {"BASH_ENV": path, "LETSCODE_REPORT": str(report)}
    if _ENDS_IN_BACKGROUND_PIPELINE.fullmatch(command):
        variables["LETSCODE_PIPEFAIL"] = "1"
    if users_prelude := given.get("BASH_ENV"):
        variables["LETSCODE_BASH_ENV"] = users_prelude
    return variables


def _as_bytes(command: str) -> bytes:
    """Encode a command, so that a file name that is not UTF-8 gets its own bytes back."""
    try:
        return command.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return command.encode(errors="replace")
