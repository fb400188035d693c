"""Where servers come from, and what they are told."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from letscode import Settings, create_agent
from letscode.testing import ScriptedModel
from letscode_mcp.config.sources import read_config
from tests.support import LETSCODE, letscode

SAMPLE = (Path(__file__).parents[1] / "fixtures" / "mcp.json").read_text(encoding="utf-8")


def read(folder, **servers):
    tables = {"mcp": {"servers": servers}}
    folders = {"cwd": folder, "project_root": folder, "config_root": folder}
    return read_config(Settings(**folders, trusted=True, tables=tables))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_project_file(tmp_path, encoding):
    (tmp_path / ".mcp.json").write_text(SAMPLE, encoding=encoding, newline="\r\n")
    config = read(tmp_path)
    assert not config.problems and list(config.servers) == ["files", "tracker"]
    assert config.servers["files"].argv[-1] == "docs"
    assert config.servers["files"].env == {"PORT": "8080", "GREETING": "grüß dich"}
    assert config.servers["tracker"].headers == {"Authorization": "Bearer none"}
    assert list(read(tmp_path, files={"disabled": True}).servers) == ["tracker"]


def test_a_project_file_that_is_not_unicode_is_explained(tmp_path):
    (tmp_path / ".mcp.json").write_text(SAMPLE, encoding="cp1252")
    assert "save the file as UTF-8" in str(read(tmp_path).problems)


def test_the_variables_of_vs_code_and_the_address_of_windsurf(tmp_path):
    entry = {"serverUrl": "https://h/${workspaceFolderBasename}", "headers": {"H": "${userHome}"}}
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": {"s": entry}}))
    server = read(tmp_path).servers["s"]
    assert (server.url, server.headers) == (f"https://h/{tmp_path.name}", {"H": str(Path.home())})


@pytest.mark.parametrize(
    "wrap",
    [
        lambda servers: servers,
        lambda servers: {"servers": servers, "inputs": []},
        lambda servers: {"$schema": "x", "mcp": servers},
        lambda servers: {"mcp": {"servers": servers}},
    ],
)
def test_other_programs_dialects(tmp_path, monkeypatch, wrap):
    monkeypatch.setenv("TEST_TOKEN", "sesame")
    script = "cd $CLAUDE_PROJECT_DIR; N=1; run $N $TEST_OWN"
    servers = {
        "off": {"command": "x", "enabled": False},
        "local": {
            "type": "local",
            "command": ["sh", script, "${workspaceFolder}/a", "$TEST_TOKEN"],
            "environment": {"TEST_OWN": "pa$TEST_TOKEN", "LOST": "$TEST_UNSET"},
            "timeout": 600_000,
        },
        "hosted": {
            "type": "streamableHttp",
            "url": "https://h/?$top=1",
            "headers": {"Key": "Bearer $TEST_TOKEN"},
            "oauth": {"clientId": "me", "callbackPort": 8080, "scopes": "a b", "theirs": 1},
            "timeout": 30,
        },
    }
    (tmp_path / ".mcp.json").write_text(json.dumps(wrap(servers)))
    config = read(tmp_path)
    hosted, local = config.servers.values()
    assert config.switched_off == ["off"] and (local.timeout, hosted.timeout) == (600, 30)
    assert local.argv[1:] == [f"cd {tmp_path}; N=1; run $N $TEST_OWN", f"{tmp_path}/a", "sesame"]
    assert local.env == {"TEST_OWN": "pa$TEST_TOKEN", "LOST": "$TEST_UNSET"}
    assert len(config.problems) == 1 and "$TEST_UNSET as it is written" in config.problems[0]
    assert (hosted.url, hosted.headers) == ("https://h/?$top=1", {"Key": "Bearer sesame"})
    assert (hosted.oauth.client_id, hosted.oauth.scopes) == ("me", ["a", "b"])


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"mcpServers": {', "line 1"),
        ("[]", "must have the form"),
        ('{"mcpServers": []}', "must have the form"),
        ('{"mcpServers": {"s": {"command": "x"}, "s": {"command": "y"}}}', "given twice"),
        ("[" * 100_000, "cannot be used"),
    ],
    ids=range(5),
)
def test_a_damaged_project_file_stops_no_other_server(tmp_path, text, problem):
    (tmp_path / ".mcp.json").write_text(text)
    config = read(tmp_path, good={"command": "x"})
    assert list(config.servers) == ["good"] and problem in config.problems[0]


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ({}, "either `command` or `url`"),
        ({"comand": "x"}, "unknown field `comand`"),
        ({"command": "x", "args": "-y"}, "`args`"),
        ({"command": "x", "timeout": 0}, "`timeout`"),
        ({"command": "${TEST_UNSET}"}, "set the variable TEST_UNSET"),
        ({"url": "localhost:3000"}, "must start with http"),
        ({"url": "http://h", "type": "ws"}, "'ws' is not supported"),
        ({"url": "http://h", "headers": {"Key": "${input:key}"}}, "only VS Code"),
        ({"url": "http://h", "oauth": {"client_secret": "x"}}, "lacks a `client_id`"),
        ({"url": "http://h", "headers": {"Key": "a\nb"}}, "header Key"),
    ],
)
def test_a_faulty_entry_is_explained(tmp_path, entry, problem):
    config = read(tmp_path, bad=entry, good={"command": "x"})
    assert list(config.servers) == ["good"]
    assert "'bad'" in config.problems[0] and problem in config.problems[0]


async def test_a_project_file_counts_only_as_it_was_trusted(
    letscode_home, letscode_project, plain, start
):
    def write(name):
        Path(".mcp.json").write_text(json.dumps({"mcpServers": {name: plain()}}))

    write("first")
    agent, _, ui = await start(answers=[False])
    await agent.submit("/mcp")
    assert "ignored until" in ui.shown[-1] and "first" not in ui.shown[-1]
    assert letscode("trust").returncode == 0
    await agent.reload()
    write("second")
    await agent.session.reset()
    await agent.submit("/mcp")
    assert ui.shown[-1].startswith("first") and "second" not in ui.shown[-1]
    await agent.reload()
    await agent.submit("/mcp")
    assert "ignored until" in ui.shown[-1] and "first" not in ui.shown[-1]


async def test_the_models_key_is_kept_from_servers(configure, plain, start, use, monkeypatch):
    monkeypatch.setenv("TEST_MODEL_KEY", "secret")
    monkeypatch.setenv("TEST_OTHER", "seen")
    Path("sub").mkdir()
    configure(
        {"s": plain(env={"TEST_OWN": "${TEST_OTHER}!"}, cwd="sub")}, api_key_env="TEST_MODEL_KEY"
    )
    agent, model, _ = await start()
    facts = json.loads((await use(agent, model, "mcp__s__about")).text)
    assert "TEST_MODEL_KEY" not in facts["env"]
    assert (facts["env"]["TEST_OTHER"], facts["env"]["TEST_OWN"]) == ("seen", "seen!")
    assert Path(facts["cwd"]) == Path("sub").resolve()


def test_a_subcommand_loads_nothing_but_the_hooks(configure, plain):
    configure({"s": plain()})
    env = os.environ | {"PYTHONVERBOSE": "1"}
    run = subprocess.run([LETSCODE, "plugins"], env=env, input="", capture_output=True, text=True)
    assert "letscode-mcp" in run.stdout and "import 'letscode_mcp'" in run.stderr
    assert "import 'letscode_mcp.hub'" not in run.stderr


async def test_a_prompt_works_as_the_only_message(configure, plain):
    configure({"s": plain()})
    model = ScriptedModel("reviewed")
    agent = create_agent(plugins=["mcp", model], installed=False)
    agent.one_shot = True
    async with agent:
        assert (await agent.submit("/s:review a.py")).text == "reviewed"
    assert "Do review" in model.sent()
