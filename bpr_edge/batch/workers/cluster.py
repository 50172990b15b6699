"""Sharing the work among the workers of a Dask scheduler. They need this package and the same paths."""

import itertools
import os
import pickle
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from pathlib import Path

from bpr_edge.batch.inputs import Input
from bpr_edge.options import OptionError

from .bundles import bundled
from .work import VERSION, Product, Recipe, Worker

try:
    import distributed
except ImportError:
    raise OptionError("scheduler: Dask is not installed; install bpr-edge with its [cluster] extra") from None

_QUEUED_PER_THREAD = 3
_CONNECT_SECONDS = 10


def run_on_cluster(
    sources: Iterator[Input], recipe: Recipe, address: str, tell: Callable[[str], None]
) -> Generator[Product, None, None]:
    """Yield each input's product as it is finished. Dask redoes the tasks of a worker that dies."""
    try:
        distributed.comm.get_address_host_port(address)
    except ValueError:
        raise OptionError(f"scheduler: {address!r} is not an address such as tcp://head:8786") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OSError(f"no Dask scheduler answers at {address}; check the address ({error})") from None
    try:
        if not client.nthreads():
            tell(f"waiting for a worker to join {address}")
        yield from _gather(client, bundled(sources), recipe)
    except (CancelledError, distributed.comm.CommClosedError, distributed.client.ClosedClientError):
        raise OSError(f"lost the scheduler at {address}; run the same command again to go on") from None
    except ImportError as error:
        raise OSError(f"a worker cannot run bpr-edge ({error}); install it on every machine") from None
    finally:
        client.close()


def _gather(client: distributed.Client, bundles: Iterator[list[Input]], recipe: Recipe) -> Iterator[Product]:
    # A task, unlike scattered data, is made again when the only worker that held it dies.
    shared = client.submit(pickle.loads, pickle.dumps(recipe), pure=False)
    finished = distributed.as_completed(loop=client.loop)
    running: dict[distributed.Future, list[Input]] = {}
    suspects: list[Input] = []

    def submit(bundle: list[Input]) -> distributed.Future:
        return client.submit(_work, shared, pickle.dumps(bundle), Path.cwd(), pure=False)

    def top_up() -> None:
        room = _QUEUED_PER_THREAD * max(1, sum(client.nthreads().values())) - len(running)
        for bundle in itertools.islice(bundles, max(0, room)):
            running[task := submit(bundle)] = bundle
            finished.add(task)

    top_up()
    for task in finished:
        bundle = running.pop(task)
        top_up()
        try:
            yield from task.result()
        except distributed.KilledWorker:
            suspects += bundle
    # Dask blames every task that a dying worker had in hand. Only a file that runs alone can be judged.
    for source in suspects:
        try:
            yield from submit([source]).result()
        except distributed.KilledWorker:
            yield Product(
                source, error=f"{source.path}: every worker that tried it died; give them more memory"
            )


def _work(recipe: Recipe, bundle: bytes, folder: Path) -> list[Product]:
    if not recipe.staging.is_dir():
        raise OSError(f"a worker cannot see {recipe.staging.parent}; mount it at that path on every machine")
    if recipe.version != VERSION:
        raise OSError(f"a worker has bpr-edge {VERSION}; install {recipe.version} on every machine")
    worker = Worker(recipe, 1, 1)
    products = []
    for source in pickle.loads(bundle):
        product = worker(source._replace(path=os.fspath(folder / source.path)), source.path)
        products.append(product._replace(source=source))
    return products
