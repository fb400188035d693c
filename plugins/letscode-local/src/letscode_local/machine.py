"""How much memory there is, and which model fits in it."""

import contextlib
import functools
import os
import platform
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from letscode import LetscodeError
from letscode_local.figures import GB, size_text

# The least memory for each model leaves room for the context, an editor and a browser.
# All are under the Apache 2.0 licence, and trained to call tools. The largest uses 3B of its
# parameters for each token, which keeps it usable without a graphics card.
DEFAULTS = (
    (40 * GB, "unsloth/Qwen3.6-35B-A3B-GGUF:UD-Q4_K_M"),
    (15 * GB, "unsloth/Qwen3.5-9B-GGUF:Q4_K_M"),
    (7 * GB, "unsloth/Qwen3.5-4B-GGUF:Q4_K_M"),
    (3 * GB, "unsloth/Qwen3.5-2B-GGUF:Q4_K_M"),
)
_WORKING_MEMORY = GB
_BUILT_IN_GRAPHICS = 2 << 30
_CONTAINER_LIMITS = ("memory.max", "memory/memory.limit_in_bytes")


def memory() -> int:
    """Return main memory, within a container's limit, plus that of the graphics cards."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = _numbers(Path("/sys/fs/cgroup", name) for name in _CONTAINER_LIMITS)
    return min([physical, *limits]) + graphics_memory()


@functools.cache
def graphics_memory() -> int:
    amd = _numbers(Path("/sys/class/drm").glob("card?/device/mem_info_vram_total"))
    return sum(amd) + _nvidia_memory()


def computes_on_x86() -> bool:
    """Whether a model would run on an x86-64 processor under Linux, and not on a graphics card."""
    x86_linux = sys.platform == "linux" and platform.machine() == "x86_64"
    return x86_linux and graphics_memory() <= _BUILT_IN_GRAPHICS


def has_avx2() -> bool:
    try:
        return "avx2" in Path("/proc/cpuinfo").read_text().split()
    except OSError:
        return False


def default_model(memory: int) -> str:
    for least, name in DEFAULTS:
        if memory >= least:
            return name
    raise LetscodeError(
        f"This machine has {size_text(memory)} of memory, and the smallest default model needs "
        f"{size_text(DEFAULTS[-1][0])}. Name a smaller one with -m, or use a hosted model."
    )


def require_room(name: str, size: int, memory: int) -> None:
    if size + _WORKING_MEMORY > memory:
        raise LetscodeError(
            f"{name} needs about {size_text(size + _WORKING_MEMORY)} of memory, and this machine "
            f"has {size_text(memory)}. Choose a smaller model or quantisation with -m."
        )


def _numbers(files: Iterable[Path]) -> list[int]:
    found = []
    for file in files:
        with contextlib.suppress(OSError, ValueError):
            found.append(int(file.read_text()))
    return found


def _nvidia_memory() -> int:
    query = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    try:
        answer = subprocess.run(query, capture_output=True, check=True, timeout=5).stdout
        return sum(map(int, answer.split())) << 20
    except (OSError, ValueError, subprocess.SubprocessError):
        return 0
