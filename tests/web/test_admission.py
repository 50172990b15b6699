"""The queue and the memory budget, with work that waits until the test lets it go."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import bpr_edge
from bpr_edge.web.app import create_app
from tests.files.images import pillow_bytes, shapes
from tests.web.clients import declaring, refusal, wait_until

SMALL, LARGE = (pillow_bytes(shapes(0, side, side), "PNG") for side in (64, 1000))


@pytest.fixture
def held(monkeypatch):
    @contextmanager
    def hold(**settings):
        app, gate, detect_rows = create_app(**settings), threading.Event(), bpr_edge.Detector.detect_rows
        monkeypatch.setattr(
            bpr_edge.Detector, "detect_rows", lambda *given: gate.wait() and detect_rows(*given)
        )
        with ThreadPoolExecutor(8) as pool:
            try:
                yield (
                    app.test_client(),
                    lambda data: pool.submit(app.test_client().post, "/detect", data=data),
                )
            finally:
                gate.set()

    return hold


def wait_for(client, working, waiting):
    lines = {f"bpr_edge_working_requests {working}.0", f"bpr_edge_waiting_requests {waiting}.0"}
    wait_until(lambda: lines <= set(client.get("/metrics").text.splitlines()))


def test_beyond_the_queue_the_answer_is_503(held):
    with held(workers=2, queue=1) as (client, send):
        admitted = [send(SMALL) for _ in range(3)]
        wait_for(client, working=2, waiting=1)
        assert "queue is full" in refusal(reply := send(SMALL).result(), 503)
        assert reply.headers["Retry-After"] == "1"
        assert client.get("/health").json["status"] == "ok"
    assert [each.result().status_code for each in admitted] == [200] * 3
    wait_for(client, working=0, waiting=0)


def test_a_bad_request_does_not_wait_for_a_worker(held):
    with held(workers=1) as (client, send):
        send(SMALL)
        wait_for(client, working=1, waiting=0)
        refusal(send(declaring(20_000)).result(10), 413)


def test_nobody_waits_for_ever(held):
    with held(workers=1, queue_seconds=0.05) as (client, send):
        first = send(SMALL)
        wait_for(client, working=1, waiting=0)
        assert "no worker" in refusal(send(SMALL).result(10), 503)
    assert first.result().status_code == 200


def test_large_images_take_turns_within_the_memory_budget(held):
    with held(workers=4, max_memory=38) as (client, send):
        both = [send(LARGE), send(LARGE)]
        wait_for(client, working=1, waiting=1)
        assert "--max-memory" in refusal(send(declaring(3000)).result(10), 413)
        assert "uploads" in refusal(send(bytes(6_000_000)).result(10), 503)
        wait_for(client, working=1, waiting=1)
    assert [each.result().status_code for each in both] == [200, 200]
    assert "bpr_edge_reserved_bytes 0.0" in client.get("/metrics").text
