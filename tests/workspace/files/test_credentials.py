from letscode.workspace.files.credentials import private_places
from tests.support import put


def test_private_places_are_keys_and_logins_but_not_what_programs_need(letscode_home, monkeypatch):
    private = [".ssh/deploy", ".aws/credentials", ".codex/auth.json", "moved/.credentials.json"]
    private += [".letscode/keys.toml", ".letscode/mcp/oauth.sqlite3"]
    needed = [".ssh/config", ".ssh/deploy.pub", ".aws/config", ".npmrc", ".letscode/config.toml"]
    for name in private + needed:
        put(f"~/{name}", "x")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(letscode_home / "moved"))
    monkeypatch.setenv("KUBECONFIG", "/dev/null")
    (letscode_home / ".ssh/home").symlink_to(letscode_home)
    assert set(private_places()) == {letscode_home / name for name in private}
