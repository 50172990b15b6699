"""``bpr-edge serve`` beside a minimal Flask and OpenCV app, with the clients on the same cores."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import islice

from benchmarks.images import SMALL, TWO_MP, Size, encoded, photographs
from benchmarks.service_running import SERVE, Running, form, post, running
from benchmarks.speed.job import Job, Rival, plain

BODIES = 8
# Our own Waitress settings, with four threads, and OpenCV's threads off: its fastest arrangement.
APP = """
import logging, cv2, flask, numpy
from bpr_edge.options import ServerOptions
from bpr_edge.web.serving.server import Capacity, run

app = flask.Flask("peer")

@app.post("/detect")
def detect():
    grey = cv2.imdecode(numpy.frombuffer(flask.request.files["file"].read(), "u1"), cv2.IMREAD_GRAYSCALE)
    edges = cv2.Canny(cv2.GaussianBlur(grey, (5, 5), 0), 50, 150)
    if "svg" in flask.request.args:
        chains = cv2.findContours(edges, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
        lines = (cv2.approxPolyDP(chain, 1, False).ravel().tolist() for chain in chains if len(chain) > 10)
        paths = "".join(f'<path d="M{" ".join(map(str, line))}"/>' for line in lines)
        return flask.Response(f"<svg>{paths}</svg>", mimetype="image/svg+xml")
    settings = [cv2.IMWRITE_PNG_BILEVEL, 1] * ("one_bit" in flask.request.args)
    return flask.Response(cv2.imencode(".png", edges, settings)[1].tobytes(), mimetype="image/png")

logging.basicConfig(level=logging.INFO)
cv2.setNumThreads(1)
run(app, ServerOptions(port=0), Capacity(0, 10**8, 10**9))
"""


def service_jobs() -> Iterator[Job]:
    with running(*SERVE) as ours, running(sys.executable, "-c", APP) as theirs:

        def job(name: str, bodies: list[bytes], clients: int, query: str = "") -> Job:
            peers = {"App, with polylines": _posting(theirs, "svg", clients)} if "svg" in query else {}
            peers["App"] = _posting(theirs, "", clients)
            if clients > 1:
                peers["App, 1-bit PNG"] = _posting(theirs, "one_bit", clients)
            own = _posting(ours, query, clients)
            return Job(name, [bodies], own, peers, threads=(2,), pieces=clients * len(bodies))

        yield job("Grey JPEG, 2 MP, 8 clients", _bodies(TWO_MP, colour=False), 8)
        colour = _bodies(TWO_MP, colour=True)
        yield job("Colour JPEG, 2 MP, 8 clients", colour, 8)
        yield job("Colour JPEG, 2 MP, one client", colour, 1)
        yield job("The same to SVG", colour[:2], 1, "format=svg")
        yield job("The same with `photo`", colour[:2], 1, "model=photo")
        yield job("Colour JPEG, 0.15 MP, one client", _bodies(SMALL, colour=True), 1)


def _bodies(size: Size, *, colour: bool) -> list[bytes]:
    return [form(file=encoded(image)) for image in islice(photographs(size, colour=colour), BODIES)]


def _posting(server: Running, query: str, clients: int) -> Rival:
    def client(bodies: list[bytes]) -> None:
        with closing(server.connect()) as connection:
            for status, answer in map(partial(post, connection, f"/detect?{query}"), bodies):
                if status != 200:
                    raise RuntimeError(answer)

    def all_clients(bodies: list[bytes]) -> None:
        with ThreadPoolExecutor(clients) as pool:
            list(pool.map(client, [bodies] * clients))

    return plain(all_clients)
