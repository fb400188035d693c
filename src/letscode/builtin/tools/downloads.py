"""The download of an address, with every host on the way judged before it is contacted."""

import asyncio
import ipaddress
import socket
import urllib.request
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx2

from letscode import Context, Effects, ToolError, __version__, describe_error
from letscode.util.certificates import authorities
from letscode.util.charsets import codec_of

MAX_BYTES = 20 << 20
MAX_SECONDS = 30
MAX_REDIRECTS = 10
_HEADERS = {
    "User-Agent": f"letscode/{__version__}",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
}


class Download(NamedTuple):
    """A server's answer. `address` is where the redirects ended."""

    address: str
    status: int
    media_type: str
    charset: str | None
    data: bytes

    @property
    def text(self) -> str:
        """The content in the charset that the server named, or else in the one that it seems."""
        headers = {"Content-Type": f"text/plain; charset={self.charset or ''}"}
        guess = codec_of(self.data) or "utf-8"
        return httpx2.Response(200, headers=headers, content=self.data, default_encoding=guess).text


async def fetch(ctx: Context, address: str) -> Download:
    """Download an address, and authorize each further host that it leads to.

    `address` itself has been judged already, as the call's declared effect.
    """
    judged = {urlsplit(address).hostname}
    try:
        url = httpx2.URL(address)
        for _ in range(MAX_REDIRECTS + 1):
            if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65_535:
                raise ToolError(f"{url} is not a valid http or https address.")
            await _judge(ctx, url, judged)
            answer = await _get(ctx, url, judged)
            if isinstance(answer, Download):
                return answer
            url = answer
    except TimeoutError:
        raise ToolError(f"{address} did not arrive within {MAX_SECONDS} seconds.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
        raise ToolError(f"Cannot fetch {address}: {describe_error(error)}") from None
    raise ToolError(f"{address} redirects more than {MAX_REDIRECTS} times.")


async def _judge(ctx: Context, url: httpx2.URL, judged: set[str | None]) -> None:
    if url.host not in judged:
        await ctx.authorize(Effects(address=str(url)))
        judged.add(url.host)


async def _get(ctx: Context, url: httpx2.URL, judged: set[str | None]) -> Download | httpx2.URL:
    """The content, or where it has moved to."""
    if proxy := _proxy_for(url):
        return await _request(url, url, proxy)
    failure: Exception = OSError("the name has no address")
    for ip_address in await _ip_addresses_of(url):
        # Connect to the IP address that was judged: a second look-up could give another.
        target = url.copy_with(host=ip_address)
        if url.host != "localhost" and not ipaddress.ip_address(ip_address).is_global:
            await _judge(ctx, target, judged)
        try:
            return await _request(url, target, None)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            failure = error
    raise failure


def _proxy_for(url: httpx2.URL) -> str | None:
    if url.host in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(url.host):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


async def _ip_addresses_of(url: httpx2.URL) -> list[str]:
    async with asyncio.timeout(MAX_SECONDS):
        found = await asyncio.get_running_loop().getaddrinfo(
            url.raw_host, None, type=socket.SOCK_STREAM
        )
    # IPv4 first: many networks hand out IPv6 addresses that lead nowhere.
    distinct = dict.fromkeys(str(socket_address[0]) for *_, socket_address in found)
    return sorted(distinct, key=lambda ip_address: ":" in ip_address)[:3]


async def _request(url: httpx2.URL, target: httpx2.URL, proxy: str | None) -> Download | httpx2.URL:
    # Loading the certificates takes longer than a plain request does.
    trust = authorities() if url.scheme == "https" or proxy else False
    transport = httpx2.AsyncHTTPTransport(proxy=proxy, verify=trust)
    headers = _HEADERS | {"Host": url.netloc.decode()}
    names = {} if proxy else {"sni_hostname": url.raw_host.decode()}
    async with (
        asyncio.timeout(MAX_SECONDS),
        httpx2.AsyncClient(transport=transport, timeout=httpx2.Timeout(None, connect=10)) as client,
        client.stream("GET", target, headers=headers, extensions=names) as response,
    ):
        if response.has_redirect_location:
            return url.join(response.headers["location"])
        data = await _body(response)
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    return Download(str(url), response.status_code, media_type, response.charset_encoding, data)


async def _body(response: httpx2.Response) -> bytes:
    announced = int(response.headers.get("content-length", 0))
    data = bytearray()
    async for chunk in response.aiter_bytes():
        data += chunk
        if max(len(data), announced) > MAX_BYTES:
            raise ToolError(
                f"It is over the limit of {MAX_BYTES >> 20} MB.", advice="Download it with bash."
            )
    return bytes(data)
