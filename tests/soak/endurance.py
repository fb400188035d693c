"""What the endurance tests share. `make soak` runs them at full size."""

import contextlib
import json
import os
from pathlib import Path

import pytest

FULL = os.environ.get("LETSCODE_SOAK") == "1"
needs_proc = pytest.mark.skipif(not os.path.exists("/proc/self/fd"), reason="reads /proc")


def endlessly(model, reply):
    """Answer every turn with `reply(request)`."""

    def again(request):
        model.add(again)
        return reply(request)

    model.add(again)
    return model


def session_file(home):
    (path,) = home.glob(".letscode/sessions/*/*.jsonl")
    return path


def saved_branch(path):
    """The current branch of a session file, read without letscode's help."""
    lines, leaf = {}, None
    for raw in path.read_bytes().split(b"\n"):
        with contextlib.suppress(ValueError):  # A kill may tear the line that is being written.
            line = json.loads(raw)
            lines[leaf := line["msg"]["id"]] = line
    branch = []
    while leaf:
        branch.append(lines[leaf]["msg"])
        leaf = lines[leaf]["parent_id"]
    return branch[::-1]


def saved_texts(home):
    messages = saved_branch(session_file(home))
    return [part["text"] for message in messages for part in message.get("content", ())]


def processes_in(folder):
    """The command lines of other processes that work in `folder` or name it."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            words = (process / "cmdline").read_bytes().decode(errors="replace")
            ours = f"{folder}/" in words or f"{folder}/" in f"{os.readlink(process / 'cwd')}/"
            if ours and int(process.name) != os.getpid():
                found.append(words.replace("\0", " "))
    return found
