"""One log line for each request, and Prometheus metrics."""

import json
import logging
import time

from flask import Flask, Response, g, request
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from .admission import Admission

ACCESS_LOG = logging.getLogger("bpr_edge.web.access")
SECONDS_BUCKETS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
MAX_LOGGED_PATH = 200


def monitor(app: Flask, admission: Admission) -> None:
    """Log and count the app's requests, and give it ``GET /metrics``."""
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    count = Counter("bpr_edge_requests", "Requests answered.", ["route", "status"], registry=registry)
    seconds = Histogram(
        "bpr_edge_request_seconds",
        "Time from a complete upload to its answer.",
        ["route"],
        buckets=SECONDS_BUCKETS,
        registry=registry,
    )
    for name, meaning, read in (
        ("working_requests", "Requests at work.", lambda: admission.gate.holders),
        ("waiting_requests", "Requests in the queue.", lambda: admission.admitted - admission.gate.holders),
        ("reserved_bytes", "Memory set aside for work.", lambda: admission.gate.held),
    ):
        Gauge(f"bpr_edge_{name}", meaning, registry=registry).set_function(read)

    @app.before_request
    def start_clock() -> None:
        g.started = time.perf_counter()

    @app.after_request
    def record(response: Response) -> Response:
        taken = time.perf_counter() - g.started
        # Only our own routes become labels, so that clients cannot make the series grow.
        route = request.url_rule.rule if request.url_rule else "unknown"
        count.labels(route, response.status_code).inc()
        seconds.labels(route).observe(taken)
        response.headers["Server-Timing"] = f"total;dur={1000 * taken:.1f}"
        # JSON's escapes keep whatever the client wrote on one line, and out of a terminal's control.
        ACCESS_LOG.info(
            "%s %s %d %dB %.1fms%s",
            request.remote_addr,
            json.dumps(f"{request.method} {request.path}"[:MAX_LOGGED_PATH]),
            response.status_code,
            response.content_length or 0,
            1000 * taken,
            f" {json.dumps(g.refusal)}" if "refusal" in g else "",
        )
        return response

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(registry), content_type=CONTENT_TYPE_PLAIN_0_0_4)
