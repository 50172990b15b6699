"""Waitress's connections, taught to refuse in the app's words and to make way when they stall."""

import socket
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.task import WSGITask
from werkzeug.exceptions import HTTPException, RequestTimeout, default_exceptions

from bpr_edge.web.refusals import EARLY_REFUSAL, busy

RECEIVE_BYTES = 1 << 20
STALLED_SECONDS = 60
LINGER_SECONDS = 10


class _Task(WSGITask):
    """Ends its connection once the server is stopping, or a busy client would keep it going."""

    def build_response_header(self) -> bytes:
        if not self.channel.server.accepting:
            self.request.headers["CONNECTION"] = "close"
        return super().build_response_header()


class _RefusalTask(WSGITask):
    """Lets the app answer what Waitress refused, so that it is JSON and is logged like all the rest."""

    def get_environment(self) -> dict[str, Any]:
        error = self.request.error
        if not isinstance(error, HTTPException):
            error = default_exceptions[error.code](f"the HTTP request cannot be used: {error.body}")
        if not hasattr(self.request, "url_scheme"):
            self.request.headers.clear()
            self.request.parse_header(b"INVALID / HTTP/1.0\r\n")
        self.channel.refused = True
        self.request.headers["CONNECTION"] = "close"
        return super().get_environment() | {EARLY_REFUSAL: error}


class Connection(HTTPChannel):
    task_class = _Task
    error_task_class = _RefusalTask
    refused = False
    request: Any

    @property
    def is_answering(self) -> bool:
        return bool(self.requests or self.total_outbufs_len)

    @property
    def upload_bytes(self) -> int:
        """How much has come of a request that is still arriving."""
        return self.request.body_bytes_received if self.request and not self.requests else 0

    def check_client_disconnected(self) -> bool:
        """Waitress does not read while it answers, and so would never see the connection end."""
        try:
            return not (self.connected and self.socket and self.socket.recv(1, socket.MSG_PEEK))
        except OSError as error:
            return not isinstance(error, BlockingIOError)

    def send_continue(self) -> None:
        if not self.request.error:  # Waitress would ask for the body that it has just refused.
            super().send_continue()

    def refuse(self, error: HTTPException) -> None:
        """Answer the request that is still arriving."""
        with self.requests_lock:
            request, self.request = self.request, None
            request.error = error
            self.requests.append(request)
            self.server.add_task(self)

    def handle_close(self) -> None:
        if self.refused and self.socket:
            self.refused = False
            with suppress(OSError):
                self.socket.shutdown(socket.SHUT_WR)
                _Lingering(self.socket.dup(), self._map)
        if self.request:
            self.request.close()
        super().handle_close()


class _Lingering(wasyncore.dispatcher):
    """Throws away the rest of a refused upload. Closing at once would cut off the answer with a reset."""

    def __init__(self, connection: socket.socket, sockets: dict[int, Any]) -> None:
        super().__init__(connection, sockets)
        self.until = time.time() + LINGER_SECONDS

    def writable(self) -> bool:
        return False

    def handle_read(self) -> None:
        self.recv(RECEIVE_BYTES)

    def handle_close(self) -> None:
        self.close()


def shed(sockets: Iterable[Any], most_connections: int, most_upload_bytes: int) -> None:
    """Drop the connections that have stalled and, while over either limit, the quietest."""
    now, waiting, everything = time.time(), [], list(sockets)
    for each in everything:
        if isinstance(each, _Lingering) and (each.until < now or len(everything) > most_connections):
            each.close()
        elif isinstance(each, Connection) and (each.total_outbufs_len or not each.requests):
            waiting.append(each)
    spare_connections = most_connections - len(everything)
    spare_bytes = most_upload_bytes - sum(each.upload_bytes for each in waiting)
    for each in sorted(waiting, key=lambda each: each.last_activity):
        uploaded, stalled = each.upload_bytes, each.last_activity < now - STALLED_SECONDS
        if spare_connections < 0 or (stalled and not uploaded):
            each.handle_close()
        elif stalled:
            each.refuse(RequestTimeout(f"the upload stalled for {STALLED_SECONDS} s; send it again"))
        elif spare_bytes < 0 and uploaded:
            each.refuse(busy("it is receiving too many uploads"))
        else:
            continue
        spare_connections += 1
        spare_bytes += uploaded
