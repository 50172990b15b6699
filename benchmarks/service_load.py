"""Many clients with good, bad and large uploads: statuses, wrong answers, /health and memory."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count, islice
from typing import NamedTuple

import click
import cv2
import numpy as np

import bpr_edge
from benchmarks.images import SMALL, TWELVE_MP, TWO_MP, encoded, photograph, photographs
from benchmarks.measuring import resident_megabytes
from benchmarks.service_running import SERVE, form, post, running
from bpr_edge.recognition.model_file import model_bytes

BACK_OFF_SECONDS = 0.05  # Far more eager than Retry-After asks, to keep the queue full.


class Case(NamedTuple):
    weight: float
    path: str
    body: bytes
    status: int
    edges: np.ndarray | None = None


def cases() -> list[Case]:
    def good(weight: float, image: np.ndarray, sensitivity: float = 0.5, **files: bytes) -> Case:
        data = encoded(image)
        edges = bpr_edge.detect(bpr_edge.read_image(data), sensitivity=sensitivity)
        return Case(weight, f"/detect?sensitivity={sensitivity}", form(file=data, **files), 200, edges)

    small = list(islice(photographs(SMALL, colour=True), 8))
    jpeg = encoded(small[0])
    return [
        *(good(9, image, 0.3 + 0.05 * number) for number, image in enumerate(small)),
        good(2, small[0], model=model_bytes(bpr_edge.Detector().model)),
        good(3, photograph(TWO_MP, colour=True)),
        good(0.5, photograph(TWELVE_MP, colour=True)),
        Case(6, "/detect", form(file=jpeg[:9000]), 422),
        Case(5, "/detect", form(file=b"not an image"), 415),
        Case(4, "/detect", form(file=b""), 400),
        Case(5, "/detect?sensitivity=nan", form(file=jpeg), 400),
        Case(2.4, "/detect", form(file=encoded(np.zeros((11_000, 11_000), np.uint8), ".png")), 413),
        Case(0.1, "/detect", form(file=bytes(101_000_000)), 413),
    ]


@click.command(help=__doc__)
@click.option("--clients", default=48)
@click.option("--requests", default=10_000, help="Not counting those answered 503, which are sent again.")
@click.option("--seconds", default=300, help="Stop after this long, whatever the count.")
def main(clients: int, requests: int, seconds: int) -> None:
    plan = random.Random(0).choices(mix := cases(), [case.weight for case in mix], k=requests)
    statuses, wrong, checked, memory, waits = [], [], set(), [], []
    tickets, finished = count(), threading.Event()

    def is_right(case: Case, status: int, answer: bytes) -> bool:
        if status != case.status or case.edges is None or (id(case), answer) in checked:
            return status == case.status
        same = np.array_equal(cv2.imdecode(np.frombuffer(answer, np.uint8), 0) > 0, case.edges)
        checked.update([(id(case), answer)] * same)
        return same

    def client(_: int) -> None:
        with closing(server.connect()) as connection:
            while (ticket := next(tickets)) < requests:
                case = plan[ticket]
                while time.monotonic() < deadline:
                    status, answer = post(connection, case.path, case.body)
                    statuses.append(status)
                    if status != 503:
                        wrong.append(not is_right(case, status, answer))
                        memory.append(resident_megabytes(server.pid) if ticket % 20 == 0 else np.nan)
                        break
                    time.sleep(BACK_OFF_SECONDS)

    def probe() -> None:
        while not finished.wait(0.05):
            start = time.perf_counter()
            with closing(server.connect()) as connection:
                connection.request("GET", "/health")
                healthy = connection.getresponse().status == 200
            waits.append(time.perf_counter() - start if healthy else np.inf)

    with running(*SERVE) as server, ThreadPoolExecutor(clients + 1) as pool:
        deadline, idle = time.monotonic() + seconds, resident_megabytes(server.pid)
        probing = pool.submit(probe)
        try:
            list(pool.map(client, range(clients)))
        finally:
            finished.set()
        probing.result()
        peak = resident_megabytes(server.pid, "VmHWM")
    print(f"{len(wrong):,} answers in {time.monotonic() - deadline + seconds:.0f} s, {sum(wrong)} wrong")
    print("statuses", dict(sorted(Counter(statuses).items())))
    print(f"/health: median {1000 * np.median(waits):.0f} ms, longest {1000 * max(waits):.0f} ms")
    fifths = " ".join(f"{np.nanmedian(part):.0f}" for part in np.array_split(memory, 5))
    print(f"memory, MB: idle {idle:.0f}; median of each fifth {fifths}; peak {peak:.0f}")
    if any(wrong):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
