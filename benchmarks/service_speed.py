"""Requests a second with 2-MP JPEGs: ``bpr-edge serve`` beside a minimal Flask + OpenCV Canny app."""

import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice

import click
import cv2

from benchmarks.service_running import SERVE, Running, encoded, form, post, running
from benchmarks.whole_process import mosaics

PEER = """
import logging, cv2, flask, numpy, waitress
from bpr_edge.options import ServerOptions
from bpr_edge.web.server import Capacity, run

app = flask.Flask("peer")

@app.post("/detect")
def detect():
    grey = cv2.imdecode(numpy.frombuffer(flask.request.files["file"].read(), "u1"), cv2.IMREAD_GRAYSCALE)
    edges = cv2.Canny(cv2.GaussianBlur(grey, (5, 5), 0), 50, 150)
    return flask.Response(cv2.imencode(".png", edges, {write})[1].tobytes(), mimetype="image/png")

logging.basicConfig(level=logging.INFO)
{start}
"""
# Our own Waitress settings, with four threads, and OpenCV's threads off: its fastest arrangement.
SAME_SERVER = "cv2.setNumThreads(1); run(app, ServerOptions(port=0), Capacity(0, 10**8, 10**9))"
PEERS = {
    "same server": PEER.format(write=[], start=SAME_SERVER),
    "same server, 1-bit PNG": PEER.format(write="[cv2.IMWRITE_PNG_BILEVEL, 1]", start=SAME_SERVER),
    "Waitress as it comes": PEER.format(write=[], start="waitress.serve(app, host='127.0.0.1', port=0)"),
}


def rate(server: Running, bodies: list[bytes], clients: int) -> float:
    def client(_: int) -> None:
        with closing(server.connect()) as connection:
            for status, answer in map(partial(post, connection, "/detect"), bodies):
                if status != 200:
                    raise RuntimeError(answer)

    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(client, range(clients)))
    return clients * len(bodies) / (time.perf_counter() - start)


@click.command(help=__doc__)
@click.option("--clients", default=8)
@click.option("--rounds", default=3)
def main(clients: int, rounds: int) -> None:
    colour = list(islice(mosaics(1200, 1667), 12))
    kinds = {"colour": colour, "grey": [cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) for picture in colour]}
    with ExitStack() as stack:
        servers = {"bpr-edge": stack.enter_context(running(*SERVE))}
        for name, script in PEERS.items():
            servers[f"OpenCV, {name}"] = stack.enter_context(running(sys.executable, "-c", script))
        for kind, pictures in kinds.items():
            bodies = [form(file=encoded(picture)) for picture in pictures]
            turns = [[rate(server, bodies, clients) for server in servers.values()] for _ in range(rounds)]
            rates = [statistics.median(own) for own in zip(*turns, strict=True)]
            for name, own in zip(servers, rates, strict=True):
                print(f"{kind:8}{name:32}{own:6.0f} a second  {rates[0] / own:.2f}x")


if __name__ == "__main__":
    main()
