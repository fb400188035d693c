"""The HTTP client, a request's headers, and the words for a connection that failed."""

import os
import ssl

import httpx2

from letscode.core.errors import ProviderError, describe_error
from letscode.core.model import Model
from letscode.llm.addresses import is_loopback, is_vertex, shown_url
from letscode.llm.failures import ConnectionLostError, SilenceError, UnreachableError
from letscode.util.certificates import authorities

MAX_EVENT_BYTES = 16 << 20
CONNECTION_ERRORS = (httpx2.HTTPError, httpx2.InvalidURL, ssl.SSLError, UnicodeEncodeError)
_CA_FILE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def open_client(url: str) -> httpx2.AsyncClient:
    """Make a client for one server. Proxies come from the environment, except for loopback."""
    from letscode import __version__

    trust = _authorities() if url.startswith("https") else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return httpx2.AsyncClient(
            verify=trust,
            trust_env=not is_loopback(url),
            headers={"User-Agent": f"letscode/{__version__}"},
            limits=httpx2.Limits(keepalive_expiry=60),
        )
    except (ImportError, ValueError, httpx2.InvalidURL) as error:
        raise ProviderError(
            f"The proxy cannot be used: {error} Check HTTPS_PROXY, ALL_PROXY and NO_PROXY."
        ) from None


def _authorities() -> ssl.SSLContext:
    variable = next((name for name in _CA_FILE_VARIABLES if os.environ.get(name)), None)
    try:
        return authorities(variable) if variable else authorities()
    except OSError as error:
        culprit = variable or "SSL_CERT_DIR"
        raise ProviderError(
            f"Cannot load the certificates in {os.environ.get(culprit)}: {describe_error(error)}. "
            f"Correct or unset {culprit}."
        ) from None


def headers_for(model: Model) -> httpx2.Headers:
    """Build the headers: the format's own, the key, and the catalog's, which replace those."""
    anthropic = model.api == "anthropic"
    headers = httpx2.Headers({"Content-Type": "application/json"}, encoding="ascii")
    if anthropic:
        headers["anthropic-version"] = "2023-06-01"
    if key := model.api_key:
        usual = "x-api-key" if anthropic and not is_vertex(model.base_url) else "Authorization"
        name = model.defaults.key_header or usual
        headers[name] = f"Bearer {key}" if name.lower() == "authorization" else key
    headers.update(model.defaults.headers)
    return headers


def connection_failure(error: Exception, url: str, timeout: float) -> ProviderError:
    """Turn an error of httpx2 into one that names the cause and the remedy."""
    where, cause = shown_url(url), str(error).rstrip(".") or type(error).__name__
    if isinstance(error, httpx2.LocalProtocolError | httpx2.InvalidURL | UnicodeError):
        # The library's own words may quote the key.
        return ProviderError(
            f"The API key, a header or the URL {where} holds a character that HTTP forbids."
        )
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        remedy = "To trust its authority, set SSL_CERT_FILE to that certificate."
        return ProviderError(f"The certificate of {where} is not trusted: {cause}. {remedy}")
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        remedy = "Is the server running?" if is_loopback(url) else "Check the URL and the network."
        return UnreachableError(f"Cannot connect to {where}: {cause}. {remedy}", retryable=True)
    if isinstance(error, httpx2.TimeoutException):
        message = f"Timed out: {where} sent nothing for {timeout:g} s. --timeout allows longer."
        return SilenceError(message, retryable=True)
    return ConnectionLostError(f"The connection to {where} broke: {cause}.")


def check_size(size: int) -> None:
    if size > MAX_EVENT_BYTES:
        raise ProviderError(f"The server sent over {MAX_EVENT_BYTES >> 20} MB in a single event.")
