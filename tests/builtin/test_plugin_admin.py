"""What the installer is asked for. tests/packaging runs the installers themselves."""

import json
import sys

import pytest

from letscode import LetscodeError, __version__
from letscode.builtin import plugin_admin
from letscode.builtin.plugin_admin.origin import OUR_PLUGINS
from letscode.testing import ScriptedModel, ScriptedServer
from tests.support import ROOT, letscode, put

WHEEL = f"letscode_memory-{__version__}-py3-none-any.whl"
COMMIT = {"vcs": "git", "commit_id": "abc123", "requested_revision": "main"}


@pytest.fixture
def asked(letscode_project, tmp_path, monkeypatch):
    """Installs with a letscode that came from `origin`, and a pip that prints its arguments."""
    python = put(tmp_path / "python", '#!/bin/sh\nshift 3; printf "%s\\n" "$@" > "$0.asked"', 0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    put(tmp_path / "site/pip.py")
    metadata = "Name: letscode\nRequires-Dist: tree-sitter-cpp>=0.23; extra == 'cpp'\n"
    put(tmp_path / "site/letscode-1.dist-info/METADATA", metadata)
    monkeypatch.syspath_prepend(tmp_path / "site")

    def asked(origin, *specs, **switches):
        put(tmp_path / "site/letscode-1.dist-info/direct_url.json", json.dumps(origin))
        plugin_admin.install(*specs, **switches)
        return (tmp_path / "python.asked").read_text().splitlines()

    return asked


def test_every_package_is_known_as_ours():
    folders = {path.parent.name for path in ROOT.glob("plugins/*/pyproject.toml")}
    assert folders <= {f"letscode-{name}" for name in OUR_PLUGINS}


@pytest.mark.parametrize("name", ["memory", "letscode-memory", "LetsCode_Memory"])
def test_a_name_of_ours_leads_to_the_checkout(asked, name, letscode_project):
    put(letscode_project / name / "pyproject.toml")
    checkout = {"url": ROOT.as_uri(), "dir_info": {}}
    assert asked(checkout, name) == [f"{ROOT}/plugins/letscode-memory"]
    assert asked(checkout, f"./{name}") == [str(letscode_project / name)]


def test_several_come_together_and_follow_an_editable_checkout(asked):
    checkout = {"url": ROOT.as_uri(), "dir_info": {"editable": True}}
    assert asked(checkout, "memory[semantic]", "mcp") == [
        *("-e", f"{ROOT}/plugins/letscode-memory[semantic]"),
        *("-e", f"{ROOT}/plugins/letscode-mcp"),
    ]


@pytest.mark.parametrize(
    ("origin", "address"),
    [
        (
            {"url": "https://git.test/a.git", "vcs_info": COMMIT},
            "git+https://git.test/a.git@abc123#subdirectory=plugins/letscode-memory",
        ),
        (
            {"url": "file:///src/a", "vcs_info": COMMIT},
            "git+file://localhost/src/a@abc123#subdirectory=plugins/letscode-memory",
        ),
        (
            {"url": "https://git.test/main.zip", "archive_info": {}, "subdirectory": "agent"},
            "https://git.test/main.zip#subdirectory=agent/plugins/letscode-memory",
        ),
        (
            {"url": "https://files.test/v1/letscode-1-py3-none-any.whl", "archive_info": {}},
            f"https://files.test/v1/{WHEEL}",
        ),
    ],
)
def test_a_name_of_ours_leads_to_the_same_address(asked, origin, address):
    assert asked(origin, "memory[semantic]") == [f"letscode-memory[semantic] @ {address}"]


def test_a_name_of_ours_leads_to_the_wheel_of_the_same_version(asked, tmp_path, monkeypatch):
    wheel = put(tmp_path / "my wheels" / WHEEL)
    put(wheel.with_name("letscode_memory-99-py3-none-any.whl"))
    core = put(wheel.with_name("letscode-1-py3-none-any.whl"))
    expected = [f"letscode-memory @ {wheel.as_uri()}"]
    assert asked({"url": core.as_uri(), "archive_info": {}}, "memory") == expected
    monkeypatch.setenv("PIP_FIND_LINKS", wheel.parent.as_uri())
    assert asked({}, "memory") == expected


def test_an_extra_of_the_core_leaves_the_core_alone(asked):
    assert asked({}, "letscode[cpp]") == ["tree-sitter-cpp>=0.23"]


@pytest.mark.parametrize(
    ("origin", "spec", "complaint"),
    [
        ({}, "memory", "did not record where"),
        ({"url": "file:///gone", "dir_info": {}}, "lsp", "installed from /gone"),
        ({"url": "file:///gone/letscode-1.whl", "archive_info": {}}, "mcp", "never taken from an"),
        ({}, "letscode-memory>=1", "Leave out '>=1'"),
        ({}, "letscode", "letscode itself"),
    ],
)
def test_our_names_never_reach_an_index(asked, origin, spec, complaint, tmp_path):
    with pytest.raises(LetscodeError, match=complaint):
        asked(origin, spec)
    assert not (tmp_path / "python.asked").exists()


def test_a_line_that_fits_a_subcommand_is_not_sent_to_the_model(letscode_project):
    with ScriptedServer(ScriptedModel()) as server:
        done = letscode("plugins", "install", "-e", "nowhere", server=server)
    assert done.returncode == 2 and "-e needs a folder" in done.stderr and not server.bodies


def test_a_sentence_that_starts_like_one_is_sent(letscode_project):
    with ScriptedServer(ScriptedModel()) as server:
        letscode("run", "the", "tests", server=server)
    assert "run the tests" in server.model.sent()
