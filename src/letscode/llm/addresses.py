"""Reading base URLs."""

import re
from urllib.parse import urlsplit

from letscode.core.errors import UsageError


def clean_url(url: str) -> str:
    """Tidy a base URL as people paste it: perhaps with no scheme, or an endpoint's path."""
    base, mark, query = url.strip().partition("?")
    base = re.sub(r"/(chat/completions|responses|messages|api/chat)$", "", base.rstrip("/"))
    try:
        if "://" not in url.partition("?")[0]:
            plain = is_loopback(f"http://{base}") or urlsplit(f"//{base}").port not in (None, 443)
            base = f"{'http' if plain else 'https'}://{base}"
        parts = urlsplit(base)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.scheme + base[len(parts.scheme) :] + mark + query  # In lower case.
    except ValueError:
        pass
    raise UsageError(f"{url!r} is not a base URL. One looks like http://localhost:8080/v1.")


def join(base_url: str, path: str) -> str:
    base, mark, query = base_url.partition("?")
    return base.rstrip("/") + path + mark + query


def root_of(base_url: str) -> str:
    """Return the base URL less `/v1`, which is where a server keeps its own endpoints."""
    base, mark, query = base_url.partition("?")
    return base.rstrip("/").removesuffix("/v1") + mark + query


def shown_url(url: str) -> str:
    """Remove the password and the query, either of which may be a secret."""
    return re.sub(r"//[^/]*@", "//", url.partition("?")[0])


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    return re.fullmatch(r"localhost|127(\.\d+){3}|0\.0\.0\.0|::1", host) is not None


def is_vertex(url: str) -> bool:
    """Whether it is Claude on Vertex AI, which takes the model's name in the path."""
    return urlsplit(url).path.rstrip("/").endswith("/publishers/anthropic")
