"""Ordinary tools, run for real inside the sandbox."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from letscode.testing import call
from letscode.workspace.sandbox.confinement import unavailable_reason

pytestmark = [
    pytest.mark.skipif(bool(unavailable_reason()), reason="no sandbox here"),
    pytest.mark.parametrize("bench", ["tools"], indirect=True),
]


@pytest.mark.skipif(not shutil.which("gpg"), reason="no gpg here")
async def test_a_commit_is_signed_after_one_question(bench, monkeypatch):
    monkeypatch.setenv("GNUPGHOME", str(keys := Path.home() / "g"))
    keys.mkdir(0o700)
    make_key = "gpg -q --batch --passphrase '' --quick-gen-key a@example.com ed25519"
    if subprocess.run(f"{make_key} && gpgconf --kill all", shell=True).returncode:
        pytest.skip("gpg cannot make a key here")
    await bench.start()
    commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m x"
    try:
        await bench.attempt(call("bash", command=f"{commit} -Sa@example.com"), "y")
    finally:
        subprocess.run(["gpgconf", "--kill", "all"], check=True)
    assert b"PGP SIGNATURE" in subprocess.check_output(["git", "cat-file", "commit", "HEAD"])
    [question] = bench.ui.questions
    assert "`git commit` needs your signing key" in question


async def test_pytest_has_a_cache_in_plan_mode(bench, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    Path("test_a.py").write_text("def test_a(cache): cache.set('a/b', 1)")
    await bench.start(permissions="plan")
    await bench.attempt(call("bash", command=f"{sys.executable} -m pytest -q -W error"))
    assert "1 passed" in bench.result.text and not Path(".pytest_cache").exists()


async def test_a_gradle_wrapper_gets_its_caches_but_not_its_settings(bench, monkeypatch):
    monkeypatch.delenv("GRADLE_USER_HOME", raising=False)
    Path("gradlew").touch()
    await bench.start()
    await bench.attempt(call("bash", command="cd ~/.gradle; mkdir notifications/9 init.d"))
    gradle = Path.home() / ".gradle"
    assert (gradle / "notifications/9").exists() and not (gradle / "init.d").exists()


@pytest.mark.skipif(sys.platform == "darwin", reason="some of these folders are elsewhere")
async def test_tools_get_their_state_but_not_their_settings_or_installed_programs(bench):
    await bench.start()
    opened = [
        ".cache/prek/a",
        ".local/share/virtualenvs/a",
        ".local/share/hatch/env/a",
        ".local/share/uv/tools/.lock",
        ".local/state/pdm/a",
        ".local/state/pnpm/a",
    ]
    closed = [".config/hatch/config.toml", ".local/share/uv/tools/a"]
    tries = f'for f in {" ".join(opened + closed)}; do echo x > "$f"; done'
    await bench.attempt(call("bash", command=f": pipenv hatch pdm pnpm; cd; {tries}"))
    files = [path for path in map(Path.home().joinpath, opened + closed) if path.exists()]
    assert [path.read_text() for path in files] == ["x\n"] * len(opened) + [""]
