import pytest
from prompt_toolkit.history import FileHistory

from letscode.frontends.shared import history


def test_history_is_private_and_in_prompt_toolkits_format(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    path = tmp_path / ".letscode" / "history"
    history.InputHistory(pytest.fail).add("two\n\n+lines é\u2028")
    FileHistory(path).store_string("theirs")

    expected = ["theirs", "two\n\n+lines é\u2028"]
    assert history.InputHistory(pytest.fail).entries == expected[::-1]
    assert list(FileHistory(path).load_history_strings()) == expected
    assert path.stat().st_mode & 0o777 == 0o600


def test_only_whole_entries_from_the_end_of_a_long_history_are_read(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    kept = history.InputHistory(pytest.fail)
    kept.add("huge\n" * history.MAX_BYTES_READ)
    kept.add("recent")
    assert history.InputHistory(pytest.fail).entries == ["recent"]


def test_a_history_that_cannot_be_kept_is_reported_once(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".letscode" / "history").mkdir(parents=True)
    warnings = []
    broken = history.InputHistory(warnings.append)
    assert broken.entries == []
    broken.add("hello")
    assert len(warnings) == 1
    assert "Is a directory" in warnings[0]
