"""What tests of several packages share."""

import asyncio
import base64
import io
import itertools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from letscode.testing import ScriptedModel
from tests.forks.command import forked_letscode

FIXTURES = Path(__file__).parent / "fixtures"
ROOT = Path(__file__).parent.parent
LETSCODE = str(Path(sys.executable).with_name("letscode"))

# Under nohup the programs we start would ignore SIGHUP too. A handler is not inherited.
if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


def user_environment(extra=None):
    """As a user has it: plugins' failures are contained."""
    return {k: v for k, v in os.environ.items() if k != "LETSCODE_STRICT"} | (extra or {})


def letscode(*words, server=None, stdin="", env=None, program=None, **options):
    command = [program] if program else forked_letscode()
    done = subprocess.run(
        [*command, *words],
        input=stdin,
        capture_output=True,
        text=True,
        env=user_environment((server.env if server else {}) | (env or {})),
        timeout=90,
        **options,
    )
    assert "--debug" in words or "Traceback" not in done.stderr, done.stderr
    return done


def start_letscode(*words, server, **options):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        [LETSCODE, *words], env=user_environment(server.env), **(streams | options)
    )


def _growing_pauses():
    """Looking too often would take the processor from what is awaited."""
    return (min(count * 0.003, 0.05) for count in itertools.count(1))


def wait_until(condition, seconds=60):
    deadline, pauses = time.monotonic() + seconds, _growing_pauses()
    while not condition():
        assert time.monotonic() < deadline, "the awaited step never came"
        time.sleep(next(pauses))


async def until(condition, seconds=60):
    pauses = _growing_pauses()
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(next(pauses))


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")


def git(*words):
    identity = ["-c", "user.name=T", "-c", "user.email=t@example.test"]
    return subprocess.check_output(["git", *identity, *words], text=True).strip()


def put(path, content="", mode=None):
    path = Path(path).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    if mode is not None:
        path.chmod(mode)
    return path


def assert_valid(request):
    """What every hosted provider insists on."""
    waiting = []
    assert request.messages[0].role == "user"
    assert request.messages[-1].role != "assistant"
    for message in request.messages:
        if message.role == "tool":
            waiting.remove(message.tool_call_id)
            continue
        assert not waiting
        assert message.text or message.tool_calls or message.role == "user"
        waiting = [made.id for made in message.tool_calls]
        assert len(set(waiting)) == len(waiting)
    assert not waiting


OTHER_NAMES = {"read": "view", "write": "create", "edit": "amend", "bash": "shell"}
_RENAMING = f"""
from letscode import hookimpl

@hookimpl(trylast=True)
def letscode_register_tools(registry):
    for old, new in {OTHER_NAMES!r}.items():
        if old in registry:
            registry.add(registry[old], name=new)
            registry.remove(old)
"""


def rename_the_tools(home, monkeypatch):
    """From now on the four tools go by other names, and scripted models call them by those."""
    put(home / ".letscode/extensions/renaming.py", _RENAMING)
    stream = ScriptedModel.stream

    async def renaming(model, request, emit):
        reply = await stream(model, request, emit)
        offered = {tool.name for tool in request.tools}
        for made in reply.tool_calls:
            if OTHER_NAMES.get(made.name) in offered:
                made.name = OTHER_NAMES[made.name]
        return reply

    monkeypatch.setattr(ScriptedModel, "stream", renaming)


def encoded_png(width, height):
    """A black picture, in base64."""
    import PIL.Image

    PIL.Image.new("L", (width, height)).save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()
