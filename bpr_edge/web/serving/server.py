"""Running the app under Waitress, and stopping without dropping a request."""

import logging
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from flask import Flask
from waitress import create_server, wasyncore
from waitress.server import BaseWSGIServer

from bpr_edge.options import ServerOptions
from bpr_edge.web.parsing import IN_MEMORY_BYTES

from .connections import RECEIVE_BYTES, Connection, shed

LOG = logging.getLogger("bpr_edge.web")
SPARE_THREADS = 4  # For /health and refusals, while every place in the queue holds a thread.
MOST_CONNECTIONS, SPARE_CONNECTIONS = 400, 50  # These fit Windows's select().
FILES_EACH, OTHER_FILES = 2, 124  # A socket and a temporary file; and those of the requests at work.
TICK_SECONDS = 0.1
IDLE_SECONDS = 0.25  # While stopping, a connection this quiet between requests has no more to send.
MAX_HEADER_BYTES = 32_768


class Capacity(NamedTuple):
    """How much an app can take."""

    requests: int
    upload_bytes: int
    arriving_bytes: int  # Of all unfinished uploads together.


def check_address(options: ServerOptions) -> None:
    """Fail now, and not after the kernels have loaded, if nothing can listen there."""
    try:
        family, *_, address = socket.getaddrinfo(_host(options), options.port, type=socket.SOCK_STREAM)[0]
        socket.create_server(address, family=family).close()
    except (OSError, UnicodeError) as error:
        cause = (getattr(error, "strerror", None) or str(error)).partition(" (while")[0]
        raise OSError(
            f"cannot listen on {options.host} port {options.port}: {cause}; choose another --host or --port"
        ) from None


def run(app: Flask, options: ServerOptions, capacity: Capacity) -> None:
    """Answer requests until SIGTERM or Ctrl-C, then finish those under way. A second signal stops at once."""
    sockets: dict[int, Any] = {}
    share = _share_of_connections()
    most, spare = max(int(share * MOST_CONNECTIONS), 1), max(int(share * SPARE_CONNECTIONS), 4)
    create_server(
        app,
        sockets,
        host=_host(options),
        port=options.port,
        ident="bpr-edge",
        threads=capacity.requests + SPARE_THREADS,
        connection_limit=most + spare,
        max_request_body_size=capacity.upload_bytes + 1,
        max_request_header_size=MAX_HEADER_BYTES,
        recv_bytes=RECEIVE_BYTES,
        inbuf_overflow=IN_MEMORY_BYTES,
        log_socket_errors=False,
    )
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # The app has its own queue and metrics.
    signals: list[int] = []
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, lambda number, _: signals.append(number))
    listeners = [each for each in sockets.values() if isinstance(each, BaseWSGIServer)]
    for listener in listeners:
        listener.channel_class = Connection
        listener.maintenance = lambda now: None  # `shed` does it.
        host = f"[{listener.effective_host}]" if ":" in listener.effective_host else listener.effective_host
        LOG.info("ready at http://%s:%s", host, listener.effective_port)

    def run_until(done: Callable[[], object]) -> None:
        while not done():
            tick_end = time.monotonic() + TICK_SECONDS
            while time.monotonic() < tick_end:
                wasyncore.loop(TICK_SECONDS, use_poll=True, map=sockets, count=1)
            shed(sockets.values(), most, capacity.arriving_bytes)

    run_until(lambda: signals)
    for listener in listeners:
        wasyncore.dispatcher.close(listener)  # Its own close() would also end the workers' wake-up pipe.
    LOG.info("stopping: finishing the requests under way")
    deadline = time.monotonic() + options.grace_seconds
    run_until(lambda: not _close_idle(sockets) or len(signals) > 1 or time.monotonic() > deadline)
    if unfinished := _close_idle(sockets):
        raise TimeoutError(f"stopped with {unfinished} unfinished; raise --grace-seconds to wait longer")


def _share_of_connections() -> float:
    """Ask for enough open files, as macOS allows only 256 until asked, and tell what share was granted."""
    if sys.platform == "win32":
        return 1
    import resource

    wanted = FILES_EACH * (MOST_CONNECTIONS + SPARE_CONNECTIONS) + OTHER_FILES
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed, highest = (wanted if limit == resource.RLIM_INFINITY else min(limit, wanted) for limit in limits)
    if allowed < highest:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (highest, limits[1]))
            allowed = highest
    return (allowed - OTHER_FILES) / (wanted - OTHER_FILES)


def _host(options: ServerOptions) -> str:
    return options.host.strip("[]")


def _close_idle(sockets: dict[int, Any]) -> int:
    """Close the connections that are between requests, and count the rest."""
    connections = [each for each in sockets.values() if isinstance(each, Connection)]
    for each in connections:
        if not each.is_answering and not each.request and each.last_activity < time.time() - IDLE_SECONDS:
            each.handle_close()
    return sum(each.connected for each in connections)
