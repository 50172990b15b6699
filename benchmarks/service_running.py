"""For benchmarks of the service: servers on loopback, and a client that costs little itself."""

import http.client
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.measuring import BPR_EDGE

SERVE = [*BPR_EDGE, "serve", "--port", "0"]
FORM = {"Content-Type": "multipart/form-data; boundary=benchmark-boundary"}


class Running(NamedTuple):
    pid: int
    port: int

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)


@contextmanager
def running(*command: str) -> Iterator[Running]:
    """Start a server that logs its address. The log goes to a file, as it would in use."""
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(command, stderr=log, stdout=subprocess.DEVNULL)
        try:
            while not (
                found := re.search(r"http://127\.0\.0\.1:(\d+)\n", text := Path(log.name).read_text())
            ):
                if process.poll() is not None:
                    raise RuntimeError(text)
                time.sleep(0.05)
            yield Running(process.pid, int(found[1]))
        finally:
            process.kill()
            process.wait()


def form(**files: bytes) -> bytes:
    """A body to send with the header `FORM`."""
    opening = b'--benchmark-boundary\r\nContent-Disposition: form-data; name="%b"; filename="a"\r\n\r\n'
    parts = (opening % field.encode() + data + b"\r\n" for field, data in files.items())
    return b"".join([*parts, b"--benchmark-boundary--\r\n"])


def post(connection: http.client.HTTPConnection, path: str, body: bytes) -> tuple[int, bytes]:
    connection.request("POST", path, body, FORM)
    reply = connection.getresponse()
    return reply.status, reply.read()
