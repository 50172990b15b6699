"""The real server, with clients that leave, few open files, and nginx in front."""

import os
import socket
import subprocess
from contextlib import ExitStack, suppress

import numpy as np
import pytest

from tests.files.images import pillow_bytes, shapes, tiff_bytes
from tests.web.clients import ROOT, Server, reply_on, serving, wait_until

IMAGE = pillow_bytes(shapes(), "PNG")
FEW_FILES = "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))"


@pytest.fixture(scope="module")
def small_server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server"), "--workers", 1, setup=FEW_FILES) as running:
        yield running


def has_metric(server, line):
    return line in server.call("/metrics")[1].decode()


def test_work_ends_when_its_client_has_gone(small_server):
    book = tiff_bytes(*[np.tile(shapes(0, 100, 100), (5, 5))] * 400, compression="zlib")

    def ask():
        connection = socket.create_connection(("127.0.0.1", small_server.port))
        head = f"POST /detect?model=photo HTTP/1.1\r\nHost: test\r\nContent-Length: {len(book)}\r\n\r\n"
        connection.sendall(head.encode() + book)
        return connection

    with ask():
        wait_until(lambda: has_metric(small_server, "working_requests 1.0"))
        with ask():
            wait_until(lambda: has_metric(small_server, "waiting_requests 1.0"))
        wait_until(lambda: has_metric(small_server, 'status="499"} 1.0'))
        assert has_metric(small_server, "working_requests 1.0")
    wait_until(lambda: has_metric(small_server, 'status="499"} 2.0'))
    assert has_metric(small_server, "reserved_bytes 0.0")


def test_server_outlasts_more_clients_than_it_may_open_files(small_server):
    with ExitStack() as clients:
        for _ in range(300):
            with suppress(ConnectionError):
                clients.enter_context(small_server.begin(1000, b"x"))
        assert small_server.call("/detect", IMAGE)[0].status == 200
    assert "Too many open files" not in small_server.log.read_text()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def test_shipped_nginx_settings(server, tmp_path, program):
    with socket.socket() as down:  # A replica that refuses connections.
        down.bind(("127.0.0.1", 0))
        ports = {8001: down.getsockname()[1], 8002: server.port, 8080: free_port()}
        site = (ROOT / "service/nginx.conf").read_text()
        for shipped, port in ports.items():
            site = site.replace(f":{shipped}", f":{port}")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = "".join(f"{kind}_temp_path {tmp_path};" for kind in kinds)
        (tmp_path / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {tmp_path}/pid; events {{}}"
            f"http {{ access_log off; {folders}\n{site} }}"
        )
        command = [program("nginx", "/usr/sbin/nginx"), "-e", os.devnull, "-c", tmp_path / "nginx.conf"]
        with subprocess.Popen(command) as nginx:
            try:
                wait_until((tmp_path / "pid").exists)
                proxy = Server(nginx, ports[8080], tmp_path)
                for _ in range(4):
                    assert proxy.call("/detect", IMAGE)[1] == server.call("/detect", IMAGE)[1]
                assert [proxy.call(path)[0].status for path in ("/", "/docs", "/health")] == [200] * 3
                with proxy.begin(200_000_000) as connection:
                    reply, content = reply_on(connection)
                    assert (reply.status, b"too large" in content) == (413, True)
                assert_host_is_passed_on(proxy, down)
            finally:
                nginx.terminate()


def assert_host_is_passed_on(proxy, replica):
    replica.listen()
    replica.settimeout(0.5)
    for _ in range(4):
        with proxy.begin(0), suppress(TimeoutError), replica.accept()[0] as passed:
            assert b"\r\nHost: test\r\n" in passed.recv(4096)
            return
    pytest.fail("no request reached the second replica")
