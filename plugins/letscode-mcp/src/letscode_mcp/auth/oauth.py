"""A server's OAuth settings, in the terms of the SDK, which gets, stores and refreshes tokens."""

import dataclasses
import functools
import os
from pathlib import Path
from typing import Any

import httpx2
from mcp.client import oauth as sdk
from mcp.client.auth.extensions.client_credentials import SignedJWTParameters

from letscode import read_document, user_folder
from letscode_mcp.config.entries import IdentityProvider, OAuth, ServerConfig

_TOKEN_TYPE = "urn:ietf:params:oauth:token-type"


def credentials(config: ServerConfig) -> sdk.UserAuth | None:
    """Make what adds the token to requests. It raises when a browser would be needed."""
    if (oauth := config.oauth) is None:
        return None
    settings: sdk.ServerSettings | None = None

    async def look_up(_: sdk.AuthContext) -> sdk.ServerSettings:
        nonlocal settings
        try:
            settings = settings or await _settings(config, oauth)
        except (OSError, ValueError) as error:
            raise sdk.OAuthError(f"its `oauth` settings cannot be used: {error}") from None
        return settings

    app = sdk.OAuthApp(
        "letscode",
        store=sdk.FileOAuthStore(user_folder() / "mcp", encryption_key=None),
        client_metadata_url=oauth.client_metadata_url or None,
        server_settings=look_up,
    )
    return app.auth(config.url, user_id="local")


async def _settings(config: ServerConfig, oauth: OAuth) -> sdk.ServerSettings:
    # An address that was registered beforehand cannot vary with the issuer, as ours otherwise does.
    fixed = bool(oauth.callback_port or oauth.client_id or oauth.client_metadata_url)
    settings = sdk.ServerSettings(
        issuer=oauth.issuer or None,
        scopes=oauth.scopes,
        redirect_uri=f"http://localhost:{oauth.callback_port}/callback" if fixed else None,
        allow_fixed_redirect_uri=fixed,
    )
    if not oauth.client_id:
        return settings
    issuer, scopes = oauth.issuer, oauth.scopes
    if not issuer:
        asked = sdk.StepContext(server_url=config.url, settings=settings)
        issuer = (await sdk.OAuthSteps().discover(asked)).authorization_server.issuer
        if oauth.client_secret:
            raise ValueError(
                "`client_secret` is sent only to an issuer that you name. If you registered the "
                f'client where the server says, add `issuer = "{issuer}"`'
            )
    client = sdk.RegisteredClient(
        issuer=issuer,
        client_id=oauth.client_id,
        client_secret=oauth.client_secret or None,
        assertion_provider=_signer(oauth, config.cwd) if oauth.private_key else None,
    )
    if oauth.needs_a_person:
        return dataclasses.replace(settings, client=client)
    grant: sdk.Grant = sdk.client_credentials
    if oauth.identity_provider:
        grant = sdk.jwt_bearer(functools.partial(_vouched_for, oauth.identity_provider))
    return dataclasses.replace(settings, client=client, grant=grant, scopes=scopes or [])


def _signer(oauth: OAuth, folder: Path) -> sdk.AssertionProvider:
    key = oauth.private_key
    if "-----BEGIN" not in key:
        key = read_document(folder / os.path.expanduser(key))
    signing = SignedJWTParameters(
        issuer=oauth.client_id,
        subject=oauth.client_id,
        signing_key=key,
        signing_algorithm=oauth.algorithm,
    )
    return signing.create_assertion_provider()


async def _vouched_for(provider: IdentityProvider, wanted: sdk.GrantContext) -> str:
    """Exchange the user's ID token for a grant that the server's issuer accepts (RFC 8693)."""
    url = httpx2.URL(provider.token_url)
    if url.scheme != "https" and url.host not in ("localhost", "127.0.0.1", "::1"):
        raise sdk.OAuthError("the `token_url` of its identity provider must start with https://")
    form = {
        "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
        "requested_token_type": f"{_TOKEN_TYPE}:id-jag",
        "subject_token_type": f"{_TOKEN_TYPE}:id_token",
        "subject_token": provider.id_token,
        "audience": wanted.issuer,
        "resource": wanted.resource,
        "scope": " ".join(wanted.scopes),
        "client_id": provider.client_id,
        "client_secret": provider.client_secret,
    }
    async with httpx2.AsyncClient(timeout=30) as http:
        response = await http.post(url, data={key: value for key, value in form.items() if value})
    if not response.is_success:
        raise sdk.OAuthError(
            f"its identity provider answered HTTP {response.status_code}; check `id_token`"
        )
    answer: dict[str, Any] = response.json()
    return str(answer["access_token"])


def explain(error: sdk.OAuthError, config: ServerConfig) -> str:
    if isinstance(error, sdk.AuthorizationRequiredError) and config.oauth:
        challenge = error.challenge
        if challenge and challenge.insufficient_scope:
            return (
                f"it needs the scopes `{' '.join(challenge.scopes)}`; add them to `oauth.scopes` "
                f"and run `letscode mcp login {config.name}`"
            )
        if config.oauth.needs_a_person:
            return f"it needs you to sign in, with `letscode mcp login {config.name}`"
    if isinstance(error, sdk.PreRegistrationRequiredError):
        return (
            f"{error.issuer} takes only clients that were registered with it; set "
            "`oauth.client_id`, or put a token in `headers`"
        )
    return ": ".join(filter(None, [str(error), error.description]))
