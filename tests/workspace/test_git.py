import os

import pytest

from letscode import GitError, run_git

COMMIT = ("-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-mx")


def write_program(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def root(tmp_path):
    (tmp_path / "checkout").mkdir()
    run_git(tmp_path / "checkout", "init", as_user=True)
    return tmp_path / "checkout"


@pytest.mark.parametrize("as_user", [False, True])
def test_hooks_run_only_for_the_user(root, as_user):
    write_program(root / ".git/hooks/pre-commit", "touch ran")
    run_git(root, *COMMIT, as_user=as_user)
    assert (root / "ran").exists() == as_user


def test_the_projects_programs_and_git_variables_are_ignored(root, monkeypatch):
    write_program(root / "bin/git", "touch ran")
    run_git(root, "config", "core.fsmonitor", str(root / "bin/git"))
    monkeypatch.setenv("PATH", f"{root / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("GIT_DIR", "/nowhere")
    assert run_git(root, "status", "--porcelain") == b"?? bin/\n"
    assert not (root / "ran").exists()


def test_a_failure_gives_gits_words(root):
    with pytest.raises(GitError, match="Not a valid object name"):
        run_git(root, "cat-file", "-p", "missing")


def test_a_slow_git_is_ended(root, tmp_path):
    write_program(tmp_path / "bin/git", "exec /bin/sleep 30")
    with pytest.raises(GitError, match=r"more than 0\.05 seconds"):
        run_git(root, "status", timeout=0.05, variables={"PATH": str(tmp_path / "bin")})


def test_a_missing_git_is_named(root, tmp_path):
    with pytest.raises(GitError, match="git is not installed"):
        run_git(root, "status", variables={"PATH": str(tmp_path)})
