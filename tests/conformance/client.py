"""The person in a conformance scenario, who sets up the suite's server and uses its tools.

Everything that reaches the server is sent by the `letscode` command, in a scratch home folder.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import tomlkit

from letscode.testing import ScriptedModel, ScriptedServer, call

LETSCODE = str(Path(sys.executable).with_name("letscode"))
SCENARIO = os.environ["MCP_CONFORMANCE_SCENARIO"]
TOLD = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
SAMPLES = {"number": 2, "integer": 2, "boolean": True}
BROWSER = f"""#!/bin/sh
exec "{sys.executable}" -c 'import sys, urllib.request as r; r.urlopen(sys.argv[1])' "$1"
"""


def oauth_settings():
    """What the server's operator would have told the person beforehand."""
    names = {"private_key_pem": "private_key", "signing_algorithm": "algorithm"}
    wanted = ("client_id", "client_secret", *names)
    settings = {names.get(key, key): TOLD[key] for key in wanted if key in TOLD}
    if "client-credentials" in SCENARIO:
        settings["grant"] = "client_credentials"
    if "cimd" in SCENARIO:
        settings["client_metadata_url"] = "https://conformance-test.local/client-metadata.json"
    if "idp_id_token" in TOLD:
        settings["identity_provider"] = {
            "token_url": TOLD["idp_token_endpoint"],
            "id_token": TOLD["idp_id_token"],
            "client_id": TOLD["idp_client_id"],
        }
    return settings


def call_every_tool(request):
    if "toolCalls" in TOLD:
        return [call(f"mcp__suite__{c['name']}", **c["arguments"]) for c in TOLD["toolCalls"]]
    if SCENARIO == "json-schema-ref-no-deref":
        return "This server only lists its tools."
    if SCENARIO == "json-schema-2020-12-preservation":
        [shown] = (tool.parameters for tool in request.tools if "2020_12" in tool.name)
        return call("mcp__suite__json_schema_echo", schema=shown)
    calls = []
    for tool in request.tools:
        if tool.name.startswith("mcp__"):
            fields = tool.parameters["properties"].items()
            arguments = {name: SAMPLES.get(rules.get("type"), "text") for name, rules in fields}
            calls.append(call(tool.name, **arguments))
    return calls or "There is no tool."


class Conversation:
    """`letscode --mode rpc`, with someone who agrees to everything and types nothing."""

    def __init__(self, process):
        self._process = process
        self.do("hello", protocol="letscode-rpc/1", ui=True, deltas_only=True)

    def do(self, command, **fields):
        self._send(cmd=command, id="task", **fields)
        for line in map(json.loads, self._process.stdout):
            if line["type"] in ("notice", "tool_execution_end", "error"):
                print(line)
            if line["type"] == "tool_execution_end" and line["result"].get("is_error"):
                sys.exit("A tool failed.")
            if line["type"] == "ui_request" and line["method"] != "ask":
                answer = line["options"][0]["value"] if line["method"] == "select" else True
                self._send(cmd="ui_response", request_id=line["request_id"], value=answer)
            if line["type"] in ("done", "error") and line.get("id") == "task":
                return json.dumps(line)
        sys.exit("letscode ended early.")

    def _send(self, **message):
        print(json.dumps(message), file=self._process.stdin, flush=True)


def main(url, home):
    server = {"url": url, "oauth": oauth_settings()}
    (home / ".letscode").mkdir()
    (home / "project").mkdir()
    config = {"mcp": {"wait": 60, "servers": {"suite": server}}}
    (home / ".letscode" / "config.toml").write_text(tomlkit.dumps(config))
    (home / "browser").write_text(BROWSER)
    (home / "browser").chmod(0o700)
    with ScriptedServer(ScriptedModel(call_every_tool, "Done.")) as model:
        env = {"PATH": os.environ["PATH"], "HOME": str(home), "BROWSER": str(home / "browser")}
        here = {"env": env | model.env, "cwd": home / "project", "text": True}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([LETSCODE, "--mode", "rpc"], **here, **pipes) as process:
            conversation = Conversation(process)
            state = conversation.do("command", text="/mcp")
            if issuer := re.search(r'issuer = \\"(.+?)\\"', state):
                server["oauth"]["issuer"] = issuer[1]
                (home / ".letscode" / "config.toml").write_text(tomlkit.dumps(config))
                conversation.do("command", text="/reload")
                state = conversation.do("command", text="/mcp")
            if "letscode mcp login" in state:
                login = [LETSCODE, "mcp", "login", "suite"]
                if subprocess.run(login, **here, stdin=subprocess.DEVNULL).returncode:
                    # It says to sign in again if the server has changed its issuer meanwhile.
                    subprocess.run(login, **here, stdin=subprocess.DEVNULL, check=True)
                state = conversation.do("command", text="/mcp restart suite")
            if ": ready" not in state:
                sys.exit(state)
            conversation.do("prompt", text="Use each tool of the server.")
            process.communicate()
        return process.returncode


with tempfile.TemporaryDirectory() as scratch:
    sys.exit(main(sys.argv[-1], Path(scratch)))
