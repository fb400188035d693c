"""Which TypeScript serves, and how freely. tests/live runs the real ones."""

import os
import sys
from pathlib import Path

import pytest

from tests.support import put

# It reports one error for each probe in an open file: its name, and whether it could write.
TSSERVER = """\
import json, sys
texts = {}
for line in sys.stdin:
    request, body = json.loads(line), None
    arguments = request["arguments"]
    texts |= {each["file"]: each["fileContent"] for each in arguments.get("openFiles", [])}
    if request["command"] == "syntacticDiagnosticsSync" and "probe" in texts[arguments["file"]]:
        try:
            outcome = open("planted", "w") and "wrote"
        except OSError:
            outcome = "was refused"
        at = {"line": 1, "offset": 1}
        body = [{"start": at, "end": at, "category": "error", "text": f"NAME {outcome}"}]
    answer = json.dumps({"request_seq": request["seq"], "success": True, "body": body})
    print(f"Content-Length: {len(answer) + 1}\\r\\n\\r\\n{answer}", flush=True)
"""


def put_tsserver(path, name):
    put(path, f"#!{os.path.realpath(sys.executable)} -S\n{TSSERVER.replace('NAME', name)}", 0o755)


@pytest.fixture(autouse=True)
def project(letscode_project, programs):
    put("package.json", '{"devDependencies": {"typescript": "^5"}}')
    put("a.ts", "one\n")
    put_tsserver(programs / "tsserver", "global")


def install_own():
    put("node_modules/typescript/package.json", '{"version": "5.9.3"}')
    put_tsserver("node_modules/typescript/bin/tsserver", "own")


async def test_the_projects_own_serves_and_only_reads_until_it_is_trusted(start):
    install_own()
    work = await start()
    if problem := work.agent.env.sandbox_problem():
        pytest.skip(problem)
    assert "a.ts:1: own was refused" in await work.edit("a.ts", "one", "probe")
    await work.command("/permissions yolo")
    assert "own" not in await work.use("write", path="b.ts", content="probe")
    assert "letscode trust" in work.ui.text and not Path("planted").exists()

    work = await start(trusted=True)
    assert "c.ts:1: own wrote" in await work.use("write", path="c.ts", content="probe")


async def test_another_serves_only_a_project_that_asks_for_none(start):
    put("pnpm-lock.yaml")
    work = await start()
    assert "global" not in await work.edit("a.ts", "one", "probe")
    await work.use("write", path="b.tsx", content="probe")
    assert work.ui.text.count("`pnpm install`") == 1

    put("package.json", "{}")
    assert "c.ts:1: global" in await work.use("write", path="c.ts", content="probe")


@pytest.mark.parametrize(("config", "times"), [("", 1), ("enabled = false", 0)])
async def test_the_user_hears_once_of_a_file_that_no_server_covers(start, programs, config, times):
    (programs / "tsserver").unlink()
    put("package.json", "{}")
    work = await start(config)
    for name in ("notes.md", "node_modules/a/b.go", "b.ts", "c.ts"):
        assert "server" not in await work.use("write", path=name, content="")
    assert work.ui.text.count("No language server") == times
    assert work.ui.text.count("`npm install --save-dev typescript`") == times
