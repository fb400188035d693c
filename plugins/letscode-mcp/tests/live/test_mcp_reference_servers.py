"""Against the reference servers, which npm installs into a temporary folder."""

import asyncio
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from letscode import Image, ToolExecutionUpdate

pytestmark = [
    pytest.mark.skipif(not shutil.which("npm"), reason="needs npm"),
    pytest.mark.timeout(600),
]


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference-servers")
    packages = [f"@modelcontextprotocol/server-{name}" for name in ("everything", "filesystem")]
    install = ["npm", "install", "--ignore-scripts", "--no-audit", "--prefix", folder, *packages]
    subprocess.run(install, check=True)
    return folder / "node_modules" / ".bin"


async def test_everything(programs, configure, start, use):
    configure({"all": {"command": str(programs / "mcp-server-everything")}})
    agent, model, ui = await start()
    assert (await use(agent, model, "mcp__all__echo", message="héllo")).text == "Echo: héllo"
    assert "5" in (await use(agent, model, "mcp__all__get-sum", a=2, b=3)).text
    assert (await use(agent, model, "mcp__all__get-sum", a="two")).is_error
    picture = await use(agent, model, "mcp__all__get-tiny-image")
    assert [part.mime_type for part in picture.content if isinstance(part, Image)] == ["image/png"]

    events = []
    agent.subscribe(events.append)
    await use(agent, model, "mcp__all__trigger-long-running-operation", duration=0.3, steps=3)
    assert "1 of 3\n" in [e.partial for e in events if isinstance(e, ToolExecutionUpdate)]

    listed = await use(agent, model, "mcp_resource", server="all")
    assert "demo://resource/dynamic/text/{resourceId}" in listed.text
    for kind in ("text", "blob"):
        uri = f"demo://resource/dynamic/{kind}/7"
        assert "Resource 7" in (await use(agent, model, "mcp_resource", server="all", uri=uri)).text

    await agent.submit('/all:args-prompt "New York" state=NY')
    assert "New York, NY" in model.sent()
    assert not ui.notices


async def test_everything_over_http_and_again_after_a_restart(
    programs, configure, start, use, tmp_path
):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    # It would listen on every interface, and it has a tool that shows its environment.
    loopback = tmp_path / "loopback.cjs"
    loopback.write_text(
        "const server = require('net').Server.prototype, listen = server.listen;"
        "server.listen = function (port, ...rest) {"
        " return listen.call(this, port, '127.0.0.1', ...rest) }"
    )

    async def serve():
        command = [shutil.which("node"), "-r", loopback, programs / "mcp-server-everything"]
        process = await asyncio.create_subprocess_exec(
            *command, "streamableHttp", env={"PORT": str(port)}, stderr=subprocess.PIPE
        )
        async for line in process.stderr:
            if b"listening" in line:
                break
        return process

    configure({"all": {"url": f"http://127.0.0.1:{port}/mcp"}})
    process = await serve()
    try:
        agent, model, _ = await start()
        assert (await use(agent, model, "mcp__all__echo", message="one")).text == "Echo: one"
        process.kill()
        await process.wait()
        process = await serve()
        assert (await use(agent, model, "mcp__all__echo", message="lost")).is_error
        assert (await use(agent, model, "mcp__all__echo", message="two")).text == "Echo: two"
    finally:
        process.kill()
        await process.wait()


async def test_filesystem_in_a_small_window(programs, configure, start, use):
    configure({"fs": {"command": str(programs / "mcp-server-filesystem"), "args": ["."]}})
    agent, model, ui = await start(window=16_000, permissions="auto", answers=["y"])
    found = await use(agent, model, "mcp_search", query="write a file")
    assert found.text.startswith('{"name": "mcp__fs__write_file"')
    path = {"path": str(Path("note.txt").resolve())}
    await use(
        agent, model, "mcp_call", name="mcp__fs__write_file", arguments=path | {"content": "hi"}
    )
    read = await use(agent, model, "mcp_call", name="mcp__fs__read_text_file", arguments=path)
    assert read.text == Path("note.txt").read_text() == "hi"
    assert len(ui.questions) == 1
