"""`letscode mcp add` and `remove` on config files as people write them."""

import tomllib

import pytest

from letscode import LetscodeError
from letscode_mcp.users_file import UsersFile
from tests.support import put

ENTRY = {"command": "cat", "env": {"KEY": "secret"}}
RULES = "# My rules.\n[permissions]\nmode = 'ask'\n"


@pytest.mark.parametrize(
    "start",
    [
        "mcp.wait = 3\nmodel = 'x'\n",
        "mcp.servers.b.command = 'b'\nmodel = 'x'\n",
        "model = 'x'\nmcp = { wait = 3 }\n",
        "model = 'x'\n[mcp]\nservers.b.command = 'b'\nwait = 3\n",
        "model = 'x'\n[mcp]\nservers = { b = { command = 'b' } }\n",
    ],
)
def test_adding_and_removing_leave_the_other_settings(tmp_path, start):
    path = put(tmp_path / "config.toml", start + RULES)
    path.chmod(0o644)
    UsersFile(path).add("a", ENTRY)
    settings = tomllib.loads(path.read_text())
    assert (settings["model"], settings["mcp"]["servers"]["a"]) == ("x", ENTRY)
    assert path.stat().st_mode & 0o777 == 0o600
    UsersFile(path).remove("a")
    assert "secret" not in path.read_text() and RULES in path.read_text()


def test_removing_keeps_the_comment_on_what_follows(tmp_path):
    server = "[mcp.servers.a]\n# Its own.\ncommand = 'a'\n"
    path = put(tmp_path / "config.toml", f"{server}\n{RULES}[mcp.servers.a.env]\nKEY = '1'\n")
    UsersFile(path).remove("a")
    assert path.read_text().strip() == RULES.strip()


@pytest.mark.parametrize("text", ["model = 'x\n", "mcp = 3\n", "[[mcp.servers]]\n"])
def test_a_faulty_file_is_named(tmp_path, text):
    with pytest.raises(LetscodeError, match=r"config\.toml was not changed\. Correct it"):
        UsersFile(put(tmp_path / "config.toml", text))
