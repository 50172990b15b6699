"""Sharing the work among this machine's cores. Decoders, kernels and encoders all release the GIL."""

import itertools
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue

from bpr_edge.batch.inputs import Input
from bpr_edge.batch.work import Product, Recipe, Worker

_QUEUED_PER_THREAD = 4


def run_locally(sources: Iterator[Input], recipe: Recipe, threads: int) -> Generator[Product, None, None]:
    """Yield each input's product as it is finished. Only a few are taken ahead."""
    first = list(itertools.islice(sources, threads * _QUEUED_PER_THREAD))
    if not first:
        return
    at_once = min(threads, len(first))
    worker = Worker(recipe, threads // at_once, threads)
    if at_once == 1:  # In the caller's own thread, Ctrl-C takes effect in the middle of a page.
        yield from map(worker, itertools.chain(first, sources))
        return
    finished: SimpleQueue[Future[Product]] = SimpleQueue()
    pool = ThreadPoolExecutor(at_once, thread_name_prefix="bpr-edge-batch")
    try:
        for source in first:
            pool.submit(worker, source).add_done_callback(finished.put)
        for source in sources:
            pool.submit(worker, source).add_done_callback(finished.put)
            yield finished.get().result()
        for _ in first:
            yield finished.get().result()
    finally:
        worker.stop.set()
        pool.shutdown(cancel_futures=True)
