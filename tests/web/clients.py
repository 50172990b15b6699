"""Ways to call the service: in this process, and as the real command on loopback."""

import http.client
import os
import re
import socket
import struct
import subprocess
import sys
import time
import zlib
from contextlib import closing, contextmanager
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from bpr_edge.files.png_chunks import SIGNATURE, png_chunk

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT / "samples"
# Places in samples/micrograph.jpg.
ON_A_CELL, ON_A_SCRATCH = np.s_[224:262, 160:240], np.s_[178:196, 360:420]
ON_ANOTHER_SCRATCH = np.s_[540:585, 150:195]
START_SECONDS = 300  # The first start compiles.
# Preparing every feature takes seconds, and most servers here give only the default map.
_BRIEFLY = (
    "import itertools, bpr_edge.web.warming as warming; steps = warming._steps; "
    "warming._steps = lambda models: itertools.islice(steps(models), 3)"
)


def post(client, path, headers=None, **fields):
    """Post a form to Flask's test client. Bytes go as files."""
    data = {
        name: (BytesIO(value), f"{name}.bin") if isinstance(value, bytes) else str(value)
        for name, value in fields.items()
    }
    return client.post(path, data=data, headers=headers, content_type="multipart/form-data")


def mask(where):
    marks = np.zeros((600, 900), np.uint8)
    marks[where] = 255
    return marks


def declaring(side):
    """A few bytes of PNG whose header claims a large square."""
    header = png_chunk(b"IHDR", struct.pack(">IIBB3x", side, side, 1, 0))
    return SIGNATURE + header + png_chunk(b"IDAT", zlib.compress(bytes(9))) + png_chunk(b"IEND", b"")


def pixels_of(data):
    return np.asarray(Image.open(BytesIO(data)))


def refusal(reply, status):
    """Check a refusal's form, and give its cause."""
    assert (reply.status_code, reply.mimetype) == (status, "application/json"), reply.data[:300]
    assert reply.json["status"] == status
    return reply.json["error"]


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return found


class Server(NamedTuple):
    process: subprocess.Popen
    port: int
    log: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def call(self, path, body=None, headers=None):
        """The reply and its content. A body makes it a POST, and an iterator a chunked one."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            reply = connection.getresponse()
            return reply, reply.read()

    def begin(self, length, start=b"", headers=""):
        """A socket that has sent only the start of an upload."""
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=20)
        head = f"POST /detect HTTP/1.1\r\nHost: test\r\nContent-Length: {length}\r\n{headers}\r\n"
        connection.sendall(head.encode() + start)
        return connection


def reply_on(connection):
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    return reply, reply.read()


@contextmanager
def serving(folder, *flags, setup="pass", as_shipped=False, prepared=True, **environment):
    """Run ``bpr-edge serve`` on a free port, after the statements of `setup`."""
    script = f"{setup}; {_BRIEFLY}; from bpr_edge.cli import main; main()"
    start = ("-m", "bpr_edge") if as_shipped else ("-c", script)
    log = folder / "server.log"
    with log.open("wb") as stream:
        process = subprocess.Popen(
            [sys.executable, *start, "serve", "--port", "0", *map(str, flags)],
            stderr=stream,
            env=os.environ | environment,
        )

    def ready():
        assert process.poll() is None, log.read_text()
        return re.search(r"ready at http://127\.0\.0\.1:(\d+)\n", log.read_text())

    try:
        server = Server(process, int(wait_until(ready, START_SECONDS)[1]), log)
        wait_until(
            lambda: (
                not (
                    prepared and "Compiling" in log.read_text() and b"preparing" in server.call("/health")[1]
                )
            ),
            START_SECONDS,
        )
        yield server
    finally:
        process.kill()
        process.wait()
