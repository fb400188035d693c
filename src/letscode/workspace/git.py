"""A project's git repository: where it is, which files it holds, and how to run git in it."""

import contextlib
import io
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from letscode.core.context import Agent
from letscode.core.errors import LetscodeError, describe_error
from letscode.util.files import MAX_DOCUMENT_BYTES, holds_home, read_regular_file
from letscode.util.text import one_line

LISTING_SECONDS = 5
_OBJECTS_AT_ONCE = 100
# A repository's config can name programs to run, and our git runs outside the sandbox.
_NO_MONITOR = ("-c", "core.fsmonitor=false")
_NO_HOOKS = ("-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0")
_USERS_VARIABLES = ("GIT_AUTHOR", "GIT_COMMITTER", "GIT_CONFIG")


class GitError(LetscodeError):
    """git failed, took too long or is not installed. `output` is what it had printed by then."""

    def __init__(self, message: str, output: bytes = b"") -> None:
        super().__init__(message)
        self.output = output


def run_git(
    root: Path,
    *arguments: str | bytes,
    feed: bytes = b"",
    timeout: float | None = 60,
    variables: Mapping[str, str] | None = None,
    as_user: bool = False,
) -> bytes:
    """Run git in the checkout at `root`, and return its output or raise `GitError`. It blocks.

    It runs outside the sandbox, so it runs no hook or file monitor, fetches nothing, and ignores
    the `GIT_` variables and any `git` inside the project. Commands that read the files' content,
    such as `status` and `diff`, still run the repository's filters: give those to `ctx.env.run`.

    `feed` is its input, and `variables` add to its environment. `as_user` is for a commit or a
    merge that the user asked for: their hooks, identity, language and terminal apply.
    """
    environment = git_variables(root) | {"GIT_OPTIONAL_LOCKS": "0"}
    if as_user:
        del environment["GIT_WORK_TREE"]  # A hook's own git would inherit it.
        environment |= {k: v for k, v in os.environ.items() if k.startswith(_USERS_VARIABLES)}
    else:
        # With no protocol allowed, a partial clone cannot fetch what it lacks.
        environment |= {"GIT_ALLOW_PROTOCOL": "", "LC_ALL": "C"}
    try:
        git = subprocess.Popen(
            ["git", *_NO_MONITOR, *(() if as_user else _NO_HOOKS), *arguments],
            cwd=root,
            env={**environment, **(variables or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=not as_user,
        )
    except OSError as error:
        missing = isinstance(error, FileNotFoundError) and error.filename == "git"
        raise GitError("git is not installed" if missing else describe_error(error)) from None
    with git:
        try:
            output, complaint = git.communicate(feed, timeout)
        except subprocess.TimeoutExpired as late:
            git.kill()
            raise GitError(f"git took more than {timeout:g} seconds", late.stdout or b"") from None
    if git.returncode:
        # A merge reports its conflicts on the standard output.
        cause = (complaint or output).decode(errors="replace").strip()
        raise GitError(cause or f"git ended with status {git.returncode}", output)
    return output


def git_variables(root: Path) -> dict[str, str]:
    """Build the environment for a git that runs outside the sandbox. `run_git` starts from it.

    A command could put a `git` on PATH, in an active `.venv/bin` for one: the project is left out.
    """
    wide = holds_home(root)
    folders = (Path(os.path.realpath(name)) for name in os.get_exec_path() if os.path.isabs(name))
    path = os.pathsep.join(str(f) for f in folders if wide or not f.is_relative_to(root))
    kept = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return kept | {"PATH": path or os.defpath, "GIT_WORK_TREE": str(root)}


def ignored_by_git(root: Path, names: Iterable[bytes]) -> set[bytes]:
    """Pick the names, which must lie below `root`, that git ignores. It blocks."""
    try:
        answer = run_git(root, "check-ignore", "-z", "--stdin", feed=b"\0".join(names))
    except GitError as error:  # Nothing is ignored, or there is no repository.
        answer = error.output
    return set(answer.split(b"\0")[:-1])


def stored_objects(
    root: Path, ids: Sequence[str], variables: Mapping[str, str] | None = None
) -> Iterator[tuple[str, str, bytes]]:
    """Give the id, kind and content of each object that git has, or raise `GitError`."""
    for start in range(0, len(ids), _OBJECTS_AT_ONCE):
        feed = "\n".join(ids[start : start + _OBJECTS_AT_ONCE]).encode()
        output = io.BytesIO(run_git(root, "cat-file", "--batch", feed=feed, variables=variables))
        for header in output:
            oid, kind, *size = header.decode().split()
            if size:  # A missing object has none.
                yield oid, kind, output.read(int(size[0]) + 1)[:-1]


def project_files(folder: Path) -> list[str]:
    """List the paths below `folder` that git does not ignore, even outside a repository.

    It blocks for up to five seconds and gives what it has by then. Without git it gives nothing.
    """
    listed = os.fsdecode(_git_listing(folder)).split("\0")[:-1]
    return [path for path in listed if path.isprintable()]


def _git_listing(folder: Path) -> bytes:
    """List through an empty repository, which needs no real one and reads no project config."""
    root = project_root(folder)
    own, shared = git_folders(root)

    def ls_files(**variables: str) -> bytes:
        words = ("-C", os.path.abspath(folder), "ls-files", "-zco", "--exclude-standard")
        try:
            return run_git(root, *words, variables=variables, timeout=LISTING_SECONDS)
        except GitError as error:
            return error.output

    with contextlib.suppress(OSError), tempfile.TemporaryDirectory(prefix="letscode-") as empty:
        for name in ("objects", "refs"):
            Path(empty, name).mkdir()
        Path(empty, "HEAD").write_text("ref: refs/heads/main\n")
        Path(empty, "info").symlink_to(shared / "info")
        # The index adds files that are tracked though ignored; git cannot read every kind here.
        return ls_files(GIT_DIR=empty, GIT_INDEX_FILE=str(own / "index")) or ls_files(GIT_DIR=empty)
    return b""


def uncommitted_files(root: Path, timeout: float) -> list[str] | None:
    """List what `git status` would, or give None if git fails or is slow.

    git sees the repository without its config, which could name filters for it to run.
    """
    own, shared = git_folders(root)
    words = ("-c", "core.fileMode=false", "status", "-z", "--no-renames", "--ignore-submodules=all")
    with contextlib.suppress(OSError, GitError), tempfile.TemporaryDirectory() as view:
        for name in ("objects", "refs", "packed-refs", "info", "shallow"):
            Path(view, name).symlink_to(shared / name)
        Path(view, "HEAD").write_bytes(read_regular_file(own / "HEAD", 10_000))
        variables = {"GIT_DIR": view, "GIT_INDEX_FILE": str(own / "index")}
        listed = os.fsdecode(run_git(root, *words, variables=variables, timeout=timeout))
        return [entry[3:] for entry in listed.split("\0")[:-1]]
    return None


def project_root(cwd: Path) -> Path:
    """Find the nearest folder that holds `.git`, or else give `cwd`."""
    cwd = Path(os.path.realpath(cwd))
    return next((f for f in (cwd, *cwd.parents) if os.path.exists(f / ".git")), cwd)


def git_folders(root: Path) -> tuple[Path, Path]:
    """Find the repository's own folder, and the one that worktrees share. Neither need exist."""
    own = _pointed_to(root / ".git") or root / ".git"
    return own, _pointed_to(own / "commondir") or own


def main_checkout(root: Path) -> Path:
    """Find the checkout that a linked worktree belongs to. Any other folder is its own.

    Commands can rewrite the `.git` file, so it is believed only if its target points back.
    A bare repository stands for its own checkout.
    """
    own = _pointed_to(root / ".git")
    if not own or own.parent.name != "worktrees" or _pointed_to(own / "gitdir") != root / ".git":
        return root
    shared = own.parents[1]
    if not (shared / "objects").is_dir():
        return root
    return shared.parent if shared.name == ".git" else shared


def git_branch(root: Path) -> str:
    """Read the branch that is checked out, or the start of a detached commit's id, or nothing."""
    try:
        head = one_line(read_git_file(git_folders(root)[0] / "HEAD", 10_000), 200)
    except OSError:
        return ""
    if head == "ref: refs/heads/.invalid":  # The refs are in a reftable, which only git reads.
        return ""
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else head[:8]


def branch_of(agent: Agent) -> str:
    """Read the branch of an agent's project. One on another machine gives nothing."""
    return git_branch(agent.settings.project_root) if agent.local else ""


def read_git_file(file: Path, limit: int = MAX_DOCUMENT_BYTES) -> str:
    """Read a file of git's, which has no encoding but that of the paths in it. Raises `OSError`."""
    return os.fsdecode(read_regular_file(file, limit))


def _pointed_to(file: Path) -> Path | None:
    """Read the path that one of git's one-line files holds."""
    try:
        target = read_git_file(file, 10_000).removeprefix("gitdir:").strip()
        return Path(os.path.realpath(file.parent / target))
    except (OSError, ValueError):
        return None
