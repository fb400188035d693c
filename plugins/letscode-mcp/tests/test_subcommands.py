"""`letscode mcp add` and `remove`."""

import pytest

from tests.support import letscode, put


@pytest.mark.parametrize("text", ["model = 'x\n", "mcp = 3\n", "[[mcp.servers]]\n"])
def test_a_faulty_file_is_named_and_left(letscode_home, letscode_project, text):
    file = put(letscode_home / ".letscode/config.toml", text)
    done = letscode("mcp", "add", "a", "--", "cat")
    assert done.returncode == 1 and "config.toml" in done.stderr and "Mend" in done.stderr
    assert file.read_text() == text


@pytest.mark.parametrize(
    "entry", ["KEY=secret -- cat -u", "-- cat --token secret", "http://localhost:1/?key=secret"]
)
def test_a_token_is_private_and_goes_with_its_server(letscode_home, letscode_project, entry):
    file = put(letscode_home / ".letscode/config.toml", "# Mine.\n")
    file.chmod(0o644)
    letscode("mcp", "add", "a.b", *entry.split())
    assert "secret" in file.read_text() and file.stat().st_mode & 0o777 == 0o600
    letscode("mcp", "remove", "a.b")
    assert file.read_text().strip() == "# Mine."
