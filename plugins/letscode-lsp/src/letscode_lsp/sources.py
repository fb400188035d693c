"""The project's source files as they are on disk now, whoever changed them."""

import contextlib
import os
import threading
import time
from pathlib import Path

from msgspec import Struct

from letscode import Limits, ToolError, project_files, text_codec
from letscode_lsp.catalog import ServerSpec
from letscode_lsp.installed import DEPENDENCY_FOLDERS
from letscode_lsp.lines import whole_words

MAX_FILE_BYTES = 2_000_000
_MAX_FILES, _MAX_BYTES = 50_000, 400_000_000
_CLOCK_TICK_SECONDS = 2
_INSTALLED = ("node_modules", ".venv/lib/*/site-packages", "venv/lib/*/site-packages")

Texts = dict[Path, str]


def source_text(data: bytes) -> str | None:
    """Decode a file with its own line endings and no byte order mark. None if it is not text."""
    codec = text_codec(data)
    return None if codec is None else data.decode(codec, "replace")


def read_source(path: Path) -> str | None:
    """Read a file's text, or return None if it is missing, too large or not text."""
    with contextlib.suppress(OSError):
        if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
            return source_text(path.read_bytes())
    return None


class Snapshot(Struct, frozen=True):
    """The texts of all source files at one moment.

    `setup` differs once the project's settings or installed packages have changed. `denied` are the
    files that a rule keeps from the model. No server is shown them, as its errors would quote them.
    """

    texts: Texts
    setup: dict[Path, int]
    denied: Texts

    def mentioning(self, word: str) -> list[Path]:
        pattern = whole_words([word])
        # The test for a substring is far quicker than the pattern, and rules out most files.
        return [path for path, text in self.texts.items() if word in text and pattern.search(text)]

    def changed_since(self, earlier: "Snapshot") -> list[Path]:
        paths = self.texts | earlier.texts
        return [path for path in paths if self.texts.get(path) != earlier.texts.get(path)]


class Sources:
    """The files of one server. Only those whose status has changed are read again."""

    def __init__(self, root: Path, spec: ServerSpec) -> None:
        self._root, self._spec = root, spec
        self._read: dict[Path, tuple[object, str | None]] = {}
        self._lock = threading.Lock()

    def snapshot(self, limits: Limits) -> Snapshot:
        """Read the files as they are now. It blocks, so call it on a thread."""
        with self._lock:
            sources, markers = self._listing()
            statuses = _statuses(sources)
            size = sum(s.st_size for s in statuses.values() if s.st_size <= MAX_FILE_BYTES)
            if len(statuses) > _MAX_FILES or size > _MAX_BYTES:
                limit = f"{_MAX_FILES:,} source files or {_MAX_BYTES // 10**6} MB"
                raise ToolError(f"{self._root} holds more than {limit}")
            self._read = {path: self._fresh(path, status) for path, status in statuses.items()}
            texts = {path: text for path, (_, text) in self._read.items() if text is not None}
        installed = [folder for pattern in _INSTALLED for folder in self._root.glob(pattern)]
        setup = _statuses([*markers, *installed])
        closed = [path for path in texts if limits.denies_reading(str(path))]
        denied = {path: texts.pop(path) for path in closed}
        return Snapshot(texts, {path: found.st_mtime_ns for path, found in setup.items()}, denied)

    def _listing(self) -> tuple[list[Path], list[Path]]:
        sources, markers = [], [self._root / name for name in self._spec.markers]
        extensions = tuple(self._spec.extensions)
        for name in sorted(project_files(self._root)):
            *folders, last = name.split("/")
            if not DEPENDENCY_FOLDERS.isdisjoint(folders) or last.endswith(".min.js"):
                continue
            if last in self._spec.markers:
                markers.append(self._root / name)
            if last.endswith(extensions) and not os.path.islink(self._root / name):
                sources.append(self._root / name)
        return sources, markers

    def _fresh(self, path: Path, status: os.stat_result) -> tuple[object, str | None]:
        stamp = (status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino)
        known = self._read.get(path)
        if known and known[0] == stamp:
            return known
        # A second write within one tick of the file system's clock would leave the same stamp.
        settled = time.time() - status.st_ctime > _CLOCK_TICK_SECONDS
        return stamp if settled else None, read_source(path)


def _statuses(paths: list[Path]) -> dict[Path, os.stat_result]:
    statuses = {}
    for path in paths:
        with contextlib.suppress(OSError):
            statuses[path] = path.stat()
    return statuses
