"""Which of the things that git ignores are worth a copy: those that no tool can make again."""

import fnmatch
import os
import re
import stat

from msgspec import Struct

from letscode.util.generated import CACHE_FOLDERS, GENERATED_FOLDERS

_CACHES = """
    .hypothesis .cache .parcel-cache .turbo
    .eslintcache .coverage .coverage.* .DS_Store *.pyc *.o *.class *.tsbuildinfo *.log
    .*.sw[a-p] .#*
"""
_DEPENDENCIES_AND_BUILDS = """
    bower_components .tox .nox *.egg-info vendor Pods .gradle .terraform
    .dart_tool .stack-work .zig-cache .pnpm-store deps target build _build .build cmake-build-*
    dist out obj .next .nuxt .svelte-kit .angular coverage htmlcov DerivedData *.so *.dylib *.a
"""
# A folder that holds one of these is a cache, a Python environment or a checkout of its own.
_SIGNS = {b"CACHEDIR.TAG", b"pyvenv.cfg", b"conda-meta", b"CMakeCache.txt", b".git"}


def _matcher(*patterns: str) -> re.Pattern[bytes]:
    return re.compile("|".join(map(fnmatch.translate, patterns)).encode())


_CACHE = _matcher(*CACHE_FOLDERS, *_CACHES.split())
_GENERATED = _matcher(*GENERATED_FOLDERS, *_CACHES.split(), *_DEPENDENCIES_AND_BUILDS.split())


def is_cache(path: bytes) -> bool:
    """Nobody needs to be told that a cache is gone."""
    return any(map(_CACHE.match, path.split(b"/")))


def is_generated(path: bytes) -> bool:
    return any(map(_GENERATED.match, path.split(b"/")))


class Contents(Struct):
    """`folders` gives each one's mode, parents first."""

    files: dict[bytes, os.stat_result] = {}
    folders: dict[bytes, int] = {}
    left_out: set[bytes] = set()


def contents(prefix: bytes, top: bytes, private: set[bytes], most: int) -> Contents | None:
    """What is at and below `top`, or None if that is more than `most` things."""
    found, waiting = Contents(), [top]
    for path in waiting:
        if len(waiting) > most:
            return None
        try:
            status = os.lstat(prefix + path)
            names = os.listdir(prefix + path) if stat.S_ISDIR(status.st_mode) else []
        except OSError:
            found.left_out.add(path)
            continue
        if path in private or is_generated(path) or _SIGNS.intersection(names):
            found.left_out.add(path)
        elif stat.S_ISDIR(status.st_mode):
            found.folders[path] = status.st_mode
            waiting += [path + b"/" + name for name in names]
        else:
            found.files[path] = status
    return found
