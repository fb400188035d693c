"""One server's settings, as people write them and as the rest of this package uses them."""

import json
import os
import re
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from letscode_mcp.config.variables import Variables

Transport = Literal["stdio", "http", "sse", "http or sse"]
Seconds = Annotated[float, msgspec.Meta(gt=0, le=86_400)]
_Value = str | int | float | bool
_PROGRAM_TYPES = ("", "stdio", "local")
_ADDRESS_TYPES: dict[str, Transport] = {
    "http": "http",
    "streamablehttp": "http",
    "sse": "sse",
    "remote": "http or sse",
}


class IdentityProvider(msgspec.Struct, forbid_unknown_fields=True):
    """A company's single sign-on, which vouches for the user to the server's own."""

    token_url: str
    id_token: str
    client_id: str
    client_secret: str = ""


class OAuth(msgspec.Struct, forbid_unknown_fields=True):
    grant: Literal["authorization_code", "client_credentials"] = "authorization_code"
    issuer: str = ""
    scopes: list[str] | None = None
    client_id: str = ""
    client_secret: str = ""
    private_key: str = ""
    algorithm: str = "RS256"
    client_metadata_url: str = ""
    callback_port: Annotated[int, msgspec.Meta(ge=0, le=65_535)] = 0
    identity_provider: IdentityProvider | None = None

    @property
    def needs_a_person(self) -> bool:
        return self.grant == "authorization_code" and not self.identity_provider


class Entry(msgspec.Struct, forbid_unknown_fields=True):
    type: str = ""
    command: str = ""
    args: list[_Value] = []
    env: dict[str, _Value] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, _Value] = {}
    oauth: OAuth | bool = True
    timeout: Seconds = 120
    startup_timeout: Seconds = 60
    enabled: bool = True
    disabled: bool = False


class ServerConfig(msgspec.Struct, kw_only=True):
    """A server has `argv` or `url`."""

    name: str
    transport: Transport
    argv: list[str]
    env: dict[str, str]
    cwd: Path
    url: str
    headers: dict[str, str]
    oauth: OAuth | None
    timeout: float
    startup_timeout: float

    @property
    def where(self) -> str:
        """Name the program or the host. The rest of a command or an address may hold a secret."""
        host = re.sub(r"^(\w+://)(?:[^/?#]*@)?([^/?#]*).*", r"\1\2", self.url)
        return host or os.path.basename(self.argv[0])

    def __repr__(self) -> str:
        # The default would print tokens into logs and tracebacks.
        return f"<ServerConfig {self.name}>"


def server_config(name: str, entry: Entry, root: Path, variables: Variables) -> ServerConfig:
    """Check an entry and fill in its variables. Raises `ValueError` with what is wrong."""

    def text(value: _Value) -> str:
        return variables.fill(value) if isinstance(value, str) else json.dumps(value)

    def word(value: _Value) -> str:
        filled = variables.fill_word(value, entry.env) if isinstance(value, str) else text(value)
        return os.path.expanduser(filled)

    transport = _transport(entry)
    url = text(entry.url).strip()
    if entry.url and not re.match(r"https?://[^/]", url, re.IGNORECASE):
        raise ValueError("`url` must start with http:// or https://")
    headers = {key: text(value).strip() for key, value in entry.headers.items()}
    for key, value in headers.items():
        # The HTTP library would refuse it too, but by quoting the secret.
        if not (value.isascii() and value.isprintable()):
            raise ValueError(f"the header {key} must be one line of ASCII")
    has_credentials = "authorization" in map(str.lower, headers) or re.match(r"\w+://[^/?#]*@", url)
    return ServerConfig(
        name=name,
        transport=transport,
        argv=[word(value) for value in (entry.command, *entry.args)] if entry.command else [],
        env={key: text(value) for key, value in entry.env.items()},
        cwd=root / os.path.expanduser(text(entry.cwd)),
        url=url,
        headers=headers,
        oauth=_oauth(entry.oauth, variables) if url and not has_credentials else None,
        timeout=entry.timeout,
        startup_timeout=entry.startup_timeout,
    )


def _transport(entry: Entry) -> Transport:
    kind = re.sub("[-_]", "", entry.type.lower())
    if kind not in (*_PROGRAM_TYPES, *_ADDRESS_TYPES):
        raise ValueError(f'the type {entry.type!r} is not supported; use "stdio", "http" or "sse"')
    if bool(entry.command) == bool(entry.url):
        raise ValueError("give it either `command` or `url`")
    return "stdio" if entry.command else _ADDRESS_TYPES.get(kind, "http or sse")


def _oauth(given: OAuth | bool, variables: Variables) -> OAuth | None:
    if isinstance(given, bool):
        return OAuth() if given else None
    oauth = msgspec.convert(variables.fill_all(msgspec.to_builtins(given)), OAuth)
    has_proof = bool(oauth.client_secret or oauth.private_key)
    if (has_proof or not oauth.needs_a_person) and not oauth.client_id:
        raise ValueError("`oauth` lacks a `client_id`")
    if oauth.grant == "client_credentials" and not has_proof:
        raise ValueError("`oauth` needs a `client_secret` or a `private_key` for this grant")
    return oauth
