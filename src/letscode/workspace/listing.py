"""The files of a project: what git tracks or would track."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

from letscode.workspace.git import git_folders
from letscode.workspace.project import git_variables, project_root

MAX_SECONDS = 5


def project_files(folder: Path) -> list[str]:
    """The paths below `folder` that git does not ignore, even outside a repository.

    It blocks for up to five seconds and gives what it has by then. Without git it gives nothing.
    """
    listed = os.fsdecode(_git_listing(folder)).split("\0")[:-1]
    return [path for path in listed if path.isprintable()]


def _git_listing(folder: Path) -> bytes:
    """Through an empty repository: the project's own config can name programs for git to run."""
    root = project_root(folder)
    own, shared = git_folders(root)
    with contextlib.suppress(OSError), tempfile.TemporaryDirectory(prefix="letscode-") as empty:
        for name in ("objects", "refs"):
            Path(empty, name).mkdir()
        Path(empty, "HEAD").write_text("ref: refs/heads/main\n")
        Path(empty, "info").symlink_to(shared / "info")
        variables = git_variables(root) | {"GIT_DIR": empty}
        # The index adds files that are tracked though ignored; git cannot read every kind here.
        with_index = variables | {"GIT_INDEX_FILE": str(own / "index")}
        return _ls_files(folder, with_index) or _ls_files(folder, variables)
    return b""


def _ls_files(folder: Path, variables: dict[str, str]) -> bytes:
    try:
        return subprocess.run(
            ["git", "-c", "core.fsmonitor=false", "ls-files", "-zco", "--exclude-standard"],
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=MAX_SECONDS,
        ).stdout
    except subprocess.TimeoutExpired as late:
        return late.stdout or b""
