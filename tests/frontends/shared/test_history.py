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


def test_the_latest_entries_of_a_stored_history_are_offered(letscode_home):
    (letscode_home / ".letscode").mkdir()
    stored = (f"\n# 2026-12-01 10:00:00\n+entry {n}\n+é\n" for n in range(2_500))
    (letscode_home / ".letscode" / "history").write_text("".join(stored))
    kept = history.InputHistory(pytest.fail)
    assert kept.entries == [f"entry {n}\né" for n in range(500, 2_500)]
    kept.add("entry 2499\né")
    kept.add(" ")
    assert history.InputHistory(pytest.fail).entries == kept.entries


def test_a_history_that_cannot_be_kept_is_reported_once(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".letscode" / "history").mkdir(parents=True)
    warnings = []
    broken = history.InputHistory(warnings.append)
    assert broken.entries == []
    broken.add("hello")
    assert len(warnings) == 1
    assert "Is a directory" in warnings[0]


def test_without_saving_an_entry_lasts_only_as_long_as_the_program(letscode_home):
    unsaved = history.InputHistory(pytest.fail, saving=False)
    unsaved.add("private")
    assert unsaved.entries == ["private"] and not history.InputHistory(pytest.fail).entries
