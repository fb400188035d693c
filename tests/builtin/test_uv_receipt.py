import json
import sys
import sysconfig
import tomllib

import pytest

from letscode.builtin.plugin_admin.uv_receipt import update_receipt
from tests.support import put

OURS, THEIRS = "https://git.example.test/ours", "https://git.example.test/theirs"


@pytest.mark.parametrize(("branch", "query"), [(None, ""), ("next", "?rev=next")])
def test_our_packages_follow_the_revision_of_the_core(tmp_path, monkeypatch, branch, query):
    packages = [("letscode", OURS, branch), ("letscode_mcp", OURS, "1a"), ("other", THEIRS, "2b")]
    for name, url, wanted in packages:
        origin = {"url": url, "vcs_info": {"vcs": "git", "requested_revision": wanted}}
        put(tmp_path / f"{name}-1.dist-info/METADATA", f"Name: {name}\nVersion: 1\n")
        put(tmp_path / f"{name}-1.dist-info/direct_url.json", json.dumps(origin))
    put(tmp_path / "uv-receipt.toml", "[tool]\nrequirements = []\n")
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(tmp_path))
    update_receipt()
    listed = tomllib.loads((tmp_path / "uv-receipt.toml").read_text())["tool"]["requirements"]
    assert {each["name"]: each["git"] for each in listed} == {
        "letscode": OURS + query,
        "letscode-mcp": OURS + query,
        "other": f"{THEIRS}?rev=2b",
    }
