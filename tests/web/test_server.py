"""The real command, over loopback."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import psutil
import pytest

import bpr_edge
from bpr_edge.web.serving.server import MOST_CONNECTIONS, SPARE_CONNECTIONS
from tests.files.images import pillow_bytes, shapes
from tests.web.clients import (
    ON_A_CELL,
    ON_A_SCRATCH,
    ROOT,
    SAMPLES,
    declaring,
    mask,
    pixels_of,
    reply_on,
    serving,
    wait_until,
)

IMAGE = pillow_bytes(shapes(), "PNG")
LARGE = pillow_bytes(shapes(0, 3000, 4000), "PNG", compress_level=1)
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and a shell")


@pytest.fixture(scope="module")
def small_server(tmp_path_factory):
    settings = {"BPR_EDGE_MAX_MEGABYTES": "1", "BPR_EDGE_MAX_MEMORY": "20", "BPR_EDGE_CORS": "*"}
    with serving(tmp_path_factory.mktemp("small"), **settings) as running:
        yield running


def cause(answer, status):
    reply, content = answer
    assert (reply.status, reply.getheader("Content-Type")) == (status, "application/json")
    return json.loads(content)["error"]


def is_right(answer):
    return answer[0].status == 200 and np.array_equal(pixels_of(answer[1]), bpr_edge.detect(shapes()))


def test_it_listens_on_loopback_alone(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN] == ["127.0.0.1"]


def test_a_chunked_body_is_read_whole(small_server):
    assert is_right(small_server.call("/detect", iter([IMAGE[:100], IMAGE[100:]])))


@pytest.mark.parametrize("chunked", [False, True])
def test_a_client_that_is_still_sending_hears_the_refusal(small_server, chunked):
    pieces = [bytes(100_000)] * 300
    answer = small_server.call(
        "/detect", iter(pieces) if chunked else b"".join(pieces), {"Origin": "http://a.test"}
    )
    assert "limit of 1 MB" in cause(answer, 413)
    assert answer[0].getheader("Access-Control-Allow-Origin")


def test_an_upload_of_exactly_the_limit_is_taken(small_server):
    assert is_right(small_server.call("/detect", IMAGE.ljust(1_000_000, b"\0")))


@pytest.mark.parametrize("headers", ["", "Expect: 100-continue\r\n"])
def test_a_length_over_the_limit_is_refused_before_the_body(server, headers):
    with server.begin(10**12, headers=headers) as connection:
        assert connection.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 413"
        assert "100 MB" in cause(reply_on(connection), 413)


@pytest.mark.parametrize(
    ("length", "headers", "status"),
    [("many", "", 400), (0, "no colon\r\n", 400), (0, f"Cookie: {'x' * 40_000}\r\n", 431)],
    ids=["length", "header", "long header"],
)
def test_broken_http_gets_json_too(server, length, headers, status):
    with server.begin(length, headers=headers) as connection:
        assert "HTTP request" in cause(reply_on(connection), status)


def test_stalled_uploads_block_nobody(server):
    with ExitStack() as stack:
        for _ in range(MOST_CONNECTIONS + SPARE_CONNECTIONS + 20):
            newest = stack.enter_context(server.begin(len(IMAGE), IMAGE[:50]))
        assert server.call("/health")[0].status == 200
        assert is_right(server.call("/detect", IMAGE))
        newest.sendall(IMAGE[50:])
        assert is_right(reply_on(newest))


def test_a_stalled_upload_times_out(tmp_path):
    impatient = "import bpr_edge.web.serving.connections as c; c.STALLED_SECONDS = 0.2"
    with serving(tmp_path, setup=impatient) as server:
        with server.begin(1000, b"P5") as connection:
            assert "stalled" in cause(reply_on(connection), 408)
        with server.begin(1000) as connection:
            assert connection.recv(1) == b""


def test_unfinished_uploads_cannot_pile_up(small_server):
    with ExitStack() as stack:
        oldest, *_ = [stack.enter_context(small_server.begin(10**6, bytes(900_000))) for _ in range(8)]
        assert "too many uploads" in cause(reply_on(oldest), 503)
        assert is_right(small_server.call("/detect", IMAGE))


def test_48_mixed_clients_get_the_right_answer_or_503(server):
    good = [pillow_bytes(shapes(seed, 300, 400), "PNG") for seed in range(6)]
    expected = {data: bpr_edge.detect(bpr_edge.read_image(data)) for data in (*good, LARGE)}
    bad = {b"words": 415, good[0][:-99]: 422, declaring(20_000): 413}
    uploads = [LARGE, *good, *bad, *good, *bad] * 15
    with ThreadPoolExecutor(48) as pool:
        answers = pool.map(lambda data: server.call("/detect", data), uploads)
        assert all(server.call("/health")[0].status == 200 for _ in range(5))
        answered = [(data, *answer) for data, answer in zip(uploads, answers, strict=True)]
    served = [each for each in answered if each[1].status != 503]
    assert len(served) >= 34
    assert all(reply.getheader("Retry-After") for _, reply, _ in answered if reply.status == 503)
    for data, reply, content in set(served):
        assert reply.status == bad.get(data, 200)
        assert data in bad or np.array_equal(pixels_of(content), expected[data])


def test_each_request_has_one_log_line_and_is_counted(small_server):
    def count():
        found = re.search(
            rb'requests_total{route="unknown",status="404"} (\d+)', small_server.call("/metrics")[1]
        )
        return int(found[1]) if found else 0

    before, start = count(), len(small_server.log.read_text())
    small_server.call("/no%0Asuch%1B[2J?secret=1")
    small_server.call("/detect", IMAGE)
    missing, detected = small_server.log.read_text()[start:].splitlines()
    assert r'127.0.0.1 "GET /no\nsuch\u001b[2J" 404' in missing
    assert re.search(r'"POST /detect" 200 \d+B [\d.]+ms$', detected)
    assert count() == before + 1


@posix
def test_sigterm_lets_running_and_arriving_requests_finish(tmp_path):
    with serving(tmp_path, "--workers", 1) as server, ExitStack() as stack:
        arriving = stack.enter_context(server.begin(len(IMAGE), IMAGE[:50]))
        stack.enter_context(
            socket.create_connection(("127.0.0.1", server.port))
        )  # Idle, and no reason to wait.
        running = [stack.enter_context(server.begin(len(LARGE), LARGE)) for _ in range(8)]
        wait_until(lambda: b"working_requests 1.0" in server.call("/metrics")[1])
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: "stopping" in server.log.read_text())
        with pytest.raises(ConnectionRefusedError):
            server.call("/health")
        arriving.sendall(IMAGE[50:])
        assert is_right(answer := reply_on(arriving))
        assert answer[0].getheader("Connection") == "close"
        assert all(pixels_of(reply_on(each)[1]).shape == (3000, 4000) for each in running)
        assert server.process.wait(20) == 0


@posix
def test_a_stalled_upload_delays_the_stop_only_by_the_grace(tmp_path):
    with serving(tmp_path, "--grace-seconds", 0.3) as server, server.begin(1000, b"P5"):
        server.call("/health")
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(20) == 1
        assert "1 unfinished" in server.log.read_text()


@posix
def test_first_start_answers_and_stops_while_it_compiles(tmp_path):
    with serving(tmp_path, as_shipped=True, prepared=False, NUMBA_CACHE_DIR=str(tmp_path / "new")) as server:
        assert "compiling" in json.loads(server.call("/health")[1])["preparing"]
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(20) == 0
        assert "Traceback" not in server.log.read_text()


def test_no_request_has_to_compile_or_load_a_kernel():
    """In a process of its own, since other tests would have warmed this one."""
    script = """
from numba.core.dispatcher import Dispatcher
from bpr_edge.web.app import create_app
from tests.web.variety import send_all
client, compile = create_app().test_client(), Dispatcher.compile
Dispatcher.compile = lambda self, types: print(self.py_func.__name__, types) or compile(self, types)
send_all(client)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


@posix
def test_the_curl_examples_in_the_manual_run(server, program, tmp_path):
    program("curl")
    (tmp_path / "samples").symlink_to(SAMPLES)
    for name, where in ("keep", ON_A_CELL), ("drop", ON_A_SCRATCH):
        (tmp_path / f"{name}.png").write_bytes(pillow_bytes(mask(where), "PNG"))
    examples = re.findall(r"^curl (?:.*\\\n)*.*", (ROOT / "docs" / "service.md").read_text(), re.MULTILINE)
    assert len(examples) >= 8
    for example in examples:
        local = example.replace("curl ", "curl --noproxy '*' --fail-with-body ").replace(
            ":8000", f":{server.port}"
        )
        subprocess.run(local, shell=True, cwd=tmp_path, check=True, capture_output=True)
    scan, cells = (bpr_edge.read_image(SAMPLES / name) for name in ("stained-scan.jpg", "micrograph.jpg"))
    assert np.array_equal(pixels_of((tmp_path / "edges.png").read_bytes()), bpr_edge.detect(scan))
    assert np.array_equal(
        pixels_of((tmp_path / "cells.png").read_bytes()), bpr_edge.detect(cells, model=tmp_path / "cells.npz")
    )
    assert 'width="50.8mm"' in (tmp_path / "disc.svg").read_text()


def test_the_wsgi_entry_point_reads_the_environment():
    script = """
import bpr_edge.web.app
bpr_edge.web.app.warm = id
from service.wsgi import application
print(application.test_client().post("/detect").status_code)
"""
    environment = os.environ | {"BPR_EDGE_TOKEN": "s3cret"}
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=environment).strip() == b"401"
    )
