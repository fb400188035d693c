"""Where secrets are looked for: the variables, the user's logins, the project and its history."""

import contextlib
import itertools
import os
import re
import time
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from letscode import Context, UsageError, user_folder
from letscode.builtin.secrets.history import History
from letscode.builtin.secrets.values import is_made_up, private_key_lines, secrets_of_variable
from letscode.util.files import holds_home, read_regular_file
from letscode.util.generated import GENERATED_FOLDERS
from letscode.workspace.files.credentials import MASKED_HINTS, masked_format
from letscode.workspace.sandbox.writes import Write

_SHELL_START = (".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile")
# Branches and store paths look random too, so in these files only a name tells of a secret.
_MOSTLY_PLAIN = (".git/config", ".gitconfig", *_SHELL_START)
_IN_HOME = (
    *_SHELL_START,
    *(".env", ".npmrc", ".yarnrc.yml", ".pypirc", ".netrc", ".pgpass", ".condarc"),
    *(".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml", ".config/pypoetry/auth.toml"),
    *(".cargo/credentials.toml", ".cargo/credentials", ".gem/credentials", ".bundle/config"),
    *(".m2/settings.xml", ".gradle/gradle.properties", ".config/composer/auth.json"),
    *(".cache/huggingface/token", ".gitconfig", ".my.cnf", ".nuget/NuGet/NuGet.Config"),
)
_NAMED_BY = ("NPM_CONFIG_USERCONFIG", "npm_config_userconfig", "PIP_CONFIG_FILE", "NETRC")
_SKIPPED = GENERATED_FOLDERS | {".git", "target", "site-packages", "Library", ".cache"}
_MAX_FILE_BYTES = 1 << 20
_MAX_FOLDERS_OF_A_HOME = _MAX_NAMES_IN_A_TEXT = 5_000
_FOLDERS_PER_COMMAND = 300
_MAX_NAMED = 200
_SETTLING_NS = 20_000_000  # A change within one tick of the clock leaves a file's times alone.
_SHELL_VARIABLE = r"\$(?:[A-Za-z_]+|\d)(?:[\s;&].*)?"
_SHELL_LITERAL = r"alias +[\w.-]+=|='([^'\n]*)'"  # An alias is expanded when it is used.
_WORD_BREAKS = r"""[\s'"`=:;,<>()|&@]+"""
_Stamp = tuple[int, ...] | None
_UNREAD = (-1,)


class Config(Struct, forbid_unknown_fields=True):
    """The `[secrets]` table: names of variables to mask, and not to, whatever they hold."""

    mask: list[str] = []
    show: list[str] = []


class Finder:
    """Gives the agent's masks each secret, and reads a file again only when it has changed."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._masks = ctx, ctx.agent.masks
        self._config = Config()
        try:
            self._config = ctx.settings.table("secrets", Config)
        except UsageError as error:
            ctx.warn_once(str(error))
        self._root, self._cwd = str(ctx.settings.project_root), str(ctx.cwd)
        self._folders: dict[str, _Stamp] = {}
        """The project's folders, the shallowest first."""
        self._files: dict[str, _Stamp] = {}
        self._watched: dict[str, _Stamp] = {}
        """The files that are checked before any text is masked, whether they exist or not."""
        self._near: dict[str, _Stamp] = {}
        """The folders that are checked just as often, and so are left out of `_folders`."""
        self._near_subfolders: dict[str, list[str]] = {}
        """What they held when they were last listed, until a walk has taken that up."""
        self._variables: dict[str, str] = {}
        self._written: deque[str] = deque()
        self._histories: dict[str, History] = {}
        self._is_endless = False
        self.subfolders_due = True
        if ctx.agent.local:
            self._near = dict.fromkeys((self._cwd, self._root), _UNREAD)
        self._read_variables()

    def _usual_files(self) -> list[str]:
        home = str(Path.home())
        return [
            *(f"{home}/{name}" for name in _IN_HOME),
            *filter(None, map(os.environ.get, _NAMED_BY)),
            f"{user_folder()}/keys.toml",
            f"{user_folder()}/config.toml",  # It may hold the tokens of MCP servers.
            f"{self._root}/.git/config",
        ]

    def hear(self, write: Write) -> None:
        """Note a file of secrets that a command is about to write. This runs on another thread."""
        if masked_format(write.path) and self._is_in_the_project(write.path):
            self._written.append(write.path)

    def _roots(self) -> list[str]:
        return [self._root, *map(str, self._ctx.settings.added_folders)]

    def _is_in_the_project(self, path: str) -> bool:
        inner = (path.removeprefix(root) for root in self._roots() if path.startswith(f"{root}/"))
        return any(_SKIPPED.isdisjoint(each.split("/")) for each in inner)

    def expect_changes(self) -> None:
        """Check all folders at the next chance, since the user may have been at work in them."""
        self.subfolders_due = True
        self._read_variables()

    def look(self, text: str, paths: Iterable[Path], *, everywhere: bool) -> None:
        for line in private_key_lines(text):
            self._add("PRIVATE_KEY", line, in_a_file=True)
        if everywhere and self.subfolders_due:
            self._watched = dict.fromkeys(self._usual_files(), _UNREAD) | self._watched
        if self._ctx.agent.local:
            for path in self._candidates(text, paths):
                if len(self._watched) < _MAX_NAMED or os.path.isfile(path):
                    self._watched.setdefault(path, _UNREAD)
        while self._written:
            self._watched.setdefault(self._written.popleft(), _UNREAD)
        for folder in _changed(self._near):
            files, self._near_subfolders[folder] = _listing(folder)
            for path in files:
                self._watched.setdefault(path, _UNREAD)
        for path in _changed(self._watched):
            self._read(path)
        if everywhere:
            self._walk()
            for path in _changed(self._files):
                self._read(path)
        if everywhere and self._ctx.agent.local and re.search(r"\bgit\b", text):
            self._read_histories(text)

    def _read_histories(self, command: str) -> None:
        """Read the project's, and those of the checkouts in it that are named, as a submodule."""
        named = (os.path.join(self._cwd, word) for word in re.split(_WORD_BREAKS, command))
        for folder in dict.fromkeys((self._root, *map(os.path.normpath, named))):
            if self._is_in_the_project(f"{folder}/") and os.path.exists(f"{folder}/.git"):
                if folder not in self._histories:
                    self._histories[folder] = History(Path(self._root), Path(folder))
                for name, data in self._histories[folder].new_versions(_MAX_FILE_BYTES):
                    self._learn(f"{folder}/{name}", data)

    async def look_elsewhere(self, text: str, paths: Iterable[Path]) -> None:
        """Where tools work on another machine, read its `.env` and the files that are named."""
        if self._ctx.agent.local:
            return
        for path in self._candidates(f".env .env.local {self._root}/.env {text}", paths):
            with contextlib.suppress(OSError):
                self._learn(path, await self._ctx.env.read_bytes(Path(path), 0, _MAX_FILE_BYTES))

    def _candidates(self, text: str, paths: Iterable[Path]) -> list[str]:
        """List the paths, given or named in `text`, whose names promise secrets."""
        names = [str(path) for path in paths]
        if any(hint in text for hint in MASKED_HINTS):
            words = dict.fromkeys(re.split(_WORD_BREAKS, text))
            names += (word for word in words if any(hint in word for hint in MASKED_HINTS))
        promising = (os.path.expanduser(name) for name in names if "\0" not in name)
        found = (os.path.join(self._cwd, name) for name in promising if masked_format(name))
        return [os.path.normpath(path) for path in itertools.islice(found, _MAX_NAMES_IN_A_TEXT)]

    def _walk(self) -> None:
        """List the folders that have changed, and the new ones that this brings to light."""
        roots = self._roots() if self._ctx.agent.local else []
        for root in roots:
            if root not in self._folders and root not in self._near:
                self.subfolders_due, self._folders[root] = True, _UNREAD
        limit = None if self.subfolders_due else _FOLDERS_PER_COMMAND
        if self.subfolders_due:  # A whole home folder is no project, and has no end.
            self._is_endless = any(holds_home(Path(root)) for root in roots)
        self.subfolders_due = False
        pending = _changed(self._folders, limit)
        pending += self._add_folders(itertools.chain(*self._near_subfolders.values()))
        self._near_subfolders.clear()
        for folder in pending:
            files, subfolders = _listing(folder)
            for path in files:
                self._files.setdefault(path, _UNREAD)
            pending += self._add_folders(subfolders)

    def _add_folders(self, paths: Iterable[str]) -> list[str]:
        """Note the folders that are new, and return them."""
        new = [path for path in paths if path not in self._folders and path not in self._near]
        if self._is_endless:
            del new[max(_MAX_FOLDERS_OF_A_HOME - len(self._folders), 0) :]
        self._folders |= {path: _stamp(path) for path in new}
        return new

    def _read_variables(self) -> None:
        variables = dict(os.environ)
        for name, value in sorted(variables.items() - self._variables.items()):
            self._add(name, value, in_a_file=False)
        self._variables = variables

    def _read(self, path: str) -> None:
        real = Path(os.path.realpath(path))
        self._masks.files.discard(real)
        with contextlib.suppress(OSError):
            if self._learn(path, read_regular_file(real, _MAX_FILE_BYTES)):
                self._masks.files.add(real)

    def _learn(self, path: str, data: bytes) -> bool:
        """Add a file's secrets, and say whether the model may now be shown it."""
        from letscode.builtin.secrets.formats import assignments

        format = masked_format(path) or "settings"
        if format == "key":
            if b"PRIVATE KEY" not in data or not self._is_in_the_project(path):
                return False
        elif data.lstrip().startswith(b"-----BEGIN"):
            return False
        found = assignments(data, format)
        # Tests spell out such a file's dummies, and the model has to read and write those tests.
        is_for_tests = re.search(r"\btest(s|ing)?\b", path.removeprefix(self._root))
        is_script = path.endswith((*_SHELL_START, ".envrc"))
        literals = set(re.findall(_SHELL_LITERAL, os.fsdecode(data)) if is_script else ())
        for name, value in found or ():
            if is_for_tests and is_made_up(value) and name not in self._config.mask:
                continue
            expands = is_script and value not in literals
            self._add(name, value, in_a_file=not path.endswith(_MOSTLY_PLAIN), expands=expands)
        return found is not None and format != "key"

    def _add(self, name: str, value: str, *, in_a_file: bool, expands: bool = False) -> None:
        if name in self._config.show:
            return
        if name in self._config.mask:
            self._masks.add(name, value)
        for secret, after in secrets_of_variable(name, value, in_a_file=in_a_file):
            if expands and re.fullmatch(_SHELL_VARIABLE, secret):
                continue
            # A password that is also the project's name would garble every path.
            if after or secret not in self._cwd:
                self._masks.add(name, secret, after=after)


def _changed(stamps: dict[str, _Stamp], limit: int | None = None) -> list[str]:
    """List the paths that have changed since the last time, and note how they are now."""
    changed = []
    for path, old in itertools.islice(stamps.items(), limit):
        new = _stamp(path, was_missing=old is None)
        if new != old or new == _UNREAD:
            stamps[path] = new
            changed += [path] if new else []
    return changed


def _stamp(path: str, *, was_missing: bool = False) -> _Stamp:
    try:
        if was_missing and not os.access(path, os.F_OK):  # Twice as quick as a failing `stat`.
            return None
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    if 0 <= time.time_ns() - status.st_ctime_ns < _SETTLING_NS:
        return _UNREAD
    return status.st_ino, status.st_size, status.st_ctime_ns


def _listing(folder: str) -> tuple[list[str], list[str]]:
    """List a folder's files that may hold secrets, and the subfolders that are worth a look."""
    files, subfolders = [], []
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                subfolders += [] if entry.name in _SKIPPED else [entry.path]
            elif masked_format(entry.name):
                files.append(entry.path)
    return sorted(files), sorted(subfolders)
