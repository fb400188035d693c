"""The subcommands for sessions in the background, which import their work on first use."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from letscode.core.registry import CliRegistry

if TYPE_CHECKING:
    from letscode.cli.background.roster import Listing


def add_session_commands(cli: CliRegistry, attach_to: Callable[["Listing"], None]) -> None:
    """Add each one whose name is free. `attach` leaves its choice with `attach_to`."""

    def ps(*, json: bool = False) -> None:
        """List the sessions that are running, and those that finished in the background."""
        from letscode.cli.background.subcommands import print_sessions

        print_sessions(json)

    async def attach(id: str = "") -> None:
        """Come back to a session. Without an id, pick one from a live list."""
        from letscode.cli.background.subcommands import choose_session

        if chosen := await choose_session(id):
            attach_to(chosen)

    async def stop(id: str) -> None:
        """End a session, or take a finished one off the list. Its work is kept."""
        from letscode.cli.background.subcommands import stop_session

        await stop_session(id)

    for command in (ps, attach, stop):
        if command.__name__ not in cli:
            cli.command(command.__name__, command)
