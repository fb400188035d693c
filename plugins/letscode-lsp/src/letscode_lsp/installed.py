"""Which servers are installed, and which of them may run in this project."""

import contextlib
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from letscode import Settings, UsageError, from_json, read_unicode
from letscode_lsp.catalog import NATIVE_TYPESCRIPT, OLDER_TYPESCRIPT, ServerSpec, server_specs

DEPENDENCY_FOLDERS = frozenset({"node_modules", ".venv", "venv", "site-packages"})
_PROGRAM_FOLDERS = (".venv/bin", "venv/bin", "node_modules/.bin")
_OWN_TYPESCRIPT = ("node_modules/typescript", ".vscode/pnpify/typescript", ".yarn/sdks/typescript")
_GLANCED_NAMES = 1_000


class Found(Struct, frozen=True):
    """An installed server for the folder `root`. `needs_trust` says why it may not run yet."""

    spec: ServerSpec
    root: Path
    program: Path
    needs_trust: str = ""

    @property
    def sample_file(self) -> Path:
        """The path of a file that it would serve. The file need not exist."""
        return self.root / f"sample{self.spec.extensions[0]}"

    @property
    def refusal(self) -> str:
        return (
            f"{self.spec.name} is not started, because it {self.needs_trust}. "
            "Run `letscode trust` to allow that."
        )


def servers_for(path: Path, settings: Settings) -> Iterator[Found]:
    """The installed servers that could serve a file of the project, the preferred one first."""
    for spec in server_specs(settings):
        if path.suffix not in spec.extensions:
            continue
        root = _root_of(path, spec, settings)
        if root and (found := _find(spec, root, settings)):
            yield found


def sample_files(settings: Settings) -> dict[str, Path]:
    """For each extension near the top of the project, a made-up path beside a real file."""
    samples: dict[str, Path] = {}
    specs = server_specs(settings)
    marked = {marker: spec.extensions[0] for spec in specs for marker in spec.markers}
    for entry in itertools.islice(_breadth_first(settings), _GLANCED_NAMES):
        extension = marked.get(entry.name) or os.path.splitext(entry.name)[1]
        if extension not in samples:
            samples[extension] = Path(entry.path).with_name(f"sample{extension}")
    return samples


def can_serve_project(settings: Settings) -> bool:
    try:
        samples = sample_files(settings).values()
    except UsageError:
        return False  # It is shown at the first change, and by /lsp and doctor.
    return any(not found.needs_trust for path in samples for found in servers_for(path, settings))


def in_dependency(path: Path, root: Path) -> bool:
    return not DEPENDENCY_FOLDERS.isdisjoint(path.relative_to(root).parts)


def search_path(settings: Settings) -> str:
    """A server's PATH. Some run the `python` on it, which an untrusted project must not supply."""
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
    """The outermost folder with a marker, so that the packages of a workspace share a server."""
    for top in (settings.project_root, *settings.added_folders):
        if path.is_relative_to(top):
            folders = [folder for folder in reversed(path.parents) if folder.is_relative_to(top)]
            marked = (f for f in folders if any(os.path.exists(f / name) for name in spec.markers))
            return next(marked, top)
    return None


def _find(spec: ServerSpec, root: Path, settings: Settings) -> Found | None:
    programs = list(_programs(spec, root, settings))
    if not programs:
        return None
    if settings.trusted:
        return Found(spec, root, programs[0])
    outside = [program for program in programs if not _in_project(program, settings)]
    if not outside:
        return Found(spec, root, programs[0], "lives in the project")
    if spec.runs_project_code or _loads_own_typescript(spec, root, settings):
        return Found(spec, root, outside[0], "can run the project's code")
    return Found(spec, root, outside[0])


def _programs(spec: ServerSpec, root: Path, settings: Settings) -> Iterator[Path]:
    """Find the server's programs.

    The project's own copies come first, as they have the version that it asks for.
    """
    name = os.path.expanduser(spec.command[0])
    tops = dict.fromkeys((root, settings.project_root))
    if os.sep in name:
        places = [settings.project_root / name]
    else:
        places = [top / folder / name for top in tops for folder in _PROGRAM_FOLDERS]
        places += [Path(folder, name).absolute() for folder in os.get_exec_path()]
    for place in filter(shutil.which, places):
        if spec.command != NATIVE_TYPESCRIPT.command or _is_native_typescript(place):
            yield place


def _is_native_typescript(tsc: Path) -> bool:
    """Whether `tsc` is version 7 or later, and so a language server. Asking it would run it."""
    packages = (tsc.resolve().parent.parent, tsc.parent.parent / "typescript")  # npm's; pnpm's
    for package in packages:
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            version = from_json(read_unicode(package / "package.json"))["version"]
            return int(str(version).partition(".")[0]) >= 7
    return False


def _loads_own_typescript(spec: ServerSpec, root: Path, settings: Settings) -> bool:
    folders = [folder for folder in (root, *root.parents) if _in_project(folder, settings)]
    own = (folder / name for folder in folders for name in _OWN_TYPESCRIPT)
    return spec.name == OLDER_TYPESCRIPT.name and any(map(os.path.exists, own))


def _in_project(path: Path | str, settings: Settings) -> bool:
    tops = (settings.project_root, *settings.added_folders)
    spellings = (Path(path), Path(os.path.realpath(path)))
    return any(spelling.is_relative_to(top) for spelling in spellings for top in tops)
