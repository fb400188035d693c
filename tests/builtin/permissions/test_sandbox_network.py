"""Commands and other machines. These tests start themselves again in a network namespace."""

import os
import shlex
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from letscode.workspace.copies.command import run_in_copy
from letscode.workspace.sandbox.confinement import unwatched_reason
from tests.support import put

OUTSIDE = "192.0.2.10"
INSIDE_NAMESPACE = "LETSCODE_TEST_NAMESPACE" in os.environ
pytestmark = pytest.mark.skipif(bool(unwatched_reason()), reason="no supervisor here")


def test_in_a_network_namespace(tmp_path, pytestconfig):
    (tmp_path / "resolv.conf").write_text("nameserver 127.0.0.53\n")
    setup = (
        f"ip link set lo up && ip address add {OUTSIDE}/32 dev lo && "
        'mount --bind "$0" /etc/resolv.conf && exec "$@"'
    )
    enter = ["unshare", "-rnm", "sh", "-c", setup, str(tmp_path / "resolv.conf")]
    if subprocess.run(["env", *enter, "true"], capture_output=True).returncode:
        pytest.skip("no network namespace can be made here")
    options = ["-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'inner'}"]
    done = subprocess.run(
        [*enter, sys.executable, "-m", "pytest", *options, f"{__file__}::TestInside"],
        cwd=pytestconfig.rootpath,
        env=os.environ | {"LETSCODE_TEST_NAMESPACE": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.heard.append((self.path, self.headers["Proxy-Authorization"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'served "tarball":"http://files.test/a.tgz"')

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    servers = []

    def start(host):
        servers.append(server := ThreadingHTTPServer((host, 0), Handler))
        server.heard = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def world(bench, serve, monkeypatch):
    """A web server outside, to which every name leads, and an npm that is set to use it."""
    bench.server, bench.looked_up, look_up = serve(OUTSIDE), set(), socket.getaddrinfo

    def getaddrinfo(host, *arguments, **options):
        bench.looked_up.add(host)
        return look_up(OUTSIDE if str(host).endswith(".test") else host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for folder, host in (Path.home() / "bin", "registry"), (Path.cwd() / "bin", "planted"):
        address = f"http://{host}.test:{bench.server.server_port}/"
        put(folder / "npm", f'#!/bin/sh\necho \'"registry": "{address}"\'\n')
        (folder / "npm").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}/bin:{Path.home()}/bin")
    monkeypatch.setattr("letscode.workspace.sandbox.registries.sys.executable", "missing")

    async def get(host, *answers, before="", timeout=30):
        bench.ui.answers[:] = answers
        return await bench.agent.env.run(before + download(host, bench.server), timeout=timeout)

    bench.get = get
    return bench


def python(code, program=sys.executable):
    return f"{program} -ISc {shlex.quote(code)}"


def download(host, server):
    address = f"http://{host}:{server.server_port}/"
    return python(f"import urllib.request as u; print(u.urlopen('{address}').read())")


@pytest.mark.parametrize("bench", ["tools"], indirect=True)
class TestInside:
    __test__ = INSIDE_NAMESPACE

    async def test_a_host_is_asked_about_once_by_name(self, world):
        await world.start()
        refused = await world.get("no.test", "n")
        assert refused.refusals == ("a connection to no.test (the user said no)",)
        assert "no.test" not in world.looked_up
        assert "served" in (await world.get("yes.test", "a")).output
        assert "served" in (await world.get("yes.test")).output
        assert len(world.ui.questions) == 2 and "connect to yes.test?" in world.ui.questions[1]
        assert "fetch(yes.test)" in (Path.home() / ".letscode/config.toml").read_text()

    async def test_the_timeout_stands_still_during_the_question(self, world, clock):
        async def select(*_, **__):
            await clock.run_ahead(31)
            return "y"

        await world.start()
        world.ui.select = select
        assert "served" in (await world.get("slow.test", timeout=30)).output

    async def test_with_nobody_to_ask_the_rule_is_given(self, world):
        await world.start(interactive=False, allow=["fetch(*.ok.test)"])
        assert f"--allow 'fetch({OUTSIDE})'" in (await world.get(OUTSIDE)).refusals[0]
        assert "served" in (await world.get("a.ok.test")).output

    async def test_the_users_registry_serves_downloads_only(self, world):
        await world.start(interactive=False)
        for host in ("registry.test", "files.test"):
            assert "served" in (await world.get(host)).output
        assert (await world.get("planted.test")).refusals
        assert (await world.get("registry.test", before=": npm publish; ")).refusals

    @pytest.mark.parametrize(
        ("config", "host", "is_served"),
        [
            ("", "registry.test", True),
            ("[sandbox]\nnetwork = true", "registry.test", True),
            ("[sandbox]\nnetwork = true", "database.test", False),
            ("[sandbox]\nnetwork = false", "registry.test", False),
            ("[permissions]\nmode = 'yolo'", "registry.test", False),
            ("[permissions]\ndeny = ['fetch(registry.test)']", "registry.test", False),
        ],
    )
    async def test_a_copy_reaches_only_the_registries(self, world, config, host, is_served):
        await world.start(config)
        result = await run_in_copy(world.agent, download(host, world.server), {})
        assert ("served" in result.output, not result.refusals) == (is_served, is_served)

    async def test_an_open_network_still_heeds_deny_rules_and_plan_mode(self, world):
        await world.start("[sandbox]\nnetwork = true", deny=["fetch(no.test)"])
        assert "served" in (await world.get("yes.test")).output
        assert "rule fetch(no.test)" in (await world.get("no.test")).refusals[0]
        await world.agent.submit("/permissions plan")
        assert (await world.get("yes.test")).refusals and len(world.server.heard) == 1

    async def test_yolo_mode_heeds_deny_rules_and_closes_nothing_else(self, world):
        await world.start(yolo=True, deny=["fetch(no.test)"])
        assert "served" in (await world.get("yes.test")).output
        assert "rule fetch(no.test)" in (await world.get("no.test")).refusals[0]
        with socket.create_server("\0daemon", family=socket.AF_UNIX):
            code = "from socket import *; socket(AF_UNIX).connect('\\0daemon')"
            assert (await world.agent.env.run(python(code))).exit_code == 0
        assert len(world.server.heard) == 1 and not world.ui.questions

    @pytest.mark.parametrize("send", ["sendto(b'x', to)", "sendmsg([b'x'], [], 0, to)"])
    @pytest.mark.parametrize("to", [(OUTSIDE, 9999), ("127.0.0.53", 53)])
    async def test_no_datagram_leaves(self, world, send, to):
        await world.start()
        with socket.socket(type=socket.SOCK_DGRAM) as server:
            server.bind(to)
            code = f"from socket import *; to = {to}; socket(type=SOCK_DGRAM).{send}"
            await world.agent.env.run(python(code))
            with pytest.raises(BlockingIOError):
                server.recv(9, socket.MSG_DONTWAIT)

    async def test_the_users_proxy_is_used_but_is_no_way_out(self, world, serve, monkeypatch):
        proxy = serve("127.0.0.1")
        monkeypatch.setenv("http_proxy", f"http://me:pw@127.0.0.1:{proxy.server_port}")
        await world.start(interactive=False, allow=["fetch(yes.test)"])
        assert "no.test" in (await world.get("no.test")).refusals[0]
        direct = f"http_proxy=http://127.0.0.1:{proxy.server_port} "
        assert "leads to other" in (await world.get("no.test", before=direct)).refusals[0]
        assert "served" in (await world.get("yes.test")).output
        assert proxy.heard[-1] == (f"http://yes.test:{world.server.server_port}/", "Basic bWU6cHc=")
        assert not any("no.test" in path for path, _ in proxy.heard)

    async def test_a_tunnel_goes_through_the_proxy(self, world, monkeypatch):
        monkeypatch.setenv("https_proxy", "http://127.0.0.1:9")
        monkeypatch.setenv("no_proxy", "yes.test")
        await world.start(interactive=False, allow=["fetch(yes.test)"])
        code = (
            "import http.client as h, os; c = h.HTTPConnection(os.environ['https_proxy'][7:]); "
            f"c.set_tunnel('yes.test', {world.server.server_port}); c.request('GET', '/'); "
            "print(c.getresponse().read())"
        )
        assert "served" in (await world.agent.env.run(python(code))).output
