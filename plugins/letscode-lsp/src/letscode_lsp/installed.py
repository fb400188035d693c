"""Which servers are installed, and which of them may run in this project."""

import contextlib
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from letscode import Context, Settings, ToolError, UsageError
from letscode_lsp import typescript
from letscode_lsp.catalog import (
    NATIVE_TYPESCRIPT,
    OLDER_TYPESCRIPT,
    Config,
    ServerSpec,
    language_of,
    server_specs,
)

DEPENDENCY_FOLDERS = frozenset({"node_modules", ".venv", "venv", "site-packages"})
_PROGRAM_FOLDERS = (".venv/bin", "venv/bin", "node_modules/.bin")
_GLANCED_NAMES = 1_000


class NotLocalError(ToolError):
    """Servers read this machine's disk, and the tools work on another."""


class Found(Struct, frozen=True):
    """An installed server for the folder `root`.

    `needs_trust` says why it may not run yet. A `confined` one is the code of a project that is
    not trusted, and may only read.
    """

    spec: ServerSpec
    root: Path
    program: Path
    needs_trust: str = ""
    confined: bool = False

    @property
    def key(self) -> tuple[str, Path, Path]:
        """What tells one running server from another."""
        return self.spec.name, self.root, self.program

    @property
    def refusal(self) -> str:
        return (
            f"{self.spec.name} is not started, because it {self.needs_trust}. "
            "Run `letscode trust` to allow that."
        )


def servers_for(path: Path, ctx: Context) -> Iterator[Found]:
    """List the installed servers that could serve a file of the project, the best first."""
    for spec in server_specs(ctx.settings):
        if path.suffix not in spec.extensions:
            continue
        if not ctx.agent.local:
            raise NotLocalError(
                "Language servers are off, because the tools do not work on this machine's disk."
            )
        root = _root_of(path, spec, ctx.settings)
        if root and (found := _find(spec, path, root, ctx)):
            yield found


def wants_server(path: Path, settings: Settings) -> bool:
    """Whether this is one of the project's own files, of a kind that a server is enabled for."""
    specs = [spec for spec in server_specs(settings) if path.suffix in spec.extensions]
    root = _root_of(path, specs[0], settings) if specs else None
    return root is not None and not in_dependency(path, root)


def missing_server(path: Path, ctx: Context) -> str:
    """Say that no server works for the file, and how to get one."""
    named = ctx.settings.table("lsp", Config).servers
    installed = {found.spec.name for found in servers_for(path, ctx)} if named else set()
    for spec in server_specs(ctx.settings):
        if spec.name in named.keys() - installed and path.suffix in spec.extensions:
            return (
                f"{spec.command[0]} was not found. Install it, or mend [lsp.servers.{spec.name}]."
            )
    language = language_of(path.suffix)
    if language is None:
        return f"No language server serves {path.suffix or 'such'} files."
    is_typescript = path.suffix in NATIVE_TYPESCRIPT.extensions
    if is_typescript and typescript.is_declared(folders := _folders_above(path, ctx.settings)):
        remedy = f"Install the project's own: `{typescript.install_command(folders)}`"
    else:
        remedy = f"Install one: {language.install}"
    return f"No language server works for {language.title}. {remedy}."


def sample_files(settings: Settings) -> list[Path]:
    """Make up a path beside a real file, for each extension and marker near the project's top."""
    samples: dict[str, Path] = {}
    specs = server_specs(settings)
    marked = {marker: spec.extensions[0] for spec in specs for marker in spec.markers}
    for entry in itertools.islice(_breadth_first(settings), _GLANCED_NAMES):
        extension = marked.get(entry.name) or os.path.splitext(entry.name)[1]
        # Each package of a workspace may have a server of its own.
        key = entry.path if entry.name in marked else extension
        if key not in samples:
            samples[key] = Path(entry.path).with_name(f"sample{extension}")
    return list(samples.values())


def can_serve_project(ctx: Context) -> bool:
    try:
        samples = sample_files(ctx.settings)
        return any(not found.needs_trust for path in samples for found in servers_for(path, ctx))
    except (UsageError, NotLocalError):
        return False  # It is shown at the first change, and by /lsp and doctor.


def in_dependency(path: Path, root: Path) -> bool:
    return not DEPENDENCY_FOLDERS.isdisjoint(path.relative_to(root).parts)


def search_path(settings: Settings) -> str:
    """Build a server's PATH, without an untrusted project: some servers run `python` from it."""
    folders = filter(os.path.isabs, os.get_exec_path())
    return os.pathsep.join(f for f in folders if settings.trusted or not _in_project(f, settings))


def _breadth_first(settings: Settings) -> Iterator[os.DirEntry[str]]:
    folders = [str(folder) for folder in dict.fromkeys((settings.cwd, settings.project_root))]
    for folder in folders:
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                yield entry
                skipped = entry.name.startswith(".") or entry.name in DEPENDENCY_FOLDERS
                if not skipped and entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)


def _root_of(path: Path, spec: ServerSpec, settings: Settings) -> Path | None:
    """Find the outermost folder with a marker, so that a workspace's packages share a server."""
    for top in (settings.project_root, *settings.added_folders):
        if path.is_relative_to(top):
            names = path.parts[len(top.parts) : -1]
            for folder in itertools.accumulate(names, os.path.join, initial=str(top)):
                if any(os.access(f"{folder}/{marker}", os.F_OK) for marker in spec.markers):
                    return Path(folder)
            return top
    return None


def _find(spec: ServerSpec, path: Path, root: Path, ctx: Context) -> Found | None:
    settings = ctx.settings
    is_typescript = spec.command in (NATIVE_TYPESCRIPT.command, OLDER_TYPESCRIPT.command)
    programs = _programs(spec, root, settings)
    if is_typescript:
        programs = _typescript_programs(spec, path, settings, programs)
    if not programs:
        return None
    if settings.trusted:
        return Found(spec, root, programs[0])
    outside = [program for program in programs if not _in_project(program, settings)]
    # A link in the project may lead out of it, and the project still chose the program.
    if is_typescript and typescript.own_package(_folders_above(path, settings)):
        env = ctx.agent.env
        if env.sandbox is not None and not env.sandbox_problem():
            return Found(spec, root, programs[0], confined=True)
        return Found(spec, root, programs[0], "lives in the project, and the sandbox is off")
    if not outside:
        return Found(spec, root, programs[0], "lives in the project")
    if spec.runs_project_code:
        return Found(spec, root, outside[0], "can run the project's code")
    return Found(spec, root, outside[0])


def _programs(spec: ServerSpec, root: Path, settings: Settings) -> list[Path]:
    """Find the server's programs.

    The project's own copies come first, as they have the version that it asks for.
    """
    name = os.path.expanduser(spec.command[0])
    tops = dict.fromkeys((root, settings.project_root))
    if os.sep in name:
        folders = [str(settings.project_root)]
    else:
        folders = [f"{top}/{folder}" for top in tops for folder in _PROGRAM_FOLDERS]
        folders += os.get_exec_path()
    # This runs for each server before each write, and strings are far quicker than paths.
    places = (os.path.join(folder, name) for folder in folders)
    return [Path(p).absolute() for p in places if os.access(p, os.X_OK) and not os.path.isdir(p)]


def _typescript_programs(
    spec: ServerSpec, path: Path, settings: Settings, anywhere: list[Path]
) -> list[Path]:
    """Find the file's own TypeScript. Another serves only a project that asks for none."""
    folders = _folders_above(path, settings)
    programs = [] if typescript.is_declared(folders) else anywhere
    if package := typescript.own_package(folders):
        programs = list(filter(shutil.which, [package / "bin" / spec.command[0]]))
    if spec.command == NATIVE_TYPESCRIPT.command:
        return list(filter(typescript.speaks_lsp, programs))
    return programs


def _folders_above(path: Path, settings: Settings) -> list[Path]:
    return [folder for folder in path.parents if _in_project(folder, settings)]


def _in_project(path: Path | str, settings: Settings) -> bool:
    tops = (settings.project_root, *settings.added_folders)
    spellings = (Path(path), Path(os.path.realpath(path)))
    return any(spelling.is_relative_to(top) for spelling in spellings for top in tops)
