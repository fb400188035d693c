"""Signing in to a server: in a browser here, or in one elsewhere whose last address is pasted."""

from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

import httpx2
from mcp.client.oauth import Challenge, OAuthError, UserAuth, authorize_in_browser

from letscode import UI, LetscodeError, one_line
from letscode_mcp.auth import oauth
from letscode_mcp.auth.browser import open_page
from letscode_mcp.config.entries import ServerConfig

Ask = Callable[[str], Awaitable[str | None]]
_PASTE = "If the browser is on another machine, paste the address that it ends on:"


async def sign_in(config: ServerConfig, ui: UI, ask: Ask, challenge: Challenge | None) -> None:
    """Sign in, or raise `LetscodeError`. `ask` reads a line, or gives None if nobody is there."""

    async def lead_there(start: str) -> None:
        """Send the person to `start`, where the SDK's listener redirects and awaits the answer."""
        async with httpx2.AsyncClient(trust_env=False) as listener:
            page = (await listener.get(start)).headers["location"]
            ui.notify(f"To sign in to {config.name}, open this address:\n{page}")
            open_page(start)
            while (pasted := await ask(_PASTE)) is not None:
                if callback := _on_listener(start, pasted):
                    answer = await listener.get(callback)
                    if answer.is_success:
                        return
                ui.notify("That is not the whole address of this sign-in.", "warning")

    try:
        await authorize_in_browser(_credentials(config), challenge, open_url=lead_there)
    except OAuthError as error:
        reason = one_line(oauth.explain(error, config), 600)
        raise LetscodeError(f"Signing in to {config.name} failed: {reason}.") from None


async def sign_out(config: ServerConfig) -> None:
    try:
        await _credentials(config).delete_tokens()
    except OAuthError as error:
        raise LetscodeError(f"The tokens of {config.name} cannot be deleted: {error}.") from None


def _credentials(config: ServerConfig) -> UserAuth:
    if not (config.oauth and config.oauth.needs_a_person and (found := oauth.credentials(config))):
        raise LetscodeError(
            f"MCP server {config.name} has no sign-in: it is a program, its settings hold its "
            "credentials, or they say `oauth = false`."
        )
    return found


def _on_listener(start: str, pasted: str) -> httpx2.URL | None:
    """Move a pasted address to our listener, so that nothing is fetched from a pasted host."""
    try:
        given = urlsplit(pasted.strip().strip("\"'<>"))
        return httpx2.URL(start).copy_with(path=given.path, query=given.query.encode())
    except (ValueError, httpx2.InvalidURL):
        return None
