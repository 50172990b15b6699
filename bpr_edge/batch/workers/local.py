"""Sharing the work among this machine's cores. Decoders, kernels and encoders all release the GIL."""

import itertools
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue

import numpy as np

from bpr_edge.batch.inputs import Input
from bpr_edge.kernels.bands import available_cores

from .bundles import bundled
from .work import OnPage, Product, Recipe, Worker

_QUEUED_PER_THREAD = 4
# Once a block this large has been freed, glibc keeps freed arrays for the next file. Until then it returns
# them to the system and takes a page fault for every 4 KB of them again: a tenth of the time on small files.
_HEAP_BLOCK_BYTES = 16 << 20


def run_locally(
    sources: Iterator[Input], recipe: Recipe, threads: int, on_page: OnPage
) -> Generator[Product, None, None]:
    """Yield each input's product as it is finished. Only a few are taken ahead."""
    first = list(itertools.islice(sources, threads * _QUEUED_PER_THREAD))
    if not first:
        return
    at_once = min(threads, len(first))
    worker = Worker(recipe, threads // at_once, threads, on_page)
    if at_once == 1:  # In the caller's own thread, Ctrl-C takes effect in the middle of a page.
        yield from map(worker, itertools.chain(first, sources))
        return
    np.empty(_HEAP_BLOCK_BYTES, np.uint8)
    finished: SimpleQueue[Future[list[Product]] | Callable[[], None]] = SimpleQueue()
    worker.on_page = lambda *news: finished.put(partial(on_page, *news))
    # A spare thread takes over a core while another waits for the GIL or the disk. It adds no core.
    pool = ThreadPoolExecutor(at_once + (at_once == available_cores()), thread_name_prefix="bpr-edge-batch")

    def submit(bundle: list[Input]) -> None:
        pool.submit(lambda: [worker(source) for source in bundle]).add_done_callback(finished.put)

    def next_products() -> list[Product]:
        while not isinstance(news := finished.get(), Future):
            news()
        return news.result()

    try:
        for source in first:
            submit([source])
        for bundle in bundled(sources):
            submit(bundle)
            yield from next_products()
        for _ in first:
            yield from next_products()
    finally:
        worker.stop.set()
        pool.shutdown(cancel_futures=True)
