"""Changes to config files as people write them."""

import tomllib

import pytest

from letscode import LetscodeError, edit_user_config
from letscode.config.editor import set_value
from tests.support import put

ENTRY = {"command": "cat", "env": {"KEY": "secret"}}
RULES = "# My rules.\n[permissions]\nmode = 'ask'\n"


@pytest.fixture
def file(letscode_home):
    return letscode_home / ".letscode/config.toml"


@pytest.mark.parametrize(
    ("before", "key", "value", "after"),
    [
        ("", "model", "a", 'model = "a"\n'),
        ('model = "x#y"  # mine\n', "model", "a", 'model = "a"  # mine\n'),
        ('# top\r\nmodel="x"\r\n', "model", "a", '# top\r\nmodel="a"\r\n'),
        (
            '# about t\n[t]\nmodel = "x"\n',
            "model",
            "a",
            'model = "a"\n# about t\n[t]\nmodel = "x"\n',
        ),
        ('tools = [\n "a",\n] # mine\nx = 1', "tools", ["b"], 'tools = ["b"] # mine\nx = 1\n'),
        ("[a]\nk = 1\n[b] # mine\nk = 1\n", "b.k", 2, "[a]\nk = 1\n[b] # mine\nk = 2\n"),
        ("[b] # mine\nx = 1\n", "b.k", True, "[b] # mine\nx = 1\nk = true\n"),
        ("x = 1\n", "b.c.k", 'q"', 'x = 1\n\n[b.c]\nk = "q\\""\n'),
        ("[a]\nx = 1\n\n# On b.\n[b]\n", "a.k", 1, "[a]\nx = 1\nk = 1\n\n# On b.\n[b]\n"),
        ("[a]\n# x = 1\n", "b.k", 1, "[a]\n# x = 1\n\n[b]\nk = 1\n"),
        ("k = 1\n", "k", True, "k = true\n"),
        ("b = {x = 1}\n", "b.k", 2, "b = {x = 1,k = 2}\n"),
        ("b.k = 1 # mine\n", "b.k", 2, "b.k = 2 # mine\n"),
        ('s = """\nk = 1\n"""\nk = 1\n', "k", 2, 's = """\nk = 1\n"""\nk = 2\n'),
    ],
)
def test_set_changes_one_line(file, before, key, value, after):
    put(file, before)
    set_value(key, value)
    assert file.read_bytes().decode() == after


@pytest.mark.parametrize("before", ["b = 1\n", "broken =\n"])
def test_set_refuses_rather_than_rewrites(file, before):
    put(file, before)
    with pytest.raises(LetscodeError):
        set_value("b.k", 2)
    assert file.read_text() == before


@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize(
    "start",
    [
        "model = 'x'\n",
        "mcp.wait = 3\nmodel = 'x'\n",
        "mcp.servers.b.command = 'b'\nmodel = 'x'\n",
        "model = 'x'\nmcp = { wait = 3 }\n",
        "model = 'x'\n[mcp]\nwait = 3\n",
        "model = 'x'\n[mcp.servers.b]\ncommand = 'b'\n",
        "model = 'x'\n[mcp.servers.b]\ncommand = 'b'\n[other]\n[mcp]\nwait = 3\n",
        "model = 'x'\n[mcp]\nservers.b.command = 'b'\nwait = 3\n",
        "model = 'x'\n[mcp]\nservers = { b = { command = 'b' } }\n",
    ],
)
def test_adding_and_removing_a_table_leave_the_other_settings(file, start, gap):
    put(file, start + gap + RULES).chmod(0o644)
    with edit_user_config(private=True) as values:
        values.setdefault("mcp", {}).setdefault("servers", {})["a"] = ENTRY
    settings = tomllib.loads(file.read_text())
    assert (settings["model"], settings["mcp"]["servers"]["a"]) == ("x", ENTRY)
    assert file.stat().st_mode & 0o777 == 0o600 and RULES in file.read_text()
    with edit_user_config() as values:
        del values["mcp"]["servers"]["a"]
    assert "secret" not in file.read_text() and RULES in file.read_text()


def test_removing_keeps_the_comment_on_what_follows(file):
    server = "[mcp.servers.a]\n# Its own.\ncommand = 'a'\n"
    put(file, f"{server}\n{RULES}[mcp.servers.a.env]\nKEY = '1'\n")
    with edit_user_config() as values:
        del values["mcp"]["servers"]["a"]
    assert file.read_text().strip() == RULES.strip()
