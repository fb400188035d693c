"""A command that runs in a copy of the project, and can neither read nor change the original.

An editable install, a link or an absolute path may lead back to the original. The usual ones are
turned towards the copy. The sandbox closes all the others, so a command that passes has run the
copy. One that fails may have failed for that reason, and its failure counts only if it passes in a
copy where no file is different.
"""

import asyncio
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from letscode.core.context import Agent
from letscode.core.env import CommandResult, Limits, Sandbox
from letscode.core.errors import LetscodeError, describe_error
from letscode.util.files import as_prefixes, holds_home
from letscode.workspace.copies.tree import Content, Tree
from letscode.workspace.git import git_folders
from letscode.workspace.local import LocalEnv
from letscode.workspace.process.watchdog import if_we_die
from letscode.workspace.sandbox.confinement import cannot_start_in
from letscode.workspace.sandbox.environments import lend_environments
from letscode.workspace.sandbox.registries import Registries

_PYTHON_STARTUP = Path(__file__).with_name("python_startup.py")
# The command may have left read-only folders, and after a crash it may take a moment to end.
_REMOVAL = 'for _ in 1 2 3; do chmod -R u+rwx "$0"; rm -rf "$0" && break; sleep 1; done'
_NOT_IN_A_NAME = r"(?![\w.-])"


async def run_in_copy(
    agent: Agent,
    command: str,
    files: Mapping[Path, Content | None],
    *,
    timeout: float | None = None,
    max_chars: int = 30_000,
) -> CommandResult:
    """Run `command` in a new copy of the project, in which `files` are replaced or, for None, gone.

    Old code must not meet the user's database, so unless `proof_network` is set, it reaches only
    the servers that letscode's own commands have started and, in a sandbox, the package registries.

    Raises `LetscodeError` if that cannot be done here, with a reason that can follow "because".
    """
    if not agent.local:
        raise LetscodeError("the project is on another machine")
    root = agent.settings.project_root.resolve()
    if holds_home(root):
        raise LetscodeError("the project holds your whole home folder")
    if Path(tempfile.gettempdir()).resolve().is_relative_to(root):
        raise LetscodeError("the folder for temporary files is inside the project")
    denials = agent.env.denials() if isinstance(agent.env, LocalEnv) else None
    allowed = agent.env.sandbox or denials or Sandbox((Path("/"),))
    limits = allowed.limits or Limits()
    if allowed.network and agent.settings.tables.get("checks", {}).get("proof_network") is not True:
        allowed = replace(allowed, network=False)
        # tox and nox build their environments anew in a copy. With no limit on writing, though,
        # `pip install -e .` would install the copy over the user's own.
        if agent.env.sandbox and allowed.writable:
            limits = replace(limits, spares_host=Registries(root).include)
    if problem := cannot_start_in(allowed):
        raise LetscodeError(f"there is no sandbox to keep a copy apart ({problem})")
    private = tuple(limits.private())
    holder = Path(tempfile.mkdtemp(prefix="letscode-copy-")).resolve()
    copy = holder / "project" / root.name
    dismiss_remover = if_we_die(_REMOVAL, str(holder))
    try:
        _prepare(holder)
        unneeded = await _make(Tree(root, copy, _privacy(private, limits)), files)
        stores = lend_environments(root, copy, holder)
        originals = (root, *git_folders(root), *agent.settings.added_folders, *stores.values())
        originals += _active_environments()  # `pip install -e .` would point them at the copy.
        for variable in stores:
            command = f"export {variable}={shlex.quote(str(holder / variable))}\n{command}"
        if not allowed.network:  # Their caches have what the check has just used.
            command = f"export UV_OFFLINE=1 npm_config_offline=true\n{command}"
        writable = (place for top in allowed.writable for place in _apart_from(originals, top))
        closed = replace(limits, private=lambda: (*private, *unneeded))
        sandbox = Sandbox((holder, *writable), allowed.network, closed)
        script = _script(command, root, agent.env.cwd.resolve(), holder, copy)
        result = await agent.env.run(script, timeout=timeout, max_chars=max_chars, confined=sandbox)
        if result.job:
            await agent.env.end_job(result.job)
        return replace(result, output=result.output.replace(str(copy), str(root)), job=None)
    except OSError as error:
        raise LetscodeError(f"the project could not be copied ({describe_error(error)})") from None
    finally:
        await asyncio.shield(asyncio.to_thread(dismiss_remover, True))


def _active_environments() -> tuple[Path, ...]:
    folders = filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    return tuple(Path(folder).resolve() for folder in folders)


def _prepare(holder: Path) -> None:
    for name in ("project", "tmp", "python"):
        (holder / name).mkdir()
    shutil.copy(_PYTHON_STARTUP, holder / "python/sitecustomize.py")


async def _make(tree: Tree, files: Mapping[Path, Content | None]) -> list[Path]:
    """Copy on a thread. A cancellation waits for that to stop, so that nothing is left behind."""
    making = asyncio.ensure_future(asyncio.to_thread(tree.make, files))
    try:
        return await asyncio.shield(making)
    except asyncio.CancelledError:
        tree.abandoned = True
        await asyncio.gather(making, return_exceptions=True)
        raise


def _privacy(private: tuple[Path, ...], limits: Limits) -> Callable[[str], bool]:
    """Make the test for a path that the agent's own commands may not read."""
    places = as_prefixes(private)
    return lambda path: f"{path}/".startswith(places) or limits.denies_reading(path)


def _apart_from(originals: tuple[Path, ...], place: Path) -> Iterator[Path]:
    """Give `place`, or the parts of it that hold none of `originals`."""
    if any(place.is_relative_to(original) for original in originals):
        return
    if not any(original.is_relative_to(place) for original in originals):
        yield place
    elif os.access(place, os.R_OK):
        for inner in place.iterdir():
            if os.path.isdir(inner) and not inner.is_symlink():
                yield from _apart_from(originals, inner)


def _script(command: str, root: Path, cwd: Path, holder: Path, copy: Path) -> str:
    """Write the command so that it, and each variable that names the project, names the copy."""
    original = re.compile(re.escape(str(root)) + _NOT_IN_A_NAME)
    moved = [name for name, value in os.environ.items() if original.search(value)]
    variables = {"LETSCODE_ORIGINAL": root, "LETSCODE_COPY": copy, "TMPDIR": holder / "tmp"}
    lines = [
        *(f"export {name}={shlex.quote(str(value))}" for name, value in variables.items()),
        *(
            f'{name}=${{{name}//"$LETSCODE_ORIGINAL"/"$LETSCODE_COPY"}}'
            for name in moved
            if name.isidentifier() and name not in variables
        ),
        f"export PYTHONPATH={shlex.quote(str(holder / 'python'))}${{PYTHONPATH:+:$PYTHONPATH}}",
        # uv and Hatch would install the copy over the user's own, and cargo build it over theirs.
        "export UV_NO_SYNC=1 HATCH_ENV_TYPE_VIRTUAL_UV_PATH=true; unset CARGO_TARGET_DIR",
        f"cd {shlex.quote(str(copy / cwd.relative_to(root)))} || exit",
        original.sub(lambda _: str(copy), command),
    ]
    return "\n".join(lines)
