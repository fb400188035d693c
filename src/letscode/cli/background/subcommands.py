"""`letscode ps`, `attach` and `stop`."""

import asyncio
import contextlib
import json
import os
import shlex
import shutil
import signal
import socket
import time

import msgspec

from letscode.agent.unattended import UnattendedUI
from letscode.cli.background import relay
from letscode.cli.background.own_terminal import is_at_a_terminal
from letscode.cli.background.roster import Listing, find, listings
from letscode.cli.background.table import table
from letscode.core.errors import LetscodeError, UsageError

_PATIENCE_SECONDS = 8
_NONE = 'No session is in the background. Start one with: letscode --background "TASK"'
_ui = UnattendedUI()


def print_sessions(as_json: bool) -> None:
    found = listings()
    if as_json:
        rows = [msgspec.structs.asdict(listing) for listing in found]
        for row in rows:
            del row["flags"]  # A plugin's flag may hold a secret.
        # Escaped, so that no control character in a task reaches a terminal.
        _ui.show(json.dumps(rows))
    elif found:
        _ui.show("\n".join(table(found, shutil.get_terminal_size((160, 24)).columns - 1)))
    else:
        _ui.notify(_NONE)


async def choose_session(wanted: str) -> Listing | None:
    chosen = find(wanted) if wanted else None
    if not is_at_a_terminal():
        raise UsageError("`letscode attach` needs a terminal. `letscode ps` shows the sessions.")
    if chosen:
        return chosen
    if not listings():
        raise UsageError(_NONE)
    from letscode.cli.background.picker import Picker

    return await Picker().choose()


def join(listing: Listing, flags: list[str]) -> Listing:
    """Become the relay of a session that is running. For any other, return its last state."""
    if (new := [word for word in flags if word not in listing.flags]) and listing.is_running():
        raise UsageError(
            f"{listing.id} is running, so {shlex.join(new)} would not apply. Leave that out, or "
            f"end the session first with: letscode stop {listing.id}"
        )
    with contextlib.suppress(OSError), listing.connect() as link:
        link.settimeout(_PATIENCE_SECONDS)
        link.send(relay.ATTACH)
        _, masters, _, _ = socket.recv_fds(link, 1, 1)
        if masters:
            link.setblocking(True)
            relay.become(masters[0], link.fileno(), listing.id)
    if listing.is_running():
        raise _unreachable(listing)
    return find(listing.id)


def words_to_go_on(listing: Listing) -> list[str]:
    """Write the command line that opens a finished session where and as it worked."""
    if not os.path.isdir(listing.origin):
        raise UsageError(
            f"{listing.origin} is gone. Open the conversation in another folder with: "
            f"letscode --session {listing.session}"
        )
    words = ["-C", listing.origin]
    if listing.worktree:
        words += [f"--worktree={listing.worktree}"]
    if listing.session:
        words += ["--session", listing.session]
    return words + listing.flags


async def stop_session(wanted: str) -> None:
    listing = find(wanted)
    if not listing.is_running():
        listing.remove()
        _ui.notify(f"{listing.id} had ended, and is no longer listed.{_what_is_kept(listing)}")
        return
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(OSError), listing.connect() as link:
            link.send(bytes([number]))
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while listing.is_running() and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        if not listing.is_running():
            _ui.notify(f"Stopped {listing.id}.{_what_is_kept(listing)}")
            return
    raise _unreachable(listing)


def _what_is_kept(listing: Listing) -> str:
    if not (listing.session and os.path.isdir(listing.origin)):
        return f" Its folder is {listing.folder}."
    return f" Its work is kept. Go on with: letscode {shlex.join(words_to_go_on(listing))}"


def _unreachable(listing: Listing) -> LetscodeError:
    return LetscodeError(
        f"{listing.id} is running as process {listing.pid}, but cannot be reached from here. It "
        "may be suspended or on another machine, or this command may be in the sandbox."
    )
