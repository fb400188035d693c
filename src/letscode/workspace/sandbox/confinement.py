"""Starting a confined program, and finding out what this machine can enforce."""

import errno
import functools
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar

from letscode.core.env import Sandbox
from letscode.core.errors import describe_error
from letscode.util.files import as_prefixes
from letscode.workspace.sandbox.origin import Origin

_T = TypeVar("_T")

if sys.platform == "linux" and sys.version_info < (3, 11, 7):
    # Early 3.11, as in Debian 12, holds the interpreter's lock from vfork to exec. The child's
    # setsid would wait for a supervisor that cannot run.
    vars(subprocess)["_USE_VFORK"] = False


def start_confined(
    origin: Origin, start: Callable[[list[str]], _T], proxies: set[int], *, watched: bool
) -> _T:
    """Call `start` with the words to put before the program, where its children are confined.

    `proxies` are the ports on loopback that stay closed, since they lead to any host.
    """
    if sys.platform == "darwin":
        from letscode.workspace.sandbox.seatbelt import seatbelt_command

        return start(seatbelt_command(origin, proxies))
    if sys.platform != "linux":
        raise OSError(f"there is no sandbox for {sys.platform}")
    return _start_on_linux(origin, start, proxies, watched)


def _start_on_linux(
    origin: Origin, start: Callable[[list[str]], _T], proxies: set[int], watched: bool
) -> _T:
    from letscode.workspace.sandbox import landlock, seccomp
    from letscode.workspace.sandbox.supervisor import Supervisor

    if not landlock.version():
        raise OSError("this kernel does not offer Landlock")
    has_landlock = landlock.version() >= landlock.USABLE
    if not (has_landlock or watched):
        raise OSError("this kernel's Landlock is too old; Linux 5.19 or later is needed")
    # Chromium's own sandbox writes /proc/self/uid_map. For root, /proc would be a way out.
    devices = (*origin.devices, "/dev/pts", *(["/proc"] if os.geteuid() else []))
    # Landlock cannot close a place and leave what is later made beside it open.
    writable = as_prefixes(origin.writable)
    apart = tuple(place for place in origin.private if not place.startswith(writable))
    closed_by_landlock = apart if has_landlock else ()
    hears_reads = bool(origin.limits.unreadable) or closed_by_landlock != origin.private
    # Hearing every read makes a search several times slower, so it is done only where it tells.
    hears_reads = hears_reads or origin.names_a_private_folder()
    needs_rules = has_landlock and not origin.only_denials
    rules = landlock.ruleset((*origin.writable, *devices), apart) if needs_rules else None
    listener: Future[int | None] = Future()
    started: Future[_T] = Future()

    def enter_and_start() -> None:
        try:
            if rules:
                rules.enter()
            if watched:
                only = _calls_for_denials(origin) if origin.only_denials else None
                listener.set_result(seccomp.listen(hears_reads, origin.open_network, only))
            elif origin.offline:
                seccomp.forbid_network()
            started.set_result(start([]))
        except Exception as error:
            started.set_exception(error)
        finally:
            if not listener.done():
                listener.set_result(None)

    # Both bind the thread that enters them for good, so that thread does nothing else.
    supervisor = Supervisor(origin, devices, proxies)
    threading.Thread(target=enter_and_start, daemon=True).start()
    if (descriptor := listener.result()) is not None:
        supervisor.start(descriptor)
    return started.result()


def _calls_for_denials(origin: Origin) -> tuple[str, ...]:
    from letscode.workspace.sandbox import file_calls, socket_calls

    return (*file_calls.NAMES, "setsid", *(() if origin.open_network else socket_calls.NAMES))


def proxy_ports(variables: Mapping[str, str]) -> set[int] | None:
    """List the loopback ports of the user's proxies, or give None if there is no proxy at all."""
    if not any(name.lower().endswith("_proxy") for name in variables):
        return None
    from letscode.workspace.sandbox.proxy import users_proxies

    proxies = users_proxies(variables).values()
    local = (p for p in proxies if (p.hostname or "").startswith(("localhost", "127.", "::1")))
    return {proxy.port or 80 for proxy in local} if proxies else None


@functools.cache
def unavailable_reason(network: bool = True) -> str | None:
    """Say why commands cannot be confined here, found by trying it; None if they can."""
    return unwatched_reason() and _trial(network, watched=False)


@functools.cache
def unwatched_reason() -> str | None:
    """Say why no supervisor can hear of a confined command's calls here; None if one can."""
    if sys.platform != "linux":
        return f"commands cannot be watched on {sys.platform}"
    from letscode.workspace.sandbox.relatives import adopt_orphans

    adopt_orphans()
    return _trial(True, watched=True)


def can_deny_files() -> bool:
    """Say whether a command can be kept from some files and hosts, with no other limit."""
    return not (unavailable_reason() if sys.platform == "darwin" else unwatched_reason())


def problem_with(sandbox: Sandbox) -> str | None:
    """Say why some part of `sandbox` cannot be enforced here; None if all of it can."""
    if problem := cannot_start_in(sandbox):
        return problem
    needs_supervisor = sys.platform == "linux" and sandbox.limits is not None
    return unwatched_reason() if needs_supervisor else None


def cannot_start_in(sandbox: Sandbox) -> str | None:
    """Say why not even the sandbox's limits on writes can be enforced here; None if they can."""
    if problem := unavailable_reason(sandbox.network):
        return problem
    if sys.platform == "linux" and sandbox.limits:
        from letscode.workspace.sandbox.landlock import rules_hold_in

        for folder in sandbox.limits.projects:
            if not rules_hold_in(folder):
                return f"Landlock does not work in {folder}, which is on {_file_system(folder)}"
    return None


def _file_system(folder: Path) -> str:
    mounts = (line.split() for line in Path("/proc/self/mounts").read_text().splitlines())
    kinds = {Path(place): kind for _, place, kind, *_ in mounts}
    return next((kinds[above] for above in (folder, *folder.parents) if above in kinds), "unknown")


def _trial(network: bool, *, watched: bool) -> str | None:
    """Have a command write to an allowed place and to another, and say what went wrong."""
    try:
        with tempfile.TemporaryDirectory() as name:
            outside = Path(name, "file").resolve()
            inside = outside.parent / "in" / "file"
            inside.parent.mkdir()
            script = ["/bin/sh", "-c", 'echo > "$0"; echo > "$1"', str(inside), str(outside)]

            def attempt(words: list[str]) -> None:
                subprocess.run(
                    words + script, stdin=subprocess.DEVNULL, capture_output=True, timeout=10
                )

            origin = Origin("a trial", Sandbox((inside.parent,), network))
            start_confined(origin, attempt, set(), watched=watched)
            if outside.exists():
                return "a trial command was able to write outside it"
            return None if inside.exists() else "a trial command could not run inside it"
    except (OSError, subprocess.SubprocessError) as error:
        if isinstance(error, OSError) and error.errno == errno.EBUSY:
            return (
                "another program already supervises this one, as an outer sandbox does, "
                "and WSL with networkingMode=mirrored"
            )
        return describe_error(error).removeprefix("OSError: ")
