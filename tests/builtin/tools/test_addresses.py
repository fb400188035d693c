import gzip
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from letscode import Image
from letscode.builtin.tools import downloads
from letscode.testing import RecordingUI, call
from tests.samples import pdf, picture
from tests.support import put

PAGE = """<title>Guide</title><script>TRACKER</script><nav><a href="/">MENU</a></nav>
<main><h2>Install</h2><p>Run <code>pip_x</code>, café. <a href="next.html">Next</a></p>
<pre>a &lt; b\n  c</pre><img alt="x" src="data:image/png;base64,AAAA"></main>
<footer>LEGAL</footer>"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.headers["Host"].partition(":")[0] + self.path)
        status, headers, body = self.server.pages[self.path]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if body is None:
            self.rfile.read()  # Until the client gives up.
        else:
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Site(ThreadingHTTPServer):
    def offer(self, path, body=b"", kind="text/plain", status=200, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self.pages[path] = status, {"Content-Type": kind, **headers}, body
        return self.address(path)

    def address(self, path, host="localhost"):
        return f"http://{host}:{self.server_port}{path}"


@pytest.fixture
def site(monkeypatch):
    """Every name leads to this server."""
    real = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: real("127.0.0.1", *a, **k))
    monkeypatch.setenv("no_proxy", "*")
    with Site(("127.0.0.1", 0), Handler) as server:
        server.pages, server.seen = {}, []
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server
        server.shutdown()


def read(address, **more):
    return call("read", path=address, **more)


def configure(text):
    put(Path.home() / ".letscode/config.toml", text)


async def test_a_page_comes_as_its_main_content_with_links(use, site):
    address = site.offer("/doc/a", PAGE.encode("cp1252"), "text/html; charset=windows-1252")
    assert (await use(read(address), yolo=True)).text == (
        f"# Guide\n\n## Install\n\nRun `pip_x`, café. [Next]({site.address('/doc/next.html')})\n\n"
        "```\na < b\n  c\n```"
    )


@pytest.mark.parametrize(
    ("body", "kind", "shown"),
    [
        (b'{"a":[1.50]}', "application/json", '{\n "a": [\n  1.50\n ]\n}'),
        (b"<b>x</b>", "text/plain; charset=nonsense", "<b>x</b>"),
        ("5 µs".encode("cp1252"), "text/plain; charset=windows-1252", "5 µs"),
        ('<meta charset="koi8-r"><p>я'.encode("koi8-r"), "text/html", "я"),
        ("<p>ok ✅".encode(), "text/html", "ok ✅"),
        ("<p>é".encode(), "text/html; charset=nonsense", "é"),
        (b"", "text/html", "(It has no text. It may need a browser to run its scripts.)"),
        (pdf("Report"), "application/octet-stream", "[Page 1 of 1]\nReport"),
        (b"<nav>Index</nav>", "text/html", "Index"),
        (b"<nav>Menu</nav>" + b"<div>" * 1_500 + b"deep", "text/html", "deep"),
        (b"<ol>" + b"<li>a</li>" * 1_001, "text/html", "\n".join(["- a"] * 1_001)),
        (bytes(99), "application/zip", "It is application/zip, 99 bytes, which cannot be shown."),
    ],
    ids=range(12),
)
async def test_other_kinds_of_content(use, site, body, kind, shown):
    assert (await use(read(site.offer("/", body, kind)), yolo=True)).text == shown


async def test_an_image_at_an_address(use, site):
    result = await use(read(site.offer("/", picture(), "image/png")), yolo=True)
    assert isinstance(result.content[0], Image)


async def test_a_long_page_is_fetched_once_and_nothing_is_skipped(use, site):
    address = site.offer("/", b"x" * 2_500 + b"END")
    first = (await use(read(address), yolo=True, window=4_096)).text
    offset = int(re.search(r"offset=(\d+)", first)[1])
    rest = (await use(read(address), read(address, offset=offset), yolo=True, window=4_096)).text
    assert (first + rest).count("x") == 2_500 and rest.endswith("END") and len(site.seen) == 2


async def test_a_host_is_asked_about_once_and_a_redirect_again(use, site):
    site.offer("/inner", b"INNER")
    near = site.offer("/near", status=302, Location="/inner")
    away = site.offer("/away", status=302, Location=site.address("/inner", "127.0.0.1"))
    ui = RecordingUI("y", "n", None)
    assert "refused" in (await use(read(near), read(away), ui=ui)).text
    assert site.seen == ["localhost/near", "localhost/inner", "localhost/away"]
    assert "localhost" in ui.questions[0] and "127.0.0.1, a private address" in ui.questions[1]


@pytest.mark.parametrize(
    ("config", "reached"),
    [
        ('[permissions]\nallow = ["fetch(docs.test)"]', False),
        ('[permissions]\nallow = ["fetch"]', False),
        ('[permissions]\nallow = ["fetch(docs.test)", "fetch(127.0.0.1)"]', True),
        ('[permissions]\nmode = "yolo"\ndeny = ["fetch(127.*)"]', False),
        ('[permissions]\nmode = "yolo"\n[sandbox]\nnetwork = false', False),
    ],
)
async def test_a_name_that_leads_to_a_private_address_is_judged_again(use, site, config, reached):
    configure(config)
    site.offer("/", b"INNER")
    result = await use(read(site.address("/", "docs.test")), ui=RecordingUI(interactive=False))
    assert (result.text == "INNER") == reached and site.seen == ["docs.test/"] * reached


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        ({"status": 404, "body": b"No such page"}, "[HTTP status 404]\nNo such page"),
        ({"status": 302, "Location": "/"}, "redirects more than"),
        ({"status": 302, "Location": "file://localhost/notes"}, "not a valid http"),
        ({"status": 302, "Location": "http://localhost:99999/"}, "not a valid http"),
        ({"body": gzip.compress(bytes(21 << 20), 1), "Content_Encoding": "gzip"}, "limit of 20 MB"),
    ],
    ids=range(5),
)
async def test_a_failure_names_its_cause(use, site, answer, complaint):
    result = await use(read(site.offer("/", **answer)), yolo=True)
    assert result.is_error and complaint in result.text


async def test_a_server_that_stalls_is_given_up(use, site, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_SECONDS", 0.05)
    assert "did not arrive" in (await use(read(site.offer("/", None)), yolo=True)).text
